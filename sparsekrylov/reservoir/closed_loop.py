"""Loops in which what is read from a reservoir becomes part of its next input."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparsekrylov import arguments, progress
from sparsekrylov.reservoir.inputs import Scaling
from sparsekrylov.reservoir.readout import Readout

Row = tuple[Any, np.ndarray]  # an input, mapped to [-1, 1], and its features
REMEMBERED = 200  # of the latest rows: enough to see in which units a readout predicts
_FEWEST, _FOLLOWS = 30, 0.9  # rows, and the R^2 from which predictions clearly follow the inputs
_OTHER_UNITS = 10  # times the miss that a rescaling would leave, from which one is plainly needed
_HARMLESS = 0.02  # of the inputs' variance: a smaller miss is no sign of other units


def as_reading(readout: Any, features: np.ndarray, columns: int) -> Callable[[np.ndarray], Any]:
    """A function of one row of features, checked on these, which gives numbers for the input."""
    if isinstance(readout, Readout):
        if len(readout.weights) != len(features):
            raise ValueError(
                f"the readout takes {len(readout.weights)} features, but there are {len(features)}"
            )
        if np.size(readout.bias) not in (1, columns):
            raise ValueError(
                f"the readout must have a target for each of the input's {columns} columns, "
                f"got {np.size(readout.bias)} targets"
            )
        return lambda row: row @ readout.weights + readout.bias
    if not callable(readout):
        raise TypeError(f"the readout must be a Readout or a function, got {readout!r}")
    return lambda row: arguments.reals(readout(row), "the readout's value")


def require_units_of_inputs(readout: Readout, recent: Sequence[Row], scaling: Scaling) -> None:
    """Refuse one that predicts the next input well, but in other units, as a series' own are."""
    if len(recent) < _FEWEST:
        return
    inputs, features = zip(*recent, strict=True)
    predicted = readout.predict(np.array(features[:-1])).reshape(len(recent) - 1, -1)
    given = scaling.inverse(np.array(np.broadcast_arrays(*inputs[1:])))
    for y, u in zip(*np.broadcast_arrays(predicted.T, given.T), strict=True):
        unexplained = 1 - np.corrcoef(y, u)[0, 1] ** 2 if y.std() and u.std() else 1
        limit = max(_OTHER_UNITS * unexplained, _HARMLESS) * u.var()
        if unexplained < 1 - _FOLLOWS and np.mean((y - u) ** 2) > limit:
            raise ValueError(
                "the readout predicts the next input in other units; pass scaling=task.scaling, "
                "or scaling=sk.Scaling() if its values are meant as they are"
            )


def close_loop(
    step: Callable[[Any], np.ndarray],
    features: np.ndarray,
    reading: Callable[[np.ndarray], Any],
    next_input: Callable[[int, Any], Any],
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """What was read before each step, and the features of that step."""
    values, rows = [], np.empty((steps, len(features)), features.dtype)
    for n in progress.track(range(steps), "closing the loop"):
        values.append(reading(features))
        rows[n] = features = step(next_input(n, values[-1]))
    return np.array(values, float), rows
