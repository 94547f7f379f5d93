"""The field's usual tasks. Each gives inputs, and a row of targets for each.

The inputs lie in [-1, 1], or in the `input_range` of the reservoir that they are for.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekrylov import arguments, memory
from sparsekrylov.reservoir.inputs import UNIT, Scaling, as_range
from sparsekrylov.reservoir.setup import INPUTS

_DIVERGED = 10  # a NARMA series that stays bounded is of order 1, and one beyond this has run away
_MACKEY_GLASS_STEPS = 10  # of the integration in each unit of time, which is good to about 1e-6
_LONGEST_STRETCH = 500  # steps that are summed at once, in which x decays by exp(-5)
_TRANSIENT = 500  # units of time in which the series reaches its attractor


class _Data(NamedTuple):
    inputs: np.ndarray
    targets: np.ndarray


class Task(_Data):
    """Drive a reservoir with `inputs`, and train its readout on `targets`. It unpacks as the two.

    `scaling` turns values in the units of the targets into inputs, for `Reservoir.generate`.
    """

    scaling: Scaling

    def __new__(
        cls, inputs: np.ndarray, targets: np.ndarray, scaling: Scaling | None = None
    ) -> Self:
        task = super().__new__(cls, inputs, targets)
        vars(task)["scaling"] = scaling or Scaling()
        return task

    def _replace(self, **changes: Any) -> Self:
        inputs, targets = super()._replace(**changes)
        return type(self)(inputs, targets, self.scaling)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"cannot set {name}: a Task is fixed")


def memory_task(
    steps: int,
    delays: Any = 1,
    seed: int | None = 0,
    *,
    input_range: tuple[float, float] | None = None,
) -> Task:
    """Short-term memory: uniform inputs, and as target the input of each of the `delays` ago.

    One number n stands for the delays 1 to n, whose capacities add up to the memory capacity. For
    that one delay alone, give [n].

    >>> memory_task(1000, 30).targets.shape
    (1000, 30)
    """
    if not np.ndim(delays) and (longest := arguments.integer(delays, "delays", 0)) > 1:
        delays = range(1, longest + 1)
    u, now, lags = _history(steps, delays, seed)
    u = _stretched(u, input_range)
    delayed = sliding_window_view(u, len(now))[np.array(now[0] - lags)]
    return Task(u[now], np.moveaxis(delayed, -1, 0))


def parity_task(
    steps: int,
    delays: Any = 1,
    seed: int | None = 0,
    *,
    input_range: tuple[float, float] | None = None,
) -> Task:
    """Inputs of -1 or 1, and as target the parity, 0 or 1, of the 1s from each delay up to now."""
    u, now, lags = _history(steps, delays, seed, copies=4)
    ones = np.concatenate([[0], np.cumsum(u > 0)])
    counts = (ones[now + 1] - ones[np.subtract.outer(now, lags)].T).T
    return Task(_stretched(np.where(u[now] > 0, 1.0, -1.0), input_range), counts % 2.0)


def narma_task(
    steps: int,
    order: int = 10,
    amplitude: float = 0.2,
    seed: int | None = 0,
    *,
    input_range: tuple[float, float] | None = None,
) -> Task:
    """The target y' of uniform inputs u, through s = amplitude (1 + u) / 2.

    Order 2 is y' = 0.4 y + 0.4 y y_-1 + 0.6 s^3 + 0.1. A higher order n is
    y' = 0.3 y + 0.05 y (y + ... + y_-(n-1)) + 1.5 s_-(n-1) s + 0.1 (Atiya and Parlos, IEEE
    Trans. Neural Netw. 11, 697 (2000)).
    """
    order = arguments.integer(order, "order", 2)
    u, now, _ = _history(steps, order - 1, seed, copies=10)
    s = arguments.real(amplitude, "amplitude") * (1 + u) / 2
    y, last, total = [0.0] * order, 0.0, 0.0
    drives = 0.6 * s[1:] ** 3 if order == 2 else 1.5 * s[: 1 - order] * s[order - 1 :]
    for drive, oldest in zip((drives + 0.1).tolist(), y, strict=False):  # y grows as it is read
        last = last * (0.4 + 0.4 * oldest if order == 2 else 0.3 + 0.05 * total) + drive
        total += last - oldest
        y.append(last)
    targets = np.array(y[order:])
    if not (np.abs(targets) <= _DIVERGED).all():
        raise ValueError(f"NARMA diverges at order {order} and amplitude {amplitude}; lower one")
    return Task(_stretched(u[now], input_range), targets)


def prediction_task(
    series: Any, horizon: int = 1, *, input_range: tuple[float, float] | None = None
) -> Task:
    """Your own series with each column's range mapped to [-1, 1], and its value `horizon` ahead.

    >>> task = prediction_task([10, 30, 20, 50])
    >>> task, task.scaling(40).item()
    (Task(inputs=array([-1. ,  0. , -0.5]), targets=array([30., 20., 50.])), 0.5)
    """
    x, horizon = arguments.reals(series, "series"), arguments.integer(horizon, "horizon")
    if x.ndim not in (1, 2) or len(x) <= horizon:
        raise ValueError(f"series must have more than {horizon} rows, got shape {x.shape}")
    if not np.ptp(x, axis=0).all():
        raise ValueError("series must vary in every column, got a constant one")
    scaling = Scaling((x.min(axis=0), x.max(axis=0)), as_range(input_range))
    return Task(scaling(x[:-horizon]), x[horizon:].copy(), scaling)


def mackey_glass(steps: int, delay: int = 17, spacing: int = 1) -> np.ndarray:
    """The series of Mackey and Glass, Science 197, 287 (1977), sampled `spacing` apart.

    dx/dt = 0.2 y / (1 + y^10) - 0.1 x, where y is x a `delay` earlier. It is chaotic from a delay
    of 17. The history before the start is 1.2, and the first 500 units of time are left out.
    """
    steps, delay = arguments.integer(steps, "steps"), arguments.integer(delay, "delay")
    spacing, fine = arguments.integer(spacing, "spacing"), _MACKEY_GLASS_STEPS
    count, lag, h = fine * (_TRANSIENT + steps * spacing), fine * delay, 1 / fine
    memory.require(20.0 * (count + lag), f"a series of {steps:,} steps")

    def step(x: Any, start: Any, middle: Any, end: Any) -> Any:
        """Of the classical Runge-Kutta method, given the first term of dx/dt at three times."""
        k1 = start - 0.1 * x
        k2 = middle - 0.1 * (x + h / 2 * k1)
        k3 = middle - 0.1 * (x + h / 2 * k2)
        return x + h / 6 * (k1 + 2 * (k2 + k3) + end - 0.1 * (x + h * k3))

    def gain(y: np.ndarray) -> np.ndarray:
        return 0.2 * y / (1 + y**10)

    # A step is linear in x and in the gains, which are known a delay ahead. So a stretch of steps
    # is a geometric sum. The past is interpolated by Hermite's cubics.
    decay, *weights = step(*np.eye(4))
    stretch = min(lag - 1, _LONGEST_STRETCH)
    powers = decay ** np.arange(1, stretch + 1)
    x, slopes = (np.full(lag + count + stretch, 1.2), np.zeros(lag + count + stretch))
    slopes[lag] = gain(x[0]) - 0.1 * x[lag]
    for n in range(0, count, stretch):
        past, rates = x[n : n + stretch + 1], slopes[n : n + stretch + 1]
        bends = h / 8 * (rates[:-1] - rates[1:])
        bends[: max(lag - n, 0)] = 0  # the history is constant
        ends, middles = gain(past), gain((past[:-1] + past[1:]) / 2 + bends)
        added = weights[0] * ends[:-1] + weights[1] * middles + weights[2] * ends[1:]
        new = slice(lag + n + 1, lag + n + stretch + 1)
        x[new] = powers * (x[lag + n] + (added / powers).cumsum())
        slopes[new] = ends[1:] - 0.1 * x[new]
    return x[lag + fine * _TRANSIENT :: fine * spacing][:steps].copy()


def _stretched(u: np.ndarray, input_range: Any) -> np.ndarray:
    return Scaling(UNIT, as_range(input_range))(u)


def _history(steps: int, delays: Any, seed: int | None, copies: int = 1) -> tuple[np.ndarray, ...]:
    """Uniform numbers, the places of the inputs among them, and the checked delays.

    The caller holds so many `copies` of the targets at once.
    """
    steps, lags = arguments.integer(steps, "steps"), arguments.integers(delays, "delays", 0)
    before = int(lags.max(initial=0))
    memory.require(
        8.0 * (steps * (8 + copies * lags.size) + 4 * before), f"a task of {steps:,} steps"
    )
    # The inputs come first in the stream, so that they do not depend on the delays.
    u = arguments.stream(seed, INPUTS).uniform(-1, 1, steps + before)
    return np.roll(u, before), np.arange(before, before + steps), lags
