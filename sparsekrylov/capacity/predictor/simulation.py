"""Ways to step a reservoir's state, and to read any state for longer than a cycle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.channels.registry import channel_for
from sparsekrylov.reservoir.channels.replacement import with_inputs
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.drivers.eigenbasis import EigenbasisFeatures
from sparsekrylov.reservoir.encoding import density
from sparsekrylov.reservoir.setup import Clock, Setup

Step = Callable[[np.ndarray, np.ndarray], np.ndarray]
States = Iterable[tuple[np.ndarray, np.ndarray]]
_CALLS = 5  # groups of small NumPy calls, in one step or one reading


class Simulation(ABC):
    """A state is that of the sites other than the input's."""

    least_bytes, least_seconds, checks_memory = 0.0, 0.0, False

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.system: Any = setup.system

    @abstractmethod
    def start(self) -> np.ndarray:
        """The maximally mixed state."""

    @abstractmethod
    def stepper(self, T: float) -> Step:
        """From a state and one input to the state a cycle later."""

    @abstractmethod
    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Of two states. It can be `read` like a state."""

    @abstractmethod
    def read(self, states: States, times: np.ndarray) -> np.ndarray:
        """<O(t)> / rms(O) in each state beside its input, as [replica, state, observable, time]."""

    @abstractmethod
    def cost(self, clock: Clock, steps: int, reads: int, cycles: float) -> Cost:
        """Of so many steps, and readings that last so many `cycles`, without the preparation."""

    def preparation_seconds(self) -> float:
        """Of the work that all clock cycles share."""
        return 0.0


class DensityMatrix(Simulation):
    """The reservoir's driver of that `method` steps, and observables move as operators."""

    def __init__(self, setup: Setup, method: str) -> None:
        super().__init__(setup)
        self.method, self.least_bytes = method, 8.0 * setup.system.dimension**2

    def start(self) -> np.ndarray:
        return self.setup.start()

    def stepper(self, T: float) -> Step:
        driver = self._driver(Clock(self.system, T, [1]))
        return lambda M, u: driver.advance(M, u[None], None)

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first - second

    def read(self, states: States, times: np.ndarray) -> np.ndarray:
        setup, motion = self.setup, self.system.motion(self.setup.observables)
        place, encoded = motion.positions(), setup.encoding.states
        whole = np.array(
            [with_inputs(setup, density(encoded(u[None]))[0], M)[place] for M, u in states]
        )
        starts = (motion.vectorise(O.array / O.rms) for O in setup.observables)
        values = [[whole @ x for x in motion.trajectory(O, times)] for O in starts]
        return np.transpose(values, (2, 0, 1))[None]

    def cost(self, clock: Clock, steps: int, reads: int, cycles: float) -> Cost:
        observables, entries = self.setup.observables, reads * self.system.dimension**2
        moving = self.system.motion_cost(observables, cycles * len(clock.times), cycles * clock.T)
        seconds = moving.seconds + cycles * len(clock.times) * entries * costs.MAP_ENTRY
        stepping = self._driver(Clock(self.system, clock.T, [1])).cost(steps)
        held = Cost(_CALLS * costs.CALL * (steps + reads), 16.0 * entries)
        return stepping.after(Cost(len(observables) * seconds, moving.bytes)) + held

    def _driver(self, clock: Clock) -> Driver:
        return channel_for(self.setup, clock).drivers()[self.method]


class InEigenbasis(DensityMatrix):
    """Nothing moves: a state in the eigenbasis gives its features at any time."""

    def read(self, states: States, times: np.ndarray) -> np.ndarray:
        setup, upper = self.setup, self.system.occupied(self.setup.observables)
        pairs = sorted({*upper, *((b, a) for a, b in upper)})
        reader, values = EigenbasisFeatures(setup, self.system.spectrum, times, pairs), []
        for M, u in states:
            values.append(np.empty((1, len(setup.observables), len(times))))
            reader.read(M[None], setup.encoding.states(u[None]), values[-1])
        return np.stack(values, axis=1)

    def cost(self, clock: Clock, steps: int, reads: int, cycles: float) -> Cost:
        """A reading and a step together cost what a step of a run does on that `clock`."""
        run = self._driver(clock).cost((steps + reads) // 2)
        calls = _CALLS * costs.CALL * (steps + reads)
        return Cost(run.seconds - self.preparation_seconds() + calls, run.bytes)

    def preparation_seconds(self) -> float:
        return self.system.diagonalisation_cost().seconds


def exact_simulations(setup: Setup) -> dict[str, Simulation]:
    """One for each of the reservoir's methods."""
    methods = channel_for(setup, Clock(setup.system, 1.0, [1])).drivers()
    return {x: (InEigenbasis if x == "spectral" else DensityMatrix)(setup, x) for x in methods}
