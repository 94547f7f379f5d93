"""Overlaps and partial traces."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split


def overlap(a: np.ndarray, b: np.ndarray) -> complex:
    """Tr(A† B) of two vectorised operators."""
    return sum(split(_overlap, len(a), len(a), a, b))


@kernel
def _overlap(start: int, stop: int, a: np.ndarray, b: np.ndarray) -> complex:
    a, b = a[start:stop], b[start:stop]
    total = a[:0].sum() * b[:0].sum()  # a zero of the right type
    for i in range(len(a)):
        total += np.conj(a[i]) * b[i]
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


@kernel
def site_determinants(states: np.ndarray) -> np.ndarray:
    """For each state, the sum over the sites of the determinant of that site's reduced matrix."""
    out, size = np.zeros(len(states)), states.shape[1]
    for k, state in enumerate(states):
        # Summing the weights over each site in turn halves those that are left for the next.
        weights, bit = state.real**2 + state.imag**2, size // 2
        while bit:
            coherence, i = 0j, 0
            while i < size:
                coherence += state[np.uint64(i)].conjugate() * state[np.uint64(i + bit)]
                i = ((i | bit) + 1) & ~bit
            up = down = 0.0
            for j in range(np.uint64(bit)):
                a, b = weights[j], weights[j + np.uint64(bit)]
                up, down, weights[j] = up + a, down + b, a + b
            out[k] += up * down - coherence.real**2 - coherence.imag**2
            bit //= 2
    return out
