"""The two latest vectors of the recurrence, for an operator that gains few strings in a step.

Free fermions return to the same long strings for hundreds of steps. So strings are numbered, and
each is commuted with H once, which gives its column of a sparse matrix.
"""

from itertools import islice
from typing import Any

import numpy as np

from sparsekrylov import kernels, memory
from sparsekrylov.engines.strings.sparse import JOB, SparseVectors
from sparsekrylov.engines.strings.table import PERTURBATION
from sparsekrylov.engines.strings.window import support_of


def matrix_bytes(strings: Any, entries: Any, words: Any) -> Any:
    """With a dictionary of the keys, their copies when the window grows, and room to append."""
    return strings * (350 + 32 * words) + 36 * entries


class MatrixVectors:
    """`gained` is the number of strings that the latest step met for the first time."""

    def __init__(self, sparse: SparseVectors) -> None:
        self._sparse, self.window = sparse, sparse.window
        self.steps, self.squares, self._count = sparse.steps, sparse.squares, len(sparse)
        self._keys: list[bytes] = []
        self._numbers: dict[bytes, int] = {}
        self._ties, self._columns = np.empty(0, np.uint8), np.empty((0, 2), np.int64)
        self._targets, self._entries = np.empty(0, np.uint32), np.empty(0)
        self._current, self._previous = np.empty((0, 2)), np.empty((0, 2))
        self._filled = self.gained = 0
        earlier, self._unknown = (
            self._number(rows, self.window.represent(rows))
            for rows in (sparse.previous, sparse.current)
        )
        self._previous[earlier] = sparse.previous[:, -2:].view(float)
        self._current[self._unknown] = sparse.current[:, -2:].view(float)

    def __len__(self) -> int:
        return self._count

    def step(self, forward: np.ndarray, backward: np.ndarray) -> None:
        """Move on to forward i [H, current] + backward previous, with a factor for each run."""
        known = len(self._keys)
        if len(self._unknown):
            self._add_columns(self._unknown)
        self.steps, size = self.steps + 1, len(self._keys)
        vectors = (self._current[:size], self._previous[:size], forward, backward)
        matrix = (self._columns, self._targets, self._entries, self._ties)
        rounding = (
            self.window.problem.cancelled,
            PERTURBATION,
            self.steps,
            self.window.problem.prime,
        )
        sums, self._count, self._unknown = kernels.matrix_step(*vectors, *matrix, *rounding)
        self._current, self._previous = self._previous, self._current
        self.squares, self.gained = self.window.squared_norms(sums), size - known

    def to_sparse(self) -> SparseVectors:
        def listed(vector: np.ndarray) -> np.ndarray:
            rows = self._rows(numbers := np.flatnonzero(vector[:, 0]))
            rows[:, -2:].view(float)[:] = vector[numbers]
            return rows

        self._sparse.resume(self.window, listed(self._current), listed(self._previous), self.steps)
        return self._sparse

    def _add_columns(self, numbers: np.ndarray) -> None:
        rows = self._rows(numbers)
        if not self.window.holds_commutator(support := support_of(rows)):
            self._widen(support)
            rows = self._rows(numbers)
        starts = self.window.product_starts(rows)
        first, count = self._filled, int(starts[-1])
        self._require(count, self.window.words)
        products = np.empty((count, rows.shape[1]), np.uint64)
        targets = self._number(products, self.window.commute(rows, np.ones(2), products))
        self._filled += count
        self._targets = _lengthened(self._targets, self._filled)
        self._entries = _lengthened(self._entries, self._filled)
        self._targets[first : self._filled] = targets
        self._entries[first : self._filled] = products[:, -2].view(float)
        self._columns[numbers] = first + np.stack([starts[:-1], starts[1:]], axis=1)

    def _widen(self, support: int) -> None:
        window = self.window.grown(support)
        self._require(0, window.words)
        self._numbers.clear()
        rows = window.adopt(self._rows(np.arange(len(self._keys))), self.window.sites)
        self.window, self._keys = window, _as_bytes(rows)
        self._numbers.update(zip(self._keys, range(len(rows)), strict=True))

    def _require(self, products: int, words: int) -> None:
        """Check the memory for so many more products, of which each may be a new string."""
        size = matrix_bytes(len(self._keys) + products, self._filled + products, words)
        memory.require(size, JOB.format(self.steps + 1), self._sparse.room)

    def _number(self, rows: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """The numbers of the rows' strings. New strings get the next ones."""
        known, numbers, keys = len(self._keys), self._numbers, _as_bytes(rows)
        found = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
        size = len(numbers)
        self._keys += reversed(list(islice(reversed(numbers), size - known)))
        self._ties, self._columns, self._current, self._previous = (
            _lengthened(x, size) for x in (self._ties, self._columns, self._current, self._previous)
        )
        self._ties[found], self._columns[known:size] = ties, -1
        return found

    def _rows(self, numbers: np.ndarray) -> np.ndarray:
        """These strings, each with the coefficient 1."""
        rows = np.ones((len(numbers), self.window.words + 2)).view(np.uint64)
        keys = b"".join([self._keys[number] for number in numbers.tolist()])
        rows[:, :-2] = np.frombuffer(keys, np.uint64).reshape(-1, self.window.words)
        return rows


def _as_bytes(rows: np.ndarray) -> list[bytes]:
    keys = np.ascontiguousarray(rows[:, :-2])
    return keys.view(f"V{8 * keys.shape[1]}").ravel().tolist()


def _lengthened(array: np.ndarray, length: int) -> np.ndarray:
    """The array, or a copy with zeros up to twice this length, so that appending stays cheap."""
    if length <= len(array):
        return array
    return np.concatenate(
        [array, np.zeros((2 * length - len(array), *array.shape[1:]), array.dtype)]
    )
