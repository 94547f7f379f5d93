"""Motions of the whole matrix, with no symmetry blocks: those that an input may set anew."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.dynamics.real_form import pack, unpack
from sparsekrylov.linalg.storage import Matrix, dense


class Readers:
    """Hermitian `matrices` whose expectation values are to be read."""

    def __init__(self, matrices: Sequence[Matrix]) -> None:
        self.matrices = matrices

    @cached_property
    def rows(self) -> sparse.csr_array:
        """Their real forms, one in each row."""
        rows = [pack(sparse.csr_array(O)).reshape(1, -1) for O in self.matrices]
        return sparse.csr_array(sparse.vstack(rows, format="csr"))


class WholeMotion(Motion):
    """A vector is the flattened real form of a `size` x `size` matrix."""

    def __init__(self, size: int) -> None:
        self.size, self.length = size, size**2

    def vectorise(self, O: Matrix) -> np.ndarray:
        return pack(dense(O)).ravel()

    def restore(self, x: np.ndarray, out: np.ndarray) -> None:
        out[...] = self.matrix(x)

    def positions(self) -> np.ndarray:
        return np.arange(self.length)

    def matrix(self, x: np.ndarray) -> np.ndarray:
        """The complex matrix of a vector, or a stack of them for rows of vectors."""
        M = x.reshape(*x.shape[:-1], self.size, self.size)
        return unpack(M, M)

    def advance_all(self, x: np.ndarray, time: float) -> np.ndarray:
        """`advance` of each row of x."""
        return np.array([self.advance(row, time) for row in x])

    def kraus(self, time: float) -> np.ndarray | None:
        """K[operator, row, column] with rho(time) = sum K rho K†, if those are at hand."""
        return None

    def sample(
        self, x: np.ndarray, times: np.ndarray, readers: Readers
    ) -> tuple[np.ndarray, np.ndarray]:
        """The density matrix x at the last of the increasing `times`, and values[reader, time]."""
        values = np.empty((len(readers.matrices), len(times)))
        for j, time in enumerate(np.diff(times, prepend=0)):
            x = self.advance_state(x, time)
            values[:, j] = readers.rows @ x
        return x, values


class MotionByInput(ABC):
    """The motion during a reservoir's cycle, for each input u."""

    calls_user_function = False
    """Whether it comes from the user's own code, which may treat any input as a special case."""

    @abstractmethod
    def at(self, u: np.ndarray) -> WholeMotion:
        """u has one number for each column of the input."""

    @abstractmethod
    def cost(self, time: float, stops: int, count: int = 1) -> Cost:
        """Of `at`, and of moving `count` vectors for a `time` in so many equal `stops`."""

    def phase_range(self, time: float) -> float:
        """Roughly, by how much the input can turn a phase in this time."""
        return 2 * np.pi * time
