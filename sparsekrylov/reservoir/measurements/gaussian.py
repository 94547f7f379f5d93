"""Independent Gaussian noise of one standard deviation on every feature."""

from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.reservoir.measurements.measurement import Measurement, Moments


class GaussianNoise(Measurement):
    def __init__(self, noise: Any) -> None:
        self.levels = arguments.reals(noise, "noise")
        arguments.expect(self.levels >= 0, self.levels, "noise", "at least 0")

    def draw(self, expectations: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
        return level * rng.standard_normal(expectations.shape)

    def covariance(self, moments: Moments) -> None:
        return None
