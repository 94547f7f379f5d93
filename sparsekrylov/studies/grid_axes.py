"""Which axis of a user's result runs along which grid.

Neither the order of the function's arguments nor the shape can be trusted for that: two grids of
one length fit either way. Where the shape leaves a doubt, the function is called again with one
grid a point shorter, and the axis that shrinks is that grid's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov.operators.optional import is_instance
from sparsekrylov.result import Result

Positions = dict[str, int]  # a grid -> its axis in the result; empty for a result on no grids


def positions(
    result: Any, grids: dict[str, list[Any]], call: Callable[..., Any], known: dict[Any, Positions]
) -> Positions:
    """`call` repeats the call with other grids. What that shows is kept in `known`, by shape."""
    if is_instance(result, "xarray", "DataArray") and {*grids} <= {*result.dims}:
        for grid in grids.keys() & result.coords.keys():
            if result[grid].values.tolist() != grids[grid]:
                raise ValueError(f"the result's labels of {grid} must be those of the grid")
        return {grid: result.dims.index(grid) for grid in grids}
    shape = _shape(result)
    if shape not in known:
        known[shape] = _search(shape, grids, call)
    return known[shape]


def _search(
    shape: tuple[int, ...], grids: dict[str, list[Any]], call: Callable[..., Any]
) -> Positions:
    lengths = tuple(map(len, grids.values()))
    if any(shape.count(length) < lengths.count(length) for length in lengths):
        return {}
    leading, found = sorted(shape[: len(grids)]) == sorted(lengths), Positions()
    for grid, labels in grids.items():
        fitting = [k for k, n in enumerate(shape) if n == len(labels) and k not in found.values()]
        if len(labels) > 1 and (len(fitting) > 1 or not leading):
            try:
                other = _shape(call(**{grid: np.array(labels[:-1])}))
            except Exception as error:
                if not leading:
                    return {}
                raise ValueError(_undecided(grid, shape, f"fails ({error})")) from error
            shrunk = [k for k in fitting if other in _shortened(shape, k)]
            if len(shrunk) != 1 and leading and other != shape:
                raise ValueError(_undecided(grid, shape, f"gives the shape {other}"))
            if len(shrunk) != 1:
                return {}
            fitting = shrunk
        found[grid] = fitting[0]
    return found


def _shortened(shape: tuple[int, ...], axis: int) -> list[tuple[int, ...]]:
    """With one point less along `axis`. A function may drop an axis that has a single point."""
    before, after = shape[:axis], shape[axis + 1 :]
    return [(*before, shape[axis] - 1, *after), *[before + after] * (shape[axis] == 2)]


def _undecided(grid: str, shape: tuple[int, ...], outcome: str) -> str:
    return (
        f"several axes of a result of shape {shape} could be {grid}, and a trial with {grid} one "
        f"point shorter {outcome}; return an xarray.DataArray whose axes are named after the grids"
    )


def _shape(result: Any) -> tuple[int, ...]:
    return np.shape(result.value if isinstance(result, Result) else result)
