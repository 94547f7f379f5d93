"""The total capacity from the covariance of one run's noise-free features, with no targets.

The bias of a finite run is removed, and its error found, by a block jackknife (Quenouille,
Biometrika 43, 353 (1956)). Degrees, where they are asked for, come from `ipc` on the same run.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sparsekrylov import arguments, costs, memory, progress
from sparsekrylov.capacity.of_reservoir import total
from sparsekrylov.capacity.of_reservoir.fading import Fading, measure_fading
from sparsekrylov.capacity.of_reservoir.method import CapacityMethod, CapacityOptions
from sparsekrylov.capacity.of_states import targets
from sparsekrylov.capacity.of_states.ipc import ipc, least_samples
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import driver_choice
from sparsekrylov.reservoir.measurements.measurement import Measurement
from sparsekrylov.reservoir.setup import INPUTS, NOISE
from sparsekrylov.result import RecordedCapacity, warn_inexact

_BLOCKS = 16  # stretches of the run that the jackknife leaves out in turn
_BUDGET = 3e12  # flops, about a minute, that a run may take for the sake of a long memory
_ORDINARY = 1 / 15  # the share of that budget that any run may take
_PATIENCE = 1000, 1e6  # the steps in which memory must fade, for the largest and smallest systems
_MOST_KEPT = 3e7  # features of a run, which then take 240 MB
_SETTLED = 15  # memory times in a run that shows all of that memory
_AMPLE = 60  # memory times in a run whose jackknife blocks are nearly independent
_FEWEST_STEPS, _FEWEST_PER_FEATURE = 400, 12  # by default, so that the bias to remove is small
_MATTERS = 1e-7  # the capacity of a direction under which the jackknife skips it
_TARGETS = 2500  # of each degree, unless max_delay is given: more would outlast the run itself
_DELAYS = 0.1  # the share of a run that the delays of a regression may take
_STEPS_PER_FEATURE = 300  # from which a target with a capacity of 1% passes its threshold
_LEAST_NOISE = 100  # roundings of a feature; it keeps rounding from passing for a feature


@dataclass(frozen=True)
class Run:
    """The inputs after the washout, and how memory fades.

    The noise-free expectation values are `mean` + the channel's unit times `features`.
    """

    channel: Channel
    inputs: np.ndarray
    features: np.ndarray
    mean: np.ndarray
    fading: Fading


class Covariance(CapacityMethod):
    longest = 50_000
    """The steps of a run that is cheap."""
    refuses: ClassVar[tuple[str, ...]] = ("max_delay",)

    def __init__(
        self, largest: Channel, measurement: Measurement, options: CapacityOptions
    ) -> None:
        super().__init__(largest, measurement, options)
        self.degrees = options.max_degree or 0

    def cost(self, cycles: int) -> Cost:
        channel, V = self.largest, self.largest.clock.V
        steps, most = self._steps(channel, Fading()), channel.observables * max(V)
        setting_up, running = channel.run_cost(0), channel.run_cost(steps)
        reading = most**2 * (costs.COVARIANCE_ENTRY * steps + costs.JACKKNIFE * most)
        target = steps * (costs.TARGET_VALUE + costs.TARGET_FEATURE * most)
        reading += len(self.noise) * self.degrees * _TARGETS * target
        cycle = running.seconds - setting_up.seconds + len(V) * reading
        size = 8.0 * (steps * (channel.width + 2 * most) + (2 * _BLOCKS + 4) * most**2)
        size += 32.0 * steps * most * bool(self.degrees)
        return Cost(setting_up.seconds + cycles * cycle, running.bytes + size)

    def capacities(self, channel: Channel) -> np.ndarray:
        whole, V, columns = self._record(channel), channel.clock.V, channel.columns()
        out = np.empty((len(V), len(self.noise), 2 + self.degrees))
        for i in progress.track(range(len(V)), "capacities"):
            run = replace(
                whole, features=whole.features[:, columns[i]], mean=whole.mean[columns[i]]
            )
            out[i, :, :2] = self._total(run)
            if self.degrees:
                self._add_degrees(out[i], self._regressions(run, V[i]), run.features)
        return out

    def _add_degrees(
        self, out: np.ndarray, fits: Iterator[RecordedCapacity], features: np.ndarray
    ) -> None:
        """To the totals and errors out[noise, :2]."""
        out[:, 2:] = [list(found.by_degree.values()) for found in fits]
        enough = _STEPS_PER_FEATURE * features.shape[1]
        if len(features) < enough:
            warn_inexact(
                f"by_degree holds lower bounds, since weak targets go unseen in {len(features):,} "
                f"steps; the total is not affected. Use steps={enough} or method='exact'"
            )

    def _regressions(self, run: Run, V: int) -> Iterator[RecordedCapacity]:
        """`ipc` of the features as measured at each level of noise."""
        channel, (steps, columns), delays = run.channel, run.inputs.shape, self.options.max_delay
        if delays is None:
            remembered = int(min(10 * run.fading.whole + 2, _DELAYS * steps))
            limits = (targets.longest_delay(g + 1, columns, _TARGETS) for g in range(self.degrees))
            delays = [min(remembered, limit) for limit in limits]
        least = _LEAST_NOISE * float(np.finfo(channel.dtype).eps) * channel.unit
        for level in self.noise.clip(least):
            rng = arguments.stream(self.options.seed, NOISE, V)
            noise = self.measurement.draw(run.mean + channel.unit * run.features, level, rng)
            yield ipc(run.features + noise / channel.unit, run.inputs, self.degrees, delays)

    def _record(self, channel: Channel) -> Run:
        seed, (least, most) = self.options.seed, _PATIENCE
        _, driver = driver_choice(channel.drivers(), self._steps(channel, Fading())).pick()
        patience = max(min(_BUDGET / _flops(channel), most), least, self.options.steps or 0)
        fading = measure_fading(channel, driver, arguments.stream(seed, INPUTS, 0), patience)
        steps = self._steps(channel, fading)
        washout = 1 + max(fading.steps, steps // 3 if math.isinf(fading.whole) else 0)
        memory.require(24.0 * steps * channel.width, f"the features of {steps:,} steps")
        shape = steps + washout, channel.expansion.columns
        u = arguments.stream(seed, INPUTS).uniform(-1, 1, shape)
        M, features = channel.start(), np.empty((steps, channel.width))
        for _ in driver.run(M, u[: steps - 1 : -1], read=False):
            pass
        for rows, values in driver.run(M, u[:steps]):
            features[rows] = values
        mean = features.mean(axis=0)
        features -= mean
        features *= channel.sizes / channel.unit
        return Run(channel, u[:steps], features, channel.offsets + channel.sizes * mean, fading)

    def _steps(self, channel: Channel, fading: Fading) -> int:
        """It depends on sizes alone, so that a seed gives the same run on every machine."""
        features = min(channel.observables * max(channel.clock.V), channel.dimension**2)
        samples = least_samples(features) / (1 - _DELAYS * bool(self.degrees))
        least, given = math.ceil(max(samples, _SETTLED * fading.bulk)), self.options.steps
        if given is None:
            affordable = _BUDGET / _flops(channel, channel.width)
            ordinary = min(_ORDINARY * affordable, self.longest)
            wanted = max(ordinary, min(affordable, _AMPLE * fading.whole))
            wanted = min(wanted, _MOST_KEPT / channel.width, 2 * _PATIENCE[1])
            return int(max(wanted, least, _FEWEST_STEPS, _FEWEST_PER_FEATURE * features))
        if given < least:
            memory_time = f" and a memory of {fading.bulk:.3g} steps" * (fading.bulk > 0)
            raise ValueError(
                f"steps must be at least {least} for {features} features{memory_time}, got {given}"
            )
        return given

    def _total(self, run: Run) -> np.ndarray:
        """The total and its error for each noise, with the bias removed by a block jackknife."""
        channel, features, (steps, count) = run.channel, run.features, run.features.shape

        def moments() -> tuple[np.ndarray, np.ndarray]:
            return run.mean, channel.unit**2 * (run.features.T @ run.features) / steps

        if (W := total.noise_whitening(self.measurement, moments)) is not None:
            features = features @ W.T
        eigenvalues, vectors = np.linalg.eigh(features.T @ features / steps)
        level = total.rounding_level(eigenvalues[-1], count, channel.dtype)
        w = total.weights(channel, eigenvalues, self.noise, level)
        shares = w * eigenvalues.clip(0)
        whole, matters = shares.sum(axis=1), shares.max(axis=0, initial=0) > _MATTERS
        seen, noise = features @ vectors[:, matters], self.noise / channel.unit
        parts = []
        for start, stop in pairwise(np.linspace(0, steps, _BLOCKS + 1).astype(int)):
            block, rest = seen[start:stop], steps - (stop - start)
            mean = block.sum(axis=0) / rest
            others = (np.diag(steps * eigenvalues[matters]) - block.T @ block) / rest
            l = np.linalg.eigvalsh(others - np.outer(mean, mean)).clip(1e-300)
            parts.append((l / (l + noise[:, None] ** 2)).sum(axis=1))
        bias = (_BLOCKS - 1) * (np.mean(parts, axis=0) - shares[:, matters].sum(axis=1))
        scatter = np.sqrt(_BLOCKS - 1) * np.std(parts, axis=0)
        error = np.hypot(scatter, bias / 2) + total.rounding_error(w, eigenvalues, level)
        value = (whole - bias).clip(0, count)
        if steps < _SETTLED * run.fading.whole:
            # Slower memory has yet to build up: it may quadruple the variances, or add a feature.
            grown = (4 * shares / (1 + 3 * shares)).sum(axis=1)
            error += np.minimum(np.maximum(grown - whole, 1), count - value)
        return np.column_stack([value, error])


def _flops(channel: Channel, features: int = 0) -> float:
    """Of one step, roughly."""
    return channel.dimension**2 * (5.0 * channel.state_dimension + 2 * features) + 1e5
