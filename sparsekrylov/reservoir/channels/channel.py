"""`Channel`: all that a run or a capacity method may ask of a reservoir.

The state is a density matrix, held as the real matrix Re + Im and flattened to x. For an input u,
the next state is sum_a e_a(u) A[a] x, and the features are sum_a e_a(u) R[:, a] x.
"""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.drivers.linear import LinearDriver
from sparsekrylov.reservoir.setup import Clock, Setup


class InputExpansion(Protocol):
    """The coefficients e_a(u), which are linear in a few functions of each column of the input."""

    @property
    def columns(self) -> int:
        """How many numbers make one input."""

    def checked(self, inputs: Any) -> np.ndarray:
        """The inputs as u[step, column]. A single column stands for them all."""

    def factors(self, u: np.ndarray) -> np.ndarray:
        """f[i, m]: those real functions, at each of the numbers u[i]."""

    def coefficients(self, factors: np.ndarray) -> np.ndarray:
        """e[i, a], from factors[i, column, m]."""


class Channel(ABC):
    """One clock cycle of a reservoir.

    It has `width` features: each of its `observables` at each time of the `clock`, and then the
    projectors that a measurement may need. The maps and the drivers give them as pure numbers, and
    `offsets + sizes * features` are expectation values.
    """

    random_inputs = False
    """Whether it serves an average over random inputs, in which no single input matters."""

    def __init__(self, setup: Setup, clock: Clock) -> None:
        self.setup, self.clock, self.dtype = setup, clock, setup.dtype
        self.dimension, self.state_dimension = setup.system.dimension, setup.d
        self.observables = setup.measured
        self.width = len(setup.observables) * len(clock.times)
        self.sizes, self.offsets = np.repeat([setup.sizes, setup.offsets], len(clock.times), axis=1)
        self.unit = setup.unit
        """The largest of the `sizes`."""
        self.least_bytes = 2.0 * self.dtype.itemsize * self.dimension**2

    def start(self) -> np.ndarray:
        return self.setup.start()

    def warm_start(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        """A state nearer the stationary one, from at most so many approximate `steps`, if any."""
        return self.start()

    def warming_seconds(self, steps: int) -> float:
        return 0.0

    def columns(self) -> list[np.ndarray]:
        """For each V, where its features lie among all."""
        return self.clock.columns(range(self.observables))

    def projector_columns(self) -> list[np.ndarray]:
        """Likewise for the projectors."""
        return self.clock.columns(range(self.observables, len(self.setup.observables)))

    @property
    def rough_terms(self) -> int:
        """`terms` from sizes alone, whatever work has been done."""
        return self.terms

    @property
    def step_flops(self) -> float:
        """Roughly, and from sizes alone."""
        return self.dimension**2 * (5.0 * self.state_dimension + 2 * self.width) + 1e5

    def run_cost(self, steps: int) -> Cost:
        """Of a long run, by the usual driver."""
        return next(iter(self.drivers().values())).cost(steps)

    # What each kind supplies

    @staticmethod
    @abstractmethod
    def applies(setup: Setup) -> bool: ...

    @property
    @abstractmethod
    def expansion(self) -> InputExpansion: ...

    @property
    @abstractmethod
    def terms(self) -> int:
        """An upper bound on the number of coefficients e_a, known without any work."""

    @abstractmethod
    def step_maps(self) -> np.ndarray:
        """A[a, output, input]."""

    @abstractmethod
    def feature_maps(self, dtype: np.dtype) -> np.ndarray:
        """R[feature, a, input], as a new array."""

    @abstractmethod
    def preparation_cost(self, working: float) -> Cost:
        """Of what precedes the maps, with `working` more bytes for what follows."""

    def drivers(self) -> dict[str, Driver]:
        """New ones, by the names of their methods. The usual one comes first."""
        return {"linear": LinearDriver(self)}
