"""A band-limited function at very many times, from Chebyshev series on short panels."""

from collections.abc import Callable

import numpy as np

from sparsekrylov import kernels

_NODES, _PHASE = 32, 16.0  # the fastest wave turns this far in a panel; the series is off by 1e-16
_ANGLES = np.pi * (np.arange(_NODES)[::-1] + 0.5) / _NODES
_TRANSFORM = np.cos(np.outer(_ANGLES, np.arange(_NODES))) * np.r_[1, [2] * (_NODES - 1)] / _NODES


def needed(count: int, phase: float) -> int:
    """How many values are computed for `count` times, over which waves turn by `phase`."""
    nodes = (int(phase / _PHASE) + 1) * _NODES
    return nodes if 2 * nodes < count else count


def evaluate(
    function: Callable[[np.ndarray], np.ndarray], times: np.ndarray, frequency: float
) -> np.ndarray:
    """function(times), for times >= 0 and a function with no higher `frequency`."""
    longest = times.max(initial=0)
    nodes = needed(len(times), frequency * longest)
    if nodes == len(times) or not longest:
        return function(times)
    length = longest / (nodes // _NODES)
    grid = length * np.add.outer(np.arange(nodes // _NODES), (1 + np.cos(_ANGLES)) / 2)
    return kernels.sum_panels(
        function(grid.ravel()).reshape(grid.shape) @ _TRANSFORM, times / length
    )
