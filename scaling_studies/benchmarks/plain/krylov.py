"""Operators and states under a Hamiltonian."""

from functools import reduce

import numpy as np
import scipy

from plain import first, shared

PAULI = {"I": np.eye(2), "X": np.eye(2)[::-1], "Z": np.diag([1.0, -1.0])}


@shared
def eigh(H):
    return np.linalg.eigh(H.toarray())


def matrix(O, size):
    if not isinstance(O, str):
        return O
    letters = {int(factor[1:]): factor[0] for factor in O.split()}
    factors = [PAULI[letters.get(i, "I")] for i in range(size.bit_length() - 1)]
    if size < 256:
        return reduce(np.kron, factors)
    # Without a format, SciPy's kron stores every zero of such small factors.
    return reduce(lambda A, B: scipy.sparse.kron(A, B, "csr"), factors)


@shared
def elements(H, O):
    """The energies, the eigenvectors, and O in their basis."""
    E, V = eigh(H)
    return E, V, V.conj().T @ (matrix(O, H.Ns) @ V)


def rotated(V, O):
    return V.conj().T @ (matrix(O, len(V)) @ V)


def evolve(H, O, times):
    E, V, X = elements(H, O)
    phases = np.exp(1j * np.multiply.outer(times, E))
    return V @ (phases[..., :, None] * X * phases.conj()[..., None, :]) @ V.conj().T


def iter_evolve(H, O, times):
    E, V, X = elements(H, O)
    rows = []
    for t in first(10, times):
        moved = V * np.exp(1j * t * E)
        rows.append((moved @ X @ moved.conj().T)[0])
    return rows


def phase_sum(E, weights, times):
    """The real part of sum_mn weights_mn exp(i (E_m - E_n) t)."""
    angles = np.outer(E, times)
    if np.iscomplexobj(weights):
        phases = np.exp(1j * angles)
        return (phases * (weights @ phases.conj())).sum(axis=0).real
    c, s = np.cos(angles), np.sin(angles)
    return (c * (weights @ c) + s * (weights @ s)).sum(axis=0)


def weights(E, X, beta=0):
    """Those of the Wightman inner product."""
    w = abs(X) ** 2
    if beta:
        root = np.exp(-beta / 2 * (E - E[0]))
        w *= np.outer(root, root)
    return w / w.sum()


