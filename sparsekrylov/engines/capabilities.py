"""What an engine can offer to the measures. Offering one capability does not imply another.

An engine is one method for one kind of job. It is built on a system and what evolves in it, which
costs nothing, and it gives the `Cost` of each job beside the job itself.

Krylov spaces are those of the observables divided by their norms, which must be linearly
independent. `caps` say for each observable how far its dimension needs counting.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from sparsekrylov import memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import symmetry
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.dynamics.level_sectors import Sector
from sparsekrylov.dynamics.thermal import InnerProduct
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.coefficients import Coefficients
from sparsekrylov.linalg.bessel import series_degree
from sparsekrylov.linalg.blocks import Pair, least_tile_bytes
from sparsekrylov.operators.operator import Operator
from sparsekrylov.result import Count

Closed = TypeVar("Closed", bound=ClosedSystem)
# Given bounds on the grade, better ones from exact arithmetic, if those can be had cheaply.
Certify = Callable[[int, int], Count | None]


class FallsShort(ArithmeticError):
    """A method found, while running, that it cannot decide the answer. `auto` tries the next."""


class Engine:
    method: ClassVar[str]
    """What users pass as `method=`."""
    options: ClassVar[tuple[str, ...]] = ()
    """The keywords that its constructor takes."""
    least_seconds: float = 0.0
    """The time that it takes to price. It is not priced if another method is faster still."""
    checks_memory: bool = False
    """Whether its steps check their own memory, so that it needs no price if it has no rival."""

    @property
    def allowed_share(self) -> float:
        """About the share of the Krylov space that symmetries leave. Only for costs."""
        return 1.0

    def volunteers(self, capabilities: tuple[type, ...]) -> bool:
        """Whether `auto` should consider it for a job with these needs."""
        return True

    @property
    def least_bytes(self) -> float:
        """Memory that every job is sure to need, known without any work."""
        return 0

    @property
    def resolution(self) -> float:
        """The distance below which two frequencies count as one."""
        return 0.0


class Evolves(Engine, ABC):
    @abstractmethod
    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Stacks of the first observable at consecutive `times`, in the zeros `out` if given."""

    @abstractmethod
    def evolve_cost(self, times: np.ndarray) -> Cost: ...


class Correlates(Engine, ABC):
    takes_pairs: ClassVar[bool] = True
    """Whether k and l may differ."""

    @abstractmethod
    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tr(O_k O_l(t)) / (||O_k|| ||O_l||) at increasing `times` >= 0, and its standard error."""

    @abstractmethod
    def correlation_cost(self, count: int, longest: float) -> Cost:
        """Of one correlation for each observable, at `count` times up to the `longest`."""


class CorrelatesAnyOperators(Engine, ABC):
    """As `Correlates`, for operators that need not be Hermitian, under an `InnerProduct`."""

    @abstractmethod
    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(O_k|O_l(t)) of the normalised operators at increasing `times` >= 0, and its error."""

    @abstractmethod
    def correlation_cost(self, count: int, longest: float) -> Cost: ...


class Broadens(Engine, ABC):
    """Takes any operator, and an `InnerProduct`."""

    @abstractmethod
    def broadened(self, omega: np.ndarray, width: float) -> tuple[np.ndarray, float]:
        """The spectral measure under a Gaussian, and the share of its weight that is in doubt."""

    @abstractmethod
    def broadening_cost(self, count: int, width: float) -> Cost: ...


class ComparesSnapshots(Engine, ABC):
    """Where norms change, each pair of neighbouring samples has a fidelity of its own."""

    @abstractmethod
    def fidelities(self, k: int, step: float, count: int) -> tuple[np.ndarray, np.ndarray]:
        """F(O_k(j step), O_k((j + 1) step)) for 0 < j < `count`, and those of a perturbed run."""

    @abstractmethod
    def fidelities_cost(self, stops: float, time: float) -> Cost:
        """Of so many samples, over so much time in all."""


class FindsGrade(Engine, ABC):
    """Counts the Krylov dimension of one observable."""

    @abstractmethod
    def dimensions(self, caps: np.ndarray) -> Bracket: ...

    @abstractmethod
    def dimensions_cost(self, caps: np.ndarray) -> Cost: ...


class FindsDimensions(FindsGrade):
    """Its `dimensions` are also those of Algorithm 1, for several observables."""


class CertifiesGrade(Engine, ABC):
    """Counts with no tolerance, where the entries allow it."""

    @abstractmethod
    def certify(self, lower: int, upper: int, cap: int, seconds: float) -> Bracket | None:
        """What it can prove of the grade up to `cap` in about that time, given these bounds."""

    @abstractmethod
    def certifying_seconds(self, grade: int) -> float | None:
        """The time that it would take to prove such a grade, or None if it cannot."""


class FindsRate(Engine, ABC):
    @abstractmethod
    def rate(self) -> float:
        """||[H, O]|| / ||O|| of the first observable, which is b_1."""


