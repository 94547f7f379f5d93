"""The quantum reservoir."""

import copy
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.real_form import unpack
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.fixed import Fixed
from sparsekrylov.reservoir import closed_loop
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.registry import channel_for
from sparsekrylov.reservoir.drivers.driver import Driver, driver_choice
from sparsekrylov.reservoir.inputs import in_unit_range
from sparsekrylov.reservoir.measurements.registry import measurements_for
from sparsekrylov.reservoir.readout import Readout
from sparsekrylov.reservoir.setup import NOISE, USUAL_SITE, Clock, Setup, cycles
from sparsekrylov.reservoir.stepper import Stepper

_BATCH_BYTES = 8e6  # of features on their way to the result, as they are scaled and given noise
_PREPARED = ("_channel", "_drivers", "_stepper", "_columns", "_fresh_generator")
_OWN_SEED = 1  # keeps the noise of Reservoir(seed=s) apart from that of run(seed=s)


@dataclass(frozen=True)
class _Streams:
    """The generators of the noise, one for each V, and the `seed` from which they began."""

    seed: Any
    generators: list[np.random.Generator]


class Reservoir(Fixed):
    """Each input replaces the state of `input_sites`, and then H acts for the clock cycle T.

    Each observable is read V times in a cycle, with Gaussian noise of standard deviation `noise`.
    The `encoding` of an input u in [-1, 1] is one of

    - "amplitude": sqrt((1 - u)/2) |0> + sqrt((1 + u)/2) |1>
    - "fujii-nakajima": the same for inputs on [0, 1], sqrt(1 - u) |0> + sqrt(u) |1>
    - "mixed": the mixture of |0> and |1> with the same probabilities
    - "angle": cos(a) |0> + sin(a) |1>, with a = pi (1 + u) / 4
    - your own function from one number to a qubit's state vector or density matrix.

    H may be a `Lindblad`. With a `drive`, H + u drive acts during the cycle, and `input_sites=[]`
    replaces no site. H may also be a function from the input to a circuit or a channel (see
    `InputMap`); then no site is replaced unless it is named. `input_range` sets other ends than -1
    and 1: the named encodings stretch to it, and a drive or a function gets u as it is. `dims` are
    the sites' dimensions, for a plain matrix on sites that are not all qubits.

    With `shots`, each feature is the mean of so many sampled outcomes, which commuting observables
    have in common if they `share_shots`. `backaction=g` measures each observed site weakly, which
    multiplies its coherences by exp(-g^2 / 2) at each sample time.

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

    _instead = "Build another, with initial_state=reservoir.state to go on from this one"

    def __init__(
        self,
        H: Any,
        observables: Any,
        T: float | None = None,
        V: Any = None,
        noise: float = 0.0,
        input_sites: Any = USUAL_SITE,
        encoding: str | Callable[[float], Any] = "amplitude",
        initial_state: Any = None,
        dtype: Any = "float64",
        seed: int | None = None,
        *,
        drive: Any = None,
        shots: int | None = None,
        share_shots: bool = False,
        backaction: float | None = None,
        input_range: tuple[float, float] | None = None,
        dims: Any = None,
    ) -> None:
        with memory.within(memory.limit_of(H)):
            self._setup = setup = Setup(
                H,
                observables,
                input_sites,
                encoding,
                initial_state,
                dtype,
                drive,
                input_range,
                dims,
            )
            cycle, counts = cycles(setup.system, T, V)
            if counts.ndim > 1 or (cycle is None and counts.size > 1):
                raise ValueError(
                    "V must be one number or, together with a common T, a list of them"
                )
            self._several, V = counts.ndim == 1, counts.ravel().tolist()
            T = V[0] if cycle is None else arguments.real(cycle, "T")
            self._clock = Clock(setup.system, T, V)
            self._noise = 0.0 if noise is None else arguments.real(noise, "noise")
            self._shots = None if shots is None else arguments.integer(shots, "shots")
            (self._measurement,), _ = measurements_for(
                setup, self._noise, self._shots, share_shots, backaction
            )
            if self._measurement.disturbs and len(V) > 1:
                raise ValueError("with backaction V must be one number: each sample disturbs")
            if drive is not None:
                setup.system.by_input(setup.drive, setup.ends)  # which refuses it, if it must
        self._level = float(self._measurement.levels)
        self._state: np.ndarray | None = None
        self._recent = deque[closed_loop.Row](maxlen=closed_loop.REMEMBERED)
        self._own_streams = self._streams(seed, _OWN_SEED)
        self._last_streams = self._own_streams

    def __getstate__(self) -> dict[str, Any]:
        """What the drivers have prepared is large, and a copy prepares it again."""
        state = {name: x for name, x in vars(self).items() if name not in _PREPARED}
        state["_recent"] = self._recent.copy()
        streams = copy.deepcopy([self._own_streams, self._last_streams])  # `step` draws in place
        return state | dict(zip(("_own_streams", "_last_streams"), streams, strict=True))

    @cached_property
    def _channel(self) -> Channel:
        return self._measurement.disturbed(channel_for(self._setup, self._clock))

    @cached_property
    def _drivers(self) -> dict[str, Driver]:
        return self._channel.drivers()

    @cached_property
    @memory.capped
    def _stepper(self) -> Stepper:
        return Stepper(self._channel, self._drivers)

    @cached_property
    def _columns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each V, those of its features, and those again with its projectors'."""
        pairs = zip(self._channel.columns(), self._channel.projector_columns(), strict=True)
        return [(own, np.append(own, more) if len(more) else own) for own, more in pairs]

    @cached_property
    def _fresh_generator(self) -> np.random.Generator:
        return np.random.default_rng()

    def __repr__(self) -> str:
        setup, V = self._setup, self.shape[1]
        size = setup.system.dimension
        space = f"qubits={setup.qubits}" if size == 2**setup.qubits else f"dimension={size}"
        shots = f", shots={self._shots}" if self._shots else ""
        return (
            f"Reservoir({space}, observables={setup.measured}, "
            f"T={self._clock.T:g}, V={V}, noise={self._noise:g}{shots})"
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
    def input_range(self) -> tuple[float, float]:
        return self._setup.ends

    @property
    def shape(self) -> tuple[int, Any]:
        """K and V: the numbers of observables and of their samples in a cycle."""
        return self._setup.measured, list(self._clock.V) if self._several else self._clock.V[0]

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
        u = self._checked(inputs)
        streams = self._streams_of_run(seed, resume)
        size = float(len(u)) * channel.observables * sum(channel.clock.V) * channel.dtype.itemsize
        advice = "" if memory.fits(size) else "feed the inputs in pieces, with resume=True"
        size += 3 * u.nbytes + min(size, _BATCH_BYTES)
        choice = driver_choice(self._drivers, len(u), method, Cost(0, size, advice=advice))
        return choice.then(lambda _, driver: self._drive(driver, u, streams, resume))

    @memory.capped
    def last_features(self, sequences: Any, seed: int | None = None) -> np.ndarray:
        """The features after each of the `sequences`, each run from the initial state.

        Each has noise of its own. The reservoir's `state` stays as it is.
        """
        rows, channel = [self._checked(each) for each in sequences], self._channel
        if self._several or not all(map(len, rows)):
            raise ValueError("last_features needs one V, and at least one input in each sequence")
        size = Cost(0, 24.0 * len(rows) * channel.width)
        driver = driver_choice(self._drivers, sum(map(len, rows)), output=size).pick()[1]
        features = np.empty((len(rows), channel.width))
        for out, u in zip(features, progress.track(rows, "sequences"), strict=True):
            deque(driver.run(M := channel.start(), u[:-1], read=False), maxlen=0)
            ((_, out[:]),) = driver.run(M, u[-1:])
        rng = arguments.stream(seed, NOISE, self._clock.V[0])
        return self._measured(channel.offsets + channel.sizes * features, [rng])[0]

    def step(self, u: Any) -> Any:
        """The features of one more input. The state and the noise go on as with `resume`."""
        low, high = self._setup.ends
        if isinstance(u, float) and low <= u <= high:
            row = [min(max(self._setup.scaling(u), -1.0), 1.0)]
        elif (shape := np.shape(u)) in ((), shape[:1]):
            row = self._checked([u])[0].tolist()
        else:
            raise ValueError(f"u must be one input, got shape {shape}; run takes a sequence")
        M = self._channel.start() if self._state is None else self._state
        self._state, features = self._stepper.advance(M, row)
        streams = self._last_streams
        generators = streams.generators if streams else [self._fresh_generator] * len(self._columns)
        outputs = self._measured(features, generators)
        self._recent.append((row, outputs[0][0].copy()))
        return [each[0] for each in outputs] if self._several else outputs[0][0]

    def generate(self, readout: Any, steps: int, scaling: Any = None) -> np.ndarray:
        """Go on from the last run in closed loop: each prediction becomes the next input.

        The `readout` predicts the next input from a row of features, and may also be a function.
        The result has its `steps` predictions. If they are in other units than the inputs,
        `scaling` converts them, as `task.scaling` does. What overshoots the input's range is fed
        back as the nearest end, and returned as it is.
        """
        steps = arguments.integer(steps, "steps", 0)
        if not self._recent:
            raise ValueError("generate goes on from the last input, so run or step first")
        if scaling is not None and not callable(scaling):
            raise TypeError(f"scaling must be a function, such as task.scaling, got {scaling!r}")
        if scaling is None and isinstance(readout, Readout) and not self._several:
            closed_loop.as_reading(readout, self._recent[-1][1], self._input_columns)
            closed_loop.require_units_of_inputs(readout, self._recent, self._setup.scaling)
        return self._loop(readout, lambda _, y: y if scaling is None else scaling(y), steps)[0]

    def run_with_feedback(self, inputs: Any, readout: Any, gain: Any = 1.0) -> np.ndarray:
        """The features of inputs to which `gain` times the `readout` of the last features is added.

        It goes on from the last run; the very first input gets nothing added. `gain` is a number,
        or one for each column: with [0, 1], the second input site alone takes the feedback. The
        sum is held within the input's range.
        """
        u, gain = self._setup.scaling.inverse(self._checked(inputs)), arguments.reals(gain, "gain")
        if gain.shape not in ((), (self._input_columns,)):
            raise ValueError(f"gain must be one number, or one for each column, got {gain.shape}")
        if not self._recent and len(u):
            first = self.step(u[0])
            return np.vstack([first, self.run_with_feedback(u[1:], readout, gain)])
        return self._loop(readout, lambda n, y: u[n] + gain * y, len(u))[1]

    @property
    def _input_columns(self) -> int:
        return self._channel.expansion.columns

    def _loop(self, readout: Any, next_input: Any, steps: int) -> tuple[np.ndarray, np.ndarray]:
        if self._several:
            raise ValueError("a closed loop needs one V, since each would feed back its own values")
        if not self._recent:
            return np.zeros(0), np.zeros((0, len(self._columns[0][0])))
        features, (low, high) = self._recent[-1][1], self._setup.ends
        if max(np.abs(u).max() for u, _ in self._recent) > 1:
            raise ValueError(
                f"a closed loop keeps its inputs in [{low:g}, {high:g}], which the last ones have "
                "left; give the reservoir their input_range"
            )
        memory.require(8.0 * steps * (len(features) + 20), f"{steps:,} steps", self.memory_limit)
        reading = closed_loop.as_reading(readout, features, self._input_columns)

        def step(u: Any) -> np.ndarray:
            return self.step(
                min(max(u, low), high) if isinstance(u, float) else np.clip(u, low, high)
            )

        found = closed_loop.close_loop(step, features, reading, next_input, steps)
        # Inputs that were fed back and clipped are no evidence of a readout's units.
        self._recent = deque([self._recent[-1]], closed_loop.REMEMBERED)
        return found

    def _checked(self, inputs: Any) -> np.ndarray:
        """In [-1, 1], except that the user's own encoding may take any number."""
        setup, u = self._setup, self._channel.expansion.checked(inputs)
        free = not (setup.encoding.named or setup.driven_columns)
        return setup.scaling(u) if free else in_unit_range(u, setup.ends)

    def _drive(self, driver: Driver, u: np.ndarray, streams: _Streams | None, resume: bool) -> Any:
        """It works on copies of the state and the streams, so a run that fails changes nothing."""
        channel, clock = self._channel, self._clock
        M = self._state.copy() if resume and self._state is not None else channel.start()
        kept = streams is self._own_streams or streams is self._last_streams
        used = copy.deepcopy(streams) if kept else streams
        generators = used.generators if used else [self._unseeded()] * len(clock.V)
        outputs = [np.empty((len(u), len(own)), channel.dtype) for own, _ in self._columns]
        for rows, features in driver.run(M, u):
            features *= channel.sizes
            features += channel.offsets
            for out, values in zip(outputs, self._measured(features, generators), strict=True):
                out[rows] = values
        if streams is not None and streams is self._own_streams:
            self._own_streams = used
        self._state, self._last_streams = M, used
        if not resume:
            self._recent.clear()
        last = slice(-closed_loop.REMEMBERED, None)
        self._recent.extend(zip(u[last].copy(), outputs[0][last].copy(), strict=True))
        return outputs if self._several else outputs[0]

    def _measured(self, expectations: np.ndarray, generators: list[Any]) -> list[np.ndarray]:
        """The data for each V, from rows of all expectation values."""
        outputs = []
        for (own, needed), rng in zip(self._columns, generators, strict=True):
            values = expectations.take(own, axis=1)
            if self._level:
                known = values if needed is own else expectations.take(needed, axis=1)
                values += self._measurement.draw(known, self._level, rng)
            outputs.append(values.astype(self._setup.dtype, copy=False))
        return outputs

    def _unseeded(self) -> Any:
        """A new generator, unless there is no noise to draw."""
        return np.random.default_rng() if self._level else None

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
