"""Targets of the capacity: products of Legendre polynomials of past inputs.

Variable v is channel v % channels at delay v // channels. A target of degree g is a multiset of g
variables, in which one that occurs k times stands for its polynomial P_k.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from sparsekrylov import arguments

MOST_TARGETS = 5_000_000  # which take minutes on a record of ordinary length
MOST_DEGREES = 40  # far above any that a record resolves, and it bounds the table of polynomials
# Limits that independent, uniform inputs pass in all but 1 of 10^6 series. In units of
# 1 / sqrt(steps): the Kolmogorov-Smirnov distance, a Legendre moment, and a correlation.
_DISTANCE, _MOMENT, _CORRELATION = 3.3, 6, 7.5
_END_GAP = 32  # the gap to an end of [-1, 1], in units of 1 / steps
_HARMLESS_GAP = 0.004  # one that is allowed at any length, as rounded inputs leave it
Target = tuple[tuple[int, ...], ...]


def degree_limit(max_degree: Any) -> int:
    degree = arguments.integer(max_degree, "max_degree")
    if degree > MOST_DEGREES:
        raise ValueError(f"max_degree must be at most {MOST_DEGREES}, got {degree}")
    return degree


def delay_limits(max_delay: Any, degrees: int, channels: int) -> list[int]:
    """The longest delay of each degree."""
    if isinstance(max_delay, Mapping) and sorted(max_delay) == list(range(1, degrees + 1)):
        max_delay = [max_delay[g + 1] for g in range(degrees)]
    if isinstance(max_delay, Mapping) or np.shape(max_delay) not in ((), (degrees,)):
        raise ValueError(
            f"max_delay must be one number, or one for each degree from 1 to {degrees}, "
            f"got {max_delay!r}"
        )
    limits = np.broadcast_to(arguments.integers(max_delay, "max_delay", 0), degrees).tolist()
    total = sum(count(g, channels, delay) for g, delay in enumerate(limits, 1))
    if total > MOST_TARGETS:
        raise ValueError(
            f"max_degree and max_delay make over {MOST_TARGETS:,} targets; "
            "give the higher degrees shorter delays, as in max_delay=[100, 30, 10]"
        )
    return limits


def count(degree: int, channels: int, delay: int) -> int:
    """The number of targets of a degree, up to a delay."""
    return math.comb(channels * (delay + 1) + degree - 1, degree)


def longest_delay(degree: int, channels: int, most: int) -> int:
    """The longest delay up to which there are at `most` so many targets, or 0."""
    return max(bisect_right(range(most), most, key=lambda d: count(degree, channels, d)) - 1, 0)


def multisets(degree: int, variables: int) -> np.ndarray:
    """All targets of a degree. Each row descends, and those with shorter delays come first."""
    rows = np.arange(variables, dtype=np.int32)[:, None]
    for _ in range(degree - 1):
        ends = np.searchsorted(rows[:, 0], np.arange(variables), side="right")
        tails = np.arange(ends.sum()) - np.repeat(np.cumsum(ends) - ends, ends)
        rows = np.column_stack([np.repeat(np.arange(variables, dtype=np.int32), ends), rows[tails]])
    return rows


def name(multiset: np.ndarray, channels: int) -> Target:
    """(delay, degree) of each factor; with several channels, (delay, degree, channel)."""
    variables = multiset.tolist()
    return tuple(
        (v // channels, variables.count(v), v % channels)[: 2 + (channels > 1)]
        for v in sorted(set(variables))
    )


class Polynomials:
    """P_1 to P_degree of each channel, with variance 1, in one flat `series`.

    Each is preceded by zeros, which stand for the unknown inputs of up to `padding` steps before.
    """

    def __init__(self, u: np.ndarray, degree: int, padding: int) -> None:
        steps, self._channels = u.shape
        self._padding, self._length = padding, padding + steps
        table = np.zeros((degree, self._channels, self._length))
        scales = np.sqrt(2 * np.arange(1, degree + 1) + 1)[:, None, None]
        table[:, :, padding:] = scales * np.moveaxis(legendre.legvander(u.T, degree), -1, 0)[1:]
        self.series, self.values = table.ravel(), table[:, :, padding:]

    def starts(self, multisets: np.ndarray) -> np.ndarray:
        """Where the factors of each target begin in the series at step 0, and then -1."""
        powers = (multisets[:, :, None] == multisets[:, None, :]).sum(axis=2)
        delays, channels = np.divmod(multisets, self._channels)
        starts = ((powers - 1) * self._channels + channels) * self._length + self._padding - delays
        starts[:, 1:][multisets[:, 1:] == multisets[:, :-1]] = -1
        return np.ascontiguousarray(np.sort(starts, axis=1)[:, ::-1])


def check_inputs(polynomials: Polynomials, u: np.ndarray, delay: int) -> None:
    """Refuse inputs that are plainly not independent and uniform: 1 in 10^6 good series is."""
    steps, channels = u.shape
    distance = np.abs(np.sort(u, axis=0).T - np.linspace(-1, 1, 2 * steps + 1)[1::2]).max() / 2
    unreached = 1 - np.min([u.max(axis=0), -u.min(axis=0)])
    moments = np.abs(polynomials.values[:4].mean(axis=-1)).max()
    if max(distance / _DISTANCE, moments / _MOMENT) > steps**-0.5 or unreached > max(
        _END_GAP / steps, _HARMLESS_GAP
    ):
        raise ValueError(
            f"inputs must be uniform on all of [-1, 1], but they run from {u.min():.3g} to "
            f"{u.max():.3g} with variance {u.var():.3g}, not 1/3; pass them rescaled, or ranked"
        )
    from scipy import fft

    size = fft.next_fast_len(2 * steps, real=True)
    spectra = fft.rfft(polynomials.values[:3].reshape(-1, steps).astype(np.float32), size)
    lags = np.arange(min(max(steps // 2, delay), steps - 16) + 1)
    for i, spectrum in enumerate(spectra):
        scores = np.abs(fft.irfft(spectrum * spectra.conj(), size)[:, : len(lags)])
        scores[i % channels :: channels, 0] = 0
        excess = scores / (_CORRELATION * np.sqrt(steps - lags) + 10)
        if excess.max() > 1:
            lag = np.argmax(excess.max(axis=0))
            between = f"inputs {lag} steps apart" if lag else "their columns"
            raise ValueError(f"inputs must be independent, but {between} are correlated")
