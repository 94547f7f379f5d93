"""The NumPy and SciPy scripts that a good physicist would write in place of each function.

They check nothing, and estimate no error. H is a QuSpin operator, and O a string or an array.
"""

import time
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

PAULI = {"I": np.eye(2), "X": np.eye(2)[::-1], "Z": np.diag([1.0, -1.0])}
known = {}  # large diagonalisations, which are done once; each later use adds its time to `spared`
spared = []


def eigh(H):
    if H.Ns < 2048:
        return np.linalg.eigh(H.toarray())
    if id(H) in known:
        spared.append(known[id(H)][1])
    else:
        known.clear()
        start = time.perf_counter()
        known[id(H)] = np.linalg.eigh(H.toarray()), time.perf_counter() - start, H
    return known[id(H)][0]


def matrix(O, size):
    if not isinstance(O, str):
        return O
    letters = {int(factor[1:]): factor[0] for factor in O.split()}
    factors = [PAULI[letters.get(i, "I")] for i in range(size.bit_length() - 1)]
    return reduce(np.kron, factors) if size < 256 else reduce(sparse.kron, factors).tocsr()


def eigenbasis(H, *observables):
    E, V = eigh(H)
    return E, V, *(V.conj().T @ (matrix(O, H.Ns) @ V) for O in observables)


def evolve(H, O, times):
    E, V, X = eigenbasis(H, O)
    phases = np.exp(1j * np.multiply.outer(times, E))
    return V @ (phases[..., :, None] * X * phases.conj()[..., None, :]) @ V.conj().T


def correlation(E, X, times):
    weights, angles = abs(X) ** 2, np.outer(E, times)
    c, s = np.cos(angles), np.sin(angles)
    return (c * (weights @ c) + s * (weights @ s)).sum(axis=0) / weights.sum()


