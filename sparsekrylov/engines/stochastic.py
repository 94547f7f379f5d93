"""The stochastic engine: Tr(O O(t)) is the mean of <r| O O(t) |r> over random states r."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekrylov import kernels, progress
from sparsekrylov.engines import chebyshev, witness
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.engine import UNCAPPED, Correlator
from sparsekrylov.engines.gram_schmidt import Bracket
from sparsekrylov.engines.system import System
from sparsekrylov.operators.operator import Operator, random_states

DEFAULT_CAP = 100  # how far a dimension is counted when nobody says
_TOLERANCE = 1e-10
_AMPLITUDES = 2**17  # of the states that evolve together
_CHECKS = 8  # times between the nodes, from the first gap to the last, that test the interpolation


class Stochastic(Correlator):
    def __init__(
        self,
        system: System,
        observables: Sequence[Operator],
        samples: int | None,
        seed: np.random.SeedSequence,
    ) -> None:
        super().__init__(system, observables)
        self.samples = samples or int(np.clip(2**18 // system.dimension, 8, 64))
        self._entropy = seed.entropy
        self._together = int(np.clip(_AMPLITUDES // (2 * system.dimension), 1, self.samples))

    @property
    def least_bytes(self) -> float:
        return 0

    @cached_property
    def allowed(self) -> int:
        size = self.system.dimension
        return min(size**2 - size + min(size, len(self.observables)), UNCAPPED)

    def autocorrelation(self, k: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Many times come from a grid, refined until interpolating it costs no accuracy."""
        from scipy.interpolate import make_interp_spline

        pace = max(witness.rate(self.system, self.observables[k]), self.system.enclosure[1] / 50)
        points = math.ceil(4 * pace * times.max(initial=0)) + 8
        while points + _CHECKS < len(times):
            grid = np.linspace(0, times[-1], points)
            inside = np.linspace(0, points - 2, _CHECKS).round() + np.linspace(0.38, 0.62, _CHECKS)
            checks = inside * grid[1]
            sampled, where = np.unique(np.append(grid, checks), return_inverse=True)
            signals, norms = self._signals(k, sampled)
            spline = make_interp_spline(grid, signals[where[:points]], 7)
            values, errors = _ratio(spline(times), norms)
            miss = np.abs(_ratio(spline(checks) - signals[where[points:]], norms)[0]).max()
            if miss <= 0.05 * errors.max() + 10 * _TOLERANCE:
                return values, np.hypot(errors, miss * (times > 0))
            points *= 3
        return _ratio(*self._signals(k, times))

    def dimensions(self, caps: np.ndarray) -> Bracket:
        return witness.dimensions(self.system, self.observables, _finite(caps), self.allowed)

    def autocorrelation_cost(self, count: int, longest: float) -> Cost:
        products = 2 * self.samples * (self.system.width_bound * longest + 15)
        seconds = products * len(self.observables) * self.system.product_seconds
        held = chebyshev.peak_bytes(32.0 * self._together * self.system.dimension)
        return Cost(seconds, held + 32.0 * count * self.samples, fallback=True)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return witness.cost(self.system, _finite(caps), self.allowed)

    def _signals(self, k: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Re <r| O O(t) |r> for each time and sample, and <r| O O |r> for each sample."""
        O, size = self.observables[k], self.system.dimension
        # Each observable has its own stream, apart from those of the models' couplings.
        rng = np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=(1, k)))
        signals, norms = np.empty((len(times), self.samples)), np.empty(self.samples)
        for first in progress.track(range(0, self.samples, self._together), "samples"):
            count = min(self._together, self.samples - first)
            states = np.zeros((2 * count, size), complex)
            states[:count] = random_states(rng, count, size)
            O.apply(states[:count], states[count:], 1 / O.norm)
            norms[first : first + count] = _overlaps(states[count:], states[count:])
            for j, moved in enumerate(chebyshev.trajectory(self.system, states, times, _TOLERANCE)):
                image = O.apply(moved[:count], scale=1 / O.norm)
                signals[j, first : first + count] = _overlaps(moved[count:], image)
        return signals, norms


def _finite(caps: np.ndarray) -> np.ndarray:
    return np.where(caps < UNCAPPED, caps, DEFAULT_CAP)


def _overlaps(left: np.ndarray, right: np.ndarray) -> list[float]:
    return [kernels.overlap(a, b) for a, b in zip(left.view(float), right.view(float), strict=True)]


def _ratio(signals: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """mean(signals) / mean(norms) and its jackknife error, widened so that two errors cover 95%."""
    from scipy.special import stdtrit

    count, totals = len(norms), signals.sum(axis=1)
    without_one = (totals[:, None] - signals) / (norms.sum() - norms)
    errors = without_one.std(axis=1) * np.sqrt(count - 1) * stdtrit(count - 1, 0.97725) / 2
    return totals / norms.sum(), errors
