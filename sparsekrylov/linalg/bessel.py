"""exp(-ixy) as a Chebyshev series in y: the Jacobi-Anger expansion, with Bessel functions of x."""

import numpy as np

LONGEST_STEP = 300  # of x in one series; a longer one saves no terms, and gathers more rounding
_PHASES_AT_ONCE = 2**14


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


def real_series(x: np.ndarray) -> np.ndarray:
    """c with exp(x[j] G) = sum_k c[j, k] i^k T_k(G / i), whose terms are real for a real G."""
    series = bessel_series(x)
    return (series * 1j ** (np.arange(series.shape[1]) % 4)).real


def sum_moments(moments: np.ndarray, x: np.ndarray) -> np.ndarray:
    """`real_series(x) @ moments`, for enough moments, and with no Bessel functions.

    The moments give weights on as many Chebyshev nodes, and the sum is their Fourier transform.
    """
    size = len(moments)
    k = np.arange(size)
    shifted = moments * np.where(k, 2, 1) * (-1j) ** (k % 4) / (2 * size)
    turn = np.exp(0.5j * np.pi * k / size)
    both = np.fft.fft(shifted / turn, 2 * size) + np.fft.ifft(
        shifted * turn, 2 * size, norm="forward"
    )
    weights, nodes = both[:size], np.cos(np.pi * (k + 0.5) / size)
    parts = np.array_split(x, len(x) * size // _PHASES_AT_ONCE + 1)
    return np.concatenate([(np.exp(1j * np.outer(part, nodes)) @ weights).real for part in parts])