def autocorrelation(H, O, times, beta=0):
    E, _, X = elements(H, O)
    w, chunks = weights(E, X, beta), np.array_split(np.ravel(times), 1 + np.size(times) // 4096)
    return np.concatenate([phase_sum(E, w, chunk) for chunk in chunks])


def correlation(H, A, B, times):
    E, V, X = elements(H, A)
    Y = rotated(V, B)
    return phase_sum(E, X.conj() * Y, times) / np.linalg.norm(X) / np.linalg.norm(Y)


def between_sectors(O, source, target, times):
    (E, V), (F, W) = np.linalg.eigh(source.toarray()), np.linalg.eigh(target.toarray())
    w = abs(W.conj().T @ (O @ V)) ** 2
    sums = np.exp(1j * np.outer(F, times)) * (w @ np.exp(-1j * np.outer(E, times)))
    return sums.sum(axis=0) / w.sum()


def spectral_function(H, O, omega, width):
    """A histogram with 50 bins to a width, and a Gaussian filter."""
    E, _, X = elements(H, O)
    step = width / 50
    places = np.rint((np.subtract.outer(E, E) + np.ptp(E)) / step).astype(int)
    density = np.bincount(places.ravel(), weights(E, X).ravel()) / step
    smooth = scipy.ndimage.gaussian_filter1d(density, 50, mode="constant")
    return np.interp(omega, step * np.arange(len(smooth)) - np.ptp(E), smooth)


@shared
def measure(E, X, cutoff=1e-9):
    """The distinct Bohr frequencies, and their weights."""
    seen = abs(X) > cutoff * abs(X).max()
    frequencies = np.subtract.outer(E, E)[seen]
    order = np.argsort(frequencies)
    starts = np.flatnonzero(np.diff(frequencies[order], prepend=-np.inf) > 1e-11)
    return frequencies[order][starts], np.add.reduceat(abs(X[seen][order]) ** 2, starts)


def grade(H, O):
    """It is only rough: the cutoff drops faint lines, and rounding splits others."""
    E, _, X = elements(H, O)
    return len(measure(E, X)[0])


def dimensions(H, observables, most):
    """Gram-Schmidt on snapshots at random times."""
    E, V = eigh(H)
    operators, counts = [rotated(V, O) for O in observables], np.zeros(len(observables), int)
    W = np.empty((most * len(operators), H.Ns**2), complex)
    for t in np.random.default_rng(0).uniform(0, 100, most):
        phases = np.exp(1j * t * E)
        for k, X in enumerate(operators):
            w, before = (phases[:, None] * X * phases.conj()).ravel(), W[: counts.sum()]
            w -= (before @ w.conj()).conj() @ before
            if (norm := np.linalg.norm(w)) > 1e-8 * np.linalg.norm(X):
                W[counts.sum()] = w / norm
                counts[k] += 1
    return counts


def observability(H, O, T, V):
    E, _, X = elements(H, O)
    R = np.minimum(V, len(measure(E, X)[0]))
    C = phase_sum(E, weights(E, X), np.divide.outer(T, R).ravel()).reshape(len(T), -1)
    return 1 + (R - 1) * (1 - abs(C))


def recurrence(nodes, start, count):
    """With full reorthogonalisation where the vectors fit in a gigabyte."""
    count = min(count, len(nodes) - 1)
    vectors = np.zeros((count + 1 if count * len(nodes) < 1e8 else 2, len(nodes)))
    vectors[0], a, b = start / np.linalg.norm(start), np.zeros(count + 1), np.zeros(count)
    for n in range(count + 1):
        now, before = vectors[n % len(vectors)], vectors[(n - 1) % len(vectors)]
        w = nodes * now
        a[n] = now @ w
        w -= a[n] * now + b[n - 1] * before
        if len(vectors) > 2:
            w -= vectors[: n + 1] @ w @ vectors[: n + 1]
        if n < count:
            b[n] = np.linalg.norm(w)
            vectors[(n + 1) % len(vectors)] = w / b[n]
    return a, b


def operands(H, O):
    O = matrix(O, H.Ns)
    return H.tocsr() if H.Ns > 64 else H.toarray(), O.toarray() if scipy.sparse.issparse(O) else O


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


def thermal_lanczos(H, O, count, beta):
    E, _, X = elements(H, O)
    return recurrence(np.subtract.outer(E, E).ravel(), weights(E, X, beta).ravel() ** 0.5, count)[1]


def moments(H, O, order):
    """Nested commutators, which stay sparse if O is."""
    A, W = H.tocsr(), matrix(O, H.Ns)
    norm = scipy.sparse.linalg.norm if scipy.sparse.issparse(W) else np.linalg.norm
    found = [norm(W) ** 2]
    for n in range(order // 2):
        product = A @ W
        W = product - (-1) ** n * product.conj().T
        found += [0, norm(W) ** 2]
    return np.array(found) / found[0]


def growth_rate(b):
    n = np.arange(len(b) // 2, len(b))
    return np.polyfit(n + 1, b[n], 1)[0]


def mean_site(nodes, weights, times):
    a, b = recurrence(nodes, np.sqrt(weights), int(np.ptp(nodes) / 2 * times.max()) + 30)
    levels, vectors = scipy.linalg.eigh_tridiagonal(a, b)
    packets = vectors @ (np.exp(-1j * np.outer(levels, times)) * vectors[0, :, None])
    return np.arange(len(a)) @ abs(packets) ** 2


def late_mean_site(nodes, weights):
    vectors = scipy.linalg.eigh_tridiagonal(*recurrence(nodes, np.sqrt(weights), len(nodes)))[1]
    return np.arange(len(nodes)) @ vectors**2 @ vectors[0] ** 2


def krylov_complexity(H, O, times):
    E, _, X = elements(H, O)
    lines = measure(E, X, 1e-13)
    return 1 + (late_mean_site(*lines) if np.isinf(times).all() else mean_site(*lines, times))


def spread_complexity(H, state, times):
    E, V = eigh(H)
    starts = np.flatnonzero(np.diff(E, prepend=-np.inf) > 1e-11)
    lines = E[starts], np.add.reduceat(abs(state.conj() @ V) ** 2, starts)
    return late_mean_site(*lines) if np.isinf(times).all() else mean_site(*lines, times)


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
    norm = scipy.sparse.linalg.norm if scipy.sparse.issparse(O) else np.linalg.norm
    return norm(O) / norm(A @ O - O @ A)


def heisenberg_time(H):
    if H.Ns <= 256:
        E = np.linalg.eigvalsh(H.toarray())
    else:
        E = [scipy.sparse.linalg.eigsh(H.tocsr(), 1, which=end)[0][0] for end in ("SA", "LA")]
    return 2 * np.pi * (H.Ns - 1) / np.ptp(E)


def level_spacing_ratio(H):
    s = np.diff(np.linalg.eigvalsh(H.toarray()))
    return np.mean(np.minimum(s[1:], s[:-1]) / np.maximum(s[1:], s[:-1]))


def propagator(H, t):
    E, V = eigh(H)
    return V * np.exp(-1j * t * E) @ V.conj().T


def fidelity(A, B):
    return abs(np.vdot(A, B)) / np.linalg.norm(A) / np.linalg.norm(B)


def partial_trace(rho, kept):
    size = 2**kept
    return np.trace(rho.reshape(size, -1, size, len(rho) // size), axis1=1, axis2=3)
