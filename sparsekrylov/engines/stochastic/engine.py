"""The stochastic engine: Tr(A B(t)) is the mean of <r| A B(t) |r> over random states r.

This is dynamical typicality, or Hutchinson's trace estimator with random phases (Iitaka and
Ebisuzaki, Phys. Rev. E 69, 057701 (2004)). Its error falls as 1 / sqrt(samples D).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekrylov import costs, kernels, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import chebyshev
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.capabilities import Correlates, FindsDimensions, MatrixEngine
from sparsekrylov.engines.stochastic import hankel_bound
from sparsekrylov.linalg.interpolation import Panels
from sparsekrylov.operators.operator import Operator, random_states

DEFAULT_CAP = 100  # how far a dimension is counted when nobody says
# By default samples x D is this, for an error near 0.002, but within the two numbers of samples.
_DEFAULT_AMPLITUDES, _FEWEST_SAMPLES, _MOST_SAMPLES = 2**18, 8, 64
_TOLERANCE = 1e-10  # of the Chebyshev series, far under any sampling error
_AMPLITUDES = 2**17  # of the states that evolve together, which then stay in the cache
_NODES, _PANEL = 16, 4  # in a panel of so many Zeno times: enough for 5 times the rms frequency
_SLOWEST = 1 / 50  # of the spectral radius: a slower observable may still have fast, faint parts
_MISS = 0.05  # of the sampling error, which interpolation may add
_TWO_SIGMA = 0.97725  # the quantile of a normal distribution


class Stochastic(MatrixEngine[HamiltonianSystem], Correlates, FindsDimensions):
    """Two states evolve for each sample, |r> and A|r>. Dimensions come from `hankel_bound`."""

    method, options = "stochastic", ("samples", "seed")

    def __init__(
        self,
        system: HamiltonianSystem,
        observables: Sequence[Operator],
        samples: int | None = None,
        seed: np.random.SeedSequence | None = None,
    ) -> None:
        super().__init__(system, observables)
        default = _DEFAULT_AMPLITUDES // system.dimension
        self.samples = samples or min(max(default, _FEWEST_SAMPLES), _MOST_SAMPLES)
        self._entropy = 0 if seed is None else seed.entropy
        self.together = min(max(_AMPLITUDES // (2 * system.dimension), 1), self.samples)

    @property
    def least_bytes(self) -> float:
        return 0

    @cached_property
    def allowed(self) -> int:
        size = self.system.dimension
        return min(size**2 - size + min(size, len(self.observables)), UNCAPPED)

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Many times come from panels, shortened until interpolating them costs no accuracy."""
        rates = (hankel_bound.rms_frequency(self.system, self.observables[j]) for j in {k, l})
        length = _PANEL / max(*rates, _SLOWEST * self.system.enclosure[1])
        while (panels := Panels(times.max(initial=0), length, _NODES)).size + 1 < len(times):
            signals, norms = self._signals(k, l, np.append(0, panels.nodes))
            samples = np.transpose([panels.interpolate(each[1:], times) for each in signals.T])
            samples[times == 0] = signals[0]
            values, errors = _ratio(samples, norms)
            # The last two Chebyshev coefficients bound what the series leaves out.
            tails = panels.series(signals[1:].sum(axis=1) / norms.sum())[:, -2:]
            miss = np.abs(tails).sum(axis=1).max()
            if miss <= _MISS * errors.max() + 10 * _TOLERANCE:
                return values, np.hypot(errors, miss * (times > 0))
            length = panels.length / 3
        return _ratio(*self._signals(k, l, times))

    def dimensions(self, caps: np.ndarray) -> Bracket:
        return hankel_bound.dimensions(self.system, self.observables, _finite(caps), self.allowed)

    def correlation_cost(self, count: int, longest: float) -> Cost:
        H, series = self.system.generator, 1 + (2 * count > _NODES)  # a panel takes two
        products = 2 * self.samples * (self.system.width_bound * longest + 15 * series)
        seconds = products * len(self.observables) * self.system.product_seconds
        seconds += costs.READING_ENTRY * H.stored * (not H.paulis)
        held = chebyshev.peak_bytes(32.0 * self.together * self.system.dimension)
        size = H.action_bytes(held + 32.0 * count * self.samples)
        return Cost(seconds, size, fallback=True)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return hankel_bound.cost(self.system, _finite(caps), self.allowed)

    def _signals(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Re <r| O_k O_l(t) |r> for each time and sample, and <r| O_k O_k |r> for each sample."""
        O, other, size = self.observables[k], self.observables[l], self.system.dimension
        # Each observable has its own stream, apart from those of the models' couplings.
        rng = np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=(1, k)))
        signals, norms = np.empty((len(times), self.samples)), np.empty(self.samples)
        for first in progress.track(range(0, self.samples, self.together), "samples"):
            count = min(self.together, self.samples - first)
            states = np.zeros((2 * count, size), complex)
            states[:count] = random_states(rng, count, size)
            O.apply(states[:count], states[count:], 1 / O.norm)
            norms[first : first + count] = _overlaps(states[count:], states[count:])
            for j, moved in enumerate(chebyshev.trajectory(self.system, states, times, _TOLERANCE)):
                image = other.apply(moved[:count], scale=1 / other.norm)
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
    errors = without_one.std(axis=1) * np.sqrt(count - 1) * stdtrit(count - 1, _TWO_SIGMA) / 2
    return totals / norms.sum(), errors
