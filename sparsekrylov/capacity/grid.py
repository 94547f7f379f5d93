"""The clock cycles of a grid of T, V and noise."""

import numpy as np

from sparsekrylov import memory

Cycle = tuple[float, list[int]]


def cycle_grid(
    times: np.ndarray | None, counts: np.ndarray, *levels: np.ndarray | None, apart: bool = False
) -> tuple[list[Cycle], tuple[int, ...]]:
    """Each T with the V that it is sampled at, and the shape of the results. No T means T = V.

    The `levels` of noise make the last axes. With `apart`, the V cannot share a cycle.
    """
    shape = sum((axis.shape for axis in (times, counts, *levels) if axis is not None), ())
    memory.require(2000.0 * np.prod(shape, dtype=float), f"a grid of shape {shape}")
    every = counts.ravel().tolist()
    if times is None:
        return [(float(count), [count]) for count in every], shape
    groups = [[count] for count in every] if apart else [every]
    return [(cycle, V) for cycle in times.ravel().tolist() for V in groups], shape
