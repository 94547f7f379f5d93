"""Arnoldi's process (Arnoldi, Q. Appl. Math. 9, 17 (1951)), from one vector or several in turn."""

from collections import deque
from typing import Any

import numpy as np

from sparsekrylov.linalg.gram_schmidt import length, orthogonalise, room_for
from sparsekrylov.linalg.lanczos import Product


class Arnoldi:
    """An orthonormal basis of the joint Krylov space of `starts`, grown a step at a time.

    A vector is a NumPy array or any `Vector`. The caller looks at each `candidate` and may `accept`
    it. One that is not accepted ends the sequence of the starting vector that it came from.
    """

    def __init__(self, apply: Product, starts: Any, most: int) -> None:
        self._apply, self._vectors, self.size = apply, room_for(most, starts[0]), 0
        self._waiting = deque((k, start * 1) for k, start in enumerate(starts))

    @property
    def vectors(self) -> Any:
        return self._vectors[: self.size]

    @property
    def finished(self) -> bool:
        return not self._waiting or self.size == len(self._vectors)

    def candidate(self) -> tuple[int, Any]:
        """Which starting vector's turn it is, and the part of its next vector that is new."""
        k, w = self._waiting.popleft()
        return k, orthogonalise(w, self.vectors)

    def accept(self, k: int, residual: Any, last: bool = False) -> None:
        """Add the candidate to the basis and, unless it is the `last` of its sequence, go on."""
        self._vectors[self.size] = residual * (1 / length(residual))
        self.size += 1
        if not last:
            self._waiting.append((k, self._apply(self._vectors[self.size - 1])))


class Hessenberg:
    """The `matrix` h_ij = (W_i, apply W_j) on Arnoldi's basis W of a real vector, column by column.

    The `residual` is what the last column's product has outside the basis so far.
    """

    def __init__(self, apply: Product, start: np.ndarray, most: int) -> None:
        self._apply, self._whole = apply, np.zeros((most, most + 1)).T
        self._run = Arnoldi(self._recorded, [start], most)
        self.residual = self._run.candidate()[1]

    @property
    def matrix(self) -> np.ndarray:
        return self._whole[: self._run.size + 1, : self._run.size]

    def grow(self) -> None:
        self._run.accept(0, self.residual)
        self.residual = self._run.candidate()[1]
        self.matrix[-1, -1] = length(self.residual)

    def _recorded(self, x: np.ndarray) -> np.ndarray:
        image = self._apply(x)
        self.matrix[:-1, -1] = self._run.vectors @ image
        return image
