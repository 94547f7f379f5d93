"""Gates acting in place on the columns of a matrix."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split, usable_threads

_RUN = 64  # neighbouring amplitudes that move together
_CACHED = 2**15  # amplitudes that stay in the cache while every gate acts on them
Gates = Sequence[tuple[np.ndarray, np.ndarray, float]]


def apply_gates(gates: Gates, states: np.ndarray) -> None:
    """`gates` are as in `Gate`; `states` is (2^n,) or (2^n, 2^m), contiguous."""
    flat = states.reshape(-1)
    for blocks, sites, _ in gates:
        if states.ndim == 1 and blocks.shape == (1, 2, 2):  # its runs may be short
            _apply_to_one_site(flat, blocks, sites[0])
        else:
            _apply(flat, blocks, sites)


def multiply_gates(gates: Gates, dimension: int) -> np.ndarray:
    """The matrix of the gates, a few columns at a time.

    Diagonal gates at the start only scale the columns, so they act on one vector.
    """
    out, diagonal = np.empty((dimension, dimension), complex), np.ones(dimension, complex)
    leading = list(takewhile(lambda gate: _is_diagonal(gate[0]), gates))
    apply_gates(leading, diagonal)
    rest, width = gates[len(leading) :], _width(dimension)
    split(_columns, dimension // width, len(rest) * dimension**2, rest, diagonal, out, width)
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
def _apply_to_one_site(flat: np.ndarray, blocks: np.ndarray, site: int) -> None:
    a, b, c, d = blocks[0, 0, 0], blocks[0, 0, 1], blocks[0, 1, 0], blocks[0, 1, 1]
    stride = np.uint64(len(flat) >> (site + 1))
    for pair in range(1 << site):
        first = np.uint64(2 * pair) * stride
        for i in range(first, first + stride):
            up, down = flat[i], flat[i + stride]
            flat[i], flat[i + stride] = a * up + b * down, c * up + d * down


@kernel
def _apply(flat: np.ndarray, blocks: np.ndarray, sites: np.ndarray) -> None:
    size, targets, run = blocks.shape[1], 0, min(_RUN, len(flat))
    while 1 << targets < size:
        targets += 1
    strides = np.empty(len(sites), np.int64)
    for k in range(len(sites)):
        strides[k] = len(flat) >> (sites[k] + 1)
        run = min(run, strides[k])
    offsets = np.zeros(size, np.int64)
    for k in range(targets):
        for i in range(1 << k):
            offsets[i + (1 << k)] = offsets[i] + strides[len(sites) - 1 - k]
    moving, old = offsets[-1], np.empty((size, run), np.complex128)
    for base in range(0, len(flat), run):
        if base & moving:
            continue
        choice = 0
        for k in range(len(sites) - targets):
            choice = 2 * choice + (base & strides[k] != 0)
        # Unsigned indices spare the test for negative ones, which would keep the loops scalar.
        for j in range(size):
            at = np.uint64(base + offsets[j])
            for r in range(run):
                old[j, r] = flat[at + np.uint64(r)]
                flat[at + np.uint64(r)] = 0
        for i in range(size):
            at = np.uint64(base + offsets[i])
            for j in range(size):
                entry = blocks[choice, i, j]
                if entry != 0:
                    for r in range(run):
                        flat[at + np.uint64(r)] += entry * old[j, r]
