"""Overlaps and partial traces."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split


def overlap(a: np.ndarray, b: np.ndarray, scale_a: float = 1.0, scale_b: float = 1.0) -> complex:
    """Tr(A† B) of two vectorised operators, each times its scale."""
    return sum(split(_overlap, len(a), len(a), a, b, scale_a, scale_b))


@kernel
def _overlap(
    start: int, stop: int, a: np.ndarray, b: np.ndarray, scale_a: float, scale_b: float
) -> complex:
    a, b = a[start:stop], b[start:stop]
    total = a[:0].sum() * b[:0].sum()  # a zero of the right type
    for i in range(len(a)):
        total += np.conj(a[i] * scale_a) * (b[i] * scale_b)
    return total


@kernel
def partial_trace(matrix: np.ndarray, kept: np.ndarray, traced: np.ndarray) -> np.ndarray:
    """out[i, j] = sum_r matrix[kept[i] + traced[r], kept[j] + traced[r]]."""
    out = np.zeros((len(kept), len(kept)), matrix.dtype)
    for i in range(len(kept)):
        for offset in traced:
            row = matrix[kept[i] + offset]
            for j in range(len(kept)):
                out[i, j] += row[kept[j] + offset]
    return out
