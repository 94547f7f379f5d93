"""A checked Hamiltonian that remembers what has been computed about it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from sparsekrylov import memory
from sparsekrylov.engines.blocks import Blocks
from sparsekrylov.engines.spectrum import Spectrum
from sparsekrylov.operators.convert import EPS, Hermitian, as_hermitian, frobenius
from sparsekrylov.operators.observables import as_observable, as_observables

RESOLUTION = 100  # energies closer than this many roundings of ||H|| count as one
_PHASE_ERROR = 1e-4  # times at which rounding turns a phase further than this are refused


class System:
    """A Hamiltonian that keeps its diagonalisation between calls. It goes wherever H goes.

    `memory_limit`, such as "4GB", caps the memory of each call on it.

    >>> System([[0, 1], [1, 0]])
    System(dimension=2, real, not diagonalised)
    """

    hamiltonian: Hermitian
    basis: Any
    memory_limit: float | None

    def __init__(self, H: Any, memory_limit: float | str | None = None) -> None:
        if isinstance(H, System):
            vars(self).update(vars(H))
        elif isinstance(H, str | Mapping):
            raise TypeError(f"H must be an operator, got {H!r}; see hamiltonian(n, terms)")
        else:
            self.hamiltonian = as_hermitian(H, "H")
            self.basis = getattr(H, "basis", None)
            self.memory_limit = None
        if memory_limit is not None:
            self.memory_limit = memory.parse_size(memory_limit)

    def __repr__(self) -> str:
        field = "real" if self.is_real else "complex"
        state = "diagonalised" if self.is_diagonalised else "not diagonalised"
        return f"System(dimension={self.dimension}, {field}, {state})"

    @property
    def dimension(self) -> int:
        return self.hamiltonian.matrix.shape[0]

    @property
    def is_real(self) -> bool:
        return self.hamiltonian.matrix.dtype == float

    @property
    def is_diagonalised(self) -> bool:
        return "spectrum" in vars(self)

    def observable(self, O: Any) -> Hermitian:
        return as_observable(O, self.dimension, self.basis)

    def observables(self, observables: Any) -> list[Hermitian]:
        return as_observables(observables, self.dimension, self.basis)

    @cached_property
    def centre(self) -> float:
        diagonal = self.hamiltonian.matrix.diagonal().real
        return float(diagonal.min() / 2 + diagonal.max() / 2)

    @cached_property
    def centred(self) -> sparse.csr_array:
        """H - centre, which generates the same evolution with less rounding."""
        H = self.hamiltonian.matrix
        return (
            H - self.centre * sparse.eye_array(self.dimension, format="csr") if self.centre else H
        )

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.hamiltonian.matrix)

    @cached_property
    def spectrum(self) -> Spectrum:
        """The diagonalisation of the centred H."""
        return Spectrum(self.centred, self.blocks)

    @cached_property
    def width_bound(self) -> float:
        """An upper bound on every Bohr frequency, from Gershgorin's discs or the norm."""
        H = self.centred
        diagonal = H.diagonal().real
        radii = abs(H).sum(axis=1) - abs(diagonal)
        discs = (diagonal + radii).max() - (diagonal - radii).min()
        return float(min(discs, np.sqrt(2) * frobenius(H.data)))

    @cached_property
    def norm_bound(self) -> float:
        """An upper bound on the largest |energy| of H as given, which sets the rounding level."""
        return float(min(abs(self.hamiltonian.matrix).sum(axis=1).max(), self.hamiltonian.norm))

    @cached_property
    def width(self) -> float:
        """The highest energy minus the lowest."""
        if self.is_diagonalised:
            return float(np.ptp(self.spectrum.energies))
        if len(self.blocks.sizes) == self.dimension:
            return self.width_bound
        H = self.centred / self.width_bound
        if self.dimension <= 256:
            return float(np.ptp(np.linalg.eigvalsh(H.toarray())) * self.width_bound)
        # ARPACK's tolerance is relative, so both ends are moved away from 0.
        H = H + 2 * sparse.eye_array(self.dimension, format="csr")
        start = np.random.default_rng(0).standard_normal(self.dimension)
        ends = [eigsh(H, 1, which=end, v0=start, ncv=40, tol=1e-12)[0][0] for end in ("SA", "LA")]
        return float((ends[1] - ends[0]) * self.width_bound)

    def resolution(self, norm: float | None = None) -> float:
        """The smallest difference of frequencies that H as given can express."""
        return RESOLUTION * self.hamiltonian.rounding * (self.norm_bound if norm is None else norm)

    def check_times(self, times: np.ndarray, name: str) -> None:
        longest = np.abs(times).max(initial=0)
        if longest * self.width_bound * EPS > _PHASE_ERROR:
            raise ValueError(
                f"{name} must be at most {_PHASE_ERROR / (self.width_bound * EPS):.3g} for this H, "
                f"got {longest:g}: beyond that, rounding decides the phases"
            )


def as_system(H: Any) -> System:
    return H if isinstance(H, System) else System(H)
