"""How long a reservoir remembers, from how the effect of one input dies away."""

import math
from dataclasses import dataclass

import numpy as np

from sparsekrylov.capacity.of_reservoir.total import no_fading_memory
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import Driver

_BULK, _WHOLE = 0.03, 1e-8  # what is left of the effect once most, or all, of it has gone
_WINDOW = 48  # the fewest steps over which the rate of fading is taken
_ROUNDINGS = 30  # of the state, under which an effect cannot be followed
_TRUSTED = 30  # the rate is extrapolated over at most so many times the steps that were followed


@dataclass(frozen=True)
class Fading:
    """The steps in which the `bulk` of the effect falls by e, and the `whole`; inf if unknown.

    It was followed for so many `steps`.
    """

    bulk: float = 0.0
    whole: float = 0.0
    steps: int = 0


def measure_fading(
    channel: Channel, driver: Driver, rng: np.random.Generator, most: float
) -> Fading:
    """It gives up as soon as the rate shows that more than `most` steps would be needed."""
    d, columns = channel.state_dimension, channel.expansion.columns

    def advance(M: np.ndarray, steps: int) -> np.ndarray:
        return np.array(driver.advance(M, rng.uniform(-1, 1, (steps, columns)), None), float)

    start = channel.start()
    effect = advance(start, 1) - start
    first = float(np.linalg.norm(effect))
    goal = max(_WHOLE * first, _ROUNDINGS * np.finfo(channel.dtype).eps * np.linalg.norm(start))
    steps, mark, size, bulk = 0, (0, first), first, 0.0
    while size > goal:
        count = min(driver.batch, 4 + steps // 8)
        effect, steps = advance(effect, count), steps + count
        effect -= np.trace(effect) * np.eye(d) / d
        size = float(np.linalg.norm(effect))
        if not bulk and size <= max(_BULK * first, goal):
            bulk = steps / math.log(1 / _BULK)
        if size > goal and steps >= max(1.5 * mark[0], mark[0] + _WINDOW):
            rate, mark = math.log(mark[1] / size) / (steps - mark[0]), (steps, size)
            fall = rate * (most - steps) if steps > most / _TRUSTED else math.inf
            if bulk and fall < math.log(size / goal):
                return Fading(bulk, math.inf, steps)
            if not bulk and fall < math.log(size / first / _BULK):
                remedy = ". A larger steps= waits longer, and method='exact' needs no run"
                raise no_fading_memory(most, remedy)
    return Fading(bulk, steps / math.log(first / goal) if steps else 0.0, steps)
