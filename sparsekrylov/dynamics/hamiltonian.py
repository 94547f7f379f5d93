"""Hamiltonian dynamics in continuous time: O(t) = exp(iHt) O exp(-iHt)."""

from collections.abc import Sequence
from functools import cached_property
from inspect import isfunction
from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import costs, memory
from sparsekrylov.circuits.unitary import is_circuit_or_propagator
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem, smallest_ratio
from sparsekrylov.dynamics.liouvillian import Liouvillian, evolution_cost
from sparsekrylov.dynamics.whole_motion import MotionByInput
from sparsekrylov.linalg.eigenvectors import hermitian_eigensystem
from sparsekrylov.linalg.lanczos import extreme_eigenvalues, lanczos
from sparsekrylov.linalg.storage import Matrix, coordinates, dense, frobenius, shifted
from sparsekrylov.operators.convert import as_hermitian, basis_of, is_pauli_text
from sparsekrylov.operators.observables import on_sites
from sparsekrylov.operators.operator import Operator

# So many Lanczos steps from a random state miss an end of the spectrum by this share of its width
# less than once in 10^6 (Kuczynski and Wozniakowski, SIAM J. Matrix Anal. Appl. 13, 1094 (1992)).
_ENCLOSURE_STEPS, _ENCLOSURE_MARGIN = 40, 0.09
_SUM_ROUNDINGS = 4  # of ||H||: what terms that cancel can leave in a sparse matrix
_ITERATE_FROM = 200  # the dimension above which Lanczos finds the two ends faster than LAPACK
_END_RESIDUAL, _MOST_END_STEPS = 1e-10, 5000  # of the width; more steps mean that levels crowd
_CACHED_ENTRIES = 2**18  # of a sparse H, up to which SciPy's product is as fast as our kernels


