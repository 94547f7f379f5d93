"""Eigenphases of matrices, by the Cayley transform to a Hermitian problem on each block.

The phases of a real matrix come in pairs +-a, and it gives each |a| with both signs. So a list of
phases may hold the spectrum twice, and only means over it count.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from sparsekrylov import costs, memory
from sparsekrylov.costs import Cost
from sparsekrylov.linalg.blocks import Blocks, equal_blocks
from sparsekrylov.linalg.storage import SMALL, dense, entries

POLE = np.pi - 0.0618034  # near -1, where accuracy matters most, yet at no simple angle
MOST_FILLED = 0.51  # of its entries, for a matrix to be searched for blocks
_LARGE = 128  # from this dimension, matrices go to LAPACK singly and in place
_STEEP = 30  # times the dimension: the largest tangent that a well-placed pole leaves
_HARMLESS = 1e3  # a tangent up to this costs no digits that matter
_HOPELESS = 1e9  # beyond this tangent, even the gaps between the phases are in doubt
_FLAT = 1e-6  # within this of +-2, the value 2 cos a has lost half the digits of a
_BATCH = 2**18  # entries of small matrices that are solved together
_WORKSPACE = 3000  # bytes that LAPACK takes for each row of a matrix


def matrix_phases(U: Any, sharp: bool = False) -> np.ndarray:
    """Of a checked unitary or a stack of them, along the last axis and not reduced modulo 2 pi.

    A real matrix's phases near 0 have half the digits unless `sharp`. S is flat there, so only
    a phase that will be added to others needs more.
    """
    if U.ndim > 2:
        phases = stack_phases(real_if_possible(U).reshape(-1, *U.shape[-2:]), sharp)
        return phases.reshape(*U.shape[:-2], phases.shape[-1])
    U = real_if_possible(pruned(U))
    if sparse.issparse(U) and U.nnz == U.shape[0]:
        return _cycle_phases(U)
    return spectrum_by_blocks(U, partial(stack_phases, sharp=sharp), 16)


def matrix_phases_cost(U: Any) -> Cost:
    if U.ndim > 2:
        U = real_if_possible(U)
        one = spectrum_cost(np.array([U.shape[-1]]), 0, U.dtype)
        return Cost(one.seconds * U.size / U.shape[-1] ** 2, one.bytes + 48 * min(U.size, _BATCH))
    given, U = U, real_if_possible(pruned(U))
    if not sparse.issparse(U):
        return spectrum_cost(np.array([len(U)]), 0, U.dtype)
    sizes = np.ones(1) if U.nnz == U.shape[0] else Blocks(U).sizes
    mask = 0 if sparse.issparse(given) else given.size
    return spectrum_cost(sizes, U.nnz, U.dtype) + Cost(0, mask + 80.0 * U.shape[0])


def spectrum_cost(sizes: np.ndarray, stored: float, dtype: Any, unitary: bool = True) -> Cost:
    """Of `spectrum_by_blocks`, for a unitary or a Hermitian matrix with blocks of these `sizes`.

    A sparse matrix has `stored` entries, and a dense one has 0.
    """
    sizes, counts = np.unique(sizes.astype(float), return_counts=True)
    itemsize, real = np.dtype(dtype).itemsize, np.dtype(dtype).kind != "c"
    cube = costs.UNITARY_PHASES if unitary and not real else costs.EIGENVALUES * (1 if real else 3)
    seconds = cube * (counts @ sizes**3) + costs.ARRAY_PASS * (counts @ sizes**2)
    copies = (16 if unitary else itemsize) * 1.15 + itemsize * counts * bool(stored)
    return Cost(seconds, (sizes * (copies * sizes + _WORKSPACE)).max() + 64.0 * stored)


def stack_phases(stack: np.ndarray, sharp: bool = False) -> np.ndarray:
    size, real = stack.shape[-1], stack.dtype == float
    solve = partial(_orthogonal, sharp=sharp) if real else _unitary
    step = 1 if size >= _LARGE else _BATCH // size**2
    memory.require(17.0 * size**2, f"the eigenphases of dimension {size}")
    parts = [solve(stack[start : start + step]) for start in range(0, len(stack), step)]
    return np.concatenate(parts) if parts else np.zeros((0, size))


def widest_gap(phases: np.ndarray) -> np.ndarray:
    """The angle that is farthest from all phases on the last axis."""
    around = np.sort(phases % (2 * np.pi))
    gaps = np.diff(around, append=around[..., :1] + 2 * np.pi)
    return np.take_along_axis(around + gaps / 2, gaps.argmax(axis=-1, keepdims=True), -1)[..., 0]


def cayley(stack: np.ndarray, poles: np.ndarray) -> np.ndarray:
    """Hermitian matrices with U's eigenvectors, and eigenvalues tan((a - pole + pi) / 2)."""
    size = stack.shape[-1]
    shifted = np.multiply(stack, -np.exp(-1j * poles)[:, None, None], order="C")
    shifted.reshape(len(stack), -1)[:, :: size + 1] += 1
    if size < _LARGE:
        inverse = np.linalg.inv(shifted)
        return 1j * (inverse - inverse.conj().mT)
    for matrix in shifted:
        factors, pivots, _ = lapack.zgetrf(matrix.T, overwrite_a=True)
        if lapack.zgetri(factors, pivots, 64 * size, overwrite_lu=True)[1]:
            raise np.linalg.LinAlgError("singular matrix")
        for start in range(0, size, 32):
            rows, rest = slice(start, start + 32), slice(start, None)
            matrix[rows, rest] = 1j * (matrix[rows, rest] - matrix[rest, rows].conj().T)
            matrix[rest, rows] = matrix[rows, rest].conj().T
    return shifted


