"""A reservoir's capacity as an experiment would find it: by regression on noisy features."""

from dataclasses import replace

import numpy as np

from sparsekrylov import arguments, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.reservoir import targets
from sparsekrylov.reservoir.capacity import ipc
from sparsekrylov.reservoir.covariance import Covariance
from sparsekrylov.reservoir.estimator import Job
from sparsekrylov.reservoir.fading import Fading
from sparsekrylov.reservoir.setup import NOISE, Clock

_DEGREES = 4
_TARGETS = 2500  # of each degree, unless max_delay is given


class Regression(Covariance):
    longest = 200_000

    def __init__(self, system: ClosedSystem, job: Job) -> None:
        super().__init__(system, job)
        self.degrees = job.max_degree or _DEGREES
        if job.max_delay is not None:
            targets.delay_limits(job.max_delay, self.degrees, len(job.setup.sites))

    def cost(self, clock: Clock, cycles: int) -> Cost:
        steps, most = self._steps(clock, Fading()), len(self.setup.observables) * max(clock.V)
        points = cycles * len(clock.V) * len(self.job.noise)
        seconds = points * steps * self.degrees * _TARGETS * (5e-10 + 2e-11 * most)
        fitting = Cost(seconds, 32.0 * steps * most)
        return replace(super().cost(clock, cycles) + fitting, unasked=False)

    def _least(self, features: int) -> float:
        return super()._least(features) / 0.9  # delays take up to a tenth of the run

    def capacities(self, clock: Clock) -> np.ndarray:
        job, sites = self.job, len(self.setup.sites)
        u, features, fading = self._record(clock)
        delays = job.max_delay
        if delays is None:
            reach = int(min(10 * fading.whole + 2, len(u) // 10))
            delays = [
                min(reach, targets.reach(g + 1, sites, _TARGETS)) for g in range(self.degrees)
            ]
        out = np.empty((len(clock.V), len(job.noise), 2 + self.degrees))
        columns = clock.columns(len(self.setup.observables))
        for i in progress.track(range(len(clock.V)), "regressions"):
            clean = features[:, columns[i]]
            ceilings = self._total(clean, fading)
            normal = arguments.stream(job.seed, NOISE, clock.V[i]).standard_normal(clean.shape)
            for j, (noise, (ceiling, doubt)) in enumerate(zip(job.noise, ceilings, strict=True)):
                # The least noise keeps rounding from passing for a feature.
                level = max(noise / self.setup.unit, 100 * np.finfo(self.setup.dtype).eps)
                found = ipc(clean + level * normal, u, self.degrees, delays)
                error = abs(ceiling - found.value) + doubt
                out[i, j] = found.value, error, *found.by_degree.values()
        return out
