"""A reservoir's capacity as an experiment would find it: by regression on noisy features.

The method is that of Dambre et al., Sci. Rep. 2, 514 (2012), as `ipc` applies it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsekrylov.capacity.of_reservoir.covariance import Covariance
from sparsekrylov.capacity.of_reservoir.method import Capacities, CapacityOptions
from sparsekrylov.capacity.of_states import targets
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.measurements.measurement import Measurement
from sparsekrylov.result import RecordedCapacity

_DEGREES = 4  # by default; a run seldom resolves the many weak targets of higher ones


class Regression(Covariance):
    longest = 200_000
    refuses = ("rtol",)

    def __init__(
        self, largest: Channel, measurement: Measurement, options: CapacityOptions
    ) -> None:
        super().__init__(largest, measurement, options)
        self.degrees = options.max_degree or _DEGREES

    def cost(self, cycles: int) -> Cost:
        return replace(
            super().cost(cycles), unasked=self.options.max_delay is not None, fallback=True
        )

    def capacities(self, channel: Channel) -> Capacities:
        if self.options.max_delay is None:
            return super().capacities(channel)
        limits = targets.delay_limits(
            self.options.max_delay, self.degrees, channel.expansion.columns
        )
        found = super().capacities(channel)
        return replace(found, linear_memory=found.linear_memory[..., : limits[0] + 1])

    def _add_degrees(
        self, totals: np.ndarray, fits: Iterator[RecordedCapacity], features: np.ndarray
    ) -> None:
        """The value is what the targets hold, and its error reaches the total over all of them."""
        for row, found in zip(totals, fits, strict=True):
            total, doubt = row[:2]
            row[:] = found.value, abs(total - found.value) + doubt, *found.by_degree.values()
