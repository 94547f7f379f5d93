"""A sum of Gaussians, one for each line of a spectrum.

Where lines are many, those of a narrow bin act through their moments, as in the fast Gauss
transform (Greengard and Strain, SIAM J. Sci. Stat. Comput. 12, 79 (1991)).
"""

import numpy as np
from numpy.polynomial.hermite_e import hermeval
from scipy.special import factorial

from sparsekrylov import kernels

_BINS_PER_WIDTH = 4  # the series then keeps eight digits even at twelve widths from a line
_REACH = 12  # widths, past which a Gaussian is under 1e-31 of its peak
_LINES_PER_BIN = 16  # from which the moments take less room than the lines
_TERMS_AT_ONCE = 2**16


def of_differences(
    amplitudes: np.ndarray, left: np.ndarray, right: np.ndarray, points: np.ndarray, width: float
) -> np.ndarray:
    """`of_lines` for the weights |amplitudes[m, n]|^2 at left[m] - right[n]."""
    step, lowest = width / _BINS_PER_WIDTH, left.min() - right.max()
    bins = (np.ptp(left) + np.ptp(right)) / step + 2
    if amplitudes.size < _LINES_PER_BIN * bins:
        nodes, weights = np.subtract.outer(left, right), np.abs(amplitudes) ** 2
        return of_lines(nodes.ravel(), weights.ravel(), points, width)
    scaled = (left - left.min()) / step, (right - right.max()) / step
    moments = kernels.bin_moments(amplitudes, *scaled, False, int(bins)).T / 2
    orders = np.arange(len(moments))[:, None]
    series = moments / (float(_BINS_PER_WIDTH) ** orders * factorial(orders))
    return _sum(lowest + step * np.arange(int(bins)), series, points, width).clip(0)


def of_lines(
    nodes: np.ndarray, weights: np.ndarray, points: np.ndarray, width: float
) -> np.ndarray:
    """At the `points`, the sum of the weights times normal densities of deviation `width`."""
    order = np.argsort(nodes)
    return _sum(nodes[order], weights[None, order], points, width)


def peak_bytes(lines: float, span: float, width: float) -> float:
    """For so many lines between levels within the `span`."""
    return 64.0 * min(lines, _LINES_PER_BIN * 2 * span * _BINS_PER_WIDTH / width)


def _sum(centres: np.ndarray, series: np.ndarray, points: np.ndarray, width: float) -> np.ndarray:
    """Each of the ascending `centres` has a Gaussian times a `series` of Hermite polynomials."""
    first = np.searchsorted(centres, points - _REACH * width)
    counts = np.searchsorted(centres, points + _REACH * width, "right") - first
    total, step = np.zeros(len(points)), max(_TERMS_AT_ONCE // counts.max(initial=1), 1)
    for start in range(0, len(points), step):
        own = slice(start, start + step)
        point = np.repeat(np.arange(len(counts[own])), counts[own])
        near = np.arange(len(point)) + (first[own] + counts[own] - counts[own].cumsum())[point]
        x = (points[own][point] - centres[near]) / width
        terms = np.exp(-(x**2) / 2) * hermeval(x, series[:, near], tensor=False)
        total[own] = np.bincount(point, terms, len(counts[own]))
    return total / (width * np.sqrt(2 * np.pi))
