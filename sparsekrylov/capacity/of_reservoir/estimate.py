"""The total capacity of one run, and its error from the evidence in that run.

A block jackknife (Quenouille, Biometrika 43, 353 (1956)) gives the scatter, and removes the bias,
which falls as 1 / steps once the blocks are longer than the memory. The run's second half must then
add just that bias to the plain estimate. What it adds beyond that comes from slower memory.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparsekrylov.capacity.of_reservoir import delays, total
from sparsekrylov.capacity.of_reservoir.run import Record
from sparsekrylov.reservoir.measurements.measurement import Measurement

BLOCKS = 16  # stretches of the run that the jackknife leaves out in turn
SETTLED = 15  # memory times in a run that shows all of that memory
_UNSEEN = 0.5  # of a feature: what a shorter run may miss although nothing in it moves yet
_MATTERS = 1e-7  # the capacity of a direction under which the jackknife skips it
# The next three were set on reservoirs of 5 to 9 qubits, against far longer runs.
_DOUBLINGS = 2.5  # further doublings of the run that may each add what the last one did
_CHANCE = 4  # scatters, by which the halves of a stationary run differ one time in twenty
_DRIFT = 1.5  # times the rest of that difference, by which the capacity may still move


@dataclass(frozen=True)
class Estimate:
    """For each noise: the `value`, its `scatter`, and the `trend` that a longer run may continue.

    `features @ directions` are uncorrelated, with variances `eigenvalues` and weights `w`.
    """

    value: np.ndarray
    scatter: np.ndarray
    trend: np.ndarray
    rounding: np.ndarray
    memory_time: np.ndarray
    directions: np.ndarray
    eigenvalues: np.ndarray
    w: np.ndarray

    @property
    def error(self) -> np.ndarray:
        return np.hypot(self.scatter, self.trend) + self.rounding


def estimate(record: Record, measurement: Measurement) -> Estimate:
    channel, features, (steps, count) = record.channel, record.features, record.features.shape
    covariance, noise = features.T @ features / steps, measurement.levels.ravel()
    mean = np.append(record.mean, record.projectors.mean(axis=0))
    W = total.noise_whitening(measurement, lambda: (mean, channel.unit**2 * covariance))
    eigenvalues, vectors = np.linalg.eigh(covariance if W is None else W @ covariance @ W.T)
    level = total.rounding_level(eigenvalues[-1], count, channel.dtype)
    w = total.weights(channel, eigenvalues, noise, level)
    shares = w * eigenvalues.clip(0)
    matters = shares.max(axis=0, initial=0) > _MATTERS
    directions = (vectors if W is None else W.T @ vectors)[:, matters]
    seen, squares = features @ directions, np.diag(steps * eigenvalues[matters])

    def without(start: int, stop: int) -> np.ndarray:
        block, rest = seen[start:stop], steps - (stop - start)
        mean = block.sum(axis=0) / rest
        l = np.linalg.eigvalsh((squares - block.T @ block) / rest - np.outer(mean, mean))
        l = l.clip(1e-300)
        return (l / (l + (noise[:, None] / channel.unit) ** 2)).sum(axis=1)

    plain, edges = shares[:, matters].sum(axis=1), np.linspace(0, steps, BLOCKS + 1).astype(int)
    parts = [without(start, stop) for start, stop in pairwise(edges)]
    correction = (BLOCKS - 1) * (plain - np.mean(parts, axis=0))
    scatter = np.sqrt(BLOCKS - 1) * np.std(parts, axis=0)
    early, late = without(steps // 2, steps), without(0, steps // 2)
    growth = (plain - (early + late) / 2 - correction).clip(0)
    drift = np.sqrt(((late - early) ** 2 - (_CHANCE * scatter) ** 2).clip(0))
    value = (shares.sum(axis=1) + correction).clip(0, count)
    time = delays.memory_time(w[:, matters], eigenvalues[matters], delays.lagged_squares(seen))
    unseen = np.minimum(_UNSEEN, count - value) * (1 - steps / np.maximum(SETTLED * time, steps))
    return Estimate(
        value,
        np.hypot(scatter, correction / 2),
        np.linalg.norm([_DOUBLINGS * growth, _DRIFT * drift, unseen], axis=0),
        total.rounding_error(w, eigenvalues, level),
        time,
        directions,
        eigenvalues[matters],
        w[:, matters],
    )
