"""A smooth function at very many times, from Chebyshev series on short panels of time."""

import numpy as np

from sparsekrylov import kernels

# A wave that turns by this phase across a panel is held to 1e-16 by so many Chebyshev nodes.
_NODES, _PHASE = 32, 16.0


class Panels:
    """Equal panels from 0 to `longest`, none longer than `length`, with `order` nodes in each."""

    def __init__(self, longest: float, length: float, order: int) -> None:
        self.count, self.order = int(longest / length) + 1, order
        self.length, self.size = longest / self.count, self.count * order
        self._angles = np.pi * (np.arange(order)[::-1] + 0.5) / order

    @classmethod
    def for_bandwidth(cls, longest: float, frequency: float) -> "Panels":
        """Those that hold a function with no higher `frequency` to rounding."""
        return cls(longest, _PHASE / frequency if frequency else np.inf, _NODES)

    @property
    def centres(self) -> np.ndarray:
        return self.length * (np.arange(self.count) + 0.5)

    @property
    def offsets(self) -> np.ndarray:
        """Of a panel's nodes from its centre."""
        return self.length * np.cos(self._angles) / 2

    @property
    def nodes(self) -> np.ndarray:
        """The times at which the function is needed, in ascending order."""
        return np.add.outer(self.centres, self.offsets).ravel()

    def series(self, values: np.ndarray) -> np.ndarray:
        """The Chebyshev coefficients of each panel, from the `values` at the nodes."""
        degrees = np.arange(self.order)
        transform = np.cos(np.outer(self._angles, degrees)) * np.where(degrees, 2, 1) / self.order
        return values.reshape(self.count, self.order) @ transform

    def interpolate(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The function at `times` from 0 to `longest`, from its `values` at the nodes."""
        return kernels.sum_panels(self.series(values), times / (self.length or 1))
