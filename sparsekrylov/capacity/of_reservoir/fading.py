"""One rule, for every method, on memory that outlasts any experiment.

Inputs count up to `HORIZON` steps back. What the reservoir keeps for longer stays as it started,
like a conserved quantity. A reservoir is refused if it forgets next to nothing in that time, or if
its initial state would still be moving by itself, which a run could not tell from memory.
"""

import math

import numpy as np

from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import Driver

SQUARINGS = 17
HORIZON = 2**SQUARINGS  # steps; it takes a record of about a million to see memory of this length
# What may be left of the effect of the first step. The maximally mixed state cannot move by itself,
# but any other may do so under a large effect that fades.
_LEFT_OF_MIXED, _LEFT_OF_OTHER = 0.5, 0.03
_WINDOW = 48  # the fewest steps over which the rate of fading is taken
_PATIENCE = 1000  # steps, from which that rate is trusted up to the horizon
_ROUNDINGS = 30  # of the state, under which an effect cannot be followed


def no_fading_memory() -> ValueError:
    return ValueError(
        f"the reservoir has no fading memory within {HORIZON:,} steps, so its capacity is not "
        "defined; T may be too short, a site nearly uncoupled, or initial_state keep moving"
    )


def is_mixed(M: np.ndarray) -> bool:
    return np.count_nonzero(M) == len(M) and (M.diagonal() == M[0, 0]).all()


def fading_time(channel: Channel, driver: Driver) -> float:
    """The steps in which the bulk of one step's effect falls by e. It mostly takes a few to tell.

    The inputs are always the same, so that no seed or method changes what is refused.
    """
    rng, start = np.random.default_rng(0), channel.start()

    def advance(M: np.ndarray, steps: int) -> np.ndarray:
        u = rng.uniform(-1, 1, (steps, channel.expansion.columns))
        return np.array(driver.advance(M, u, None), float)

    effect, mixed = advance(start, 1) - start, is_mixed(start)
    first = size = float(np.linalg.norm(effect))
    rounding = _ROUNDINGS * np.finfo(channel.dtype).eps * np.linalg.norm(start)
    goal = max((_LEFT_OF_MIXED if mixed else _LEFT_OF_OTHER) * first, rounding)
    steps, mark = 0, (0, first)
    while size > goal:
        count = min(driver.batch, 1 + steps // 4)
        effect, steps = advance(effect, count), steps + count
        effect -= np.trace(effect) * np.eye(len(start)) / len(start)
        size = float(np.linalg.norm(effect))
        if size > goal and steps >= max(1.5 * mark[0], mark[0] + _WINDOW):
            rate, mark = math.log(mark[1] / size) / (steps - mark[0]), (steps, size)
            in_time = rate * (HORIZON - steps) > math.log(size / goal)
            if in_time and mixed and size < first:
                break
            if not in_time and steps >= _PATIENCE:
                raise no_fading_memory()
    return steps / math.log(first / max(size, rounding)) if steps else 0.0
