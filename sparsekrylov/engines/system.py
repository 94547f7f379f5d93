"""A checked Hamiltonian that remembers what has been computed about it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigvalsh_tridiagonal
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from sparsekrylov import arguments, memory
from sparsekrylov.engines import symmetry
from sparsekrylov.engines.blocks import Blocks
from sparsekrylov.engines.recurrence import lanczos
from sparsekrylov.engines.spectrum import Spectrum
from sparsekrylov.operators.convert import as_hermitian, basis_of, is_pauli_text
from sparsekrylov.operators.floquet import Floquet
from sparsekrylov.operators.observables import as_observable, as_observables
from sparsekrylov.operators.operator import EPS, PHASE_ERROR, Operator
from sparsekrylov.operators.storage import Matrix, dense, shifted

RESOLUTION = 100  # energies closer than this many roundings of ||H|| count as one


class System:
    """A Hamiltonian, or a `Floquet`, that keeps its diagonalisation. It goes wherever H goes.

    `memory_limit`, such as "4GB", caps the memory of each call on it.

    >>> System([[0, 1], [1, 0]])
    System(dimension=2, real, not diagonalised)
    """

    generator: Operator
    """H, or U if `periodic`. The energies of U are minus its eigenphases."""
    periodic = False
    basis: Any = None
    memory_limit: float | None = None

    def __init__(self, H: Any, memory_limit: float | str | None = None) -> None:
        if isinstance(H, System):
            vars(self).update(vars(H))
        elif isinstance(H, Floquet):
            self.generator, self.basis, self.periodic = H.unitary, H.basis, True
        elif isinstance(H, Operator):
            self.generator = H
        elif is_pauli_text(H):
            raise TypeError(f"H must be an operator, got {H!r}; see hamiltonian(n, terms)")
        else:
            self.generator, self.basis = as_hermitian(H, "H"), basis_of(H)
        if memory_limit is not None:
            self.memory_limit = memory.parse_size(memory_limit)

    def __repr__(self) -> str:
        kind = "Floquet" if self.periodic else "real" if self.is_real else "complex"
        state = "diagonalised" if self.is_diagonalised else "not diagonalised"
        return f"System(dimension={self.dimension}, {kind}, {state})"

    @property
    def dimension(self) -> int:
        return self.generator.dimension

    @property
    def is_real(self) -> bool:
        return self.generator.dtype == float

    @property
    def is_diagonalised(self) -> bool:
        return "spectrum" in vars(self)

    @property
    def period(self) -> float:
        """Of the energies, or 0."""
        return 2 * np.pi * self.periodic

    @property
    def product_seconds(self) -> float:
        """Rough time of H acting on one state."""
        per_entry = 1e-10 if self.generator.paulis else 2e-10
        return 1e-5 + self.dimension * (3e-9 + per_entry * self.generator.row_entries)

    def observable(self, O: Any) -> Operator:
        return as_observable(O, self.dimension, self.basis)

    def observables(self, observables: Any) -> list[Operator]:
        return as_observables(observables, self.dimension, self.basis)

    def times(self, values: Any, name: str) -> np.ndarray:
        times = arguments.reals(values, name)
        if self.periodic:
            arguments.expect(times == np.rint(times), times, name, "whole applications of U")
        longest = PHASE_ERROR / EPS / (self.width_bound or EPS)
        expected = f"at most {longest:.3g} for this H, or rounding decides the phases"
        arguments.expect(np.abs(times) <= longest, times, name, expected)
        return times

    @cached_property
    def centred(self) -> sparse.csr_array:
        """H less its centre, which generates the same evolution with less rounding."""
        return shifted(self.generator.matrix, 0 if self.periodic else self.generator.centre)

    @cached_property
    def centred_array(self) -> Matrix:
        """The same, but dense if the operator's `array` is."""
        H = self.generator
        return (
            self.centred
            if sparse.issparse(H.array)
            else shifted(H.array, H.centre * (not self.periodic))
        )

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.generator.array)

    @cached_property
    def spectrum(self) -> Spectrum:
        """The diagonalisation of the centred H."""
        return Spectrum(self.centred_array, self.blocks, self.groups, self.periodic)

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """For each tile, the permutations of its states that commute with H."""
        blocks, found = self.blocks, symmetry.involutions(self.generator.array)
        single = (
            blocks.labels[span.start] == blocks.labels[span.stop - 1] for span in blocks.tiles
        )
        tiles = zip(blocks.tiles, single, strict=True)
        return [symmetry.group(blocks.order[span], found if one else []) for span, one in tiles]

    @property
    def width_bound(self) -> float:
        """An upper bound on every Bohr frequency."""
        return self.period or float(self.generator.interval[1] - self.generator.interval[0])

    @property
    def norm_bound(self) -> float:
        """An upper bound on the largest |energy| of H as given, which sets the rounding level."""
        return np.pi if self.periodic else self.generator.norm_bound

    @cached_property
    def enclosure(self) -> tuple[float, float]:
        """The middle and the radius of a narrow interval around the energies.

        40 Lanczos steps from a random state miss an end by 8% of the width less than once in 10^6.
        """
        (low, high), centre = self.generator.interval, self.generator.centre
        if high > low:
            chain = lanczos(self._act, self._random_state(), 40, 2, 1e-12)[0]
            ends = eigvalsh_tridiagonal(chain.a, chain.b)[[0, -1]] * self.width_bound
            margin = 0.09 * (ends[1] - ends[0]) + 1e-9 * self.width_bound
            low, high = max(low, ends[0] - margin), min(high, ends[1] + margin)
        return centre + (low + high) / 2, (high - low) / 2 or abs(centre) or 1.0

    @cached_property
    def width(self) -> float:
        """The highest energy minus the lowest."""
        if self.is_diagonalised:
            return self.spectrum.width
        if self.dimension > 256 and self.width_bound:
            try:
                return self._iterated_width()
            except ArpackNoConvergence:  # levels crowd at an end
                job = "diagonalising H, whose extreme levels do not converge otherwise,"
                memory.require(48.0 * self.dimension**2, job, self.memory_limit)
        return (
            float(np.ptp(np.linalg.eigvalsh(dense(self.centred_array))))
            if self.width_bound
            else 0.0
        )

    def resolution(self, norm: float | None = None) -> float:
        """The smallest difference of frequencies that H as given can express."""
        return RESOLUTION * self.generator.rounding * (self.norm_bound if norm is None else norm)

    def _act(self, x: np.ndarray) -> np.ndarray:
        """The centred H over `width_bound`, on one state."""
        states, H = np.ascontiguousarray(x.reshape(1, -1), complex), self.generator
        image = H.apply(states, scale=1 / self.width_bound, shift=H.centre)[0]
        return image.real.copy() if self.is_real else image

    def _random_state(self) -> np.ndarray:
        return np.random.default_rng(0).standard_normal(self.dimension).astype(self.generator.dtype)

    def _iterated_width(self) -> float:
        size, dtype = self.dimension, self.generator.dtype
        memory.require(
            60.0 * dtype.itemsize * size, "finding the extreme energies", self.memory_limit
        )
        # ARPACK's tolerance is relative, so both ends are moved away from 0.
        H = LinearOperator((size, size), lambda x: self._act(x) + 2 * x.ravel(), dtype=dtype)
        options = {"v0": self._random_state(), "ncv": 24, "tol": 1e-10, "maxiter": 400}
        low, high = (eigsh(H, 1, which=end, **options)[0][0] for end in ("SA", "LA"))
        return float((high - low) * self.width_bound)


def as_system(H: Any) -> System:
    return H if isinstance(H, System) else System(H)


def as_hamiltonian(H: Any, measure: str) -> System:
    system = as_system(H)
    if system.periodic:
        raise TypeError(f"{measure} needs a Hamiltonian, got a Floquet unitary")
    return system
