"""What a reservoir is made of, checked once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.dynamics.system import System, as_system
from sparsekrylov.linalg.storage import shifted
from sparsekrylov.operators.algebra import across_cut, reduced_matrix
from sparsekrylov.operators.convert import as_density
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.pauli import count_qubits
from sparsekrylov.operators.sites import describe, is_all_qubits
from sparsekrylov.reservoir.encoding import as_encoding

INPUTS, NOISE = 2, 3  # keys of the random streams
_LARGE_OFFSET = 0.5  # of an observable's rms, from which its offset costs the rest precision


class Setup:
    """The checked arguments of a reservoir. The input sites have `q` states and the others `d`.

    The reservoir's state is the d x d density matrix of the others, as the real matrix Re + Im.
    """

    def __init__(
        self, H: Any, observables: Any, input_sites: Any, encoding: Any, start: Any, dtype: Any
    ) -> None:
        self.system = system = as_system(H)
        if system.basis is not None and not is_all_qubits(system.basis):
            raise ValueError(
                "a reservoir needs H on the full basis of qubits, since the input leaves any "
                f"symmetry sector; got H on {describe(system.basis)}"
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
    if abs(O.centre) < _LARGE_OFFSET * O.rms:
        return O, 0.0, O.rms
    if O.paulis:
        traceless = O.paulis.coefficients * ~O.paulis.is_identity
        rest = Operator(replace(O.paulis, coefficients=traceless))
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
