"""`System`: what the rest of the library may ask of any kind of dynamics.

Each kind is a subclass in a file of its own. It says how an operator moves, which times are
allowed, and which engines apply, so that nothing outside this package asks what kind it has.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.fixed import Fixed
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.observables import as_observable, each_observable
from sparsekrylov.operators.operator import PHASE_ERROR, Operator
from sparsekrylov.operators.pauli import Strings
from sparsekrylov.operators.sites import NoSites

if TYPE_CHECKING:
    from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
    from sparsekrylov.dynamics.whole_motion import MotionByInput

_READABLE = 2**24  # a larger dimension says less in a message than its number of qubits


class System(Fixed):
    """A Hamiltonian or other dynamics that keeps its diagonalisation. It goes wherever H goes.

    `memory_limit`, such as "4GB", caps the memory of each call on it.

    >>> System([[0, 1], [1, 0]])
    System(dimension=2, real, not diagonalised)
    """

    description: ClassVar[str]
    """The kind of dynamics, for messages."""
    lacks: ClassVar[str] = "a Hamiltonian"
    """What the measures need that it has no engines for."""
    engines: ClassVar[tuple[str, ...]]
    """The names of the engines that apply, the usual one first. See `engines.registry`."""
    period: ClassVar[float] = 0.0
    """Frequencies are defined modulo this, unless it is 0."""
    has_matrices: ClassVar[bool] = True
    """Whether it has a `generator`, and operators can be matrices."""
    keeps_norms: ClassVar[bool] = True
    """Whether operators move unitarily. Then |C| <= 1, and what commutes with H is conserved."""
    input_columns: int = 0
    """How many numbers of a reservoir's input it depends on."""
    generator: Operator
    """What moves the operators: H, or the unitary U."""
    basis: Any = None
    """What the user's object said of its sites."""
    memory_limit: float | None = None

    def __new__(cls, H: Any = None, memory_limit: float | str | None = None) -> "System":
        return object.__new__(_kind_of(H) if cls is System else cls)

    def __init__(self, H: Any, memory_limit: float | str | None = None) -> None:
        limit = None if memory_limit is None else memory.parse_size(memory_limit)
        if isinstance(H, System):
            vars(self).update(vars(H))
        else:
            with memory.within(limit):
                self._read(H)
        self.memory_limit = limit or self.memory_limit

    @property
    def dimension(self) -> int:
        return self.generator.dimension

    @property
    def is_real(self) -> bool:
        return self.generator.dtype == float

    @property
    def qubits(self) -> float:
        """log2 of the dimension."""
        return math.log2(self.dimension)

    @property
    def size(self) -> str:
        """For messages."""
        by_qubits = self.dimension > _READABLE and self.dimension.bit_count() == 1
        return f"{self.qubits:g} qubits" if by_qubits else f"dimension {self.dimension}"

    @property
    def strings(self) -> Strings | None:
        """The Pauli strings of H, for the engine that works on those."""
        return self.generator.strings

    def among(self, qubits: float) -> "System":
        """This system, given that it describes so many qubits.

        A plain matrix that is too small for them is that of a sector, whose sites are unknown.
        """
        if self.basis is not None or self.qubits >= qubits:
            return self
        sector, states = System(self), f"{self.dimension} states, not all of {qubits:g} qubits"
        vars(sector)["basis"] = NoSites(states, lost=True)
        return sector

    def observable(self, O: Any, name: str = "observable") -> Operator:
        return as_observable(O, self.dimension, self.basis, name)

    def observables(self, observables: Any) -> list[Operator]:
        return [self.observable(O, name) for name, O in each_observable(observables).items()]

    def times(self, values: Any, name: str) -> np.ndarray:
        """The `values`, if operators can be evolved to those times."""
        times = arguments.reals(values, name)
        longest = PHASE_ERROR / EPS / (self.width_bound or EPS)
        expected = f"at most {longest:.3g} for this H, or rounding decides the phases"
        arguments.expect(np.abs(times) <= longest, times, name, expected)
        return times

    def sampling(
        self, T: Any, V: Any, user: str, any_count: bool = False
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """The checked lengths T of a cycle and numbers V of samples in it, for the `user`.

        T is None where time comes in steps and the samples are one step apart. With `any_count`,
        the user may divide T into any number of samples, not only into V.
        """
        if T is None or V is None:
            raise TypeError(f"{user} needs {'V' if V is None else 'the clock cycle T'}")
        times = self.times(T, "T")
        arguments.expect(times >= 0, times, "T", "at least 0")
        return times, arguments.integers(V, "V")

    def check_cycle(self, T: float, V: Sequence[int]) -> None:
        """Raise ValueError unless the sample times T j / V are allowed."""

    @property
    def other_operators(self) -> list[Operator]:
        """Those that define it besides the `generator`, such as jumps."""
        return []

    def forgets(self, ends: tuple[float, float]) -> bool:
        """Whether a state can lose the memory of its start, for inputs between these `ends`."""
        return False

    def by_input(self, drive: Operator | None, ends: tuple[float, float]) -> "MotionByInput":
        """The motion in a reservoir's cycle, under H + u `drive` for u between the `ends`."""
        raise TypeError(f"a drive needs a Hamiltonian or a Lindblad, got {self.description}")

    # What each kind supplies

    def _read(self, source: Any) -> None:
        """Check the user's object, and set `generator` and `basis`."""
        raise NotImplementedError

    @property
    def width_bound(self) -> float:
        """An upper bound on every frequency with which an operator moves."""
        raise NotImplementedError

    @property
    def norm_bound(self) -> float:
        """An upper bound on the largest |energy| as given, which sets the size of rounding."""
        raise NotImplementedError

    def motion(self, observables: Sequence[Operator] | None = None) -> Motion:
        """How these observables, or any Hermitian operators, move without a diagonalisation."""
        raise NotImplementedError

    def motion_cost(
        self, observables: Sequence[Operator] | None, stops: float, time: float
    ) -> Cost:
        """Of moving one of them for a `time`, with so many `stops` on the way."""
        raise NotImplementedError


class Dynamics(Fixed, ABC):
    """What a user passes in place of H, such as a `Floquet`."""

    @staticmethod
    @abstractmethod
    def system_class() -> type[System]: ...


def _kind_of(H: Any) -> type[System]:
    from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
    from sparsekrylov.dynamics.many_qubits import ManyQubitSystem

    if isinstance(H, System):
        return type(H)
    if ManyQubitSystem.takes(H):
        return ManyQubitSystem
    return H.system_class() if isinstance(H, Dynamics) else HamiltonianSystem


def as_system(H: Any) -> System:
    return H if isinstance(H, System) else System(H)


def as_hamiltonian(H: Any, user: str) -> "HamiltonianSystem":
    """For a `user` that is defined for Hamiltonians only."""
    from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem

    if not isinstance(system := as_system(H), HamiltonianSystem):
        raise TypeError(f"{user} needs {system.lacks}, got {system.description}")
    return system
