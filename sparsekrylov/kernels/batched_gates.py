"""A gate whose angle differs from sample to sample, on the states of many samples."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def apply_batched_gate(
    states: np.ndarray, terms: np.ndarray, factors: np.ndarray, rows: np.ndarray
) -> None:
    """Sample b gets the matrix T0 + T1 f + T2 conj(f) + T3 f^2 of `terms`, with f = factors[b].

    `states` is (dimension, samples). Each row of `rows` lists basis states that the gate mixes.
    """
    size, count = rows.shape[1], states.shape[1]
    matrix = np.empty((size, size, count), np.complex128)
    used = np.zeros((size, size), np.bool_)
    for i in range(size):
        for j in range(size):
            t0, t1, t2, t3 = terms[0, i, j], terms[1, i, j], terms[2, i, j], terms[3, i, j]
            used[i, j] = t0 != 0 or t1 != 0 or t2 != 0 or t3 != 0
            for b in range(count if used[i, j] else 0):
                f = factors[b]
                matrix[i, j, b] = t0 + (t1 + t3 * f) * f + t2 * f.conjugate()
    old = np.empty((size, count), np.complex128)
    for group in rows:
        for j in range(size):
            row = states[group[j]]
            for b in range(count):
                old[j, b] = row[b]
                row[b] = 0
        for i in range(size):
            row = states[group[i]]
            for j in range(size):
                if used[i, j]:
                    for b in range(count):
                        row[b] += matrix[i, j, b] * old[j, b]
