"""From the keywords of a reservoir to its measurement."""

from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.reservoir.measurements.backaction import Pointers, WeakMeasurement
from sparsekrylov.reservoir.measurements.gaussian import GaussianNoise
from sparsekrylov.reservoir.measurements.measurement import Measurement
from sparsekrylov.reservoir.measurements.shots import Sampler, Shots
from sparsekrylov.reservoir.setup import Setup


def measurements_for(
    setup: Setup, noise: Any, shots: Any, share_shots: bool, backaction: Any
) -> tuple[list[Measurement], dict[str, np.ndarray]]:
    """Those whose levels, one after the other, make up the grid `noise.shape + shots.shape`.

    There is only one, unless shots and noise are mixed. The axes of that grid come second.
    """
    pointers = None if backaction is None else Pointers(setup, backaction)
    if pointers is None:
        setup.require_forgetting()
    if not isinstance(share_shots, bool | np.bool):
        raise TypeError(f"share_shots must be True or False, got {share_shots!r}")
    gaussian = GaussianNoise(0.0 if noise is None else noise)
    readings: list[Measurement] = [gaussian]
    axes = {} if noise is None else {"noise": gaussian.levels}
    if shots is not None:
        counts, sampler = arguments.integers(shots, "shots"), Sampler(setup, share_shots)
        blur = pointers.blur(share_shots) if pointers else np.zeros((setup.measured, 0))
        each = counts.ravel() if gaussian.levels.any() else [counts]
        readings = [Shots(sampler, n, x, blur) for x in gaussian.levels.ravel() for n in each]
        axes["shots"] = counts
        if not readings or not counts.size:
            raise ValueError("noise and shots must each hold at least one number")
    elif share_shots:
        raise ValueError("share_shots is for shots, but there are none; give shots=")
    return [WeakMeasurement(x, pointers) for x in readings] if pointers else readings, axes
