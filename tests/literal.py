"""The definitions, written plainly and slowly. They share no code with the library."""

import math
from fractions import Fraction
from functools import reduce

import numpy as np
from scipy.linalg import expm

PAULI = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}
PRIME = 1_000_000_009  # 1 mod 4, so that -1 has a square root
ROOT_OF_MINUS_ONE = 430_477_711


def pauli(n, terms):
    total = np.zeros((2**n, 2**n), complex)
    for string, coefficient in ({terms: 1} if isinstance(terms, str) else terms).items():
        letters = {int(factor[1:]): factor[0] for factor in string.split()}
        total += coefficient * reduce(np.kron, [PAULI[letters.get(i, "I")] for i in range(n)])
    return total


def evolve(H, O, t):
    U = expm(1j * t * H)
    return U @ O @ U.conj().T


def fidelity(A, B):
    return abs(np.trace(A.conj().T @ B)) / np.linalg.norm(A) / np.linalg.norm(B)


def autocorrelation(H, O, times):
    return np.array([np.trace(O @ evolve(H, O, t)).real for t in times]) / np.trace(O @ O).real


def dimensions(H, observables):
    """Algorithm 1, by the rank of the growing list of snapshots."""
    rng = np.random.default_rng(1)
    energies, vectors = np.linalg.eigh(H)
    observables = [vectors.conj().T @ O @ vectors / np.linalg.norm(O) for O in observables]
    kept, counts, idle = [], [0] * len(observables), 0
    while idle < 5:
        phases = np.exp(1j * rng.uniform(0, 2000) / (np.ptp(energies) or 1) * energies)
        idle += 1
        for k, O in enumerate(observables):
            snapshot = (np.outer(phases, phases.conj()) * O).ravel()
            if np.linalg.matrix_rank([*kept, snapshot], tol=1e-10) > len(kept):
                kept.append(snapshot)
                counts[k], idle = counts[k] + 1, 0
    return counts


def observability(H, observables, T, V, f=fidelity, counts=None):
    """Definition 1, with every overlap computed."""
    total = 0
    for O, M in zip(observables, counts or dimensions(H, observables), strict=True):
        R = min(V, M)
        samples = [evolve(H, O, j * T / R) for j in range(1, R + 1)]
        total += (R > 0) + sum(1 - f(samples[j], samples[j + 1]) for j in range(R - 1))
    return total


def exact_grade(H, O):
    """For integer entries: the order of the recurrence of <probe, L^k O> modulo a prime."""
    real, imag = np.rint(H.real).astype(np.int64), np.rint(H.imag).astype(np.int64)
    X = (np.rint(O.real) + ROOT_OF_MINUS_ONE * np.rint(O.imag)).astype(np.int64) % PRIME

    def step(X):
        return (real @ X - X @ real + (imag @ X - X @ imag) % PRIME * ROOT_OF_MINUS_ONE) % PRIME

    return recurrence_order(step, X, PRIME)


def recurrence_order(step, X, prime):
    """That of <probe, X>, <probe, step(X)>, ... modulo the prime."""
    probe = np.random.default_rng(0).integers(prime, size=X.shape)
    length = 2 * X.size + 10
    sequence = np.zeros(length, np.int64)
    current, previous = np.zeros((2, length + 1), np.int64)
    current[0] = previous[0] = 1
    order, shift, last = 0, 1, 1
    for k in range(length):  # Berlekamp-Massey
        sequence[k] = (probe * X % prime).sum() % prime
        X = step(X)
        miss = int((current[: order + 1] * sequence[k::-1][: order + 1] % prime).sum() % prime)
        if miss:
            before = current.copy()
            current[shift:] -= miss * pow(last, -1, prime) % prime * previous[:-shift]
            current %= prime
            if 2 * order <= k:
                order, previous, last, shift = k + 1 - order, before, miss, 0
        shift += 1
        if k > 2 * order + 8:
            break
    return order


def exact_lanczos(H, O, count):
    """b_1, b_2, ... for real integer matrices, in exact arithmetic."""
    H, now = (np.rint(A.real).astype(int).astype(object) for A in (H, O))

    def times_h(X):
        return np.array([sum((row[j] * X[j] for j in np.flatnonzero(row)), 0 * X[0]) for row in H])

    before, norm_before, b = now * 0, 1, []
    for _ in range(count):
        norm = (now * now).sum()
        image = times_h(now) - times_h(now.T).T
        new = image * norm_before - before * (before * image).sum()
        if not new.any():
            break
        b.append(math.sqrt(Fraction((new * new).sum(), norm * norm_before**2)))
        before, norm_before, now = now, norm, new // math.gcd(*new.ravel())
    return np.array(b)


