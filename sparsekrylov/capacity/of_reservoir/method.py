"""What the methods of `reservoir_ipc` have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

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


class CapacityMethod(ABC):
    """It is priced on the `largest` channel of a grid, and then given each channel in turn."""

    degrees = 0
    """How many it tells apart."""
    refuses: ClassVar[tuple[str, ...]] = ()
    """The options that it cannot honour."""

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
    def capacities(self, channel: Channel) -> np.ndarray:
        """c[V, noise]: the total, its error, then the capacity of each degree."""
