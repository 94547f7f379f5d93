"""Sums of millions of cosines at thousands of times, by Taylor moments in frequency bins.

With bins of width h, and w = (b + x) h for a whole b and |x| <= 1/2,
exp(iwt) = exp(ibht) sum_p (iht)^p x^p / p!. For ht <= 1 the terms from ORDER on are under 1e-15.
"""

import math

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split

ORDER = 14
_TAYLOR = np.array([(-1) ** (p // 2) / math.factorial(p) for p in range(ORDER)])


def bin_moments(
    elements: np.ndarray, left: np.ndarray, right: np.ndarray, symmetric: bool, bins: int
) -> np.ndarray:
    """Moments of the weights |elements[m, n]|^2 at |left[m] - right[n]|, in bins of width 1.

    A `symmetric` tile lies on the diagonal; any other stands for its mirror image too.
    """
    operands = elements, left, right, symmetric, bins
    return np.add.reduce(split(_bin_moments, len(left), 10.0 * elements.size, *operands))


def sum_harmonics(moments: np.ndarray, times: np.ndarray) -> np.ndarray:
    """sum weight exp(i frequency t) at `times` in [0, 1]."""
    work = moments.size * len(times)
    return np.concatenate(split(_sum_harmonics, len(times), work, moments * _TAYLOR, times))


@kernel
def _bin_moments(
    start: int,
    stop: int,
    elements: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    symmetric: bool,
    bins: int,
) -> np.ndarray:
    moments = np.zeros((bins, ORDER))
    for share in range(start, stop):
        m = len(left) - 1 - share // 2 if share % 2 else share // 2  # long and short rows alternate
        for n in range(m if symmetric else 0, len(right)):
            element = elements[m, n]
            even = (element.real**2 + element.imag**2) * (1.0 if symmetric and m == n else 2.0)
            frequency = abs(left[m] - right[n])
            nearest = np.uintp(frequency + 0.5)
            x = frequency - nearest
            odd, square = even * x, x * x
            for p in range(0, ORDER, 2):
                moments[nearest, p] += even
                moments[nearest, p + 1] += odd
                even *= square
                odd *= square
    return moments


@kernel
def _sum_harmonics(start: int, stop: int, terms: np.ndarray, times: np.ndarray) -> np.ndarray:
    out = np.empty(stop - start, np.complex128)
    for first in range(start, stop, 256):
        t = times[first : min(first + 256, stop)]
        cos, sin = np.cos(t), np.sin(t)
        real, imag = np.zeros(len(t)), np.zeros(len(t))
        for b in range(len(terms) - 1, -1, -1):  # Horner's rule in exp(it)
            c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13 = terms[b]
            for j in range(len(t)):
                s = t[j] * t[j]
                even = c0 + s * (c2 + s * (c4 + s * (c6 + s * (c8 + s * (c10 + s * c12)))))
                odd = c1 + s * (c3 + s * (c5 + s * (c7 + s * (c9 + s * (c11 + s * c13)))))
                x, y = real[j], imag[j]
                real[j] = x * cos[j] - y * sin[j] + even
                imag[j] = x * sin[j] + y * cos[j] + odd * t[j]
        out[first - start : first - start + len(t)] = real + 1j * imag
    return out


@kernel
def sum_panels(series: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Row p is a Chebyshev series for the positions from p to p + 1."""
    out = np.empty(len(positions))
    for j in range(len(positions)):
        panel = min(int(positions[j]), len(series) - 1)
        x, terms, b, before = 4 * (positions[j] - panel) - 2, series[panel], 0.0, 0.0
        for k in range(len(terms) - 1, 0, -1):
            b, before = x * b + (terms[k] - before), b
        out[j] = terms[0] + x * b / 2 - before
    return out
