"""Evolution and correlations from the motion of whole operators, for any kind of dynamics."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.engines import rounding
from sparsekrylov.engines.algorithm_one import Bracket
from sparsekrylov.engines.capabilities import Closed, Correlates, Evolves, MatrixEngine


class WholeOperators(MatrixEngine[Closed], Evolves, Correlates):
    """Each observable is one real vector, which the system's `Motion` takes from time to time."""

    method = "sparse"

    @cached_property
    def motion(self) -> Motion:
        return self.system.motion(self.observables)

    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        start = self.motion.vectorise(self.observables[0].array)
        for j, x in enumerate(self._trajectory(start, times)):
            stack = self._new_operators(1) if out is None else out[j : j + 1]
            self.motion.restore(x, stack[0])
            yield stack

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pair = [self.observables[each] for each in dict.fromkeys([k, l])]
        motion = self.system.motion(pair)  # on no more tiles than these two occupy
        vectors = [motion.vectorise(O.array / O.norm) for O in pair]
        return self._overlaps(motion, vectors[0], vectors[-1], times), np.zeros(len(times))

    def evolve_cost(self, times: np.ndarray) -> Cost:
        return self._motion_cost(len(times), float(np.abs(np.diff(times, prepend=0)).sum()))

    def correlation_cost(self, count: int, longest: float) -> Cost:
        cost = self._overlaps_cost(count, longest)
        return Cost(cost.seconds * len(self.observables), cost.bytes, risk=cost.risk)

    def _trajectory(self, start: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        return self.motion.trajectory(start, times)

    def _overlaps(
        self, motion: Motion, fixed: np.ndarray, start: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        return np.array([kernels.overlap(fixed, x) for x in motion.trajectory(start, times)])

    def _overlaps_cost(self, count: int, longest: float) -> Cost:
        return self._motion_cost(count, longest)

    def _motion_cost(self, stops: float, time: float) -> Cost:
        return self.system.motion_cost(self.observables, stops, time)

    @cached_property
    def _may_miss(self) -> bool:
        """Whether a space that seems closed may have more, too faint for this engine."""
        return self.system.has_small_parameter(rounding.SNAPSHOT_FAINTEST)

    @cached_property
    def _given_errors(self) -> list[float]:
        return [rounding.carried(self.system, O) for O in self.observables]

    def _with_what_could_hide(self, found: Bracket) -> Bracket:
        return Bracket.within(found.lower, self.allowed) if self._may_miss else found

    def _unit_vectors(self) -> list[np.ndarray]:
        return [self.motion.vectorise(O.array / O.norm) for O in self.observables]

    def _operators(self, vectors: np.ndarray) -> np.ndarray:
        out = self._new_operators(len(vectors))
        for x, operator in zip(vectors, out, strict=True):
            self.motion.restore(x, operator)
        return out
