"""The total capacity from the covariance of one run's noise-free features, with no targets.

The run grows until the error of its `estimate` is small enough. Its limits depend on sizes alone,
so that a seed gives the same run on every machine. Degrees come from `ipc` on the same run.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from sparsekrylov import arguments, costs, progress
from sparsekrylov.capacity.of_reservoir import delays
from sparsekrylov.capacity.of_reservoir.estimate import BLOCKS, SETTLED, Estimate, estimate
from sparsekrylov.capacity.of_reservoir.fading import HORIZON, fading_time
from sparsekrylov.capacity.of_reservoir.method import Capacities, CapacityMethod, CapacityOptions
from sparsekrylov.capacity.of_reservoir.run import WARMING, Record, Run
from sparsekrylov.capacity.of_states import targets
from sparsekrylov.capacity.of_states.ipc import ipc, least_samples
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import driver_choice
from sparsekrylov.reservoir.measurements.measurement import Measurement
from sparsekrylov.reservoir.setup import NOISE
from sparsekrylov.result import RecordedCapacity, warn_inexact

RTOL = 0.03  # by default
# A default run takes `_ORDINARY` flops, a few seconds, in any case. It takes up to `_AFFORDABLE`,
# under a minute, for an error under `_FINE`, a twentieth of a feature, that is mostly scatter.
_ORDINARY, _AFFORDABLE, _FINE = 2e11, 3e12, 0.05
# For RTOL it takes four times that, or else up to `_LONG` steps within `_LIMIT`, about 40 minutes.
_LONG, _LIMIT = 6000, 3.6e14
_LONGEST = 8 * HORIZON  # steps, which show the memory up to the horizon and hardly any beyond it
_MOST_KEPT = 3e7  # features of a run, which then take 240 MB
_NOTHING = 1e-5  # an error that is small enough for any capacity
_USUAL = 1500  # steps that RTOL takes in a large reservoir, for `plan`
_GROWTH = 1.25, 2  # of a run that falls short: enough to gain something, and no great overshoot
_WASHOUT = 0.25  # of the steps that count; the start fades as slowly as the slowest memory
_FEWEST_STEPS, _FEWEST_PER_FEATURE = 400, 12  # by default, so that the bias to remove is small
_TARGETS = 2500  # of each degree, unless max_delay is given: more would outlast the run itself
_DELAYS = 0.1  # the share of a run that the delays of a regression may take
_STEPS_PER_FEATURE = 300  # from which a target with a capacity of 1% passes its threshold
_LEAST_NOISE = 100  # roundings of a feature; it keeps rounding from passing for a feature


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
        steps, most = self._expected_steps(channel), channel.observables * max(V)
        setting_up, running = channel.run_cost(0), channel.run_cost(int(steps * (1 + _WASHOUT)))
        reading = most**2 * (costs.COVARIANCE_ENTRY * steps + costs.JACKKNIFE * most)
        target = steps * (costs.TARGET_VALUE + costs.TARGET_FEATURE * most)
        reading += len(self.noise) * self.degrees * _TARGETS * target
        cycle = running.seconds - setting_up.seconds + len(V) * reading
        cycle += channel.warming_seconds(WARMING * steps)
        size = 8.0 * (steps * (3 * channel.width + 2 * most) + (2 * BLOCKS + 4) * most**2)
        size += 32.0 * steps * most * bool(self.degrees)
        return Cost(setting_up.seconds + cycles * cycle, running.bytes + size)

    def capacities(self, channel: Channel) -> Capacities:
        whole, estimates = self._sufficient_run(channel)
        V, columns, steps = channel.clock.V, channel.columns(), len(whole.inputs)
        totals, linear = np.empty((len(V), len(self.noise), 2 + self.degrees)), []
        h = delays.input_covariances(whole.features, whole.inputs)
        for i in progress.track(range(len(V)), "capacities"):
            record, found = whole.of(i), estimates[i]
            totals[i, :, 0], totals[i, :, 1] = found.value, found.error
            own = h[..., columns[i]] @ found.directions
            linear.append(delays.linear_memory(found.w, found.eigenvalues, own, steps))
            if self.degrees:
                fits = self._regressions(record, V[i], found.memory_time.max(initial=0))
                self._add_degrees(totals[i], fits, record.features)
        times = [np.column_stack([x.memory_time, x.memory_time_error]) for x in estimates]
        return Capacities(totals, np.array(times), np.array(linear))

    def _sufficient_run(self, channel: Channel) -> tuple[Record, list[Estimate]]:
        """And its estimate for each V."""
        expected, rtol = self._expected_steps(channel), self.options.rtol
        _, driver = driver_choice(channel.drivers(), expected).pick()
        fading = fading_time(channel, driver)
        steps, affordable, most = self._steps(channel, fading)
        run = Run(channel, driver, self.options.seed, expected)
        while True:
            record = run.record(math.ceil(_WASHOUT * steps), steps)
            found = [estimate(record.of(i), self.measurement) for i in range(len(channel.clock.V))]
            # How many times longer the run must be, if errors fall as 1 / sqrt(steps).
            needed = max(_shortfall(x.error, (rtol or RTOL) * x.value) for x in found)
            if needed > 1 and steps < most:
                steps = min(int(steps * np.clip(1.1 * needed, *_GROWTH)), most)
            elif steps < affordable and not all(map(_is_fine, found)):
                steps = min(2 * steps, affordable)
            else:
                break
        if steps < SETTLED * fading:  # the run has not even seen the bulk of the memory
            found = [replace(x, trend=np.maximum(x.trend, x.value)) for x in found]
        if rtol and any(_shortfall(x.error, rtol * x.value) > 1 for x in found):
            warn_inexact(
                f"the capacity's error is still above rtol={rtol:g} after {steps:,} steps; "
                "a larger steps= lets the run go on"
            )
        return record, found

    def _steps(self, channel: Channel, fading: float) -> tuple[int, int, int]:
        """Those to begin with, those that a finer error is worth, and the most."""
        features = min(channel.observables * max(channel.clock.V), channel.dimension**2)
        samples = least_samples(features) / (1 - _DELAYS * bool(self.degrees))
        least, given = math.ceil(max(samples, SETTLED * fading)), self.options.steps
        rtol, flops = self.options.rtol, channel.step_flops
        if given is not None and given < (samples if rtol else least):
            memory_time = f" and a memory of {fading:.3g} steps" * (fading > 0)
            raise ValueError(
                f"steps must be at least {least} for {features} features{memory_time}, got {given}"
            )
        if given is not None and rtol is None:
            return given, given, given
        fewest = max(math.ceil(samples), _FEWEST_STEPS, _FEWEST_PER_FEATURE * features)
        most = max(4 * _AFFORDABLE / flops, min(_LONG, _LIMIT / flops))
        most *= (RTOL / min(rtol or RTOL, RTOL)) ** 2
        most = given or max(int(min(most, _LONGEST, _MOST_KEPT / channel.width)), fewest)
        if rtol is not None:
            return min(max(least, fewest), most), 0, most
        ordinary = int(min(_ORDINARY / flops, self.longest))
        return min(max(least, fewest, ordinary), most), min(int(_AFFORDABLE / flops), most), most

    def _expected_steps(self, channel: Channel) -> int:
        first, affordable, most = self._steps(channel, 0)
        usual = _USUAL * (RTOL / (self.options.rtol or RTOL)) ** 2
        return int(max(first, min(usual, most), min(affordable, 4 * _USUAL)))

    def _add_degrees(
        self, totals: np.ndarray, fits: Iterator[RecordedCapacity], features: np.ndarray
    ) -> None:
        """To the totals and errors, which are totals[noise, :2]."""
        totals[:, 2:] = [list(found.by_degree.values()) for found in fits]
        enough = _STEPS_PER_FEATURE * features.shape[1]
        if len(features) < enough:
            warn_inexact(
                f"by_degree holds lower bounds, since weak targets go unseen in {len(features):,} "
                f"steps; the total is not affected. Use steps={enough} or method='exact'"
            )

    def _regressions(self, run: Record, V: int, memory_time: float) -> Iterator[RecordedCapacity]:
        """`ipc` of the features as measured at each level of noise."""
        channel, (steps, columns), limit = run.channel, run.inputs.shape, self.options.max_delay
        if limit is None:
            remembered = int(min(10 * memory_time + 2, _DELAYS * steps))
            limits = (targets.longest_delay(g + 1, columns, _TARGETS) for g in range(self.degrees))
            limit = [min(remembered, each) for each in limits]
        least = _LEAST_NOISE * float(np.finfo(channel.dtype).eps) * channel.unit
        for level in self.noise.clip(least):
            rng = arguments.stream(self.options.seed, NOISE, V)
            expectations = np.hstack([run.mean + channel.unit * run.features, run.projectors])
            noise = self.measurement.draw(expectations, level, rng)
            yield ipc(run.features + noise / channel.unit, run.inputs, self.degrees, limit)


def _shortfall(error: np.ndarray, goal: np.ndarray) -> float:
    """A capacity of next to nothing needs no relative accuracy."""
    return float(((error / np.maximum(goal, _NOTHING)) ** 2).max(initial=0))


def _is_fine(found: Estimate) -> bool:
    settled = found.trend <= np.maximum(found.scatter, _FINE / 10)
    return bool((settled & (found.error <= _FINE)).all())
