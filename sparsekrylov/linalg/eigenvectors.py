"""Orthonormal eigenvectors of Hermitian and of unitary matrices, or of stacks of them."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import kernels
from sparsekrylov.linalg.eigenphases import POLE, cayley, widest_gap
from sparsekrylov.linalg.storage import EPS

_BLOCKED_FROM, _LAPACK_LARGEST = 512, 2**15  # where more workspace pays, and SciPy's 32-bit limit
_STEEP = 1e5  # a larger tangent leaves errors that one correction does not remove
_FIRST_ORDER = 1e-8  # a mixing of two eigenvectors whose square is under a rounding
_NEGLIGIBLE = 2 * EPS  # an element between two eigenvectors that is left as it is


def hermitian_eigensystem(block: np.ndarray) -> Any:
    """With the workspace that it asks for, LAPACK's complex solver takes twice as long."""
    size = block.shape[-1]
    if block.dtype != complex or block.ndim > 2 or not _BLOCKED_FROM < size < _LAPACK_LARGEST:
        return np.linalg.eigh(block)
    energies, vectors, failed = linalg.lapack.zheevd(block, lower=1, lwork=size * (size + 140))
    if failed:
        raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return energies, np.ascontiguousarray(vectors)


def unitary_eigensystem(U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenphases in [-pi, pi], and the eigenvectors in columns.

    They are those of the Cayley transform, which is Hermitian. Its large eigenvalues cost a few
    digits, which a step of perturbation theory in U itself brings back.
    """
    stack = U.reshape(-1, *U.shape[-2:])
    vectors = _cayley_eigenvectors(stack, np.full(len(stack), POLE))
    residuals = _product(stack, vectors)
    values = np.einsum("smn,smn->sn", vectors.conj(), residuals)
    residuals -= vectors * values[:, None]
    # The corrections are so small that single precision gives them to a rounding of the result.
    rough = vectors.astype(np.complex64)
    elements = _product(rough, residuals.astype(np.complex64), adjoint=True)
    del residuals
    gaps = (values[:, None] - values[:, :, None]).astype(np.complex64)
    sizes = np.abs(elements)
    mixed = sizes > _NEGLIGIBLE
    close = mixed & (sizes >= _FIRST_ORDER * np.abs(gaps))
    close |= close.mT
    mixed &= ~close
    mixing = np.divide(elements, gaps, out=np.zeros_like(gaps), where=mixed)
    mixing -= mixing.conj().mT
    vectors += _product(rough, mixing * 0.5)
    for s in np.flatnonzero(np.triu(close, 1).any(axis=(1, 2))):
        _separate(close[s], elements[s] * ~mixed[s], values[s], vectors[s])
    return np.angle(values).reshape(U.shape[:-1]), vectors.reshape(U.shape)


def _product(A: np.ndarray, B: np.ndarray, adjoint: bool = False) -> np.ndarray:
    """A B or A† B, for stacks. A large one goes to the BLAS of SciPy, whose threads LAPACK has just
    woken; those of NumPy would have to compete with them."""
    if len(A) > 1 or A.shape[-1] <= _BLOCKED_FROM:
        return (A.conj().mT if adjoint else A) @ B
    return linalg.get_blas_funcs("gemm", (A, B))(1, B[0].T, A[0].T, trans_b=2 * adjoint).T[None]


def _cayley_eigenvectors(stack: np.ndarray, poles: np.ndarray, tries: int = 4) -> np.ndarray:
    """A pole that lies too near an eigenvalue moves to the widest gap between them."""
    if not tries:
        raise np.linalg.LinAlgError("the eigenvectors of the unitary did not converge")
    try:
        with kernels.one_thread_if_small(stack.shape[-1]):
            transforms = cayley(stack, poles)
    except np.linalg.LinAlgError:  # an eigenvalue sits exactly on the pole
        return _cayley_eigenvectors(stack, poles - 1, tries - 1)
    tangents, vectors = hermitian_eigensystem(transforms[0] if len(stack) == 1 else transforms)
    tangents, vectors = tangents.reshape(stack.shape[:2]), vectors.reshape(stack.shape)
    if (poor := np.abs(tangents).max(axis=1) > _STEEP).any():
        phases = 2 * np.arctan(tangents[poor]) + (poles[poor, None] - np.pi)
        vectors[poor] = _cayley_eigenvectors(stack[poor], widest_gap(phases), tries - 1)
    return vectors


def _separate(
    close: np.ndarray, elements: np.ndarray, values: np.ndarray, vectors: np.ndarray
) -> None:
    """Degenerate perturbation theory, in place, within each cluster of `close` eigenvalues."""
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(sparse.csr_array(close), directed=False)[1]
    for label in np.flatnonzero(np.bincount(labels) > 1):
        own = np.flatnonzero(labels == label)
        block = elements[np.ix_(own, own)] + np.diag(values[own])
        with kernels.one_thread_if_small(len(own)):
            triangle, rotation = linalg.schur(block, check_finite=False)
        values[own], vectors[:, own] = triangle.diagonal(), vectors[:, own] @ rotation
