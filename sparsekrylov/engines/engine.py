"""What engines supply to the measures."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sparsekrylov import memory
from sparsekrylov.engines.blocks import Pair, least_tile_bytes
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.gram_schmidt import Bracket
from sparsekrylov.engines.system import System
from sparsekrylov.operators.operator import Operator

UNCAPPED = 2**60


class Counter(ABC):
    """Counts the Krylov dimensions of observables. Building an engine costs nothing.

    `caps` say for each observable how far its dimension needs counting. Spaces are those of the
    observables divided by their norms, which must be linearly independent.
    """

    def __init__(self, system: System, observables: Sequence[Operator]) -> None:
        self.system, self.observables = system, observables

    @property
    def least_bytes(self) -> float:
        return least_tile_bytes(self.system.dimension)

    @property
    def resolution(self) -> float:
        """The distance below which two frequencies count as one."""
        return self.system.resolution()

    @cached_property
    def pairs(self) -> list[Pair]:
        return self.system.blocks.pairs([O.array for O in self.observables])

    @cached_property
    def entries(self) -> int:
        """The number of real numbers in one evolved observable, on the tiles that any occupies."""
        widths = self.system.blocks.widths
        return sum(widths[a] * widths[b] * (1 if a == b else 2) for a, b in self.pairs)

    @cached_property
    def allowed(self) -> int:
        """The most that the joint Krylov dimension can be."""
        return self.system.blocks.dimension_bound([O.array for O in self.observables])

    @abstractmethod
    def dimensions(self, caps: np.ndarray) -> Bracket:
        """The dimensions of Algorithm 1."""

    @abstractmethod
    def dimensions_cost(self, caps: np.ndarray) -> Cost: ...


class Correlator(Counter):
    """Also gives autocorrelations."""

    @abstractmethod
    def autocorrelation(self, k: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tr(O O(t)) / Tr(O O) of observable k at increasing `times` >= 0, and its error."""

    @abstractmethod
    def autocorrelation_cost(self, count: int, longest: float) -> Cost: ...


class Evolver(Correlator):
    """Also gives whole operators."""

    @abstractmethod
    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Stacks of the first observable at consecutive `times`, in the zeros `out` if given."""

    @abstractmethod
    def evolve_cost(self, times: np.ndarray) -> Cost: ...

    @abstractmethod
    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        """Up to `most` orthonormalised snapshots, in the order of Algorithm 1, and their count."""

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        """Likewise for powers of the generator. Those of a unitary are its snapshots."""
        return self.snapshot_basis(caps, most)

    @abstractmethod
    def basis_cost(self, caps: np.ndarray, most: int) -> Cost: ...

    def lanczos_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        return self.basis_cost(caps, most)

    def _new_operators(self, count: int) -> np.ndarray:
        size = self.system.dimension
        job = f"a stack of {count} operators of dimension {size}"
        memory.require(16.0 * count * size**2, job, self.system.memory_limit, "set max_dimension")
        return np.zeros((count, size, size), complex)
