"""The two latest vectors of the recurrence, stored in whichever of three ways is fastest now."""

import numpy as np

from sparsekrylov import memory
from sparsekrylov.engines.strings.dense import DenseVectors, dense_bytes, least_products
from sparsekrylov.engines.strings.growth import Growth
from sparsekrylov.engines.strings.matrix import MatrixVectors, matrix_bytes
from sparsekrylov.engines.strings.sparse import FEWER, JOB, SparseVectors
from sparsekrylov.engines.strings.terms import Problem

# A matrix pays if the strings grow by less than the first factor in two steps, and no longer once a
# step adds the second share to them. A chaotic chain's strings grow 2.4 times in two steps.
SLOW_GROWTH, _FAST_GAIN = 1.25, 0.3
_FEW_STRINGS = 2000  # that any step may add to a matrix, which takes a few milliseconds
MOST_COLUMNS = 50_000  # with which a matrix may start, since strings are numbered in Python
_TELLING = 10_000  # strings, from which their growth is regular enough to refuse a run for it


class Vectors:
    """A run that is to reach the vector `goal` is refused as soon as that clearly cannot fit."""

    def __init__(self, problem: Problem, memory_limit: float | None, goal: int = 0) -> None:
        self._goal = goal
        self._stored: SparseVectors | MatrixVectors | DenseVectors
        self._stored = SparseVectors(problem, memory_limit)
        self.squares, self.steps = self._stored.squares, 0
        self._sizes = [0, 0, len(self)]  # of the vectors so far, after two that are 0

    def __len__(self) -> int:
        """The number of strings in the current vector, or of all strings once it is dense."""
        return len(self._stored)

    def step(self, forward: np.ndarray, backward: np.ndarray) -> None:
        """Move on to forward i [H, current] + backward previous, with a factor for each run.

        `squares` then holds the new vector's squared norm in both runs.
        """
        affordable = _FEW_STRINGS + _FAST_GAIN * self._sizes[-3]
        if isinstance(self._stored, SparseVectors):
            self._require_goal(self._stored)
            self._stored = self._fastest(self._stored)
        elif isinstance(self._stored, MatrixVectors) and self._stored.gained > affordable:
            self._stored = self._stored.to_sparse()
        self._stored.step(forward, backward)
        self.squares, self.steps = self._stored.squares, self._stored.steps
        self._sizes.append(len(self))

    def _require_goal(self, sparse: SparseVectors) -> None:
        if not self._goal or len(sparse) < _TELLING:
            return
        least = Growth(sparse, self._sizes[2:]).least_bytes(self._goal)
        if least > sparse.budget:
            job = JOB.format(self._goal)
            raise MemoryError(memory.shortage(least, job, sparse.budget, FEWER, "more than"))

    def _fastest(self, sparse: SparseVectors) -> SparseVectors | MatrixVectors | DenseVectors:
        products, window = sparse.products, sparse.window
        filled = not sparse.problem.prime and products > least_products(window)
        if filled and memory.fits(dense_bytes(window, len(sparse)), sparse.room):
            return DenseVectors(sparse)
        slow = 0 < len(sparse) <= min(SLOW_GROWTH * self._sizes[-3], MOST_COLUMNS)
        size = matrix_bytes(2 * (len(sparse) + products), 2 * products, window.words)
        return MatrixVectors(sparse) if slow and memory.fits(size, sparse.room) else sparse
