"""Circuits, feature maps and their entropies. A circuit is a list of layers of gates."""

from functools import reduce

import numpy as np
import scipy

from plain.krylov import partial_trace


def entropy_of_phases(phases):
    a = (phases + np.pi) % (2 * np.pi) - np.pi
    return (a * np.sin(a) - 1j * a * np.cos(a)).sum(axis=-1) / np.sqrt(a.shape[-1])


def propagator_entropy(H, t):
    return entropy_of_phases(-t * np.linalg.eigvalsh(H.toarray()))


def pseudo_entropy(U):
    return entropy_of_phases(np.angle(np.linalg.eigvals(U)))


def distance(A, B):
    return np.log(pseudo_entropy(B) + 1) - np.log(pseudo_entropy(A) + 1)


def eigenvector_entries(U):
    return abs(np.linalg.eig(U)[1])


def von_neumann_entropy(state, keep):
    p = np.linalg.svdvals(state.reshape(2 ** len(keep), -1) / np.linalg.norm(state)) ** 2
    return -p @ np.log(p)


def entropy_of_part(rho, keep):
    p = np.linalg.eigvalsh(partial_trace(rho, len(keep)))
    return -p @ np.log(p)


def transition_entropy(phi, psi, keep):
    A, B = phi.reshape(2 ** len(keep), -1), psi.reshape(2 ** len(keep), -1)
    values = np.linalg.eigvals(A @ B.conj().T / np.vdot(psi, phi))
    values = values[abs(values) > 1e-14]
    return -values @ np.log(values)


def applied(gates, states):
    """RY, RZ and CNOT between neighbours. The columns of `states` may have their own angles."""
    for name, sites, *angle in gates:
        if name == "CNOT":
            parts = states.reshape(2 ** sites[0], 4, -1)
            parts[:, [2, 3]] = parts[:, [3, 2]]
            continue
        up, down = states.reshape(2**sites, 2, -1, states.shape[1]).swapaxes(0, 1)
        if name == "RZ":
            up *= np.exp(-0.5j * angle[0])
            down *= np.exp(0.5j * angle[0])
        else:
            c, s = np.cos(angle[0] / 2), np.sin(angle[0] / 2)
            up[:], down[:] = c * up - s * down, s * up + c * down
    return states


def zeros_state(n, columns=1):
    states = np.zeros((2**n, columns), complex)
    states[0] = 1
    return states


def states_of(n, layers, columns=1):
    return applied([gate for layer in layers for gate in layer], zeros_state(n, columns))


def circuit_matrix(n, layers):
    return applied([gate for layer in layers for gate in layer], np.eye(2**n, dtype=complex))


