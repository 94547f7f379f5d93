"""`Measurement`: how a reservoir's expectation values become data."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sparsekrylov.reservoir.channels.channel import Channel

Moments = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Computes the mean and the covariance, over the inputs, of the expectation values at one V.

The mean goes on with that of the projectors, if the measurement has asked for any.
"""


class Measurement(ABC):
    """Noise of mean 0, independent between steps, at each of a grid of `levels`.

    A level scales the noise: it is a standard deviation, or 1 / sqrt(shots). Features are in the
    observables' own units, and column k V + j is observable k at its time j.
    """

    levels: np.ndarray
    disturbs = False
    """Whether it acts on the state, so that each V has a channel of its own."""

    @abstractmethod
    def draw(self, expectations: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
        """The noise that is added to expectations[step, feature]. Any projectors come last."""

    @abstractmethod
    def covariance(self, moments: Moments) -> np.ndarray | None:
        """That of the noise at level 1, which is positive definite. None is the identity."""

    def disturbed(self, channel: Channel) -> Channel:
        """The channel with this measurement's back-action on the state."""
        return channel
