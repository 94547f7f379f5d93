"""`Driver`: one way to apply a channel to a sequence of inputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sparsekrylov import progress
from sparsekrylov.costs import Cost
from sparsekrylov.engines.chooser import Choice

if TYPE_CHECKING:
    from sparsekrylov.reservoir.channels.channel import Channel

_BATCH_ENTRIES = 2**18  # of the states or the features of one batch, so that they stay in the cache
_BATCH_STEPS = 4, 2048  # enough to share a pass over the feature maps; and more would gain nothing


class Driver(ABC):
    least_seconds, checks_memory = 0.0, False  # as for an `Engine`

    def __init__(self, channel: "Channel") -> None:
        self.setup, self.clock, self.width = channel.setup, channel.clock, channel.width
        self.least_bytes = channel.least_bytes
        entries = max(self.setup.d**2, self.width, self.setup.q**3)
        self.batch = int(np.clip(_BATCH_ENTRIES // entries, *_BATCH_STEPS))

    @abstractmethod
    def cost(self, steps: int) -> Cost: ...

    @abstractmethod
    def advance(self, M: np.ndarray, u: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        """The state M after at most `batch` inputs, whose features go to `out`.

        It is linear in M, which may also be a difference of two states if `out` is None.
        """

    def expect(self, steps: int) -> None:  # noqa: B027
        """Announces that the features of so many more steps will be asked for."""

    def run(
        self, M: np.ndarray, u: np.ndarray, read: bool = True
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """The features of the inputs, a few rows at a time. The state M is updated in place."""
        self.expect(len(u) * read)
        features = np.empty((min(self.batch, len(u)), self.width))
        for start in progress.track(range(0, len(u), self.batch), "driving the reservoir"):
            rows = slice(start, min(start + self.batch, len(u)))
            out = features[: rows.stop - start]
            M[...] = self.advance(M, u[rows], out if read else None)
            M /= np.trace(M)  # or rounding would add up over the steps
            yield rows, out


def driver_choice(
    drivers: dict[str, Driver], steps: int, method: str = "auto", output: Cost | None = None
) -> Choice[Driver]:
    """Among the drivers of one channel, for so many steps whose features take `output`."""
    extra, dimension = output or Cost(0, 0), next(iter(drivers.values())).setup.system.dimension
    return Choice(drivers, method, lambda driver: driver.cost(steps) + extra, dimension)
