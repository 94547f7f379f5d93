"""The quantum reservoir."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.real_form import unpack
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.registry import channel_for
from sparsekrylov.reservoir.drivers.driver import Driver, driver_choice
from sparsekrylov.reservoir.measurements.gaussian import GaussianNoise
from sparsekrylov.reservoir.setup import NOISE, Clock, Setup, cycles

_OWN_SEED = 1  # keeps the noise of Reservoir(seed=s) apart from that of run(seed=s)


@dataclass(frozen=True)
class _Streams:
    """The generators of the noise, one for each V, and the `seed` from which they began."""

    seed: Any
    generators: list[np.random.Generator]


class Reservoir:
    """Each input replaces the state of `input_sites`, and then H acts for the clock cycle T.

    Each observable is read V times in a cycle, with Gaussian noise of standard deviation `noise`.
    The `encoding` of an input u in [-1, 1] is one of

    - "amplitude": sqrt((1 - u)/2) |0> + sqrt((1 + u)/2) |1>
    - "mixed": the mixture of |0> and |1> with the same probabilities
    - "angle": cos(a) |0> + sin(a) |1>, with a = pi (1 + u) / 4
    - your own function from one number to a qubit's state vector or density matrix.

    `initial_state` is that of all sites, or of all but the inputs; None is maximally mixed.
    Under a `Floquet` unitary T counts applications, and is V unless given. `dtype="float32"` is
    about twice as fast from 7 qubits, and good to about 1e-6.

    Every run has new noise. A `seed` makes the whole sequence of runs reproducible. The settings
    are fixed: for others, build another reservoir, on a `System` to share its diagonalisation.

    >>> import sparsekrylov as sk
    >>> sk.Reservoir(sk.ising(4), "Z0", T=3, V=2).run([0.3, -1.0]).round(4)
    array([[-0.0533, -0.0395],
           [ 0.1714,  0.0252]])
    """

    def __init__(
        self,
        H: Any,
        observables: Any,
        T: float | None = None,
        V: Any = None,
        noise: float = 0.0,
        input_sites: Any = 0,
        encoding: str | Callable[[float], Any] = "amplitude",
        initial_state: Any = None,
        dtype: Any = "float64",
        seed: int | None = None,
    ) -> None:
        with memory.within(memory.limit_of(H)):
            self._setup = setup = Setup(H, observables, input_sites, encoding, initial_state, dtype)
            cycle, counts = cycles(setup.system, T, V)
            if counts.ndim > 1 or (cycle is None and counts.size > 1):
                raise ValueError(
                    "V must be one number or, together with a common T, a list of them"
                )
            self._several, V = counts.ndim == 1, counts.ravel().tolist()
            T = V[0] if cycle is None else arguments.real(cycle, "T")
            self._clock = Clock(setup.system, T, V)
        self._measurement = GaussianNoise(noise)
        self._noise = arguments.real(self._measurement.levels, "noise")
        self._state: np.ndarray | None = None
        self._own_streams = self._streams(seed, _OWN_SEED)
        self._last_streams = self._own_streams

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(
                f"cannot set {name}: a Reservoir's settings are fixed when it is built. Build "
                "another, with initial_state=reservoir.state to go on from this one"
            )
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """What the drivers have prepared is large, and a copy prepares it again."""
        return {name: x for name, x in vars(self).items() if name not in ("_channel", "_drivers")}

    @cached_property
    def _channel(self) -> Channel:
        return self._measurement.disturbed(channel_for(self._setup, self._clock))

    @cached_property
    def _drivers(self) -> dict[str, Driver]:
        return self._channel.drivers()

    def __repr__(self) -> str:
        setup, V = self._setup, self._clock.V if self._several else self._clock.V[0]
        return (
            f"Reservoir(qubits={setup.qubits}, observables={len(setup.observables)}, "
            f"T={self._clock.T:g}, V={V}, noise={self._noise:g})"
        )

    @property
    @memory.capped
    def state(self) -> np.ndarray:
        """The density matrix in which the last run ended, without the input sites. Read-only."""
        M = self._setup.start() if self._state is None else self._state
        rho = unpack(M, M)
        rho.flags.writeable = False
        return rho

    @property
    def memory_limit(self) -> float | None:
        return self._setup.system.memory_limit

    @planned
    def run(
        self, inputs: Any, method: str = "auto", seed: int | None = None, resume: bool = False
    ) -> Calculation[Any]:
        """The features, of shape (len(inputs), K V); a list of them if V is a list.

        Column k V + j is observable k at time (j + 1) T / V. `inputs` has a column for each input
        site, or one for them all. A run starts from the initial state, with new noise; a `seed`
        gives the same noise every time. With `resume`, the state and the noise go on from where
        the last run ended, and only a seed other than that run's starts the noise anew.
        """
        channel = self._channel
        u = channel.expansion.checked(inputs)
        streams = self._streams_of_run(seed, resume)
        size = float(len(u)) * channel.observables * sum(channel.clock.V) * channel.dtype.itemsize
        advice = "" if memory.fits(size) else "feed the inputs in pieces, with resume=True"
        choice = driver_choice(self._drivers, len(u), method, Cost(0, size, advice=advice))
        return choice.then(lambda _, driver: self._drive(driver, u, streams, resume))

    def _drive(self, driver: Driver, u: np.ndarray, streams: _Streams | None, resume: bool) -> Any:
        """It works on copies of the state and the streams, so a run that fails changes nothing."""
        channel, clock = self._channel, self._clock
        M = self._state.copy() if resume and self._state is not None else channel.start()
        kept = streams is self._own_streams or streams is self._last_streams
        used = copy.deepcopy(streams) if kept else streams
        generators = used.generators if used else [self._unseeded()] * len(clock.V)
        columns = channel.columns()
        outputs = [np.empty((len(u), len(own)), channel.dtype) for own in columns]
        for rows, features in driver.run(M, u):
            features *= channel.sizes
            features += channel.offsets
            for out, own, rng in zip(outputs, columns, generators, strict=True):
                out[rows] = features.take(own, axis=1)
                if self._noise:
                    out[rows] += self._measurement.draw(out[rows], self._noise, rng)
        if streams is not None and streams is self._own_streams:
            self._own_streams = used
        self._state, self._last_streams = M, used
        return outputs if self._several else outputs[0]

    def _unseeded(self) -> Any:
        """A new generator, unless there is no noise to draw."""
        return np.random.default_rng() if self._noise else None

    def _streams_of_run(self, seed: int | None, resume: bool) -> _Streams | None:
        """None where no seed was given, so that even copies of a reservoir differ in noise."""
        last = self._last_streams
        if seed is None:
            return last if resume else self._own_streams
        if resume and last is not None and np.array_equal(seed, last.seed):
            return last  # or a loop that passes one seed would repeat the noise in every piece
        return self._streams(seed)

    def _streams(self, seed: int | None, *key: int) -> _Streams | None:
        if seed is None:
            return None
        return _Streams(seed, [arguments.stream(seed, NOISE, V, *key) for V in self._clock.V])
