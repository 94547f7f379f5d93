"""Gates acting in place on states, or on the columns of a matrix."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from sparsekrylov.kernels.rotations import rotate_pairs
from sparsekrylov.kernels.runtime import kernel, split, usable_threads

_RUN = 64  # neighbouring amplitudes that move together
_CACHED = 2**15  # amplitudes that stay in the cache while every gate acts on them
Gates = Sequence[tuple[np.ndarray, np.ndarray, float]]


def apply_gates(gates: Gates, states: np.ndarray, count: int = 1) -> None:
    """`gates` are as in `Gate`. `states` holds `count` arrays (2^n,) or (2^n, 2^m), contiguous."""
    flat, span = states.reshape(-1), states.size // count
    for blocks, sites, _ in gates:
        _apply(flat, span, blocks, sites)


@kernel
def apply_batched_gate(
    states: np.ndarray, terms: np.ndarray, angles: np.ndarray, sites: np.ndarray
) -> None:
    """Each state gets the matrix T0 + T1 f + T2 conj(f) + T3 f^2, with f = exp(i angle / 2)."""
    size = terms.shape[1]
    matrix = np.empty((1, size, size), np.complex128)
    for k in range(len(states)):
        f = complex(np.cos(angles[k] / 2), np.sin(angles[k] / 2))
        for i in range(size):
            for j in range(size):
                turning = (terms[1, i, j] + terms[3, i, j] * f) * f
                matrix[0, i, j] = terms[0, i, j] + turning + terms[2, i, j] * f.conjugate()
        _apply(states[k], states.shape[1], matrix, sites)


def multiply_gates(gates: Gates, dimension: int) -> np.ndarray:
    """The matrix of the gates, a few columns at a time.

    Diagonal gates at the start only scale the columns, so they act on one vector. If none of the
    others crosses the middle, they are a Kronecker product.
    """
    out, diagonal = np.empty((dimension, dimension), complex), np.ones(dimension, complex)
    leading = list(takewhile(lambda gate: _is_diagonal(gate[0]), gates))
    apply_gates(leading, diagonal)
    rest, width, half = gates[len(leading) :], _width(dimension), (dimension.bit_length() - 1) // 2
    sides = [{site < half for site in sites.tolist()} for _, sites, _ in rest]
    if dimension**2 <= _CACHED or {False, True} in sides:
        split(_columns, dimension // width, len(rest) * dimension**2, rest, diagonal, out, width)
        return out
    left, right = np.eye(2**half, dtype=complex), np.eye(dimension >> half, dtype=complex)
    for (blocks, sites, _), side in zip(rest, sides, strict=True):
        factor, first = (left, 0) if True in side else (right, half)
        _apply(factor.reshape(-1), factor.size, blocks, sites - first)
    split(_kronecker_rows, dimension, dimension**2, left, right, diagonal, out)
    return out


def multiply_bytes(dimension: int) -> float:
    return 16.0 * dimension * (dimension + 1 + usable_threads() * _width(dimension)) + 1e5


def _width(dimension: int) -> int:
    return min(dimension, max(_CACHED // dimension, 8))


def _is_diagonal(blocks: np.ndarray) -> bool:
    return np.count_nonzero(blocks) == np.count_nonzero(blocks.diagonal(axis1=1, axis2=2))


def _columns(
    start: int, stop: int, gates: Gates, diagonal: np.ndarray, out: np.ndarray, width: int
) -> None:
    for first in range(start * width, stop * width, width):
        columns = np.zeros((len(out), width), complex)
        np.fill_diagonal(columns[first : first + width], diagonal[first : first + width])
        apply_gates(gates, columns)
        out[:, first : first + width] = columns
        del columns


@kernel
def _kronecker_rows(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    diagonal: np.ndarray,
    out: np.ndarray,
) -> None:
    size = len(right)
    for i in range(start, stop):
        row, scales, inner = out[i].reshape(-1, size), diagonal.reshape(-1, size), right[i % size]
        for a, outer in enumerate(left[i // size]):
            for b in range(size):
                row[a, b] = outer * inner[b] * scales[a, b]


@kernel
def _apply(flat: np.ndarray, span: int, blocks: np.ndarray, sites: np.ndarray) -> None:
    """To each `span` of `flat`. Named gates, and most others, mix the basis states in pairs."""
    size = blocks.shape[1]
    mask = _offset(len(blocks) * size - 1, span, sites)
    for choice in range(len(blocks)):
        U, first = blocks[choice], choice * size
        paired = True
        for i in range(size):
            paired = paired and _partner(U, i) >= 0
        if not paired:
            _apply_matrix(flat, mask, U, _offset(first, span, sites), span, sites)
            continue
        for i in range(size):
            j = _partner(U, i)
            if j > i or (j == i and U[i, i] != 1):
                matrix = U[i, i], U[i, j] * (i != j), U[j, i] * (i != j), U[j, j]
                ends = _offset(first + i, span, sites), _offset(first + j, span, sites)
                rotate_pairs(flat, mask, ends[0], ends[1], matrix)


@kernel
def _offset(state: int, span: int, sites: np.ndarray) -> int:
    """Where this basis state of the `sites` lies, with all other sites in the state 0."""
    offset = 0
    for k in range(len(sites)):
        offset += (state >> k & 1) * (span >> (sites[len(sites) - 1 - k] + 1))
    return offset


@kernel
def _partner(U: np.ndarray, i: int) -> int:
    """The one state that U mixes with i, or i itself if there is none, or -1 if several."""
    if len(U) == 2:
        return 1 - i
    partner = i
    for j in range(len(U)):
        if j != i and (U[i, j] != 0 or U[j, i] != 0):
            if partner != i:
                return -1
            partner = j
    return partner


@kernel
def _apply_matrix(
    flat: np.ndarray, mask: int, U: np.ndarray, first: int, span: int, sites: np.ndarray
) -> None:
    size, run, base = len(U), min(_RUN, mask & -mask), 0
    offsets, old = np.empty(size, np.int64), np.empty((size, run), np.complex128)
    for i in range(size):
        offsets[i] = first + _offset(i, span, sites)
    while base < len(flat):
        # Unsigned indices spare the test for negative ones, which would keep the loops scalar.
        for j in range(size):
            at = np.uint64(base + offsets[j])
            for r in range(run):
                old[j, r] = flat[at + np.uint64(r)]
                flat[at + np.uint64(r)] = 0
        for i in range(size):
            at = np.uint64(base + offsets[i])
            for j in range(size):
                entry = U[i, j]
                if entry != 0:
                    for r in range(run):
                        flat[at + np.uint64(r)] += entry * old[j, r]
        base = ((base | mask) + run) & ~mask
