"""The quantum reservoir."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.real_form import unpack
from sparsekrylov.engines.chooser import Choice
from sparsekrylov.reservoir.setup import NOISE, Clock, Driver, Setup, cycles
from sparsekrylov.reservoir.sparse import SparseDriver
from sparsekrylov.reservoir.spectral import SpectralDriver


def drivers(setup: Setup, clock: Clock) -> dict[str, Driver]:
    operands = setup.system, setup, clock
    return {"spectral": SpectralDriver(*operands), "sparse": SparseDriver(*operands)}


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
    ) -> None:
        self._setup = setup = Setup(H, observables, input_sites, encoding, initial_state, dtype)
        cycle, counts = cycles(setup.system, T, V)
        if counts.ndim > 1 or (cycle is None and counts.size > 1):
            raise ValueError("V must be one number or, together with a common T, a list of them")
        self._several, V = counts.ndim == 1, counts.ravel().tolist()
        self._clock = Clock(setup.system, V[0] if cycle is None else arguments.real(cycle, "T"), V)
        self._noise = arguments.real(noises(noise), "noise")
        self._drivers: dict[str, Driver] = {}
        self._end: tuple[np.ndarray, list[np.random.Generator]] | None = None

    def __repr__(self) -> str:
        setup, V = self._setup, self._clock.V if self._several else self._clock.V[0]
        return (
            f"Reservoir(qubits={setup.qubits}, observables={len(setup.observables)}, "
            f"T={self._clock.T:g}, V={V}, noise={self._noise:g})"
        )

    @property
    def state(self) -> np.ndarray:
        """The density matrix in which the last run ended, without the input sites."""
        M = self._setup.start() if self._end is None else self._end[0]
        return unpack(M, M)

    @property
    def memory_limit(self) -> float | None:
        return self._setup.system.memory_limit

    @memory.capped
    def run(
        self, inputs: Any, method: str = "auto", seed: int | None = 0, resume: bool = False
    ) -> Any:
        """The features, of shape (len(inputs), K V); a list of them if V is a list.

        Column k V + j is observable k at time (j + 1) T / V. `inputs` has a column for each input
        site, or one for them all. A run starts from the initial state, with noise drawn from
        `seed`. With `resume`, the state and the noise go on from where the last run ended.
        """
        setup, clock = self._setup, self._clock
        u, count = setup.encoding.checked(inputs), len(setup.observables)
        size = float(len(u)) * count * sum(clock.V) * setup.dtype.itemsize
        advice = "feed the inputs in pieces, with resume=True"
        memory.require(
            size, f"the features of {len(u):,} inputs", setup.system.memory_limit, advice
        )
        driver = self._driver(method, len(u), size)
        if resume and self._end is not None:
            M, streams = copy.deepcopy(self._end)
        else:
            M, streams = setup.start(), [arguments.stream(seed, NOISE, V) for V in clock.V]
        outputs = [np.empty((len(u), count * V), setup.dtype) for V in clock.V]
        columns = clock.columns(count)
        units, offsets = np.repeat([setup.sizes, setup.offsets], len(clock.times), axis=1)
        for rows, features in driver.run(M, u):
            features *= units
            features += offsets
            for out, own, stream in zip(outputs, columns, streams, strict=True):
                out[rows] = features.take(own, axis=1)
                if self._noise:
                    out[rows] += self._noise * stream.standard_normal(out[rows].shape)
        self._end = M, streams
        return outputs if self._several else outputs[0]

    def _driver(self, method: str, steps: int, output: float) -> Driver:
        """Drivers are kept, with what they have prepared."""
        setup = self._setup
        self._drivers = self._drivers or drivers(setup, self._clock)
        size = setup.system.dimension
        return Choice(
            self._drivers, method, lambda d: d.cost(steps) + Cost(0, output), size
        ).pick()[1]


def noises(noise: Any) -> np.ndarray:
    levels = arguments.reals(noise, "noise")
    arguments.expect(levels >= 0, levels, "noise", "at least 0")
    return levels
