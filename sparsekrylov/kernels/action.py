"""Operators acting on stacks of complex states: out = scale (A - shift) states + keep out."""

from functools import partial
from typing import Any

import numpy as np

from sparsekrylov.kernels import PAULI_BLOCK, Action
from sparsekrylov.kernels.runtime import kernel, split
from sparsekrylov.kernels.simd import WIDTH, row_product


def matrix_action(A: Any) -> Action:
    return partial(_act, _apply_matrix, A.shape[0], 4 * A.nnz, (A.indptr, A.indices, A.data))


def pauli_action(paulis: Any) -> Action:
    """A Pauli sum acts by index XOR. A block of PAULI_BLOCK amplitudes moves as one vector.

    Terms that do the same inside a block are summed first, and rearranged there together.
    """
    size, moving = 2**paulis.qubits, paulis.flips != 0
    diagonal = np.zeros(size, paulis.coefficients.dtype)
    for signs, coefficient in zip(paulis.signs[~moving], paulis.coefficients[~moving], strict=True):
        diagonal += coefficient * _sign(np.arange(size) & signs)
    # Each term is split into its real and imaginary part, with the sign taken from the target.
    values = paulis.coefficients * _sign(paulis.flips & paulis.signs) * moving
    imaginary, term = np.nonzero([values.real, values.imag])
    outer, inner = np.divmod([paulis.flips[term], paulis.signs[term]], PAULI_BLOCK)
    kinds, group, counts = np.unique(
        np.vstack([inner, imaginary]).T, axis=0, return_inverse=True, return_counts=True
    )
    order = np.argsort(group.ravel(), kind="stable")
    weights = np.where(imaginary, values[term].imag, values[term].real)[order]
    lanes = _sign(np.arange(PAULI_BLOCK) & kinds[:, 1:2]) * 1j ** kinds[:, 2:]
    groups = np.append(0, np.cumsum(counts)), kinds[:, 0].copy(), lanes
    tables = diagonal, outer[0, order], outer[1, order], weights, *groups
    return partial(_act, _apply_paulis, size // PAULI_BLOCK, size * (len(term) + 8), tables)


def accumulate(sums: np.ndarray, weights: np.ndarray, x: np.ndarray) -> None:
    """sums[j] += weights[j] x."""
    split(_accumulate, x.size, 4.0 * sums.size, sums.reshape(len(sums), -1), weights, x.ravel())


def _act(function: Any, count: int, work: float, tables: tuple, *operands: Any) -> None:
    states, out, *numbers = operands
    split(function, count, work * len(states), states, out, *map(float, numbers), *tables)


def _sign(bits: np.ndarray) -> np.ndarray:
    return 1.0 - 2 * (np.bitwise_count(bits) & 1)


@kernel
def _accumulate(
    start: int, stop: int, sums: np.ndarray, weights: np.ndarray, x: np.ndarray
) -> None:
    for first in range(start, stop, 1024):
        source = x[first : min(first + 1024, stop)]
        for j, weight in enumerate(weights):
            target = sums[j, first:]
            for i in range(len(source) if weight else 0):
                target[i] += weight * source[i]


@kernel
def _apply_matrix(
    start: int,
    stop: int,
    states: np.ndarray,
    out: np.ndarray,
    scale: float,
    shift: float,
    keep: float,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    for first in range(start, stop, 64):  # these rows stay in the cache for all the states
        for s in range(len(states)):
            x = states[s]
            for row in range(first, min(first + 64, stop)):
                real = imag = data[:0].sum()
                for p in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
                    amplitude = x[np.uintp(indices[p])]
                    real += data[p] * amplitude.real
                    imag += data[p] * amplitude.imag
                out[s, row] = scale * (real + 1j * imag - shift * x[row]) + keep * out[s, row]


@kernel
def _apply_paulis(
    start: int,
    stop: int,
    states: np.ndarray,
    out: np.ndarray,
    scale: float,
    shift: float,
    keep: float,
    diagonal: np.ndarray,
    flips: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    inner_flips: np.ndarray,
    lanes: np.ndarray,
) -> None:
    sources, signed = np.empty_like(flips), weights.copy()
    part, total = np.empty(PAULI_BLOCK, np.complex128), np.empty(PAULI_BLOCK, np.complex128)
    part_as_reals, any_signs = part.view(np.float64), signs.any()
    for s in range(len(states)):
        x, y = states[s], out[s]
        panel = x.view(np.float64).reshape(-1, WIDTH)
        for block in range(start, stop):
            for t in range(len(flips)):
                sources[t] = block ^ flips[t]
            for t in range(len(flips) if any_signs else 0):
                bits = block & signs[t]
                for width in (32, 16, 8, 4, 2, 1):
                    bits ^= bits >> width
                signed[t] = -weights[t] if bits & 1 else weights[t]
            base = np.uintp(block * PAULI_BLOCK)
            for lane in range(PAULI_BLOCK):
                i = base + np.uintp(lane)
                total[lane] = (diagonal[i] - shift) * x[i]
            for group in range(len(inner_flips)):
                row_product(part_as_reals, panel, sources, signed, starts[group], starts[group + 1])
                flip = inner_flips[group]
                for lane in range(PAULI_BLOCK):
                    total[lane] += lanes[group, lane] * part[np.uintp(lane ^ flip)]
            for lane in range(PAULI_BLOCK):
                i = base + np.uintp(lane)
                y[i] = scale * total[lane] + keep * y[i]
