"""The total capacity from one run of the reservoir, with no targets."""

import math
from itertools import pairwise

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.engines.choice import Cost, choose
from sparsekrylov.reservoir import variance
from sparsekrylov.reservoir.estimator import Estimator
from sparsekrylov.reservoir.reservoir import drivers
from sparsekrylov.reservoir.setup import INPUTS, Clock, Driver
from sparsekrylov.reservoir.spectral import SpectralDriver

_BLOCKS = 16  # stretches of the run that the jackknife leaves out in turn
_WINDOW = 64  # steps over which the rate of fading is taken


class Covariance(Estimator):
    longest = 50_000
    """The steps of a run that is cheap."""

    def cost(self, clock: Clock, cycles: int) -> Cost:
        steps, most = self._steps(clock, 0), len(self.setup.observables) * max(clock.V)
        driver = SpectralDriver(self.system, self.setup, clock)
        setting_up, running = driver.cost(0), driver.cost(steps)
        reading = len(clock.V) * most**2 * (4e-11 * steps + 2e-9 * most)
        seconds = setting_up.seconds + cycles * (running.seconds - setting_up.seconds + reading)
        size = 8.0 * (steps * (driver.width + 2 * most) + (2 * _BLOCKS + 4) * most**2)
        return Cost(seconds, running.bytes + size)

    def capacities(self, clock: Clock) -> np.ndarray:
        features = self._record(clock)[1]
        columns = progress.track(clock.columns(len(self.setup.observables)), "covariances")
        return np.array([self._total(features[:, own]) for own in columns])

    def _record(self, clock: Clock) -> tuple[np.ndarray, np.ndarray, float]:
        """Inputs and their noise-free features after the washout, and the memory time."""
        setup, sites = self.setup, len(self.setup.sites)
        steps = self._steps(clock, 0)
        table = drivers(self.system)
        driver = choose(table, "spectral", lambda d: d.cost(steps), self.system, setup, clock)[1]
        washout, lifetime = self._fading(driver)
        steps = self._steps(clock, lifetime)
        job = f"the features of {steps:,} steps"
        memory.require(24.0 * steps * driver.width, job, self.system.memory_limit)
        u = arguments.stream(self.job.seed, INPUTS).uniform(-1, 1, (steps + washout, sites))
        M, features = setup.start(), np.empty((steps, driver.width))
        for _ in driver.run(M, u[: steps - 1 : -1], read=False):
            pass
        for rows, values in driver.run(M, u[:steps]):
            features[rows] = values
        features -= features.mean(axis=0)
        features *= variance.units(setup, len(clock.times))
        return u[:steps], features, lifetime

    def _flops(self, width: int = 0) -> float:
        """Of one step, roughly."""
        return self.system.dimension**2 * (5.0 * self.setup.d + 2 * width) + 1e5

    def _steps(self, clock: Clock, lifetime: float) -> int:
        """It depends on sizes alone, so that a seed gives the same run on every machine."""
        count = len(self.setup.observables)
        features = min(count * max(clock.V), self.system.dimension**2)
        if self.job.steps is None:
            cheap = min(2e11 / self._flops(count * len(clock.times)), self.longest)
            return int(max(cheap, 400, 12 * features, 60 * lifetime))
        least = math.ceil(max(100, 5 * features, 15 * lifetime))
        if self.job.steps < least:
            memory_time = f" and a memory of {lifetime:.3g} steps" * (lifetime > 0)
            raise ValueError(
                f"steps must be at least {least} for {features} features{memory_time}, "
                f"got {self.job.steps}"
            )
        return self.job.steps

    def _fading(self, driver: Driver) -> tuple[int, float]:
        """The steps in which the effect of one input dies away, and those of one e-fold."""
        setup, rng = self.setup, arguments.stream(self.job.seed, INPUTS, 0)
        depth = 1e-8 if self._flops() < 2e8 else 1e-3
        most = max(min(3e12 / self._flops(), 1e6), 1000, self.job.steps or 0)

        def advance(M: np.ndarray, steps: int) -> np.ndarray:
            psi = setup.encoding.states(rng.uniform(-1, 1, (steps, len(setup.sites))))
            return np.array(driver.advance(M, psi, None), float)

        start = setup.start()
        effect = advance(start, 1) - start
        first = float(np.linalg.norm(effect))
        goal = max(depth * first, 30 * np.finfo(setup.dtype).eps * np.linalg.norm(start))
        steps, mark, size = 0, (0, first), first
        while size > goal:
            count = min(driver.batch, 4 + steps // 8)
            effect, steps = advance(effect, count), steps + count
            effect -= np.trace(effect) * np.eye(setup.d) / setup.d
            size = float(np.linalg.norm(effect))
            if size > goal and steps >= max(2 * mark[0], mark[0] + _WINDOW):
                rate = math.log(mark[1] / size) / (steps - mark[0])
                if steps > most / 30 and rate * (most - steps) < math.log(size / goal):
                    remedy = ". A larger steps= waits longer, and method='exact' needs no run"
                    raise variance.no_fading_memory(most, remedy)
                mark = steps, size
        return steps + 1, steps / math.log(first / goal) if steps else 0.0

    def _total(self, features: np.ndarray) -> np.ndarray:
        """The total and its error for each noise, with the bias removed by a block jackknife."""
        steps, count = features.shape
        eigenvalues, vectors = np.linalg.eigh(features.T @ features / steps)
        level = variance.rounding_level(eigenvalues[-1], count, self.setup.dtype)
        w = variance.weights(self.setup, eigenvalues, self.job.noise, level)
        shares = w * eigenvalues.clip(0)
        whole, matters = shares.sum(axis=1), shares.max(axis=0, initial=0) > 1e-7
        seen, noise = features @ vectors[:, matters], self.job.noise / self.setup.sizes.max()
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
        return np.column_stack([(whole - bias).clip(0, count), error])
