"""The sparse engine where time comes in steps, so that snapshots are powers of one map."""

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.engines.algorithm_one import Bracket, most_vectors, span_powers
from sparsekrylov.engines.capabilities import BuildsBases, FindsDimensions
from sparsekrylov.engines.rounding import perturbed
from sparsekrylov.engines.sparse.motion import WholeOperators
from sparsekrylov.linalg.lanczos import Product

_SLOW_DIAGONALISATION = 1024  # the dimension from which a few steps compete with it on time
# The roundings that the perturbed run gives an observable at the start, and at every step.
_START_ROUNDINGS, _STEP_ROUNDINGS = 10, 3


class SparseArnoldi(WholeOperators[ClosedSystem], FindsDimensions, BuildsBases):
    """Algorithm 1 by Arnoldi's process on whole operators, with one step of time as its product."""

    several_lanczos = True

    def dimensions(self, caps: np.ndarray) -> Bracket:
        return self._span(caps, most_vectors(caps, self.allowed))[1]

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        vectors, found = self._span(caps, min(most, self.allowed))
        return self._operators(vectors), found

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        return self.snapshot_basis(caps, most)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return self._span_cost(most_vectors(caps, self.allowed))

    def basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        size = min(most, self.allowed)
        return self._span_cost(size) + Cost(0, 24.0 * size * self.system.dimension**2)

    def _span(
        self, caps: np.ndarray, size: int, step: Product | None = None
    ) -> tuple[np.ndarray, Bracket]:
        rng, starts = np.random.default_rng(0), self._unit_vectors()
        pairs = zip(starts, self._given_errors, strict=True)
        others = [perturbed(x, _START_ROUNDINGS * error, rng) for x, error in pairs]
        error = _STEP_ROUNDINGS * self.system.generator.rounding
        vectors, found = span_powers(
            step or self._step, starts, others, error, caps, size, self.allowed
        )
        return vectors, self._with_what_could_hide(found)

    def _step(self, x: np.ndarray) -> np.ndarray:
        return self.motion.advance(x, 1)

    def _span_cost(self, size: int) -> Cost:
        stored = 16.0 * (size + 2 * len(self.observables)) * self.system.dimension**2
        fallback = self.system.dimension < _SLOW_DIAGONALISATION or size == self.allowed
        advice = "a smaller max_dimension or V needs less"
        span = Cost(costs.GRAM_SCHMIDT * size * stored, stored, fallback, advice)
        return self._motion_cost(2 * size, 2 * size) + span
