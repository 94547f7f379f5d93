"""Which axes of an array a figure shows, and how."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from xarray import Dataset

# Okabe and Ito's colours, which are told apart with every common colour blindness.
# Grey replaces their yellow, which is too faint for a line on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7F7F7F")
_ALONG_CURVES = ("times", "omega", "n", "delay", "qubits")  # the first that is there becomes x
_WIDE_RANGE = 50  # largest over smallest, from which a linear scale flattens the small values


@dataclass(frozen=True)
class View:
    """Curves along `x`, one for each label of the axes in `curves`, or a heat map over x and `y`.

    The other axes are `held` at one label each. Without any axis, x is None.
    """

    x: str | None
    y: str | None
    curves: list[str]
    held: dict[str, Any]


def choose(data: "Dataset", x: str | None, y: str | None, map_from: int) -> View:
    """The view with these axes. Two axes of `map_from` labels or more make a heat map by default.

    Axes for which there is no room are held at their last label that has values.
    """
    sizes = {str(axis): size for axis, size in data["value"].sizes.items()}
    for name, axis in (("x", x), ("y", y)):
        if axis is not None and axis not in sizes:
            raise ValueError(f"{name} must be one of the axes {list(sizes)}, got {axis!r}")
    if x is not None and x == y:
        raise ValueError(f"x and y must be two different axes, got {x!r} twice")
    free = [axis for axis, size in sizes.items() if size != 1 and axis not in (x, y)]
    if x is None:
        numeric = [axis for axis in free if is_numeric(data[axis].values)]
        usual = [axis for axis in _ALONG_CURVES if axis in free]
        long = [axis for axis in numeric if sizes[axis] >= map_from]
        if y is None and not usual and len(long) > 1:
            x, y = long[:2]
        else:
            by_length = sorted(numeric, key=lambda axis: -sizes[axis])
            x = next((axis for axis in (*usual, *by_length, *free, *sizes) if axis != y), None)
    if x is None and y is not None:
        raise ValueError(f"a heat map needs two axes, but the only one is {y}")
    curves = [] if y else [axis for axis in free if axis != x]
    while len(curves) > 1 and math.prod(sizes[axis] for axis in curves) > len(PALETTE):
        curves.pop()
    held, known = {}, data["value"].notnull()
    for axis in (axis for axis in sizes if axis not in (x, y, *curves)):
        filled = known.any([other for other in known.dims if other != axis]).values
        last = np.flatnonzero(filled)[-1] if filled.any() else -1
        held[axis], known = data[axis].values.tolist()[last], known.isel({axis: last})
    return View(x, y, curves, held)


def is_numeric(labels: np.ndarray) -> bool:
    return labels.dtype.kind in "iuf"


def spans_decades(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return bool(values.size and 0 < _WIDE_RANGE * values.min() < values.max())


def is_geometric(labels: np.ndarray) -> bool:
    """Whether a grid is spaced more evenly on a logarithmic scale."""
    labels = np.unique(labels[np.isfinite(labels)])
    if len(labels) < 3 or not spans_decades(labels):
        return False
    linear, logarithmic = np.diff(labels), np.diff(np.log(labels))
    return bool(logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean())


def spread_indices(length: int, most: int) -> np.ndarray:
    """At most so many, evenly spread from the first to the last."""
    return np.unique(np.linspace(0, length - 1, min(most, length)).round()).astype(int)
