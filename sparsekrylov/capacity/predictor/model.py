"""The covariance of a reservoir's features, modelled from a few steps.

Two copies of the reservoir get different inputs. Whatever the input cannot reach is the same in
both, so the difference of their states holds the effect of earlier inputs and nothing else. The
features' covariance has two parts:

- The present input's part is the spread of the features over that input, in the last state.
- The earlier inputs' part is the correlation function of the signal Tr[O(t) difference]. It is
  taken to be stationary over a quarter of a cycle, and averaged over such shifts in time. So the
  samples of one signal stand in for many steps of a run. A damped signal is not stationary, so an
  open reservoir takes more steps and no shifts.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekrylov import progress
from sparsekrylov.capacity.of_reservoir import total
from sparsekrylov.capacity.predictor.simulation import Simulation
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.setup import Clock, Setup

# These five were chosen on disordered mixed-field Ising and XXZ chains of 4 to 8 qubits.
_SHARED = 16  # steps before the reservoir is copied, in which the mean input polarises it
_WASHOUT = 4  # steps in which the copies move apart
_LEAST_SIGNALS = 16
_SIGNALS_EACH = 4  # for each observable, so that the shifted signals outnumber the features
_SHIFT = 0.25  # of a cycle; longer shifts count too much, since the signals are not stationary
_UNSHIFTED_EACH = 2  # signals for each feature where there are no shifts, so that none is left out
_MOST_PRESENT = 64  # values of the present input, of which two for each entry of its state suffice
# Variances, in units of the largest that the two replicas' difference has. Sampling noise seldom
# reaches the first. One that never decays, as on an uncoupled site, may come near the second.
_LIKELY, _CERTAIN = 4.0, 50.0


@dataclass(frozen=True)
class FeatureModel:
    """At one T and V, signals[replica, sample, observable, time] of observables of rms `sizes`.

    Those of the `present` input have V times, and those of `earlier` ones go on for the shifts. A
    sum of squares over the samples is a variance. The stochastic method has two replicas.
    """

    present: np.ndarray
    earlier: np.ndarray
    sizes: np.ndarray
    dtype: np.dtype

    def over(self, units: np.ndarray) -> "FeatureModel":
        """With each observable divided by its unit."""
        return replace(self, sizes=self.sizes / units)

    def capacity(self, chosen: list[int], noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """sum l / (l + noise^2) for the `chosen` observables, and its error, at each noise."""
        V, sizes = self.present.shape[-1], self.sizes[chosen]
        unit = sizes.max() or 1.0
        scales = np.repeat(sizes / unit, V)

        def count(parts: list[np.ndarray]) -> np.ndarray:
            """A noise so low that rounding would decide is refused, as by `reservoir_ipc`."""
            l = np.linalg.eigvalsh(scales * sum(parts) * scales[:, None]).clip(0)
            level = total.rounding_level(l[-1], len(l), self.dtype)
            return total.weights(sizes, unit, l, noise, level) @ l

        def parts(*weights: float) -> list[np.ndarray]:
            signals = self.present[:, :, chosen], self.earlier[:, :, chosen]
            return [_covariance(np.tensordot(weights, each, 1), V) for each in signals]

        if len(self.present) == 1:
            return count(parts(1)), np.zeros(len(noise))
        # What lies under the sampling noise may be capacity or not, so it counts in the error only.
        mean, sampling = parts(0.5, 0.5), np.linalg.eigvalsh(sum(parts(0.5, -0.5)))[-1]
        value = count([_above(_LIKELY * sampling, each) for each in mean])
        in_doubt = np.linalg.eigvalsh(sum(mean))[-1] < _CERTAIN * sampling
        scatter = (count(parts(1, 0)) - count(parts(0, 1))) / 2
        return value, np.hypot(np.maximum(count(mean) - value, in_doubt * value), scatter)


def _covariance(signals: np.ndarray, V: int) -> np.ndarray:
    """Of V consecutive times of signals[sample, observable, time], averaged over all shifts."""
    windows = sliding_window_view(signals, V, axis=2).swapaxes(1, 2)
    rows = windows.reshape(-1, signals.shape[1] * V)
    return rows.T @ rows / windows.shape[1]


def _above(floor: float, covariance: np.ndarray) -> np.ndarray:
    l, vectors = np.linalg.eigh(covariance)
    return (vectors * l * (l > floor)) @ vectors.T


class ShortRun:
    """The steps that model the covariance of so many `observables` together."""

    def __init__(self, setup: Setup, observables: int) -> None:
        self.setup, self.observables = setup, observables
        self.shift = _SHIFT if setup.system.keeps_norms else 0.0
        # A function of the user's may have a step or several periods, which a few values miss.
        self.present = min(2 * setup.q**2, _MOST_PRESENT) if setup.encoding.named else _MOST_PRESENT

    def signals(self, V: int) -> int:
        each = _SIGNALS_EACH if self.shift else _UNSHIFTED_EACH * V
        return max(_LEAST_SIGNALS, each * self.observables)

    def cost(self, simulation: Simulation, T: float, V: list[int]) -> Cost:
        signals = self.signals(max(V))
        steps, reads = _SHARED + 2 * (_WASHOUT + signals), signals + self.present
        return simulation.cost(Clock(self.setup.system, T, V), steps, reads, 1 + self.shift)

    def models(self, simulation: Simulation, T: float, V: list[int]) -> list[FeatureModel]:
        """One for each V."""
        setup, clock = self.setup, Clock(self.setup.system, 2 * T, [2 * count for count in V])
        columns = [x[: math.ceil((1 + self.shift) * len(x) / 2)] for x in clock.columns(range(1))]
        times = clock.times[: max(own[-1] for own in columns) + 1]
        found = simulation.read(self._states(simulation, T, self.signals(max(V))), times)
        first = self.signals(1)
        present = found[:, first : first + self.present] / np.sqrt(self.present)
        present -= present.mean(axis=1, keepdims=True)
        differences, models = np.delete(found, slice(first, first + self.present), axis=1), []
        for count, own in zip(V, columns, strict=True):
            signals = self.signals(count)
            earlier = differences[:, :signals][..., own] / np.sqrt(2 * signals)
            models += [FeatureModel(present[..., own[:count]], earlier, setup.sizes, setup.dtype)]
        return models

    def _states(
        self, simulation: Simulation, T: float, signals: int
    ) -> Iterator[tuple[Any, np.ndarray]]:
        """The differences, each with its next input. After those that every V takes comes the
        first copy's state, once for each value of the present input."""
        step, columns = simulation.stepper(T), len(self.setup.sites)
        u = _inputs(_WASHOUT + signals, 3 * columns).reshape(-1, 3, columns)
        first = second = reduce(step, _inputs(_SHARED, columns), simulation.start())
        for n, (one, other, following) in enumerate(progress.track(u, "a few steps"), 1):
            first, second = step(first, one), step(second, other)
            if n > _WASHOUT:
                yield simulation.difference(first, second), following
            if n == _WASHOUT + self.signals(1):
                # A Latin hypercube, which for one site is the midpoint rule.
                for strata in _inputs(self.present, columns).argsort(axis=0):
                    yield first, (2 * strata + 1) / self.present - 1


def _inputs(steps: int, columns: int) -> np.ndarray:
    """Weyl's sequences n^2 a mod 1 for irrational a: uniform and uncorrelated, and with no seed."""
    irrationals = np.sqrt(np.arange(1, columns + 1) ** 2 + 1)
    return 2 * (np.outer(np.arange(1, steps + 1) ** 2, irrationals) % 1) - 1
