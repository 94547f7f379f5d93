"""The total capacity of one run, and its error from the evidence in that run.

A block jackknife (Quenouille, Biometrika 43, 353 (1956)) gives the scatter, and removes the bias,
which falls as 1 / steps once the blocks are longer than the memory. The run's second half must then
add just that bias to the plain estimate. What it adds beyond that comes from slower memory, and
counts as an error. In a run from near the stationary state, further doublings would go on to reveal
such memory, and that gain is extrapolated. Any other start sets the slow modes moving by itself,
which can make the run high as well as low.
Features from which the time can be read belong to a state that is still relaxing.
"""

from dataclasses import dataclass

import numpy as np

from sparsekrylov.capacity.of_reservoir import delays, total
from sparsekrylov.capacity.of_reservoir.run import Record
from sparsekrylov.reservoir.measurements.measurement import Measurement

BLOCKS = 16  # stretches of the run that the jackknife leaves out in turn
SETTLED = 15  # memory times in a run that shows all of that memory
_UNSEEN = 0.5  # of a feature: what a shorter run may miss although nothing in it moves yet
_MATTERS = 1e-7  # the capacity of a direction under which the jackknife skips it
# The rest were set on reservoirs of 5 to 9 qubits, against far longer runs.
_DOUBLINGS = 2.5  # all further doublings of the run add about so many times what the last one did
_CHANCE = 4  # scatters, by which the halves of a stationary run differ one time in twenty
_DRIFT = 1.5  # times the rest of that difference, by which the capacity may still move
_E_FOLDS = 2  # by which the features' variance may yet change, if they tell the time perfectly
# The blocks of a short run are not independent, which hides scatter. Longer ones show more of it
# (Flyvbjerg and Petersen, J. Chem. Phys. 91, 461 (1989)).
_FEWER_BLOCKS = 8, 4
_HIDDEN = 1.25  # the true scatter of such a run, over the largest that its blocks show
_SHORT = 1600  # steps, beyond which the hidden part of the scatter falls as 1 / steps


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
    memory_time_error: np.ndarray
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
    w = total.weights(channel.sizes, channel.unit, eigenvalues, noise, level)
    shares = w * eigenvalues.clip(0)
    matters = shares.max(axis=0, initial=0) > _MATTERS
    directions = (vectors if W is None else W.T @ vectors)[:, matters]
    seen, squares = features @ directions, np.diag(steps * eigenvalues[matters])

    def capacity(squares: np.ndarray, sums: np.ndarray, length: int) -> np.ndarray:
        l = np.linalg.eigvalsh(squares / length - np.outer(sums, sums) / length**2).clip(1e-300)
        return (l / (l + (noise[:, None] / channel.unit) ** 2)).sum(axis=1)

    def within(block: np.ndarray) -> np.ndarray:
        return capacity(block.T @ block, block.sum(axis=0), len(block))

    def without(block: np.ndarray) -> np.ndarray:
        return capacity(squares - block.T @ block, block.sum(axis=0), steps - len(block))

    def jackknife(blocks: int) -> tuple[np.ndarray, np.ndarray]:
        """The correction of the bias, and the scatter."""
        parts = [without(block) for block in np.array_split(seen, blocks)]
        return (blocks - 1) * (plain - np.mean(parts, 0)), np.sqrt(blocks - 1) * np.std(parts, 0)

    plain = shares[:, matters].sum(axis=1)
    correction, scatter = jackknife(BLOCKS)
    widest = np.max([scatter, *(jackknife(blocks)[1] for blocks in _FEWER_BLOCKS)], axis=0)
    scatter += (_HIDDEN * widest - scatter) * min(_SHORT / steps, 1)
    halves, quarters = (np.array([*map(within, np.array_split(seen, k))]) for k in (2, 4))
    # What the last doubling and the one before it added, beyond the bias.
    growth = (plain - halves.mean(axis=0) - correction).clip(0)
    before = halves.mean(axis=0) - quarters.mean(axis=0) - 2 * correction
    drift = np.sqrt(((halves[1] - halves[0]) ** 2 - (_CHANCE * scatter) ** 2).clip(0))
    value = (shares.sum(axis=1) + correction + record.warm * _DOUBLINGS * growth).clip(0, count)
    # The larger of the two, or a run would stop just when chance makes the last one small.
    slow = np.minimum(_DOUBLINGS * np.maximum(growth, before), count - plain)
    time = delays.memory_time(w[:, matters], eigenvalues[matters], delays.lagged_squares(seen))
    unseen = np.minimum(_UNSEEN, count - value) * (1 - steps / np.maximum(SETTLED * time, steps))
    # The capacity gains sum s (1 - s) over its shares s for each e-fold of the variance.
    relaxing = _E_FOLDS * (shares * (1 - shares)).sum(axis=1) * _ramp(seen, w[:, matters]) ** 2
    return Estimate(
        value,
        np.hypot(scatter, correction / 2),
        np.linalg.norm([slow, _DRIFT * drift, unseen, relaxing], axis=0),
        total.rounding_error(w, eigenvalues, level),
        time,
        delays.memory_time_error(time, *seen.shape),
        directions,
        eigenvalues[matters],
        w[:, matters],
    )


def _ramp(features: np.ndarray, w: np.ndarray) -> np.ndarray:
    """R^2 of the step's number on the measured features, which are centred and uncorrelated."""
    time = np.linspace(-1, 1, len(features))
    return w @ (time @ features / (time.std() * len(time))) ** 2
