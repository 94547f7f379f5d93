"""The field's usual tasks. Each gives inputs in [-1, 1], and a row of targets for each."""

from typing import Any, NamedTuple

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.reservoir.setup import INPUTS

_DIVERGED = 10  # a NARMA series that stays bounded is of order 1, and one beyond this has run away


class Task(NamedTuple):
    """Drive a reservoir with `inputs`, and train its readout on `targets`."""

    inputs: np.ndarray
    targets: np.ndarray


def memory_task(steps: int, delays: Any = 1, seed: int | None = 0) -> Task:
    """Short-term memory: uniform inputs, and as target the input of each of the `delays` ago."""
    u, now, lags = _history(steps, delays, seed)
    return Task(u[now], u[np.subtract.outer(now, lags)])


def parity_task(steps: int, delays: Any = 1, seed: int | None = 0) -> Task:
    """Inputs of -1 or 1, and as target the parity, 0 or 1, of the 1s from each delay up to now."""
    u, now, lags = _history(steps, delays, seed)
    ones = np.concatenate([[0], np.cumsum(u > 0)])
    counts = (ones[now + 1] - ones[np.subtract.outer(now, lags)].T).T
    return Task(np.where(u[now] > 0, 1.0, -1.0), counts % 2.0)


def narma_task(steps: int, order: int = 10, amplitude: float = 0.2, seed: int | None = 0) -> Task:
    """The target y' of uniform inputs u, through s = amplitude (1 + u) / 2.

    Order 2 is y' = 0.4 y + 0.4 y y_-1 + 0.6 s^3 + 0.1. A higher order n is
    y' = 0.3 y + 0.05 y (y + ... + y_-(n-1)) + 1.5 s_-(n-1) s + 0.1 (Atiya and Parlos, IEEE
    Trans. Neural Netw. 11, 697 (2000)).
    """
    order = arguments.integer(order, "order", 2)
    u, now, _ = _history(steps, order - 1, seed)
    s = (arguments.real(amplitude, "amplitude") * (1 + u) / 2).tolist()
    y = [0.0] * order
    for t in now.tolist():
        if order == 2:
            y.append(0.4 * y[t] + 0.4 * y[t] * y[t - 1] + 0.6 * s[t] ** 3 + 0.1)
        else:
            drive = 1.5 * s[t - order + 1] * s[t] + 0.1
            y.append(y[t] * (0.3 + 0.05 * sum(y[-order:])) + drive)
        if abs(y[-1]) > _DIVERGED:
            raise ValueError(
                f"NARMA diverges at order {order} and amplitude {amplitude}; lower one"
            )
    return Task(u[now], np.array(y[order:]))


def prediction_task(series: Any, horizon: int = 1) -> Task:
    """Your own series with each column's range mapped to [-1, 1], and its value `horizon` ahead.

    >>> prediction_task([10, 30, 20, 50])
    Task(inputs=array([-1. ,  0. , -0.5]), targets=array([30., 20., 50.]))
    """
    x, horizon = arguments.reals(series, "series"), arguments.integer(horizon, "horizon")
    if x.ndim not in (1, 2) or len(x) <= horizon:
        raise ValueError(f"series must have more than {horizon} rows, got shape {x.shape}")
    if not np.ptp(x, axis=0).all():
        raise ValueError("series must vary in every column, got a constant one")
    return Task(2 * ((x[:-horizon] - x.min(axis=0)) / np.ptp(x, axis=0)) - 1, x[horizon:].copy())


def _history(steps: int, delays: Any, seed: int | None) -> tuple[np.ndarray, ...]:
    """Uniform numbers, the places of the inputs among them, and the checked delays."""
    steps, lags = arguments.integer(steps, "steps"), arguments.integers(delays, "delays", 0)
    before = int(lags.max(initial=0))
    memory.require(32.0 * (steps * (2 + lags.size) + before), f"a task of {steps:,} steps")
    # The inputs come first in the stream, so that they do not depend on the delays.
    u = arguments.stream(seed, INPUTS).uniform(-1, 1, steps + before)
    return np.roll(u, before), np.arange(before, before + steps), lags
