"""One input at a time, with as little around the arithmetic as can be."""

import numpy as np

from sparsekrylov import kernels, memory
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import Driver, driver_choice
from sparsekrylov.reservoir.encoding import Encoding

_SMALL = 300_000  # entries of the maps, up to which one compiled call beats any driver


class Stepper:
    """The number of steps to come is unknown, so the driver is chosen anew whenever it doubles."""

    def __init__(self, channel: Channel, drivers: dict[str, Driver]) -> None:
        self._channel, self._drivers, self._steps = channel, drivers, 0
        size, expansion = channel.state_dimension**2, channel.expansion
        self._maps = None
        if (
            isinstance(expansion, Encoding)
            and channel.terms * size * (size + channel.width) < _SMALL
        ):
            R = channel.feature_maps(np.dtype(float)) * channel.sizes[:, None, None]
            self._maps = np.concatenate([channel.step_maps(), R.swapaxes(0, 1)], axis=1).copy()
            self._coefficients = expansion.coefficients_at

    def advance(self, M: np.ndarray, u: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """The next state, as a new array, and one row of expectation values."""
        channel = self._channel
        if self._maps is not None:
            return kernels.step_once(self._maps, self._coefficients(u), M, channel.offsets)
        with memory.within(channel.setup.system.memory_limit):
            if not self._steps & (self._steps - 1):
                self._driver = driver_choice(self._drivers, self._steps + 1).pick()[1]
            M, self._steps = M.copy(), self._steps + 1
            ((_, features),) = self._driver.run(M, np.array([u]))
        return M, channel.offsets + channel.sizes * features
