"""What the methods of `reservoir_ipc` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.capacity.of_states.targets import degree_limit
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.measurements.measurement import Measurement


@dataclass(frozen=True)
class CapacityOptions:
    """As the user gave them. None leaves one to the method."""

    seed: Any
    steps: int | None
    max_degree: int | None
    max_delay: Any
    rtol: float | None


@dataclass(frozen=True)
class Capacities:
    """Of one channel. Each array begins with the axes [V, noise]."""

    totals: np.ndarray
    """The total, its error, then the capacity of each degree."""
    memory_time: np.ndarray
    """That time, and its error."""
    linear_memory: np.ndarray


def checked_options(
    seed: Any, steps: Any, max_degree: Any, max_delay: Any, rtol: Any
) -> CapacityOptions:
    """A `max_delay` for each degree is checked by the method that takes it."""
    if max_delay is not None and not isinstance(max_delay, Mapping) and not np.ndim(max_delay):
        max_delay = arguments.integer(max_delay, "max_delay", 0)
    if rtol is not None and not 0 < (rtol := arguments.real(rtol, "rtol")) < 1:
        raise ValueError(f"rtol must lie between 0 and 1, as 0.03 does for 3%, got {rtol:g}")
    return CapacityOptions(
        arguments.seed(seed).entropy,
        None if steps is None else arguments.integer(steps, "steps"),
        None if max_degree is None else degree_limit(max_degree),
        max_delay,
        rtol,
    )


class CapacityMethod(ABC):
    """It is priced on the `largest` channel of a grid, and then given each channel in turn."""

    degrees = 0
    """How many it tells apart."""
    refuses: ClassVar[tuple[str, ...]] = ()
    """The options that it cannot honour."""
    least_seconds, checks_memory = 0.0, False  # as for an `Engine`

    def __init__(
        self, largest: Channel, measurement: Measurement, options: CapacityOptions
    ) -> None:
        self.largest, self.measurement, self.options = largest, measurement, options
        self.noise, self.least_bytes = measurement.levels.ravel(), largest.least_bytes

    @property
    def refused(self) -> list[str]:
        """Those of the options given that it cannot honour."""
        return [name for name in self.refuses if getattr(self.options, name) is not None]

    def objection(self) -> str:
        """For the message, if it was asked for and has `refused` options."""
        return f"cannot honour {' or '.join(self.refused)}"

    @abstractmethod
    def cost(self, cycles: int) -> Cost:
        """Of so many clock cycles like the largest."""

    @abstractmethod
    def capacities(self, channel: Channel) -> Capacities: ...
