"""How far back a reservoir's features reach: its memory time, and its linear memory by delay.

Features are taken along the eigenvectors of their covariance, where w[noise, i] = 1 / (l_i +
noise^2) turns a squared covariance into a squared correlation of what is measured.
"""

from collections.abc import Iterable, Iterator

import numpy as np

MOST_DELAYS = 1024  # of the linear memory, unless max_delay asks for more
WEAK = 0.03  # of the largest capacity of a direction; a weaker one hardly counts in a square
_FADED = np.exp(-2)  # a squared correlation after one memory time
_PAIRS = 2000  # of steps, besides 30 for each feature, which give a correlation to about 1%
_CHANCE = 20  # over the number of pairs: a squared correlation that chance hardly ever gives
_TIME_SCATTER = 3  # of a memory time t, in units of t / sqrt(pairs); 2.1 for one exponential
_DELAYS = 0.1  # the share of a run that the delays may take
_SIGNIFICANCE = 1e-3  # the chance that a delay with no memory passes for one with some


def memory_time(
    w: np.ndarray, eigenvalues: np.ndarray, lagged: Iterable[tuple[int, np.ndarray]]
) -> np.ndarray:
    """The lag at which the features' squared correlations with their past add up to 1 / e^2.

    For one feature that relaxes exponentially, this is its time constant. `lagged` has increasing
    lags with the squares of the covariances at each. It is inf if they end too soon.
    """
    before, earlier = 0, ((w * eigenvalues.clip(0)) ** 2).sum(axis=1)
    goal, found = _FADED * np.minimum(earlier, 1), np.where(earlier > 0, np.inf, 0)
    for lag, squares in lagged:
        now = ((w @ squares) * w).sum(axis=1).clip(1e-300)
        if (new := (now <= goal) & np.isinf(found)).any():
            fall, whole = np.log(earlier[new] / goal[new]), np.log(earlier[new] / now[new])
            found[new] = before + (lag - before) * fall / whole
        if np.isfinite(found).all():
            break
        before, earlier = lag, now
    return found


def lagged_squares(features: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """At the lags 1, 2, 3, 5, 9, ... of a run. Its halves multiply to a square without bias."""
    steps, count = features.shape
    lag, stride = 1, _stride(steps, count)
    while lag < steps // 2:
        late, early = features[lag::stride], features[:-lag:stride]
        half = len(late) // 2
        first, second = late[:half].T @ early[:half], late[half:].T @ early[half:]
        yield lag, first * second / (half * (len(late) - half))
        lag = max(2 * lag - 1, 2)


def _stride(steps: int, count: int) -> int:
    """Between the pairs of steps that are used."""
    return max(steps // (_PAIRS + 30 * count), 1)


def memory_time_error(time: np.ndarray, steps: int, count: int) -> np.ndarray:
    """Of the `memory_time` from the `lagged_squares` of a run with `count` features.

    Pairs of steps are independent once they are a memory time apart. A time whose correlation at
    lag 1 could be chance may be anything up to the shortest that stands out.
    """
    stride = _stride(steps, count)
    shortest = 2 / max(np.log(steps / stride / _CHANCE), 2) * bool(count)
    scatter = _TIME_SCATTER * time * np.sqrt(np.maximum(time, stride) / steps)
    return np.where(time < shortest, shortest / 2, scatter)


def input_covariances(features: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """h[delay, column, feature], of centred features with each earlier input over its deviation."""
    from scipy import fft

    steps = len(features)
    delays = min(int(_DELAYS * steps), MOST_DELAYS)
    size = fft.next_fast_len(steps + delays, real=True)
    past = fft.rfft(((inputs - inputs.mean(axis=0)) / inputs.std(axis=0)).T, size).conj()
    h = [
        fft.irfft(fft.rfft(column, size) * past, size)[:, :delays].T.copy() for column in features.T
    ]
    return np.stack(h, axis=-1) / np.sqrt(steps * (steps - np.arange(delays)))[:, None, None]


def linear_memory(w: np.ndarray, eigenvalues: np.ndarray, h: np.ndarray, steps: int) -> np.ndarray:
    """c[noise, delay] from a run's `input_covariances`: the adjusted R^2, or 0 if it is chance."""
    from scipy import special

    rank = (w @ eigenvalues.clip(0))[:, None, None]
    raw = np.moveaxis(h**2 @ w.T, -1, 0)
    seen = raw * steps > special.chdtri(np.maximum(rank, 1), _SIGNIFICANCE)
    return (seen * (1 - (1 - raw) * steps / (steps - rank)).clip(0, 1)).sum(axis=2)
