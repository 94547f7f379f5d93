"""What a reservoir is made of, checked once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, kernels, memory
from sparsekrylov.dynamics.input_map import as_reservoir_system
from sparsekrylov.dynamics.system import System
from sparsekrylov.linalg.storage import shifted
from sparsekrylov.operators.convert import as_array, as_density, basis_of
from sparsekrylov.operators.factors import Factors, factors_of
from sparsekrylov.operators.observables import as_observable, common_basis, each_observable
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.sites import describe, require_all_qubits, require_same_sites
from sparsekrylov.reservoir.encoding import as_encoding, range_of
from sparsekrylov.reservoir.inputs import Scaling

INPUTS, NOISE = 2, 3  # keys of the random streams
_LARGE_OFFSET = 0.5  # of an observable's rms, from which its offset costs the rest precision


class UsualSite(int):
    """The default of `input_sites`: site 0, but none where a circuit or channel takes the input."""


USUAL_SITE = UsualSite(0)


class Setup:
    """The checked arguments of a reservoir. The input sites have `q` states and the others `d`.

    The reservoir's state is the d x d density matrix of the others, as the real matrix Re + Im.
    """

    def __init__(
        self,
        H: Any,
        observables: Any,
        input_sites: Any,
        encoding: Any,
        start: Any,
        dtype: Any,
        drive: Any = None,
        input_range: Any = None,
        dims: Any = None,
    ) -> None:
        self.ends = range_of(encoding, input_range)
        self.scaling = Scaling(self.ends)
        self.system = system = as_reservoir_system(H, self.ends[1])
        named = each_observable(observables)
        self.basis = common_basis(system.basis, system.dimension, [*named.values(), drive, start])
        """What H says of its sites, or else what `dims` or the other operands do."""
        factors = factors_of(system.dimension, self.basis, dims)
        if self.basis is None and factors and len(factors.qubits) < len(factors.dims):
            self.basis = factors.dims
        self.drive = None if drive is None else self.operator(drive, "drive")
        self.driven_columns = system.input_columns or int(drive is not None)
        """How many numbers of the input set the dynamics."""
        usual = isinstance(input_sites, UsualSite) and system.input_columns
        self._factors, self.sites = self._input_sites([] if usual else input_sites, factors)
        self.q, self.d = 2 ** len(self.sites), system.dimension >> len(self.sites)
        self.encoding = as_encoding(encoding, len(self.sites), self.scaling)
        if not self.sites and (callable(encoding) or encoding in ("angle", "mixed")):
            raise ValueError("encoding is for the input_sites, but there are none; leave it out")
        self.observables, self.offsets, self.sizes = list[Operator](), np.zeros(0), np.zeros(0)
        """An observable is its offset, plus its size times one of `observables` over its `rms`."""
        self.also_read([self.operator(O, name) for name, O in named.items()])
        self.measured, self.unit = len(self.observables), self.sizes.max() or 1.0
        """The first so many `observables` are the user's."""
        try:
            self.dtype = np.dtype(dtype)
        except TypeError:
            self.dtype = np.dtype(object)
        if self.dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float64 or float32, got {dtype!r}")
        self._start = None if start is None else self._reduced(start)

    def operator(self, O: Any, name: str = "observable") -> Operator:
        """A Hermitian one on the reservoir's sites."""
        if self.basis is self.system.basis:
            return self.system.observable(O, name)
        return as_observable(O, self.system.dimension, self.basis, name)

    def also_read(self, operators: Sequence[Operator]) -> None:
        """Add to the `observables`. A measurement adds the projectors on its outcomes."""
        for O, offset, size in map(_without_offset, operators):
            self.observables.append(O)
            self.offsets, self.sizes = np.append(self.offsets, offset), np.append(self.sizes, size)

    @property
    def qubits(self) -> int:
        """The number of sites, where all are qubits."""
        return (self.system.dimension - 1).bit_length()

    @cached_property
    def layout(self) -> np.ndarray:
        """layout[a, i] is the basis state with the input sites in state a and the others in i."""
        return self._factors.layout(self.sites)

    def require_forgetting(self) -> None:
        if not self.sites and not self.system.forgets(self.ends):
            raise ValueError(
                "this driven system is closed, so nothing makes it forget: it has no fading "
                "memory. Add a Lindblad with decay, a reset, or input_sites"
            )

    @property
    def is_real(self) -> bool:
        """Whether H's eigenvectors and the input's states all are."""
        return self.system.is_real and self.encoding.named

    def start(self) -> np.ndarray:
        memory.require(16.0 * self.d**2, f"a state of dimension {self.d}")
        return np.eye(self.d) / self.d if self._start is None else self._start.copy()

    def without_inputs(self, M: np.ndarray) -> np.ndarray:
        """The partial trace over the input sites."""
        return kernels.partial_trace(M, self.layout[0].copy(), self.layout[:, 0].copy())

    def _input_sites(self, given: Any, factors: Factors | None) -> tuple[Factors, list[int]]:
        size, basis = self.system.dimension, self.basis
        if np.iterable(given) and next(iter(given), None) is None:
            if not self.driven_columns:
                raise ValueError("input_sites must name at least one site, unless there is a drive")
            return factors or Factors((size,), ()), []
        if factors is None and basis is None:
            raise ValueError(
                f"an input site needs qubits, but the dimension {size} is no power of 2; give the "
                "sites' dimensions, as in dims=[2, 5], or a drive with input_sites=[]"
            )
        if factors is None:
            raise ValueError(
                "input_sites need qubits on their full basis, since the input leaves any symmetry "
                f"sector; got H on {describe(basis)}. A drive with input_sites=[] does not"
            )
        sites = arguments.sites(given, "input_sites", len(factors.dims))
        if others := [site for site in sites if site not in factors.qubits]:
            raise ValueError(
                f"an input site needs to be a qubit, but site {others[0]} is not; the qubits are "
                f"{list(factors.qubits)}. A drive with input_sites=[] serves any site"
            )
        if self.driven_columns > 1 and len(sites) not in (0, self.driven_columns):
            raise ValueError(
                f"the map takes {self.driven_columns} inputs, so input_sites must name as many "
                f"sites, or none; got {sites}"
            )
        return factors, sites

    def _reduced(self, state: Any) -> np.ndarray:
        array, name = as_array(state, "initial_state"), "initial_state"
        if len(self._factors.qubits) == len(self._factors.dims):
            require_all_qubits(basis_of(state), "a reservoir", name)
        elif array.shape[:1] == (self.system.dimension,):
            require_same_sites(basis_of(state), self.basis, name)
        rho = as_density(array, list(dict.fromkeys([self.d, self.system.dimension])), name)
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

    def columns(self, observables: range) -> list[np.ndarray]:
        """For each V, the features of these observables, among those of all at all `times`."""
        starts = np.array(observables, int)[:, None] * len(self.times)
        return [(starts + where).ravel() for where in self._where]


def cycles(system: System, T: Any, V: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """The checked T and V. A Floquet cycle without T is V applications long."""
    times, counts = system.sampling(T, V, "a reservoir")
    if not counts.size:
        raise ValueError("V must hold at least one number, got none")
    return times, counts
