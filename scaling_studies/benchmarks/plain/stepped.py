"""Operators under a Lindbladian or a repeated unitary."""

import numpy as np
import scipy

from plain import first
from plain.krylov import matrix


def vector(O, size):
    O = matrix(O, size)
    return (O.toarray() if scipy.sparse.issparse(O) else O).astype(complex).ravel()


def lindbladian(H, decay):
    """The adjoint one, as a sparse matrix on vectorised operators."""
    eye, n = scipy.sparse.eye_array, H.Ns.bit_length() - 1

    def kron(A, B):
        return scipy.sparse.kron(A, B, "csr")

    lower = decay**0.5 * np.array([[0, 0], [1, 0]])
    jumps = [kron(kron(eye(2**i), lower), eye(2 ** (n - 1 - i))) for i in range(n)]
    G = 1j * H.tocsr() - sum(J.T @ J for J in jumps) / 2
    return sum(kron(J.T, J.T) for J in jumps) + kron(G, eye(H.Ns)) + kron(eye(H.Ns), G.conj())


def open_evolve(H, O, t, decay):
    moved = scipy.sparse.linalg.expm_multiply(t * lindbladian(H, decay), vector(O, H.Ns))
    return moved.reshape(H.Ns, H.Ns)


def snapshots(H, O, last, count, decay):
    L, x = lindbladian(H, decay), vector(O, H.Ns)
    return scipy.sparse.linalg.expm_multiply(L, x, 0, last, count)


def open_autocorrelation(H, O, times, decay):
    X = snapshots(H, O, times[-1], len(times), decay)
    return (X @ X[0].conj()).real / np.vdot(X[0], X[0]).real


def open_observability(H, O, T, V, decay):
    """For a grade above V."""
    X = snapshots(H, O, T, V + 1, decay)[1:]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return 1 + (1 - abs(np.vecdot(X[1:], X[:-1]))).sum()


def arnoldi(apply, start, count):
    """Gram-Schmidt twice. Hermitian operators have real overlaps."""
    W, h = np.empty((count + 1, len(start)), complex), np.zeros((count + 1, count))
    W[0], real = start / np.linalg.norm(start), W.view(float)
    for j in range(count):
        w = apply(W[j]).view(float)
        for _ in range(2):
            overlaps = real[: j + 1] @ w
            w -= overlaps @ real[: j + 1]
            h[: j + 1, j] += overlaps
        h[j + 1, j] = np.linalg.norm(w)
        real[j + 1] = w / h[j + 1, j]
    return h


def open_arnoldi(H, O, count, decay):
    return arnoldi(lindbladian(H, decay).dot, vector(O, H.Ns), count)


def floquet_arnoldi(U, O, count):
    back = U.conj().T
    return arnoldi(lambda x: (back @ x.reshape(U.shape) @ U).ravel(), vector(O, len(U)), count)


def floquet_autocorrelation(U, O, steps):
    """Step by step, or from a Schur decomposition where that is faster."""
    X = O = vector(O, len(U)).reshape(U.shape)
    if len(steps) > 30:
        triangle, V = scipy.linalg.schur(U)
        w, powers = abs(V.conj().T @ O @ V) ** 2, triangle.diagonal()[:, None] ** steps
        return (powers.conj() * (w @ powers)).sum(axis=0).real / w.sum()
    back, found = U.conj().T, []
    for _ in first(4, steps):
        found.append(np.vdot(O, X).real)
        X = back @ X @ U
    return np.array(found) / found[0]
