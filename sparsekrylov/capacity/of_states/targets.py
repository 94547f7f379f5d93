"""Targets of the capacity: products of orthogonal polynomials of past inputs.

Variable v is channel v % channels at delay v // channels. A target of degree g is a multiset of g
variables, in which one that occurs k times stands for its polynomial P_k. Binary inputs have
no such `powers`, so their targets are sets.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparsekrylov import arguments

MOST_TARGETS = 5_000_000  # which take minutes on a record of ordinary length
MOST_DEGREES = 40  # far above any that a record resolves, and it bounds the table of polynomials
Target = tuple[tuple[int, ...], ...]


def degree_limit(max_degree: Any) -> int:
    degree = arguments.integer(max_degree, "max_degree")
    if degree > MOST_DEGREES:
        raise ValueError(f"max_degree must be at most {MOST_DEGREES}, got {degree}")
    return degree


def delay_limits(max_delay: Any, degrees: int, channels: int, powers: bool = True) -> list[int]:
    """The longest delay of each degree."""
    if isinstance(max_delay, Mapping) and sorted(max_delay) == list(range(1, degrees + 1)):
        max_delay = [max_delay[g + 1] for g in range(degrees)]
    if isinstance(max_delay, Mapping) or np.shape(max_delay) not in ((), (degrees,)):
        raise ValueError(
            f"max_delay must be one number, or one for each degree from 1 to {degrees}, "
            f"got {max_delay!r}"
        )
    limits = np.broadcast_to(arguments.integers(max_delay, "max_delay", 0), degrees).tolist()
    total = sum(count(g, channels, delay, powers) for g, delay in enumerate(limits, 1))
    if total > MOST_TARGETS:
        raise ValueError(
            f"max_degree and max_delay make over {MOST_TARGETS:,} targets; "
            "give the higher degrees shorter delays, as in max_delay=[100, 30, 10]"
        )
    return limits


def count(degree: int, channels: int, delay: int, powers: bool = True) -> int:
    """The number of targets of a degree, up to a delay."""
    return math.comb(channels * (delay + 1) + (degree - 1) * powers, degree)


def longest_delay(degree: int, channels: int, most: int, powers: bool = True) -> int:
    """The longest delay up to which there are at `most` so many targets, or 0."""
    fitting = bisect_right(range(most), most, key=lambda d: count(degree, channels, d, powers))
    return max(fitting - 1, 0)


def multisets(degree: int, variables: int, powers: bool = True) -> np.ndarray:
    """All targets of a degree. Each row descends, and those with shorter delays come first."""
    if not powers:
        return multisets(degree, max(variables - degree + 1, 0)) + np.arange(degree)[::-1]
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
    """values[degree, channel, step] in one flat `series`.

    Each is preceded by zeros, which stand for the unknown inputs of up to `padding` steps before.
    """

    def __init__(self, values: np.ndarray, padding: int) -> None:
        _, self._channels, steps = values.shape
        self._padding, self._length = padding, padding + steps
        self.series = np.pad(values, ((0, 0), (0, 0), (padding, 0))).ravel()

    def starts(self, multisets: np.ndarray) -> np.ndarray:
        """Where the factors of each target begin in the series at step 0, and then -1."""
        powers = (multisets[:, :, None] == multisets[:, None, :]).sum(axis=2)
        delays, channels = np.divmod(multisets, self._channels)
        starts = ((powers - 1) * self._channels + channels) * self._length + self._padding - delays
        starts[:, 1:][multisets[:, 1:] == multisets[:, :-1]] = -1
        return np.ascontiguousarray(np.sort(starts, axis=1)[:, ::-1])
