"""The two latest vectors of the recurrence, as lists of the strings that occur in them.

Of the strings that a symmetry relates, one is kept, with the sum of their coefficients. A step
commutes a batch of strings with H and adds the results to a hash table, and so on. The batch stays
in the cache, and its slots of the table are fetched ahead.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from sparsekrylov import kernels, memory
from sparsekrylov.engines.strings.table import LOAD, TIGHT_LOAD, HashTable, table_bytes
from sparsekrylov.engines.strings.terms import Problem
from sparsekrylov.engines.strings.window import ROW_WORK, Window, support_of

BATCH_BYTES = 2**22  # long enough to repay waking the threads, and short enough for the cache
JOB = "Lanczos coefficient {} on Pauli strings"  # as a MemoryError names it
FEWER = "a smaller count needs fewer Pauli strings"  # and its advice
SPARE = 1.1  # on the number of strings that earlier steps let one expect


class SparseVectors:
    """`current` and `previous` are rows, as kernels/strings_bits.py defines them.

    `squares` are the squared norms of the current vector in both runs, and `support` is the OR of
    its keys. `summed` counts its strings with those that cancelled.
    """

    def __init__(self, problem: Problem, memory_limit: float | None = None) -> None:
        self.problem, self.steps, self.budget = problem, 0, memory.available(memory_limit)
        self.window = Window.around_observable(problem)
        rows = self.window.observable()
        self.window.represent(rows)
        table = HashTable(self.window, len(rows) / LOAD)
        while not table.add(rows, table.slots(rows)):
            table = HashTable(self.window, 2 * table.capacity)
        parts, self.squares, self.support, self.summed = table.collect(0)
        self.current = np.concatenate(parts)
        self.previous = self.current[:0]
        self._yields = [1.0, 1.0]  # distinct strings for each row that was added, in past steps

    def __len__(self) -> int:
        return len(self.current)

    @property
    def products(self) -> int:
        """The number of pairs of a current string and a term that anticommute."""
        return int(self._starts[-1])

    def step(self, forward: np.ndarray, backward: np.ndarray) -> None:
        """Move on to forward i [H, current] + backward previous, with a factor for each run."""
        if not backward[0]:
            self.previous = self.previous[:0].copy()
        rows = self.products + len(self.previous)
        values = self.previous[:, -2:].view(float)
        if self.problem.prime:
            values[:, 0] = values[:, 0].astype(np.int64) * int(backward[0]) % self.problem.prime
        else:
            values[:, 0] *= backward[0]
            values[:, 1] *= backward[1]
        del values
        expected = min(SPARE * self._yields[-2], 1) * rows
        while True:
            table = self._table(expected)
            if all(table.add(*batch) for batch in self._batches(table, forward)):
                break
            del table
            expected *= 1.5
        parts, self.squares, self.support, self.summed = table.collect(self.steps + 1)
        self.previous = self.previous[:0].copy()
        self._require(sum(part.nbytes for part in parts), held=table.array.nbytes)
        self.steps, self.previous = self.steps + 1, self.current
        self.current = np.concatenate(parts)
        self._yields.append(max(self.summed, 1) / max(rows, 1))
        del self._starts

    def resume(self, window: Window, current: np.ndarray, previous: np.ndarray, steps: int) -> None:
        """Go on from vectors that were stored in another way meanwhile."""
        self.window, self.current, self.previous, self.steps = window, current, previous, steps
        self.support = support_of(current)
        vars(self).pop("_starts", None)

    def _table(self, strings: float) -> HashTable:
        """A table for so many strings, if it fits in memory with the vector that it will give."""
        words = self.window.words
        batch = min(2 * BATCH_BYTES, 16 * (words + 2) * self.products)
        rest = batch + max(8 * (words + 2) * strings - self.previous.nbytes, 0)
        roomy = memory.fits(table_bytes(strings / LOAD, words) + rest, self.room)
        capacity = strings / (LOAD if roomy else TIGHT_LOAD)
        self._require(table_bytes(capacity, words) + rest)
        return HashTable(self.window, capacity)

    @property
    def room(self) -> float:
        """The bytes that may be allocated beside those held."""
        held = self.current.nbytes + self.previous.nbytes + 8 * len(self)
        return max(self.budget - held, 1)

    def _require(self, size: float, held: float = 0) -> None:
        memory.require(size, JOB.format(self.steps + 1), max(self.room - held, 1))

    @cached_property
    def _starts(self) -> np.ndarray:
        """Where the products of each current string start, in the list of all of them."""
        if not self.window.holds_commutator(self.support):
            window, sites = self.window.grown(self.support), self.window.sites
            self._require(8 * (window.words + 2) * (len(self) + len(self.previous)))
            self.current, self.window = window.adopt(self.current, sites), window
            self.previous = window.adopt(self.previous, sites)
        self._require(8 * len(self))
        return self.window.product_starts(self.current)

    def _batches(
        self, table: HashTable, scales: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All the rows to be added, with their slots. Each batch overwrites the one before."""
        starts, width = self._starts, self.window.words + 2
        size = math.ceil(BATCH_BYTES / (8 * width))
        for first in range(0, len(self.previous), size):
            yield (rows := self.previous[first : first + size]), table.slots(rows)
        cuts = [*np.unique(np.searchsorted(starts, range(0, self.products, size))), len(self)]
        longest = np.diff(starts[cuts]).max(initial=0)
        rows, slots = np.empty((longest, width), np.uint64), np.empty(longest, np.int64)

        def fill(start: int, stop: int, first: int) -> None:
            part = slice(*starts[[first + start, first + stop]] - starts[first])
            self.window.commute(self.current[first + start : first + stop], scales, rows[part])
            table.slots(rows[part], slots[part])

        for first, last in pairwise(cuts):
            count = starts[last] - starts[first]
            kernels.split(fill, int(last - first), ROW_WORK * count * self.window.words, int(first))
            yield rows[:count], slots[:count]
