"""Gaussian elimination modulo a prime under 2^20, whose products add exactly in doubles."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def eliminate(rows: np.ndarray, pivots: np.ndarray, x: np.ndarray, prime: int) -> None:
    """Clear the entries of x at the `pivots`, where the `rows` are 1, and reduce it, in place."""
    inverse, modulus = 1 / prime, float(prime)
    for r in range(len(rows)):
        row, entry = rows[r], x[pivots[r]]
        factor = entry - modulus * np.rint(entry * inverse)
        for i in range(np.uintp(pivots[r]), np.uintp(len(x) if factor else 0)):
            x[i] -= factor * row[i]
    for i in range(len(x)):
        x[i] -= modulus * np.rint(x[i] * inverse)
