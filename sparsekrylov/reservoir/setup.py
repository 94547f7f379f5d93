"""What a reservoir is made of, checked once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.dynamics.system import System, as_system
from sparsekrylov.linalg.storage import shifted
from sparsekrylov.operators.algebra import across_cut, reduced_matrix
from sparsekrylov.operators.convert import as_density
from sparsekrylov.operators.from_quspin import is_all_qubits
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.pauli import count_qubits
from sparsekrylov.reservoir.encoding import as_encoding

INPUTS, NOISE = 2, 3  # keys of the random streams


class Setup:
    """The input sites have `q` states and the others `d`.

    The reservoir's state is the d x d density matrix of the others, as the real matrix Re + Im.
    """

    def __init__(
        self, H: Any, observables: Any, input_sites: Any, encoding: Any, start: Any, dtype: Any
    ) -> None:
        system: Any = as_system(H)
        self.system: ClosedSystem = system
        if system.basis is not None and not is_all_qubits(system.basis):
            raise ValueError(
                "a reservoir needs H on the full basis of qubits, since the input leaves any "
                "symmetry sector; got H in a sector, or on sites that are not qubits"
            )
        self.qubits = count_qubits(system.dimension, "a reservoir")
        self.sites = arguments.sites(input_sites, "input_sites", self.qubits)
        if not len(self.sites):
            raise ValueError("input_sites must name at least one site, got none")
        self.q, self.d = 2 ** len(self.sites), 2 ** (self.qubits - len(self.sites))
        self.encoding = as_encoding(encoding, len(self.sites))
        parts = [_without_offset(O) for O in system.observables(observables)]
        self.observables = [O for O, _, _ in parts]
        self.offsets, self.sizes = np.array([part[1:] for part in parts]).T
        """An observable is its offset, plus its size times one of `observables` over its `rms`."""
        self.unit = self.sizes.max() or 1.0
        try:
            self.dtype = np.dtype(dtype)
        except TypeError:
            self.dtype = np.dtype(object)
        if self.dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float64 or float32, got {dtype!r}")
        self._start = None if start is None else self._reduced(start)

    @cached_property
    def layout(self) -> np.ndarray:
        """layout[a, i] is the basis state with the input sites in state a and the others in i."""
        return across_cut(np.arange(self.system.dimension), self.sites)

    @property
    def is_real(self) -> bool:
        """Whether H's eigenvectors and the input's states all are."""
        return self.system.is_real and self.encoding.named

    def start(self) -> np.ndarray:
        memory.require(16.0 * self.d**2, f"the state of {self.qubits} qubits")
        return np.eye(self.d) / self.d if self._start is None else self._start.copy()

    def without_inputs(self, M: np.ndarray) -> np.ndarray:
        """The partial trace over the input sites."""
        return reduced_matrix(M, [site for site in range(self.qubits) if site not in self.sites])

    def _reduced(self, state: Any) -> np.ndarray:
        rho = as_density(state, [self.d, self.system.dimension], "initial_state")
        M = rho.real + rho.imag
        return M if len(M) == self.d else self.without_inputs(M)


def _without_offset(O: Operator) -> tuple[Operator, float, float]:
    """A multiple of the identity would drown the rest in its rounding, so it is not simulated."""
    if abs(O.centre) < O.rms / 2:
        return O, 0.0, O.rms
    if O.paulis:
        moving = O.paulis.coefficients * ~O.paulis.is_identity
        rest = Operator(replace(O.paulis, coefficients=moving))
    else:
        rest = Operator(shifted(O.array, O.centre), O.rounding)
    return rest if rest.norm else O, O.centre, rest.rms


class Clock:
    """One cycle of length T, sampled at the distinct `times` that the counts V ask for."""

    def __init__(self, system: System, T: float, V: Sequence[int]) -> None:
        self.T, self.V = T, list(V)
        memory.require(100.0 * sum(V), f"{sum(V):,} samples per cycle")
        numerators = np.concatenate([np.arange(1.0, count + 1) for count in V])
        denominators = np.repeat(V, V)
        _, first, where = np.unique(
            numerators / denominators, return_index=True, return_inverse=True
        )
        self.times = T * numerators[first] / denominators[first]
        system.check_cycle(T, self.V)
        self._where = np.split(where, np.cumsum(V)[:-1])

    def columns(self, observables: int) -> list[np.ndarray]:
        """For each V, its features among those of all observables at all `times`."""
        starts = np.arange(observables)[:, None] * len(self.times)
        return [(starts + where).ravel() for where in self._where]


def cycles(system: System, T: Any, V: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """The checked T and V. A Floquet cycle without T is V applications long."""
    times, counts = system.sampling(T, V, "a reservoir")
    if not counts.size:
        raise ValueError("V must hold at least one number, got none")
    return times, counts


class Driver(ABC):
    """A way to simulate a reservoir. Features are in units of the setup's `sizes`."""

    def __init__(self, system: ClosedSystem, setup: Setup, clock: Clock) -> None:
        self.system, self.setup, self.clock = system, setup, clock
        self.width = len(setup.observables) * len(clock.times)
        self.least_bytes = 2.0 * setup.dtype.itemsize * system.dimension**2
        self.batch = int(np.clip(2**18 // max(setup.d**2, self.width, setup.q**3), 4, 2048))

    @abstractmethod
    def cost(self, steps: int) -> Cost: ...

    @abstractmethod
    def advance(self, M: np.ndarray, psi: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        """The state after at most `batch` encoded inputs, whose features go to `out`."""

    def expect(self, steps: int) -> None:  # noqa: B027
        """Hear that the features of so many more steps will be asked for."""

    def run(
        self, M: np.ndarray, u: np.ndarray, read: bool = True
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """The features of the inputs, a few rows at a time. The state M is updated in place."""
        self.expect(len(u) * read)
        features = np.empty((min(self.batch, len(u)), self.width))
        for start in progress.track(range(0, len(u), self.batch), "driving the reservoir"):
            rows = slice(start, min(start + self.batch, len(u)))
            out = features[: rows.stop - start]
            M[...] = self.advance(M, self.setup.encoding.states(u[rows]), out if read else None)
            M /= np.trace(M)  # or rounding would add up over the steps
            yield rows, out
