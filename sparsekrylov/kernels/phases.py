"""Eigenphases that are never stored: a = c0 + c1 m + c2 m^2, over all m = high[j] + low[k]."""

import math

import numpy as np

from sparsekrylov.kernels.branch_cut import on_cut
from sparsekrylov.kernels.runtime import kernel, split

# Taylor's series to double precision on [-pi/2, pi/2]. Unlike calls to libm, they vectorise.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1))
_on_cut = kernel(on_cut)


def phase_sums(
    high: np.ndarray, low: np.ndarray, polynomial: np.ndarray, tolerance: np.ndarray
) -> np.ndarray:
    """For each row: sum(a sin a), sum(a cos a), and how many a are within `tolerance` of +-pi."""
    rows, work = len(high), 8.0 * high.size * low.shape[1]
    first, *others = split(_sums, high.size, work, high, low, polynomial, tolerance, rows)
    return sum(others, first)


def phase_factors(high: np.ndarray, low: np.ndarray, polynomial: np.ndarray) -> np.ndarray:
    """exp(ia), of shape (rows, high x low)."""
    out = np.empty((len(high), high.shape[1] * low.shape[1]), complex)
    split(_factors, len(out), 8.0 * out.size, high, low, polynomial, out)
    return out


@kernel
def signed_sums(terms: np.ndarray) -> np.ndarray:
    """For each row, sum_i z_i terms[i] over all z = +-1, in the order of the basis states."""
    rows, count = terms.shape
    out = np.zeros((rows, 1 << count))
    for row in range(rows):
        for k in range(count):
            term = terms[row, count - 1 - k]
            for i in range(1 << k):
                out[row, i + (1 << k)] = out[row, i] - term
                out[row, i] += term
    return out


@kernel
def _turn(phase: float) -> tuple[float, float, float]:
    """The phase in [-pi, pi], its sine and its cosine."""
    a = phase - 2 * np.pi * np.floor(phase * (0.5 / np.pi) + 0.5)
    square, sine, cosine = 0.25 * a * a, 0.0, 0.0
    for k in range(len(_SINE)):
        sine, cosine = sine * square + _SINE[k], cosine * square + _COSINE[k]
    return a, a * sine * cosine, 1 - 2 * square * sine * sine


@kernel
def _sums(
    start: int,
    stop: int,
    high: np.ndarray,
    low: np.ndarray,
    polynomial: np.ndarray,
    tolerance: np.ndarray,
    rows: int,
) -> np.ndarray:
    out = np.zeros((rows, 3))
    for index in range(start, stop):
        row, j = divmod(index, high.shape[1])
        c0, c1, c2 = polynomial[row, 0], polynomial[row, 1], polynomial[row, 2]
        shift, width, real, imaginary, count = high[row, j], tolerance[row], 0.0, 0.0, 0.0
        for k in range(low.shape[1]):
            m = shift + low[row, k]
            a, sine, cosine = _turn(c0 + m * (c1 + m * c2))
            cut = _on_cut(a, width)
            real += 0.0 if cut else a * sine
            imaginary += np.pi if cut else a * cosine
            count += 1.0 if cut else 0.0
        out[row, 0] += real
        out[row, 1] += imaginary
        out[row, 2] += count
    return out


@kernel
def _factors(
    start: int,
    stop: int,
    high: np.ndarray,
    low: np.ndarray,
    polynomial: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(start, stop):
        c0, c1, c2 = polynomial[row, 0], polynomial[row, 1], polynomial[row, 2]
        for j in range(high.shape[1]):
            shift, part = high[row, j], out[row, j * low.shape[1] :]
            for k in range(low.shape[1]):
                m = shift + low[row, k]
                _, sine, cosine = _turn(c0 + m * (c1 + m * c2))
                part[k] = complex(cosine, sine)
