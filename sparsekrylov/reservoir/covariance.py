"""The total capacity from one run of the reservoir, with no targets."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.engines.chooser import Choice
from sparsekrylov.reservoir import targets, variance
from sparsekrylov.reservoir.capacity import ipc, least_samples
from sparsekrylov.reservoir.estimator import Estimator, Job
from sparsekrylov.reservoir.fading import Fading, measure_fading
from sparsekrylov.reservoir.reservoir import drivers
from sparsekrylov.reservoir.setup import INPUTS, NOISE, Clock
from sparsekrylov.reservoir.spectral import SpectralDriver
from sparsekrylov.result import RecordedCapacity, warn_inexact

_BLOCKS = 16  # stretches of the run that the jackknife leaves out in turn
_BUDGET = 3e12  # flops that a run may take for the sake of a long memory
_LONGEST = 1e6  # steps in which memory must fade
_MOST_KEPT = 3e7  # features of a run
_SETTLED = 15  # memory times in a run that shows all of that memory
_TARGETS = 2500  # of each degree, unless max_delay is given
_STEPS_PER_FEATURE = 300  # from which a target with a capacity of 1% passes its threshold


class Covariance(Estimator):
    longest = 50_000
    """The steps of a run that is cheap."""
    refuses: ClassVar[tuple[str, ...]] = ("max_delay",)

    def __init__(self, system: ClosedSystem, job: Job) -> None:
        super().__init__(system, job)
        self.degrees = job.max_degree or 0

    def cost(self, clock: Clock, cycles: int) -> Cost:
        steps, most = self._steps(clock, Fading()), len(self.setup.observables) * max(clock.V)
        driver = SpectralDriver(self.system, self.setup, clock)
        setting_up, running = driver.cost(0), driver.cost(steps)
        reading = len(clock.V) * most**2 * (4e-11 * steps + 2e-9 * most)
        seconds = setting_up.seconds + cycles * (running.seconds - setting_up.seconds + reading)
        size = 8.0 * (steps * (driver.width + 2 * most) + (2 * _BLOCKS + 4) * most**2)
        points = cycles * len(clock.V) * len(self.job.noise)
        seconds += points * steps * self.degrees * _TARGETS * (5e-10 + 2e-11 * most)
        return Cost(seconds, running.bytes + size + 32.0 * steps * most * bool(self.degrees))

    def capacities(self, clock: Clock) -> np.ndarray:
        u, features, fading = self._record(clock)
        out = np.empty((len(clock.V), len(self.job.noise), 2 + self.degrees))
        columns = clock.columns(len(self.setup.observables))
        for i in progress.track(range(len(clock.V)), "capacities"):
            clean = features[:, columns[i]]
            out[i, :, :2] = self._total(clean, fading)
            if self.degrees:
                self._add_degrees(out[i], self._regressions(u, clean, fading, clock.V[i]), clean)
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

    def _regressions(
        self, u: np.ndarray, clean: np.ndarray, fading: Fading, V: int
    ) -> Iterator[RecordedCapacity]:
        """`ipc` of the features with each noise added."""
        job, sites, delays = self.job, len(self.setup.sites), self.job.max_delay
        if delays is None:
            reach = int(min(10 * fading.whole + 2, len(u) // 10))
            delays = [
                min(reach, targets.reach(g + 1, sites, _TARGETS)) for g in range(self.degrees)
            ]
        normal = arguments.stream(job.seed, NOISE, V).standard_normal(clean.shape)
        for noise in job.noise:
            # The least noise keeps rounding from passing for a feature.
            level = max(noise / self.setup.unit, 100 * np.finfo(self.setup.dtype).eps)
            yield ipc(clean + level * normal, u, self.degrees, delays)

    def _record(self, clock: Clock) -> tuple[np.ndarray, np.ndarray, Fading]:
        """Inputs and their noise-free features after the washout, and how memory fades."""
        setup, seed, steps = self.setup, self.job.seed, self._steps(clock, Fading())
        table = drivers(setup, clock)
        driver = Choice(table, "spectral", lambda d: d.cost(steps), self.system.dimension).pick()[1]
        patience = max(min(_BUDGET / self._flops(), _LONGEST), 1000, self.job.steps or 0)
        fading = measure_fading(driver, arguments.stream(seed, INPUTS, 0), patience)
        steps = self._steps(clock, fading)
        washout = 1 + max(fading.steps, steps // 3 if math.isinf(fading.whole) else 0)
        job = f"the features of {steps:,} steps"
        memory.require(24.0 * steps * driver.width, job)
        u = arguments.stream(seed, INPUTS).uniform(-1, 1, (steps + washout, len(setup.sites)))
        M, features = setup.start(), np.empty((steps, driver.width))
        for _ in driver.run(M, u[: steps - 1 : -1], read=False):
            pass
        for rows, values in driver.run(M, u[:steps]):
            features[rows] = values
        features -= features.mean(axis=0)
        features *= variance.units(setup, len(clock.times))
        return u[:steps], features, fading

    def _least(self, features: int) -> float:
        """The delays of a regression take up to a tenth of the run."""
        return least_samples(features) / (0.9 if self.degrees else 1)

    def _flops(self, width: int = 0) -> float:
        """Of one step, roughly."""
        return self.system.dimension**2 * (5.0 * self.setup.d + 2 * width) + 1e5

    def _steps(self, clock: Clock, fading: Fading) -> int:
        """It depends on sizes alone, so that a seed gives the same run on every machine."""
        count = len(self.setup.observables)
        features = min(count * max(clock.V), self.system.dimension**2)
        least = math.ceil(max(self._least(features), _SETTLED * fading.bulk))
        if self.job.steps is None:
            width = count * len(clock.times)
            affordable = _BUDGET / self._flops(width)
            wanted = max(min(affordable / 15, self.longest), min(affordable, 60 * fading.whole))
            return int(
                max(min(wanted, _MOST_KEPT / width, 2 * _LONGEST), least, 400, 12 * features)
            )
        if self.job.steps < least:
            memory_time = f" and a memory of {fading.bulk:.3g} steps" * (fading.bulk > 0)
            raise ValueError(
                f"steps must be at least {least} for {features} features{memory_time}, "
                f"got {self.job.steps}"
            )
        return self.job.steps

    def _total(self, features: np.ndarray, fading: Fading) -> np.ndarray:
        """The total and its error for each noise, with the bias removed by a block jackknife."""
        steps, count = features.shape
        eigenvalues, vectors = np.linalg.eigh(features.T @ features / steps)
        level = variance.rounding_level(eigenvalues[-1], count, self.setup.dtype)
        w = variance.weights(self.setup, eigenvalues, self.job.noise, level)
        shares = w * eigenvalues.clip(0)
        whole, matters = shares.sum(axis=1), shares.max(axis=0, initial=0) > 1e-7
        seen, noise = features @ vectors[:, matters], self.job.noise / self.setup.unit
        parts = []
        for start, stop in pairwise(np.linspace(0, steps, _BLOCKS + 1).astype(int)):
            block, rest = seen[start:stop], steps - (stop - start)
            mean = block.sum(axis=0) / rest
            others = (np.diag(steps * eigenvalues[matters]) - block.T @ block) / rest
            l = np.linalg.eigvalsh(others - np.outer(mean, mean)).clip(1e-300)
            parts.append((l / (l + noise[:, None] ** 2)).sum(axis=1))
        bias = (_BLOCKS - 1) * (np.mean(parts, axis=0) - shares[:, matters].sum(axis=1))
        scatter = np.sqrt(_BLOCKS - 1) * np.std(parts, axis=0)
        error = np.hypot(scatter, bias / 2) + variance.rounding_error(w, eigenvalues, level)
        total = (whole - bias).clip(0, count)
        if steps < _SETTLED * fading.whole:
            # Slower memory has yet to build up: it may quadruple the variances, or add a feature.
            grown = (4 * shares / (1 + 3 * shares)).sum(axis=1)
            error += np.minimum(np.maximum(grown - whole, 1), count - total)
        return np.column_stack([total, error])
