"""The hash table of one step, in which equal strings are added up, and what rounding does there."""

from functools import reduce
from itertools import chain
from operator import or_
from typing import Any

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.engines.strings.window import ROW_WORK, Window, support_of

PERTURBATION = 2.0**-51  # the largest relative error that the perturbed run adds: four roundings
LOAD, TIGHT_LOAD = 0.5, 0.8  # filled shares of the slots: the fastest, and when memory is short
_SEGMENTS = 64  # the most threads that can write at once
_LEAST_SEGMENTED = 2**16  # slots, under which segments would fill unevenly
_LONGEST_PROBE = 2048  # reached about once in 1e20 slots at the tight load


def table_bytes(capacity: float, words: int) -> float:
    segments, length, _ = _shape(capacity)
    return 8.0 * segments * length * (words + 3)


def _shape(capacity: float) -> tuple[int, int, int]:
    """The number of segments, the slots of each, and how many of these are its spare tail."""
    segments = _SEGMENTS if capacity > _LEAST_SEGMENTED else 1
    slots = int(capacity / segments) + 1
    tail = min(slots // 16 + 32, _LONGEST_PROBE)
    return segments, slots + tail, tail


class HashTable:
    def __init__(self, window: Window, capacity: float) -> None:
        self.window, self.capacity = window, capacity
        self.segments, self.length, self.tail = _shape(capacity)
        size = self.segments * self.length * (window.words + 3)
        words = np.zeros(size + 8, np.uint64)
        start = -words.ctypes.data % 64 // 8  # so that no short slot straddles two cache lines
        self.array = words[start : start + size].reshape(-1, window.words + 3)

    def slots(self, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(len(rows), np.int64) if out is None else out
        kernels.find_slots(rows, self.window.n_words, self.segments, self.length, self.tail, out)
        return out

    def add(self, rows: np.ndarray, slots: np.ndarray) -> bool:
        """False if the table is too full, and then of no further use."""
        arguments = (self.array, self.window.n_words, self.length, self.tail, rows, slots)
        work = ROW_WORK * len(rows) * self.window.words
        return all(kernels.split(kernels.add_to_table, self.segments, work, *arguments))

    def collect(self, step: int) -> tuple[tuple[np.ndarray, ...], np.ndarray, int, int]:
        """The rows that did not cancel, their squared norms, the OR of keys, and the slots used.

        The rows are views of the table, one for each segment.
        """
        problem, width = self.window.problem, self.window.words + 2
        segments = self.array.reshape(self.segments, -1)

        def pack(segment: int) -> tuple[Any, ...]:
            options = (problem.cancelled, PERTURBATION, step * _SEGMENTS + segment, problem.prime)
            kept, filled = kernels.pack_table(segments[segment], self.window.n_words, *options)
            rows = segments[segment, : kept * width].reshape(kept, width)
            squares = _squares(rows[:, -2:].view(float), self.window.represent(rows), problem.prime)
            return rows, squares, support_of(rows), filled

        def pack_all(first: int, last: int) -> list[tuple[Any, ...]]:
            return [pack(segment) for segment in range(first, last)]

        shares = kernels.split(pack_all, self.segments, 4 * self.array.size)
        rows, sums, supports, filled = zip(*chain.from_iterable(shares), strict=True)
        squares = self.window.squared_norms(np.sum(sums, axis=0))
        return rows, squares, reduce(or_, supports), sum(filled)


def _squares(values: np.ndarray, ties: np.ndarray, prime: int) -> list[float]:
    """The squared norms times the order of the point group, by pairwise summation."""
    if prime:
        return [(values[:, 0].astype(np.int64) ** 2 % prime * ties).sum() % prime, 0]
    return [(column * column * ties).sum() for column in values.T]
