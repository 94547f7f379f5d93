"""Whole operators under a Lindbladian, with one engine for each way to apply its exponential."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.open_motions import (
    SAME_STEP,
    ChebyshevMotion,
    DenseMotion,
    OpenMotion,
    SparseMotion,
)
from sparsekrylov.dynamics.whole_motion import Readers
from sparsekrylov.engines import rounding
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.capabilities import ComparesSnapshots
from sparsekrylov.engines.sparse.arnoldi import SparseArnoldi
from sparsekrylov.linalg.storage import EPS, frobenius

_PHASE = 2.5  # the most that a phase turns between snapshots: under pi, so no two frequencies meet
_MOST_PARTS = 128  # of a step; an operator that needs more falls below the range of a double
_FADED = 1e-3  # of an operator's norm, from which rounding may show in its direction
_ROUNDINGS = 100  # that the perturbed run adds to an operator before each step
_NEGLIGIBLE = 1e-10  # an error of a fidelity that is reported as 0
_UNEVEN = 1e-4  # the ratio of two rates under which a count by snapshots may miss the slower


class _Open(SparseArnoldi, ComparesSnapshots):
    """Snapshots fade with the operator. So Krylov spaces come from Arnoldi's process on one short
    step of time, which spans what the snapshots do and normalises as it goes."""

    kind: ClassVar[type[OpenMotion]]
    system: Any
    several_lanczos = False

    @cached_property
    def motion(self) -> OpenMotion:
        return self.kind(self.system.lindbladian())

    @property
    def least_bytes(self) -> float:
        return 64.0 * self.allowed

    @property
    def resolution(self) -> float:
        return 0.0

    @cached_property
    def allowed(self) -> int:
        return self.system.dimension**2

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """O_k moves as a state would, and O_l is read from it."""
        first, second = (O.array / O.norm for O in (self.observables[k], self.observables[l]))
        values = self.motion.sample(self.motion.vectorise(first), times, Readers([second]))[1]
        return values[0], np.zeros(len(times))

    def fidelities(self, k: int, step: float, count: int) -> tuple[np.ndarray, np.ndarray]:
        O, rng = self.observables[k], np.random.default_rng(0)
        start = self.motion.vectorise(O.array / O.norm)
        F, logs = self._fidelities(start, step, count, lambda x: x)
        if logs[-1] > np.log(_FADED):
            return F, F
        error = _ROUNDINGS * EPS
        other = self._fidelities(start, step, count, lambda x: rounding.perturbed(x, error, rng))
        # Both runs may end on the same slowest mode, and then only their norms differ.
        change = np.abs(other[0] - F) + np.abs(other[1] - logs)[1:]
        change = np.where(change > _NEGLIGIBLE, change, 0)
        return F, (F + np.where(F < 0.5, change, -change)).clip(0, 1)

    def evolve_cost(self, times: np.ndarray) -> Cost:
        return super().evolve_cost(times) + Cost(0, 24.0 * self.allowed)

    def fidelities_cost(self, stops: float, time: float) -> Cost:
        return self._motion_cost(stops, time)

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        """Arnoldi's basis of the powers of G, which is Hermitian."""
        scale = 1 / (self.system.width_bound or 1)
        size = min(most, self.allowed)
        vectors, found = self._span(caps, size, lambda x: self.motion.apply(x, scale))
        return self._operators(vectors), found

    def _fidelities(
        self, x: np.ndarray, step: float, count: int, changed: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """With the logarithm of the operator's norm at each sample.

        The error of a step is relative to its start, so one in which the operator fades is divided.
        """
        values, logs, parts = list[float](), list[float](), 1
        while len(values) < count:
            y, log = x, 0.0
            for _ in range(parts):
                y = self.motion.advance(changed(y), step / parts)
                if (norm := frobenius(y)) < _FADED:
                    parts *= 2
                    break
                y, log = y / norm, log + np.log(norm)
            else:
                values.append(min(abs(x @ y), 1))
                logs.append(log)
                x = y
            if parts > _MOST_PARTS:
                raise ValueError(
                    f"an observable decays to nothing within {step:g}, from one sample to the "
                    "next, so it has no direction left to compare; take a shorter T"
                )
        return np.array(values[1:]), np.cumsum(logs)

    def _step(self, x: np.ndarray) -> np.ndarray:
        return self.motion.advance(x, self._short_time)

    @property
    def _short_time(self) -> float:
        return _PHASE / (self.system.width_bound or 1)

    def _motion_cost(self, stops: float, time: float) -> Cost:
        return self.motion.cost(stops, time)

    def _span_cost(self, size: int) -> Cost:
        stored = 16.0 * (size + 2 * len(self.observables)) * self.allowed
        advice = "a smaller max_dimension or V needs less"
        every, pair = (self.motion.cost(1, self._short_time, count) for count in (2 * size, 2))
        moving = Cost(every.seconds, pair.bytes)
        return moving + Cost(costs.GRAM_SCHMIDT * size * stored, stored, advice=advice)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        """A whole space is seldom closed in floating point, so exact arithmetic goes first."""
        return super().dimensions_cost(caps) + Cost(0, 0, fallback=caps.max() >= UNCAPPED)

    @cached_property
    def _may_miss(self) -> bool:
        H = self.system.hamiltonian
        rates = [x for x in (H.width_bound, *(J.rms**2 for J in self.system.jumps)) if x]
        uneven = min(rates, default=1) < _UNEVEN * max(rates, default=1)
        return uneven or H.has_small_parameter(rounding.SNAPSHOT_FAINTEST)

    @cached_property
    def _given_errors(self) -> list[float]:
        return [max(O.rounding, self.system.rounding) for O in self.observables]


class OpenChebyshev(_Open):
    method, kind = "chebyshev", ChebyshevMotion

    def _overlaps_cost(self, count: int, longest: float) -> Cost:
        return self._motion_cost(1, longest) + Cost(count * 10 * costs.CALL, 0)


class OpenDense(_Open):
    method, kind = "dense", DenseMotion

    @property
    def least_bytes(self) -> float:
        return 64.0 * self.allowed**2

    def evolve_cost(self, times: np.ndarray) -> Cost:
        """Equal steps in a row share one exponential."""
        steps = np.abs(np.diff(times, prepend=0))
        new = np.abs(np.diff(steps, prepend=0)) > SAME_STEP * steps
        products = Cost(len(times) * (costs.CALL + costs.MAP_ENTRY * self.allowed**2), 0)
        return self._motion_cost(float(new.sum()), steps[new].sum()) + products


class OpenSparse(_Open):
    method, kind = "sparse", SparseMotion
