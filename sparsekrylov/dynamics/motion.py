"""How Hermitian operators move, each as one real vector."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from sparsekrylov import progress
from sparsekrylov.linalg.storage import Matrix


class Motion(ABC):
    """A vector holds `length` entries of an operator's real form, so Tr(AB) is a dot product."""

    length: int

    @abstractmethod
    def vectorise(self, O: Matrix) -> np.ndarray: ...

    @abstractmethod
    def restore(self, x: np.ndarray, out: np.ndarray) -> None:
        """Write the operator x into the complex zero matrix `out`."""

    @abstractmethod
    def positions(self) -> np.ndarray:
        """Where each entry of a vector lies in the flattened real form."""

    @abstractmethod
    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        """The observable x after this time, in the Heisenberg picture."""

    def advance_state(self, x: np.ndarray, time: float) -> np.ndarray:
        """The density matrix x after this time. In a closed system it moves the other way."""
        return self.advance(x, -time)

    def trajectory(self, start: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        """The observable at each time, reached from the previous one or, if nearer, from 0."""
        x, now = start, 0.0
        for t in progress.track(times, "evolving"):
            if abs(t) < abs(t - now):
                x, now = start, 0.0
            x, now = self.advance(x, t - now), t
            yield x
