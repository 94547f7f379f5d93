"""The Lanczos chain of a state, by the recurrence itself."""

import itertools
from collections.abc import Iterator

import numpy as np

from sparsekrylov import costs, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import chebyshev
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.algorithm_one import irregular_times, span_snapshots
from sparsekrylov.engines.capabilities import Certify, FindsStateCoefficients
from sparsekrylov.engines.coefficients import Coefficients
from sparsekrylov.engines.sparse.recurrence import Recurrence, Span
from sparsekrylov.linalg.gram_schmidt import Basis

_SLOW_EIGH = 256  # the dimension above which the recurrence competes on time
_FREED_BYTES = 48e6  # of temporary arrays, which the allocator keeps
_USUAL_SHARE = 0.1  # of the steps, at which the loss of orthogonality has to be mended


class SparseState(FindsStateCoefficients):
    """The Lanczos recurrence on a matrix-free H, with partial reorthogonalisation."""

    method = "sparse"
    system: HamiltonianSystem

    @property
    def radius(self) -> float:
        return self.system.enclosure[1]

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        system, H = self.system, self.system.generator

        def apply(x: np.ndarray) -> np.ndarray:
            return H.apply(x[None], shift=H.centre)[0]

        width, precision = system.width_bound, max(H.rounding, self.rounding)
        bounds = width, system.norm_bound, precision, system.dimension
        carried = rounding.from_a_change_of_basis(system.generator)
        recurrence = Recurrence(apply, self.state, count + 1, *bounds, carried=carried)
        return recurrence.guarded(count, self._span)[0]

    def coefficients_cost(self, count: int) -> Cost:
        size = self.system.dimension
        count = min(count, size)
        stored = 16.0 * size * (count + 8)
        orthogonalising = 2 * count * costs.GRAM_SCHMIDT * stored
        seconds = 2 * count * self.system.product_seconds + _USUAL_SHARE * orthogonalising
        seconds += costs.READING_ENTRY * self.system.generator.scanned_entries
        risk = costs.SNAPSHOT_SPAN * size + (1 - _USUAL_SHARE) * orthogonalising
        held = self.system.generator.action_bytes(stored + min(stored / 4, _FREED_BYTES))
        return Cost(seconds, held, size <= _SLOW_EIGH, "shorter times need less", risk=risk)

    def _span(self, cap: int) -> Span:
        """The complex span of the snapshots is the real span of psi(t) and i psi(t)."""
        size, caps = 2 * self.system.dimension, np.array([cap, cap])
        if not memory.fits(2 * Basis.bytes(size, 2 * cap)):
            return Span(1, size // 2)
        basis = Basis(size, 2 * cap)
        found = span_snapshots(basis, self._snapshots(), caps, size)
        lower, upper = int(found.lower.min()), min(int(found.upper.min()), size // 2)
        return Span(lower, upper, basis.vectors if 2 * upper == basis.size else None)

    def _snapshots(self) -> Iterator[tuple[np.ndarray, float]]:
        times, again = itertools.tee(irregular_times(2 * self.radius))
        states = chebyshev.trajectory(self.system, self.state[None], times)
        for t, (psi,) in zip(again, states, strict=True):
            error = rounding.gathered(self.system, self.rounding, t)
            yield np.array([psi, 1j * psi]).view(float), error