def krylov_vectors(apply, start, count):
    """Gram-Schmidt on powers. It is right while the Krylov space is all that `apply` can reach."""
    vectors = [start / np.linalg.norm(start)]
    while len(vectors) < count:
        new = apply(vectors[-1])
        for _ in range(2):
            new = new - sum(np.vdot(old, new) * old for old in vectors)
        vectors.append(new / np.linalg.norm(new))
    return np.array(vectors)


def floquet_dimensions(U, observables):
    kept, counts = [], [0] * len(observables)
    for _ in range(U.size + 1):
        for k, O in enumerate(observables):
            if np.linalg.matrix_rank([*kept, O.ravel()], tol=1e-10) > len(kept):
                kept.append(O.ravel())
                counts[k] += 1
        observables = [U.conj().T @ O @ U for O in observables]
    return counts


def partial_trace(matrix, keep):
    n = len(matrix).bit_length() - 1
    columns = [n + i if i in keep else i for i in range(n)]
    tensor = np.einsum(
        matrix.reshape([2] * 2 * n), [*range(n), *columns], [*keep, *(n + i for i in keep)]
    )
    return tensor.reshape(2 ** len(keep), -1)


def random_hermitian(rng, size, kind):
    """A "real", "complex", "degenerate" or "blocks" matrix."""
    A = rng.normal(size=(size, size)) + (kind != "real") * 1j * rng.normal(size=(size, size))
    if kind == "degenerate":
        U = np.linalg.qr(A)[0]
        A = U * rng.integers(0, 4, size) @ U.conj().T
    if kind == "blocks":
        labels = rng.integers(0, max(size // 4, 2), size)
        A *= labels[:, None] == labels
    A = (A + A.conj().T) / 2
    return A.real if kind == "real" else A


def random_terms(rng, n, count, largest=3):
    """Integer multiples of random Pauli strings on one or two sites."""
    terms = {}
    for _ in range(count):
        sites = sorted(rng.choice(n, rng.integers(1, min(n, 2) + 1), replace=False))
        string = " ".join(f"{rng.choice(list('XYZ'))}{site}" for site in sites)
        terms[string] = int(rng.integers(1, largest + 1) * rng.choice([-1, 1]))
    return terms


def amplitude_encoding(u):
    return np.array([np.sqrt((1 - u) / 2), np.sqrt((1 + u) / 2)])


def replace_site(rho, site, state):
    """Trace a site out, and put a vector or a density matrix in its place."""
    state = np.outer(state, state.conj()) if state.ndim == 1 else state
    parts = rho.reshape(2**site, 2, len(rho) // 2 ** (site + 1), 2**site, 2, -1)
    return np.einsum("iajkal,bc->ibjkcl", parts, state).reshape(rho.shape)


def reservoir(U, observables, V, inputs, sites=(0,), encoding=amplitude_encoding, rho=None):
    """U leads from one sample time to the next."""
    rho, rows = np.eye(len(U)) / len(U) if rho is None else rho, []
    for u in inputs:
        for site, value in zip(sites, np.broadcast_to(u, len(sites)), strict=True):
            rho = replace_site(rho, site, encoding(value))
        samples = []
        for _ in range(V):
            rho = U @ rho @ U.conj().T
            samples.append([np.sum(O.T * rho).real for O in observables])
        rows.append(np.transpose(samples).ravel())
    return np.array(rows)


def capacity(states, inputs, target, first):
    """R^2 of the product over `target` of P_degree(input at delay), from row `first` on."""
    y = np.ones(len(states) - first)
    for delay, degree in target:
        y *= np.polynomial.Legendre.basis(degree)(inputs[first - delay : len(inputs) - delay])
    X = np.column_stack([states[first:], np.ones(len(y))])
    return 1 - np.var(y - X @ np.linalg.lstsq(X, y)[0]) / np.var(y)


def total_capacity(U, observables, V, noise):
    """From the second moment of the whole density matrix, iterated to its fixed point."""
    x, weights = np.polynomial.legendre.leggauss(24)
    angles = np.pi / 2 * (x + 1)
    weights, size = weights * np.sin(angles) * np.pi / 4, len(U)
    units = np.eye(size**2).reshape(-1, size, size)
    powers = [np.linalg.matrix_power(U, j + 1) for j in range(V)]
    R = np.array([(W.conj().T @ O @ W).T.ravel() for O in observables for W in powers])
    turn = np.kron(powers[-1], powers[-1].conj())
    maps = np.array(
        [
            np.transpose([replace_site(unit, 0, amplitude_encoding(u)).ravel() for unit in units])
            @ turn
            for u in np.cos(angles)
        ]
    )
    mean = np.eye(size).ravel() / size
    moment = np.outer(mean, mean)
    for _ in range(150):
        mean = np.tensordot(weights, maps, 1) @ mean
        moment = np.tensordot(weights, maps @ moment @ maps.conj().mT, 1)
    l = np.linalg.eigvalsh((R @ (moment - np.outer(mean, mean.conj())) @ R.conj().T).real)
    return (l / (l + noise**2)).sum()