def autocorrelation(H, O, times):
    E, _, X = eigenbasis(H, O)
    chunks = np.array_split(np.ravel(times), 1 + np.size(times) // 4096)
    return np.concatenate([correlation(E, X, chunk) for chunk in chunks])


def measure(E, X, cutoff=1e-9):
    """The distinct Bohr frequencies, and their weights."""
    seen = abs(X) > cutoff * abs(X).max()
    frequencies = np.subtract.outer(E, E)[seen]
    order = np.argsort(frequencies)
    starts = np.flatnonzero(np.diff(frequencies[order], prepend=-np.inf) > 1e-11)
    return frequencies[order][starts], np.add.reduceat(abs(X[seen][order]) ** 2, starts)


def grade(H, O):
    E, _, X = eigenbasis(H, O)
    return len(measure(E, X)[0])


def observability(H, O, T, V):
    E, _, X = eigenbasis(H, O)
    R = np.minimum(V, len(measure(E, X)[0]))
    C = correlation(E, X, np.divide.outer(T, R).ravel()).reshape(len(T), -1)
    return 1 + (R - 1) * (1 - abs(C))


def recurrence(nodes, start, count):
    """With full reorthogonalisation where the vectors fit in a gigabyte."""
    count = min(count, len(nodes) - 1)
    vectors = np.zeros((count + 1 if count * len(nodes) < 1e8 else 2, len(nodes)))
    vectors[0], a, b = start / np.linalg.norm(start), np.zeros(count + 1), np.zeros(count)
    for n in range(count + 1):
        w, last = nodes * vectors[n % len(vectors)], vectors[: n + 1]
        overlaps = last @ w
        a[n] = overlaps[n % len(vectors)]
        w -= overlaps @ last
        if n < count:
            b[n] = np.linalg.norm(w)
            vectors[(n + 1) % len(vectors)] = w / b[n]
    return a, b


def operands(H, O):
    O = matrix(O, H.Ns)
    return H.tocsr() if H.Ns > 64 else H.toarray(), O.toarray() if sparse.issparse(O) else O


def lanczos(H, O, count):
    """On the operators themselves, since a cutoff on |O_mn| spoils the later coefficients."""
    A, W = operands(H, O)
    W, before, b = W / np.linalg.norm(W), 0, [0]
    for n in range(count):
        product = A @ W
        w = product - (-1) ** n * product.conj().T - b[-1] * before
        b.append(np.linalg.norm(w))
        before, W = W, w / b[-1]
    return np.array(b[1:])


def mean_site(nodes, weights, times):
    a, b = recurrence(nodes, np.sqrt(weights), int(np.ptp(nodes) / 2 * times.max()) + 30)
    levels, vectors = linalg.eigh_tridiagonal(a, b)
    packets = vectors @ (np.exp(-1j * np.outer(levels, times)) * vectors[0, :, None])
    return np.arange(len(a)) @ abs(packets) ** 2


def krylov_complexity(H, O, times):
    E, _, X = eigenbasis(H, O)
    return 1 + mean_site(*measure(E, X, 1e-13), times)


def spread_complexity(H, state, times):
    E, V = eigh(H)
    starts = np.flatnonzero(np.diff(E, prepend=-np.inf) > 1e-11)
    return mean_site(E[starts], np.add.reduceat(abs(state.conj() @ V) ** 2, starts), times)


def basis(H, O, count):
    A, O = operands(H, O)
    W = [O / np.linalg.norm(O)]
    while len(W) < count:
        w = A @ W[-1] - W[-1] @ A
        for each in W:
            w = w - np.vdot(each, w) * each
        W.append(w / np.linalg.norm(w))
    return np.array(W)


def zeno_time(H, O):
    O, A = matrix(O, H.Ns), H.tocsr() if H.Ns > 64 else H.toarray()
    norm = sparse.linalg.norm if sparse.issparse(O) else np.linalg.norm
    return norm(O) / norm(A @ O - O @ A)


def heisenberg_time(H):
    if H.Ns <= 256:
        E = np.linalg.eigvalsh(H.toarray())
    else:
        E = [eigsh(H.tocsr(), 1, which=end)[0][0] for end in ("SA", "LA")]
    return 2 * np.pi * (H.Ns - 1) / np.ptp(E)


def fidelity(A, B):
    return abs(np.vdot(A, B)) / np.linalg.norm(A) / np.linalg.norm(B)


def partial_trace(rho, kept):
    size = 2**kept
    return np.trace(rho.reshape(size, -1, size, len(rho) // size), axis1=1, axis2=3)


def reservoir(H, O, T, V, inputs):
    E, vectors = eigh(H)
    U = vectors * np.exp(-1j * T / V * E) @ vectors.conj().T
    O, d, back = matrix(O, H.Ns), H.Ns // 2, U.conj().T
    O = (O.toarray() if sparse.issparse(O) else O).astype(complex)
    rest, rows = np.eye(d) / d, []
    for u in inputs:
        psi = np.sqrt([(1 - u) / 2, (1 + u) / 2])
        rho = np.kron(np.outer(psi, psi), rest)
        for _ in range(V):
            rho = U @ rho @ back
            rows.append(np.vdot(O, rho).real)
        rest = rho[:d, :d] + rho[d:, d:]
    return np.reshape(rows, (-1, V))


def reservoir_ipc(H, O, T, V, noise, steps):
    inputs = np.random.default_rng(0).uniform(-1, 1, steps + steps // 3)
    l = np.linalg.eigvalsh(np.cov(reservoir(H, O, T, V, inputs)[-steps:].T))
    return (l / (l + noise**2)).sum()


def entropy_of_phases(phases):
    a = (phases + np.pi) % (2 * np.pi) - np.pi
    return (a * np.sin(a) - 1j * a * np.cos(a)).sum(axis=-1) / np.sqrt(a.shape[-1])


def propagator_entropy(H, t):
    return entropy_of_phases(-t * np.linalg.eigvalsh(H.toarray()))


def pseudo_entropy(U):
    return entropy_of_phases(np.angle(np.linalg.eigvals(U)))


def von_neumann_entropy(state, keep):
    p = np.linalg.svdvals(state.reshape(2 ** len(keep), -1) / np.linalg.norm(state)) ** 2
    return -p @ np.log(p)


def transition_entropy(phi, psi, keep):
    A, B = phi.reshape(2 ** len(keep), -1), psi.reshape(2 ** len(keep), -1)
    values = np.linalg.eigvals(A @ B.conj().T / np.vdot(psi, phi))
    return -values @ np.log(values)


def iqp_phases(X):
    s, n = 1 / (1 + np.exp(-X)), X.shape[1]
    Z, (i, j) = 1.0 - 2 * (np.arange(2**n) >> np.arange(n)[:, None] & 1), np.triu_indices(n, 1)
    return -s @ Z - (np.pi - s[:, i]) * (np.pi - s[:, j]) @ (Z[i] * Z[j])


def iqp_entropy(X, _):
    return entropy_of_phases(iqp_phases(X))


def iqp_kernel(X, _):
    states = np.exp(1j * iqp_phases(X))
    return abs(states.conj() @ states.T / states.shape[1]) ** 2


def ipc(states, u, degree, delay):
    Q = np.linalg.qr(states[delay:] - states[delay:].mean(axis=0))[0]
    P, total = np.polynomial.legendre.legvander(u, degree).T.copy(), 0
    for g in range(1, degree + 1):
        for delays in combinations_with_replacement(range(delay + 1), g):
            y = np.prod([P[delays.count(d), delay - d : len(u) - d] for d in set(delays)], axis=0)
            total += ((y @ Q) ** 2).sum() / y.var() / len(y)
    return total


def test_nmse(states, y):
    X, split = np.column_stack([states, np.ones(len(y))]), len(y) - (len(y) - 100) // 4
    weights = np.linalg.lstsq(X[100:split], y[100:split])[0]
    return ((X[split:] @ weights - y[split:]) ** 2).mean() / y[split:].var()
