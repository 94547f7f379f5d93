"""A reservoir's capacity as an experiment would find it: by regression on noisy features."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.reservoir import targets
from sparsekrylov.reservoir.covariance import Covariance
from sparsekrylov.reservoir.estimator import Job
from sparsekrylov.reservoir.setup import Clock
from sparsekrylov.result import RecordedCapacity

_DEGREES = 4


class Regression(Covariance):
    longest = 200_000
    refuses = ()

    def __init__(self, system: ClosedSystem, job: Job) -> None:
        super().__init__(system, job)
        self.degrees = job.max_degree or _DEGREES
        if job.max_delay is not None:
            targets.delay_limits(job.max_delay, self.degrees, len(job.setup.sites))

    def cost(self, clock: Clock, cycles: int) -> Cost:
        return replace(super().cost(clock, cycles), unasked=self.job.max_delay is not None)

    def _add_degrees(
        self, out: np.ndarray, fits: Iterator[RecordedCapacity], features: np.ndarray
    ) -> None:
        """The value is what the targets hold, and its error reaches the total over all of them."""
        for row, found in zip(out, fits, strict=True):
            total, doubt = row[:2]
            row[:] = found.value, abs(total - found.value) + doubt, *found.by_degree.values()
