"""The sparse engine: `expm_multiply` on vectorised operators, and incremental Gram-Schmidt."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from sparsekrylov import costs, kernels, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.exponential import WORK_VECTORS
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.liouvillian import Liouvillian, product_cost
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.engines import rounding
from sparsekrylov.engines.algorithm_one import (
    MEAN_STEP,
    Bracket,
    irregular_times,
    most_vectors,
    span_snapshots,
)
from sparsekrylov.engines.capabilities import (
    BuildsBases,
    Certify,
    FindsCoefficients,
    FindsDimensions,
)
from sparsekrylov.engines.coefficients import Coefficients, lanczos_phases
from sparsekrylov.engines.sparse.motion import WholeOperators
from sparsekrylov.engines.sparse.recurrence import Recurrence, Span, far_from_the_end
from sparsekrylov.engines.stochastic import hankel_bound
from sparsekrylov.linalg.bessel import real_series
from sparsekrylov.linalg.gram_schmidt import Basis
from sparsekrylov.linalg.interpolation import Panels
from sparsekrylov.linalg.storage import frobenius

_MOST_STEPS = 300  # that are worth their reorthogonalisation, where the spectrum is known too
_BESIDE_THE_BASIS = 6  # vectors that the recurrence works on
_FEW = 12  # Lanczos steps, in which rounding has no time to grow
_STOPS_PER_PANEL = 2  # a panel costs about as much as stopping the evolution so many times
# States are tried before whole operators if an operator has more entries than the first number,
# and the caps are under this share of the dimension that the blocks allow.
_LARGE_OPERATOR, _LOW_CAPS = 4096, 1 / 8


class Sparse(WholeOperators[HamiltonianSystem], FindsDimensions, BuildsBases, FindsCoefficients):
    """Operators under a matrix-free Liouvillian, which is never diagonalised.

    Dimensions come from Gram-Schmidt on snapshots at irregular times, and not on the powers of the
    Liouvillian, which amplify rounding into false dimensions. A count with a low cap is first tried
    on a few evolving states (`hankel_bound`). Lanczos coefficients come from the recurrence itself.
    """

    accuracy, accurate_steps = 5e-10, _MOST_STEPS

    @cached_property
    def motion(self) -> Liouvillian:
        return self.system.motion(self.observables)

    @property
    def radius(self) -> float:
        return 2 * self.system.enclosure[1]

    def dimensions(self, caps: np.ndarray) -> Bracket:
        if self._tries_states_first(caps):
            lower = hankel_bound.dimensions(self.system, self.observables, caps, self.allowed).lower
            if (lower >= caps).all():
                return Bracket.within(lower, self.allowed)
        return self._span(caps, most_vectors(caps, self.allowed))[1]

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        vectors, found = self._span(caps, min(most, self.allowed))
        return self._operators(vectors), found

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        found, vectors = self._lanczos(most - 1, min(most, self.allowed), basis=True)
        size = found.lower if found.determined is None else min(found.lower, found.determined + 1)
        bracket = Bracket.within(np.array([found.lower]), found.upper)
        return lanczos_phases(self._operators(vectors[:size])), bracket

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        return self._lanczos(count, self._storable(count))[0]

    def leading_coefficients(self, count: int, dimension: int = 1) -> Coefficients:
        found = self._recurrence(count + 1).twice(min(count, self.allowed - 1))[0]
        return replace(far_from_the_end(found, dimension), upper=self.allowed)

    def leading_cost(self, count: int) -> Cost:
        return self._recurrence_cost(count) + Cost(0, 8.0 * count * self.entries)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        if self._tries_states_first(caps):
            return hankel_bound.cost(self.system, caps, self.allowed)
        size = most_vectors(caps, self.allowed)
        cost = self._span_cost(size)
        if size < _MOST_STEPS:
            return cost
        likely = min(size, int(self.allowed_share * self.allowed))
        return replace(cost, seconds=self._span_cost(likely).seconds)

    def basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        size = min(most, self.allowed)
        return self._span_cost(size) + Cost(0, 16.0 * size * self.system.dimension**2)

    def lanczos_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        if most > _FEW or self.allowed < _FEW**3:
            return self.basis_cost(caps, most)
        stored = 16.0 * most * self.system.dimension**2 + 8.0 * (most + 2) * self.entries
        writing = costs.ARRAY_PASS * most * self.system.dimension**2 / 2
        return Cost(self._short_runs_seconds(most) + writing, stored)

    def short_chain_cost(self, count: int) -> Cost | None:
        if count > _FEW or self.allowed < _FEW**3:
            return None
        stored = (
            8.0 * (count + _BESIDE_THE_BASIS) * self.entries + 100.0 * self.system.generator.stored
        )
        return Cost(self._short_runs_seconds(count), stored)

    def _short_runs_seconds(self, steps: int) -> float:
        product = product_cost(self.system.generator, self.entries).seconds
        return 40 * costs.CALL + 2 * steps * (product + costs.LANCZOS_ENTRY * self.entries)

    def coefficients_cost(self, count: int) -> Cost:
        stored = 8.0 * (self._storable(count) + _BESIDE_THE_BASIS) * self.entries
        passes = 2 * costs.ARRAY_PASS * min(count, self.allowed) * self.entries  # in the two runs
        return self._recurrence_cost(count).after(Cost(passes, stored))

    def _recurrence_cost(self, count: int) -> Cost:
        size = min(count + 1, self.allowed)
        whole = Basis.bytes(self.entries, size) * 2 if size == self.allowed else 0
        extra = Cost(
            costs.GRAM_SCHMIDT * size**2 * self.entries,
            whole,
            True,
            "a smaller count needs less",
        )
        return self._motion_cost(size / 25, 0) + extra

    def _storable(self, count: int) -> int:
        """All vectors if they fit. Otherwise the errors show what reorthogonalising would mend."""
        size = min(count + 1, self.allowed)
        return size if memory.fits(16.0 * (size + WORK_VECTORS) * self.entries) else 2

    def _recurrence(self, stored: int, basis: bool = False) -> Recurrence:
        system = self.system
        precision = max(self._given_errors[0], system.generator.rounding)
        start, width = self._unit_vectors()[0], system.width_bound
        return Recurrence(
            self.motion.apply,
            start,
            stored,
            width,
            system.norm_bound,
            precision,
            self.allowed,
            basis,
            rounding.from_a_change_of_basis(system.generator),
            antisymmetric=True,
        )

    def _lanczos(
        self, count: int, stored: int, basis: bool = False
    ) -> tuple[Coefficients, np.ndarray]:
        def span(cap: int) -> Span:
            caps = np.array([cap])
            if self._tries_states_first(caps):
                seen = hankel_bound.dimensions(self.system, self.observables, caps, self.allowed)
                if seen.lower[0] >= cap or not memory.fits(self._span_cost(cap).bytes):
                    return Span(int(seen.lower[0]), self.allowed)
            vectors, found = self._span(caps, cap)
            lower, upper = int(found.lower[0]), int(found.upper[0])
            return Span(lower, upper, vectors if lower == upper else None)

        found, vectors = self._recurrence(stored, basis).guarded(count, span)
        return replace(found, upper=self.allowed if self._may_miss else found.upper), vectors

    def _span(self, caps: np.ndarray, size: int) -> tuple[np.ndarray, Bracket]:
        job = f"a basis of {size} snapshots"
        memory.require(self._span_cost(size).bytes, job)
        basis = Basis(self.entries, size)
        found = span_snapshots(basis, self._snapshots(), caps, self.allowed)
        return basis.vectors, self._with_what_could_hide(found)

    def _snapshots(self) -> Iterator[tuple[np.ndarray, float]]:
        """The observables at irregular times, with the error that they have gathered."""
        vectors = self._unit_vectors()
        now, given = 0.0, max(self._given_errors)
        for t in progress.track(irregular_times(self._bandwidth), "snapshots"):
            vectors, now = [self.motion.advance(x, t - now) for x in vectors], t
            yield np.array(vectors), rounding.gathered(self.system, given, t)

    def _tries_states_first(self, caps: np.ndarray) -> bool:
        """Whether a few states are worth trying before whole operators."""
        if self._given_errors != [O.rounding for O in self.observables]:
            return False
        low = len(caps) * float(caps.max()) < _LOW_CAPS * self.allowed
        return self.entries > _LARGE_OPERATOR and low

    @cached_property
    def _bandwidth(self) -> float:
        """Four standard deviations of the energy."""
        H, size = self.system.centred, self.system.dimension
        spread, mean = frobenius(H.data) / np.sqrt(size), H.diagonal().real.mean()
        return float(4 * spread * np.sqrt(1 - (mean / spread) ** 2)) if spread else 1.0

    def _overlaps(
        self, motion: Motion, fixed: np.ndarray, start: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        """For many times, the operator is evolved only to the centre of each panel of time.

        Around it, exp(sG) = sum_n (2 - delta_n0) J_n(ws) i^n T_n(G / iw), with w above every
        frequency. So the overlaps with those Chebyshev polynomials give the panel's nodes.
        """
        width = self.system.width_bound or 1.0
        panels = Panels.for_bandwidth(times.max(initial=0), width)
        if len(times) <= _STOPS_PER_PANEL * panels.count or not isinstance(motion, Liouvillian):
            return super()._overlaps(motion, fixed, start, times)
        bessel = real_series(width * panels.offsets)
        moments = np.empty((panels.count, bessel.shape[1]))
        for row, centre in zip(moments, motion.trajectory(start, panels.centres), strict=True):
            terms = islice(motion.chebyshev(centre, width), len(row))
            row[:] = [kernels.overlap(fixed, x) for x in terms]
        values = panels.interpolate(moments @ bessel.T, times)
        return np.where(times > 0, values, kernels.overlap(fixed, start))

    def _overlaps_cost(self, count: int, longest: float) -> Cost:
        panels = Panels.for_bandwidth(longest, self.system.width_bound)
        motion = self._motion_cost(min(count, _STOPS_PER_PANEL * panels.count), longest)
        return motion + Cost(0, 8.0 * self.entries * (len(self.observables) > 1))

    def _span_cost(self, size: int) -> Cost:
        motion = self._motion_cost(size, size * MEAN_STEP / self._bandwidth)
        stored = Basis.bytes(self.entries, size) + 32.0 * len(self.observables) * self.entries
        advice = "a smaller max_dimension or V needs less"
        return motion + Cost(
            costs.GRAM_SCHMIDT * size * stored, stored, fallback=True, advice=advice
        )