def layer_entropies(n, layers):
    before, found = zeros_state(n), []
    for layer in layers:
        after = applied(layer, before.copy())
        found.append(transition_entropy(after, before, range(n // 2)))
        before = after
    return found


def random_states(n, ansatz, parameters, count):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (count, parameters))
    return states_of(n, ansatz(angles.T), count)


def expressibility(n, ansatz, parameters, samples, bins):
    states = random_states(n, ansatz, parameters, 2 * samples)
    fidelities = abs((states[:, ::2].conj() * states[:, 1::2]).sum(axis=0)) ** 2
    counts, edges = np.histogram(fidelities, bins, (0, 1))
    p, haar = counts[counts > 0] / samples, -np.diff((1 - edges) ** (2**n - 1))[counts > 0]
    return p @ np.log(p / haar)


def meyer_wallach(n, states):
    purities = []
    for site in range(n):
        halves = states.reshape(2**site, 2, -1, states.shape[1])
        rho = np.einsum("aibs,ajbs->ijs", halves, halves.conj())
        purities.append((abs(rho) ** 2).sum(axis=(0, 1)))
    return 2 * (1 - np.mean(purities))


def entangling_capability(n, ansatz, parameters, samples):
    return meyer_wallach(n, random_states(n, ansatz, parameters, samples))


def fourier_spectrum(n, ansatz, degree):
    """Of Z0, for a degree that is known."""
    x = 2 * np.pi * np.arange(2 * degree + 1) / (2 * degree + 1)
    p = abs(states_of(n, ansatz(x), len(x))) ** 2
    return np.fft.fft(2 * p[: len(p) // 2].sum(axis=0) - 1, norm="forward")


def sigmoid(X):
    return 1 / (1 + np.exp(-X))


def signs(n):
    return 1.0 - 2 * (np.arange(2**n) >> np.arange(n)[::-1, None] & 1)


def iqp_phases(s):
    Z, (i, j) = signs(s.shape[1]), np.triu_indices(s.shape[1], 1)
    return -s @ Z - (np.pi - s[:, i]) * (np.pi - s[:, j]) @ (Z[i] * Z[j])


def iqp_entropy(X, _):
    return entropy_of_phases(iqp_phases(sigmoid(X)))


def phase_kernel(phases):
    states = np.exp(1j * phases)
    return abs(states.conj() @ states.T / states.shape[1]) ** 2


def iqp_kernel(X, _):
    return phase_kernel(iqp_phases(sigmoid(X)))


def angle_entropy(X, _):
    return entropy_of_phases(np.arcsin(sigmoid(X) ** 0.5) @ signs(X.shape[1]))


def angle_kernel(X, _):
    a = np.arcsin(sigmoid(X) ** 0.5)
    return np.cos(a[:, None] - a).prod(axis=-1) ** 2


def angle_state(x, _):
    return reduce(np.kron, np.sqrt(np.column_stack([1 - sigmoid(x), sigmoid(x)])))


def simplex(X):
    return scipy.special.softmax(np.column_stack([X, np.zeros(len(X))]), axis=1)


def amplitude_kernel(X, _):
    states = np.sqrt(simplex(X))
    return (states @ states.T) ** 2


def simplex_entropy(X):
    return scipy.special.entr(simplex(X)).sum(axis=1)


def kernel_concentration(K):
    pairs = K[~np.eye(len(K), dtype=bool)]
    return pairs.mean(), pairs.var()


def minmax_scale(X):
    low = X.min(axis=0)
    return (X - low) / (X.max(axis=0) - low)


def nested_accuracy(kernels, y):
    """Of an SVM whose kernel and penalty are chosen within each of five folds."""
    from sklearn.svm import SVC

    def right(K, C, train, test):
        model = SVC(C=C / (1 - K.mean()), kernel="precomputed").fit(K[train][:, train], y[train])
        return np.mean(model.predict(K[test][:, train]) == y[test])

    fold, scores = np.arange(len(y)) % 5, []
    settings = [(K, C) for K in kernels for C in (0.1, 0.3, 1, 10, 100, 1000)]
    for i in range(5):
        inner = [((fold != i) & (fold != j), fold == j) for j in range(5) if j != i]
        best = max(settings, key=lambda setting: sum(right(*setting, *x) for x in inner))
        scores.append(right(*best, fold != i, fold == i))
    return np.mean(scores)


def compare_iqp(X, y):
    """The main columns of the table of feature maps, and each row's pseudo-entropy."""
    X, n = minmax_scale(X), X.shape[1]
    phases, half = iqp_phases(2 * np.pi * X), 2 ** (n // 2)
    hadamard = scipy.linalg.hadamard(half)  # for an even n
    states = hadamard @ np.exp(1j * phases).reshape(-1, half, half) @ hadamard / 2**n
    S, p = entropy_of_phases(phases), np.linalg.svdvals(states) ** 2
    before = np.exp(1j * phases).reshape(states.shape).conj()
    overlaps = (states * before).sum(axis=(1, 2), keepdims=True)
    values = np.linalg.eigvals(states @ before.mT / overlaps)  # the other two layers have none
    table = {
        "re_transition": -(values * np.log(values)).real.sum(axis=1).mean() / 3,
        "re_S": S.real.mean(),
        "von_neumann": scipy.special.entr(p).sum(axis=1).mean(),
        "meyer_wallach": meyer_wallach(n, states.reshape(len(X), -1).T.copy()),
        "kernel_mean": kernel_concentration(phase_kernel(phases))[0],
    }
    if y is not None:
        squares = ((X[:, None] - X) ** 2).sum(axis=-1) / X.var(axis=0).sum()
        kernels = [phase_kernel(iqp_phases(2 * np.pi * X / 2**k)) for k in range(8)]
        table["accuracy"] = nested_accuracy(kernels, y)
        table["rbf_accuracy"] = nested_accuracy(
            [np.exp(-squares / 4.0**k) for k in range(-3, 5)], y
        )
    return table, S
