"""A run straight from a channel's linear maps. It serves any channel whose maps fit in memory."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sparsekrylov import costs, kernels
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.drivers.driver import Driver

if TYPE_CHECKING:
    from sparsekrylov.reservoir.channels.channel import Channel


def states_along(A: np.ndarray, e: np.ndarray, M: np.ndarray) -> np.ndarray:
    """The state M, and the one after each input, for the step maps A and coefficients e[step]."""
    states = np.empty((len(e) + 1, *M.shape))
    states[0] = M
    kernels.drive(A, e, states.reshape(len(states), -1))
    return states


def features_of(R: np.ndarray, e: np.ndarray, states: np.ndarray) -> np.ndarray:
    """For the feature maps R, and the coefficients and the state at the start of each step."""
    terms = states.reshape(len(e), -1) @ R.reshape(-1, R.shape[-1]).T
    return (terms.reshape(len(e), len(R), -1) @ e[:, :, None])[:, :, 0]


class LinearDriver(Driver):
    def __init__(self, channel: "Channel") -> None:
        super().__init__(channel)
        self.channel = channel

    def advance(self, M: np.ndarray, u: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        expansion, (A, R) = self.channel.expansion, self._maps
        factors = [expansion.factors(column) for column in u.T] * (expansion.columns // u.shape[1])
        e = expansion.coefficients(np.stack(factors, axis=1))
        states = states_along(A, e, M)
        if out is not None:
            out[...] = features_of(R, e, states[:-1])
        return states[-1]

    def cost(self, steps: int) -> Cost:
        size = float(self.channel.state_dimension**2)
        entries = self.channel.terms * size * (size + self.width)
        seconds = steps * (costs.SMALL_STEP + entries * costs.MAP_ENTRY)
        if "_maps" in vars(self):
            return Cost(seconds, 0)
        return Cost(seconds, 0) + self.channel.preparation_cost(8 * entries)

    @cached_property
    def _maps(self) -> tuple[np.ndarray, np.ndarray]:
        return self.channel.step_maps(), self.channel.feature_maps(np.dtype(float))
