"""The clock cycles of a grid of T, V and noise."""

import numpy as np

from sparsekrylov import memory

Cycle = tuple[float, list[int]]


def cycle_grid(
    times: np.ndarray | None, counts: np.ndarray, levels: np.ndarray
) -> tuple[list[Cycle], tuple[int, ...]]:
    """Each T with the V that it is sampled at, and the shape of the results. No T means T = V."""
    shape = (() if times is None else times.shape) + counts.shape + levels.shape
    memory.require(2000.0 * np.prod(shape, dtype=float), f"a grid of shape {shape}")
    every = counts.ravel().tolist()
    if times is None:
        return [(float(count), [count]) for count in every], shape
    return [(cycle, every) for cycle in times.ravel().tolist()], shape
