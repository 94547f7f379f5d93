"""A run straight from a channel's linear maps. It serves any channel whose maps fit in memory."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sparsekrylov import costs, kernels
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.drivers.driver import Driver

if TYPE_CHECKING:
    from sparsekrylov.reservoir.channels.channel import Channel

_BEYOND_CACHE = 2**19  # entries of the step maps, from which reading them is the cost of a step
_STRETCH, _STRETCHES = 256, (4, 32)  # steps that outlast most memories; how many run side by side
_BATCH_ENTRIES = 2**23  # of the states of so many stretches, which then take 64 MB
_MET = 1e-12  # the relative distance of two states that only the rounding of a stretch explains
_SHARED_READING = 4  # the gain in speed from stretches


def states_along(A: np.ndarray, e: np.ndarray, M: np.ndarray) -> np.ndarray:
    """The state M, and the one after each input, for the step maps A and coefficients e[step]."""
    states = np.empty((len(e) + 1, *M.shape))
    states[0] = M
    kernels.drive(A, e, states.reshape(len(states), -1))
    return states


def states_by_stretches(A: np.ndarray, e: np.ndarray, M: np.ndarray) -> np.ndarray | None:
    """The same, with stretches of the run side by side, so that they share each pass over A.

    All start from M. Then each is run again from the end of the one before, until it has forgotten
    the difference. None if one has not by its end.
    """
    count, size, maps = len(e) // _STRETCH, M.size, A.reshape(-1, M.size)
    length, states = len(e) // count, np.zeros((len(e) + 1, size))
    done = count * length
    own, out = e[:done].reshape(count, length, 1, -1), states[1 : done + 1].reshape(count, -1, size)
    states[: done + 1 : length] = M.ravel()
    for repeated in (False, True):
        x = states[:done:length]
        for i in range(length):
            x = (own[:, i] @ (x @ maps.T).reshape(count, -1, size))[:, 0]
            met = repeated and np.abs(x - out[:, i]).max() <= _MET * np.abs(x).max()
            out[:, i] = x
            if met:
                kernels.drive(A, e[done:], states[done:])
                return states.reshape(-1, *M.shape)
    return None


def features_of(R: np.ndarray, e: np.ndarray, states: np.ndarray) -> np.ndarray:
    """For the feature maps R, and the coefficients and the state at the start of each step."""
    terms = states.reshape(len(e), -1) @ R.reshape(-1, R.shape[-1]).T
    return (terms.reshape(len(e), len(R), -1) @ e[:, :, None])[:, :, 0]


class LinearDriver(Driver):
    def __init__(self, channel: "Channel") -> None:
        super().__init__(channel)
        self.channel, self._forgets_soon = channel, True
        size = channel.state_dimension**2
        if channel.rough_terms * size**2 >= _BEYOND_CACHE:
            fitting = _BATCH_ENTRIES // max(size, channel.rough_terms * self.width)
            self.batch = max(self.batch, min(fitting, _STRETCH * _STRETCHES[1]))

    def advance(self, M: np.ndarray, u: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        expansion, (A, R) = self.channel.expansion, self._maps
        factors = [expansion.factors(column) for column in u.T] * (expansion.columns // u.shape[1])
        e = expansion.coefficients(np.stack(factors, axis=1))
        states = None
        if out is not None and self._takes_stretches(len(u), A.size):
            states = states_by_stretches(A, e, M)
            self._forgets_soon = states is not None
        states = states_along(A, e, M) if states is None else states
        if out is not None:
            out[...] = features_of(R, e, states[:-1])
        return states[-1].copy()

    def cost(self, steps: int) -> Cost:
        size = float(self.channel.state_dimension**2)
        entries = self.channel.terms * size * (size + self.width)
        gain = _SHARED_READING if self._takes_stretches(min(steps, self.batch), entries) else 1
        seconds = steps * (costs.SMALL_STEP + entries * costs.MAP_ENTRY / gain)
        running = Cost(
            seconds, 8 * min(steps, self.batch) * (size + self.channel.terms * self.width)
        )
        if "_maps" in vars(self):
            return running
        return running + self.channel.preparation_cost(8 * entries)

    def _takes_stretches(self, steps: int, entries: float) -> bool:
        return self._forgets_soon and entries >= _BEYOND_CACHE and steps >= _STRETCH * _STRETCHES[0]

    @cached_property
    def _maps(self) -> tuple[np.ndarray, np.ndarray]:
        return self.channel.step_maps(), self.channel.feature_maps(np.dtype(float))