class HamiltonianSystem(ClosedSystem):
    description = "a Hamiltonian"
    engines = (
        *("spectral", "sparse", "chebyshev", "stochastic", "modular", "commutator", "strings"),
        *("levels", "spectral general", "sparse non-hermitian"),
        *("spectral states", "sparse states", "thermofield"),
    )
    self_conjugate = (0.0,)
    series_seconds = 0.0
    """The planned time of all calls on it so far that took a Chebyshev series."""

    def add_series_seconds(self, seconds: float) -> None:
        vars(self)["series_seconds"] = self.series_seconds + seconds

    def _read(self, H: Any) -> None:
        if is_pauli_text(H):
            raise TypeError(f"H must be an operator, got {H!r}; see hamiltonian(n, terms)")
        if is_circuit_or_propagator(H) or isfunction(H):
            raise TypeError(
                f"H must be a Hermitian operator, got a {type(H).__name__}; "
                "a circuit or another unitary that is applied repeatedly goes in as Floquet(U), "
                "and one that takes a reservoir's input as InputMap(U)"
            )
        if isinstance(H, Operator):
            self.generator = H
        else:
            self.generator, self.basis = as_hermitian(H, "H"), basis_of(H)

    def observable(self, O: Any, name: str = "observable") -> Operator:
        return super().observable(on_sites(O, self.dimension, self.basis, name), name)

    def __repr__(self) -> str:
        state = "diagonalised" if self.is_diagonalised else "not diagonalised"
        return (
            f"System(dimension={self.dimension}, {'real' if self.is_real else 'complex'}, {state})"
        )

    def motion(self, observables: Sequence[Operator] | None = None) -> Liouvillian:
        return Liouvillian(self.centred, self.blocks, self.occupied(observables))

    def motion_cost(
        self, observables: Sequence[Operator] | None, stops: float, time: float
    ) -> Cost:
        return evolution_cost(self.centred, self.blocks, self.occupied(observables), stops, time)

    def by_input(self, drive: Operator | None, ends: tuple[float, float]) -> MotionByInput:
        from sparsekrylov.dynamics.driven import DrivenClosed

        return DrivenClosed(self, drive, ends)

    @property
    def product_seconds(self) -> float:
        """Rough time of H acting on one state."""
        term = costs.STATE_TERM * (1 if self.generator.paulis else 2)
        amplitude = costs.STATE_AMPLITUDE + term * self.generator.row_entries
        return costs.CALL / 2 + self.dimension * amplitude

    @cached_property
    def centred(self) -> sparse.csr_array:
        """H less its centre, which generates the same evolution with less rounding."""
        return shifted(self.generator.matrix, self.generator.centre)

    @cached_property
    def centred_array(self) -> Matrix:
        H = self.generator
        return self.centred if sparse.issparse(H.array) else shifted(H.array, H.centre)

    _eigensystem = staticmethod(hermitian_eigensystem)

    @property
    def _eigensystem_seconds(self) -> float:
        return costs.EIGH * (1 if self.is_real else 4)

    @property
    def width_bound(self) -> float:
        return float(self.generator.interval[1] - self.generator.interval[0])

    @property
    def norm_bound(self) -> float:
        return self.generator.norm_bound

    @property
    def spectral_norm(self) -> float:
        return float(np.abs(self.spectrum.energies + self.generator.centre).max())

    @cached_property
    def enclosure(self) -> tuple[float, float]:
        """The middle and the radius of a narrow interval around the energies."""
        (low, high), centre = self.generator.interval, self.generator.centre
        if high > low:
            chain = lanczos(self._act, self._random_state(), _ENCLOSURE_STEPS, 2, 1e-12)[0]
            ends = linalg.eigvalsh_tridiagonal(chain.a, chain.b)[[0, -1]] * self.width_bound
            margin = _ENCLOSURE_MARGIN * (ends[1] - ends[0]) + 1e-9 * self.width_bound
            low, high = max(low, ends[0] - margin), min(high, ends[1] + margin)
        return centre + (low + high) / 2, (high - low) / 2 or abs(centre) or 1.0

    @cached_property
    def width(self) -> float:
        if self.is_diagonalised:
            return self.spectrum.width
        if not self.width_bound:
            return 0.0
        if self.dimension > _ITERATE_FROM:
            self.require_width()
            ends = extreme_eigenvalues(
                self._act, self._random_state(), _END_RESIDUAL, _MOST_END_STEPS
            )
            if ends:
                return (ends[1] - ends[0]) * self.width_bound
            job = "diagonalising H, whose extreme levels do not converge otherwise,"
            memory.require(48.0 * self.dimension**2, job)
        return float(np.ptp(np.linalg.eigvalsh(dense(self.centred_array))))

    @cached_property
    def _scale_ratio(self) -> float:
        H, size = self.generator, self.dimension
        if H.paulis:
            flips, terms = H.paulis.flips != 0, ~H.paulis.is_identity
            diagonal, others = (H.paulis.coefficients[x & terms] for x in (~flips, flips))
            fewest = 1  # entries on a scale, for it to count as one
        else:
            rows, columns, values = coordinates(self.centred_array)
            diagonal, others = values[rows == columns], values[rows != columns]
            fewest = size // 2
        sizes = np.abs(np.append(diagonal, others))
        filled = H.row_entries > size / 2
        residue = self.resolution() if filled else _SUM_ROUNDINGS * H.rounding * self.norm_bound
        if not others.any() or not (real := sizes > residue).any():
            return 1.0
        ratio = smallest_ratio(sizes[real], fewest)
        norms = sorted([frobenius(diagonal), frobenius(others)])
        if not filled and norms[0] > residue * np.sqrt(len(diagonal)):
            return min(ratio, norms[0] / norms[1])
        return ratio

    def require_width(self) -> None:
        """Raise MemoryError unless there is room to find `width` by iteration."""
        size = 60.0 * self.generator.dtype.itemsize * self.dimension
        memory.require(size, f"finding the extreme energies at {self.size}")

    def _act(self, x: np.ndarray) -> np.ndarray:
        """The centred H over `width_bound`, on one state."""
        if self.generator.stored <= _CACHED_ENTRIES or not self.generator.is_sparse:
            return self.centred_array @ x / self.width_bound
        states, H = np.ascontiguousarray(x.reshape(1, -1), complex), self.generator
        image = H.apply(states, scale=1 / self.width_bound, shift=H.centre)[0]
        return image.real.copy() if self.is_real else image

    def _random_state(self) -> np.ndarray:
        return np.random.default_rng(0).standard_normal(self.dimension).astype(self.generator.dtype)
