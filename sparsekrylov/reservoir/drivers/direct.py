"""The reservoir with no maps: the whole density matrix goes through each cycle."""

from typing import TYPE_CHECKING

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.drivers.driver import Driver

if TYPE_CHECKING:
    from sparsekrylov.reservoir.channels.whole_state import WholeStateChannel


class DirectDriver(Driver):
    def __init__(self, channel: "WholeStateChannel") -> None:
        super().__init__(channel)
        self.channel = channel

    def advance(self, M: np.ndarray, u: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        for step, row in enumerate(u):
            M, features = self.channel.cycle(M, row, out is not None)
            if out is not None:
                out[step] = features
        self.channel.direct_seconds += self.cost(len(u)).seconds
        return M

    def cost(self, steps: int) -> Cost:
        step = self.channel.cycle_cost
        return Cost(steps * step.seconds, step.bytes + 32.0 * self.channel.dimension**2)
