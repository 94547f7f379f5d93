"""Pure states under exp(-iHt), by Chebyshev series in a matrix-free H.

The method is that of Tal-Ezer and Kosloff, J. Chem. Phys. 81, 3967 (1984).
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.linalg.bessel import LONGEST_STEP, bessel_series

_MOST_OUTPUTS = 8  # times that share one series
_OUTPUT_BYTES = 2**28  # and the most memory that their states may take
_FREED_BYTES = 26e6  # that the allocator keeps of earlier outputs
_NORM_DRIFT = 1e-9  # far over rounding; more means that an energy lay outside the enclosure


def trajectory(
    system: HamiltonianSystem, states: np.ndarray, times: Iterable[float], tolerance: float = 1e-16
) -> Iterator[np.ndarray]:
    """The rows of `states` at increasing `times` >= 0, each up to a phase common to all rows."""
    now, times, radius = 0.0, iter(times), system.enclosure[1]
    while len(batch := np.fromiter(islice(times, _outputs(states.nbytes)), float)):
        while len(batch):
            near = (batch - now) * radius <= LONGEST_STEP
            targets = batch[near] if near.any() else np.array([now + LONGEST_STEP / radius])
            moved = _propagate(system, states, targets - now, tolerance)
            yield from moved[: near.sum()]
            states, now, batch = moved[-1].copy(), targets[-1], batch[~near]
            del moved


def peak_bytes(state_bytes: float) -> float:
    """Of `trajectory`, while its caller still holds the previous states."""
    outputs = _outputs(state_bytes) * state_bytes
    return 2 * outputs + 4 * state_bytes + min(1.5 * outputs, _FREED_BYTES)


def _outputs(state_bytes: float) -> int:
    return int(np.clip(_OUTPUT_BYTES // state_bytes, 1, _MOST_OUTPUTS))


def _propagate(
    system: HamiltonianSystem, states: np.ndarray, steps: np.ndarray, tolerance: float
) -> np.ndarray:
    (middle, radius), H = system.enclosure, system.generator
    series = np.ascontiguousarray(bessel_series(steps * radius, tolerance).T)
    sums = np.zeros((len(steps), *states.shape), complex)
    now, before = states.copy(), np.zeros_like(states)
    for k, weights in enumerate(series):
        if k:
            H.apply(now, before, min(k, 2) / radius, middle, -1)
            now, before = before, now
        kernels.accumulate(sums, weights, now)
    norms = (kernels.overlap(x.ravel(), x.ravel()).real for x in (sums[-1], states))
    rounding = len(series) * system.resolution() / radius  # a shift of H raises it
    if not abs(next(norms) / next(norms) - 1) < _NORM_DRIFT + 1e3 * tolerance + rounding:
        raise ArithmeticError("the Chebyshev series lost the states' norm; use method='spectral'")
    return sums