def _unitary(stack: np.ndarray) -> np.ndarray:
    """A phase's error is rounding times the largest tangent, so a pole too near one is moved."""
    size = stack.shape[-1]
    if size == 1:
        return np.angle(stack[:, 0])
    try:
        phases, steepest = _cayley_phases(stack, np.full(len(stack), POLE))
    except np.linalg.LinAlgError:  # an eigenvalue sits exactly on the pole
        return np.angle(np.linalg.eigvals(stack))
    if (poor := steepest > max(_HARMLESS, _STEEP * size)).any():
        again = stack if poor.all() else stack[poor]
        if steepest.max() > _HOPELESS:
            phases[poor] = _cayley_phases(again, np.full(len(again), POLE - 1))[0]
        phases[poor], steepest = _cayley_phases(again, widest_gap(phases[poor]))
        if steepest.max() > _STEEP * size:
            return np.angle(np.linalg.eigvals(stack))
    return phases


def _cayley_phases(stack: np.ndarray, poles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tangents = _eigvalsh(cayley(stack, poles))
    return 2 * np.arctan(tangents) + (poles[:, None] - np.pi), np.abs(tangents).max(axis=1)


def _orthogonal(stack: np.ndarray, sharp: bool) -> np.ndarray:
    """From 2 cos a or, where that is flat, the singular values of U + 1 and U - 1."""

    def halves(chosen: np.ndarray, shift: int) -> np.ndarray:
        """|cos(a/2)| for the shift 1 and |sin(a/2)| for -1, descending."""
        shifted = np.ascontiguousarray(stack[chosen])
        shifted.reshape(len(shifted), -1)[:, :: stack.shape[-1] + 1] += shift
        return np.minimum(np.linalg.svdvals(shifted) / 2, 1)

    twice_cosines = _eigvalsh(np.add(stack, stack.mT, order="C"))
    phases = np.arccos(np.clip(twice_cosines / 2, -1, 1))
    if (flat := twice_cosines[:, 0] < _FLAT - 2).any():
        phases[flat] = 2 * np.arccos(halves(flat, 1)[:, ::-1])
    if sharp and (flat := twice_cosines[:, -1] > 2 - _FLAT).any():
        phases[flat] = np.where(phases[flat] < 1, 2 * np.arcsin(halves(flat, -1)), phases[flat])
    return np.concatenate([phases, -phases], axis=1)


def _eigvalsh(stack: np.ndarray) -> np.ndarray:
    """It may overwrite the stack."""
    if stack.shape[-1] < _LARGE:
        return np.linalg.eigvalsh(stack)
    options = {"overwrite_a": True, "check_finite": False, "driver": "evd"}
    return np.array([linalg.eigvalsh(matrix.T, **options) for matrix in stack])


def real_if_possible(A: Any) -> Any:
    return A.real if A.dtype == complex and not entries(A).imag.any() else A


def pruned(A: Any) -> Any:
    """CSR without stored zeros, or dense if there can be no blocks worth finding."""
    if A.shape[0] <= SMALL:
        return dense(A)
    if not sparse.issparse(A):
        return A if A[0].all() or np.count_nonzero(A) > MOST_FILLED * A.size else _as_csr(A)
    if not A.data.all():
        A = A.copy()
        A.eliminate_zeros()
    return A


def _as_csr(A: np.ndarray) -> sparse.csr_array:
    filled = A != 0
    counts = np.count_nonzero(filled, axis=1)
    memory.require(40.0 * counts.sum(), f"finding the blocks of dimension {len(A)}")
    columns = np.broadcast_to(np.arange(len(A), dtype=np.int32), A.shape)[filled]
    return sparse.csr_array((A[filled], columns, np.append(0, counts.cumsum())), A.shape)


def spectrum_by_blocks(A: Any, solve: Callable[[np.ndarray], np.ndarray], work: int) -> np.ndarray:
    """Blocks of one size are solved as a stack, with `work` more bytes for each entry of one."""
    if not sparse.issparse(A):
        memory.require(1.05 * work * A.size, f"the spectrum of dimension {len(A)}")
        return solve(A[None])[0]
    blocks = Blocks(A)
    sizes, counts = np.unique(blocks.sizes, return_counts=True)
    need = (sizes**2.0 * (A.dtype.itemsize * counts + 1.05 * work)).max() + 40 * A.nnz
    memory.require(need, f"the spectrum of a connected block of dimension {sizes[-1]}")
    ordered = A[blocks.order][:, blocks.order] if len(blocks.sizes) > 1 else A
    stacks = equal_blocks(ordered, blocks.sizes[blocks.labels])
    return np.concatenate([solve(stack).ravel() for _, stack in stacks])


def _cycle_phases(U: sparse.csr_array) -> np.ndarray:
    """With one entry in each row, a block is a cycle: the roots of the product of its entries."""
    blocks = Blocks(U)
    sizes, starts = blocks.sizes, np.cumsum(blocks.sizes) - blocks.sizes
    turns = np.angle(np.multiply.reduceat(U.data[blocks.order], starts))
    k = np.arange(U.shape[0]) - starts[blocks.labels]
    return (turns[blocks.labels] + 2 * np.pi * k) / sizes[blocks.labels]
