"""The total capacity, from the eigenvalues l of the noise-free features' covariance.

With fading memory, the capacities of all targets add up to Tr[Cov (Cov + Noise)^-1]. Once the
noise is whitened, that is sum l / (l + noise^2). Features are taken in the channel's `unit`.
"""

import numpy as np

from sparsekrylov.linalg.storage import EPS
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.measurements.measurement import Measurement, Moments

_RESOLVED = 100  # times the rounding level, from which a noise variance hides rounding
_HIDDEN = 1000  # and from which rounding changes a capacity by far less than a run's error
_GAP = 1e6  # times the rounding level, from which an eigenvalue is clear of it
_ALIKE = 30  # the ratio of sizes up to which observables share a rounding level


def noise_whitening(measurement: Measurement, moments: Moments) -> np.ndarray | None:
    """W such that the features W f have independent noise of one size. None if they have it."""
    covariance = measurement.covariance(moments)
    return None if covariance is None else np.linalg.inv(np.linalg.cholesky(covariance))


def rounding_level(largest: float, features: int, dtype: np.dtype) -> float:
    """Of a covariance's eigenvalues: that of the eigensolver, plus that of the features."""
    return 10 * EPS * largest + features * max(1000 * EPS, 8 * float(np.finfo(dtype).eps)) ** 2


def hides_single_precision(channel: Channel, noise: np.ndarray) -> bool:
    level = rounding_level(0, channel.observables * max(channel.clock.V), np.dtype(np.float32))
    return bool(((noise / channel.unit) ** 2 >= _HIDDEN * level).all())


def weights(
    sizes: np.ndarray, unit: float, eigenvalues: np.ndarray, noise: np.ndarray, level: float
) -> np.ndarray:
    """w[noise, i] = 1 / (l_i + noise^2), or 0 in a direction that holds nothing but rounding.

    The observables have these `sizes`, and the eigenvalues are in the square of the `unit`.
    """
    variances = (noise[:, None] / unit) ** 2
    counts = (eigenvalues > level) | (variances >= _RESOLVED * level)
    if not counts.all():
        doubtful = (eigenvalues > level) & (eigenvalues < _GAP * level)
        unlike = unit > _ALIKE * sizes.min(where=sizes > 0, initial=np.inf)
        if doubtful.any() or unlike or (noise.any() and not (eigenvalues > level).any()):
            least = unit * (_RESOLVED * level) ** 0.5
            raise ValueError(
                f"noise must be at least {1.1 * least:.2g} for this reservoir, got "
                f"{noise.min():g}: below that, rounding decides how many features are independent"
            )
    return np.divide(1, eigenvalues.clip(0) + variances, where=counts, out=np.zeros(counts.shape))


def rounding_error(w: np.ndarray, eigenvalues: np.ndarray, level: float) -> np.ndarray:
    """Of the total, for each noise."""
    return (level / 10 * w * (1 - w * eigenvalues.clip(0))).sum(axis=1)
