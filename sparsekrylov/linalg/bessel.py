"""exp(-ixy) as a Chebyshev series in y: the Jacobi-Anger expansion, with Bessel functions of x."""

import numpy as np

LONGEST_STEP = 300  # of x in one series; a longer one saves no terms, and gathers more rounding


def bessel_series(x: np.ndarray, tolerance: float = 1e-16) -> np.ndarray:
    """c with exp(-i x[j] y) = sum_k c[j, k] T_k(y) on [-1, 1], less the terms under `tolerance`."""
    from scipy.special import jv

    k = np.arange(series_degree(np.abs(x).max()) + 4)
    series = jv(k, x[:, None]) * np.where(k, 2, 1) * (-1j) ** (k % 4)
    series[(np.abs(series) < tolerance) & (k > np.abs(x[:, None]))] = 0
    return series[:, : np.flatnonzero(series.any(axis=0))[-1] + 1]


def series_degree(x: float) -> int:
    """The degree past which the terms are rounding: J_k(x) dies within a few x^(1/3) of k = x."""
    x = min(x, 1e15)
    return int(x + 11 * x ** (1 / 3) + 8)