class FindsLevels(Engine, ABC):
    @abstractmethod
    def sectors(self) -> list[Sector]:
        """All energies, sorted by the symmetries that can be seen."""

    @abstractmethod
    def sectors_cost(self) -> Cost: ...

    @abstractmethod
    def may_hide_sectors(self) -> bool:
        """Whether H is given in a basis in which no symmetry could be seen."""


class BuildsBases(Engine, ABC):
    @abstractmethod
    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        """Up to `most` orthonormalised snapshots, in the order of Algorithm 1, and their count."""

    @abstractmethod
    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        """Likewise for the powers of the generator."""

    @abstractmethod
    def basis_cost(self, caps: np.ndarray, most: int) -> Cost: ...

    def lanczos_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        return self.basis_cost(caps, most)

    @property
    @abstractmethod
    def allowed(self) -> int:
        """The most that the joint Krylov dimension can be."""

    several_lanczos: ClassVar[bool] = False
    """Whether `lanczos_basis` takes several observables."""


class HasChain(Engine, ABC):
    """Gives Lanczos coefficients: see its subclasses."""

    accuracy: ClassVar[float] = 1e-3
    """The relative error to expect of it for a local H. It is not asked to improve on that."""
    accurate_steps: ClassVar[int] = UNCAPPED
    """The number of coefficients past which it adds nothing to what the others know."""

    @abstractmethod
    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        """With all that it can find out of the grade."""

    @abstractmethod
    def coefficients_cost(self, count: int) -> Cost: ...

    def leading_coefficients(self, count: int, dimension: int = 1) -> Coefficients:
        """With no work spent on the grade, which is known to be at least `dimension`."""
        return self.coefficients(count, lambda *_: None)

    def leading_cost(self, count: int) -> Cost:
        return self.coefficients_cost(count)

    def short_chain_cost(self, count: int) -> Cost | None:
        """Of `leading_coefficients`, if so few are as good from it as from any method."""
        return None

    def packet_coefficients(self, longest: float, certify: Certify) -> Coefficients:
        """Those that fix a wave packet up to this time: the degree of exp(-iJt) as a series."""
        return self.coefficients(series_degree(self.radius * longest), certify)

    def packet_cost(self, longest: float) -> Cost:
        return self.coefficients_cost(series_degree(self.radius_bound * longest))

    @property
    def most_sites(self) -> int:
        """A bound on the length of the whole chain, or 0 if it only gives short ones."""
        return getattr(self, "allowed", 0)

    @property
    def radius_bound(self) -> float:
        """A bound on half the width of the chain's spectrum, known without any work."""
        raise NotImplementedError

    @property
    def radius(self) -> float:
        """A closer one."""
        return self.radius_bound


class _OfOperator(HasChain):
    system: Any

    @property
    def radius_bound(self) -> float:
        return self.system.width_bound


class FindsCoefficients(_OfOperator):
    """Those of one observable."""


class FindsAnyCoefficients(_OfOperator):
    """Those of one operator that need not be Hermitian, given an `InnerProduct` with beta = 0."""


class FindsThermalCoefficients(FindsAnyCoefficients):
    """Likewise at any beta."""


@dataclass
class _OfState(HasChain):
    system: Any

    @property
    def most_sites(self) -> int:
        return self.system.dimension

    @property
    def radius_bound(self) -> float:
        return self.system.width_bound / 2


@dataclass
class FindsStateCoefficients(_OfState):
    """Those of a normalised complex `state`, under H less its centre."""

    state: np.ndarray
    rounding: float
    """The relative precision in which the state came."""


@dataclass
class FindsThermofieldCoefficients(_OfState):
    """Those of the thermofield double at the temperature of `inner`, under H less its centre."""

    inner: InnerProduct


class MatrixEngine(Engine, Generic[Closed]):
    """What the engines share that hold observables as matrices, on the tiles that they occupy."""

    def __init__(self, system: Closed, observables: Sequence[Operator]) -> None:
        self.system, self.observables = system, observables

    @property
    def least_bytes(self) -> float:
        return least_tile_bytes(self.system.dimension)

    @property
    def resolution(self) -> float:
        return self.system.resolution()

    @cached_property
    def pairs(self) -> list[Pair]:
        return self.system.occupied(self.observables)

    @cached_property
    def entries(self) -> int:
        """The number of real numbers in one evolved observable."""
        return self.system.blocks.entries(self.pairs)

    @cached_property
    def allowed(self) -> int:
        return self.system.blocks.dimension_bound([O.array for O in self.observables])

    @cached_property
    def allowed_share(self) -> float:
        """About the share of `allowed` that a mirror or flip symmetry leaves. Only for costs."""
        arrays = [O.array for O in self.observables]
        return symmetry.allowed_share(self.system.generator, arrays)

    def _new_operators(self, count: int) -> np.ndarray:
        size = self.system.dimension
        job = f"a stack of {count} operators of dimension {size}"
        memory.require(16.0 * count * size**2, job, self.system.memory_limit, "set max_dimension")
        return np.zeros((count, size, size), complex)
