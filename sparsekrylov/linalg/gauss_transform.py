"""A sum of Gaussians, one for each line of a spectrum.

Where lines are many, those of a narrow bin act through their moments, as in the fast Gauss
transform (Greengard and Strain, SIAM J. Sci. Stat. Comput. 12, 79 (1991)).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from sparsekrylov import kernels

_BINS_PER_WIDTH = 4  # the series then keeps eight digits even at twelve widths from a line
_REACH = 12  # widths, past which a Gaussian is under 1e-31 of its peak
_LINES_PER_BIN = 16  # from which the moments take less room than the lines


class Lines(NamedTuple):
    amplitudes: np.ndarray
    left: np.ndarray
    right: np.ndarray
    share: float


def of_differences(parts: Sequence[Lines], points: np.ndarray, width: float) -> np.ndarray:
    """`of_lines` for the weights share |amplitudes[m, n]|^2 at left[m] - right[n], of all parts."""
    if not parts:
        return np.zeros(len(points))
    step = width / _BINS_PER_WIDTH
    lowest = min(x.left.min() - x.right.max() for x in parts)
    bins = (max(x.left.max() - x.right.min() for x in parts) - lowest) / step + 2
    if sum(x.amplitudes.size for x in parts) < _LINES_PER_BIN * bins:
        nodes = [np.subtract.outer(x.left, x.right).ravel() for x in parts]
        weights = [x.share * np.abs(x.amplitudes).ravel() ** 2 for x in parts]
        return of_lines(np.concatenate(nodes), np.concatenate(weights), points, width)
    moments: Any = 0
    for amplitudes, left, right, share in parts:
        scaled = (left - right.max() - lowest) / step, (right - right.max()) / step
        moments += share / 2 * kernels.bin_moments(amplitudes, *scaled, False, int(bins))
    orders = np.arange(moments.shape[1])
    series = moments / (float(_BINS_PER_WIDTH) ** orders * scipy.special.factorial(orders))
    return _sum(lowest + step * np.arange(int(bins)), series, points, width).clip(0)


def of_lines(
    nodes: np.ndarray, weights: np.ndarray, points: np.ndarray, width: float
) -> np.ndarray:
    """At the `points`, the sum of the weights times normal densities of deviation `width`."""
    seen = np.flatnonzero(weights)
    order = seen[np.argsort(nodes[seen])]
    return _sum(nodes[order], weights[order, None], points, width)


def peak_bytes(lines: float, span: float, width: float) -> float:
    """For so many lines between levels within the `span`."""
    return 64.0 * min(lines, _LINES_PER_BIN * 2 * span * _BINS_PER_WIDTH / width)


def _sum(centres: np.ndarray, series: np.ndarray, points: np.ndarray, width: float) -> np.ndarray:
    """Each of the ascending `centres` has a Gaussian times a row of the Hermite `series`."""
    first = np.searchsorted(centres, points - _REACH * width)
    last = np.searchsorted(centres, points + _REACH * width, "right")
    total = kernels.sum_gaussians(centres, series, points, width, first, last)
    return total / (width * np.sqrt(2 * np.pi))
