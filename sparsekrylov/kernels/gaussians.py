"""Sums of Gaussians that carry a series of Hermite polynomials."""

import math

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def sum_gaussians(
    centres: np.ndarray,
    series: np.ndarray,
    points: np.ndarray,
    width: float,
    first: np.ndarray,
    last: np.ndarray,
) -> np.ndarray:
    """sum_kp series[k, p] He_p(x) exp(-x^2 / 2), with x = (point - centres[k]) / width.

    For each point, k runs from its `first` to before its `last`.
    """
    total = np.zeros(len(points))
    for i in range(len(points)):
        for k in range(first[i], last[i]):
            x, value, before, hermite = (points[i] - centres[k]) / width, 0.0, 0.0, 1.0
            for p in range(series.shape[1]):
                value += series[k, p] * hermite
                before, hermite = hermite, x * hermite - p * before
            total[i] += value * math.exp(-x * x / 2)
    return total
