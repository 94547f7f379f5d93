"""The information processing capacity of a quantum reservoir."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.capacity.of_reservoir.covariance import Covariance
from sparsekrylov.capacity.of_reservoir.exact import Exact
from sparsekrylov.capacity.of_reservoir.method import CapacityMethod, CapacityOptions
from sparsekrylov.capacity.of_reservoir.regression import Regression
from sparsekrylov.capacity.of_states.targets import degree_limit
from sparsekrylov.engines.chooser import Calculation, Choice, planned
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.registry import channel_for
from sparsekrylov.reservoir.measurements.gaussian import GaussianNoise
from sparsekrylov.reservoir.setup import Clock, Setup, cycles
from sparsekrylov.result import Capacity

_METHODS: dict[str, Callable[..., CapacityMethod]] = {
    "exact": Exact,
    "covariance": Covariance,
    "regression": Regression,
}


@planned
def reservoir_ipc(
    H: Any,
    observables: Any,
    T: Any = None,
    V: Any = None,
    noise: Any = None,
    method: str = "auto",
    seed: int | None = 0,
    *,
    steps: int | None = None,
    max_degree: int | None = None,
    max_delay: Any = None,
    input_sites: Any = 0,
    encoding: str | Callable[[float], Any] = "amplitude",
    initial_state: Any = None,
    dtype: Any = "float64",
) -> Calculation[Capacity]:
    """The capacity of a `Reservoir`, of shape `T.shape + V.shape + noise.shape`.

    Inputs are independent and uniform on [-1, 1]. The methods are

    - "exact": solves for the state's covariance. The total is over all degrees and delays, and
      `by_degree` goes to `max_degree` (6). `auto` takes it up to 5 qubits.
    - "covariance": the same total from a run of `steps` inputs, with a standard error. The default
      length follows from the number of features and the measured memory time. With `max_degree`,
      `by_degree` comes from a regression on that run.
    - "regression": `ipc` on such a run with noise added, to `max_degree` (4) and `max_delay`. Its
      error covers what those limits cut off.

    `auto` takes a method that honours the options: `steps` asks for a run, and `max_delay` for
    regression. The exact value is the same for every `seed` and `dtype`.

    >>> import sparsekrylov as sk
    >>> capacity = sk.reservoir_ipc(sk.ising(4), "Z0", T=10, V=10, noise=1e-3)
    >>> round(capacity.value, 4), round(capacity.by_degree[1], 4), capacity.method
    (9.9908, 4.0068, 'exact')
    """
    setup = Setup(H, observables, input_sites, encoding, initial_state, dtype)
    system = setup.system
    times, counts = cycles(system, T, V)
    if noise is None:
        raise TypeError("reservoir_ipc needs the noise, on which the capacity depends; try 1e-3")
    measurement = GaussianNoise(noise)
    steps = None if steps is None else arguments.integer(steps, "steps")
    max_degree = None if max_degree is None else degree_limit(max_degree)
    options = CapacityOptions(arguments.seed(seed).entropy, steps, max_degree, max_delay)
    shape = (() if times is None else times.shape) + counts.shape + measurement.levels.shape
    memory.require(500.0 * np.prod(shape, dtype=float), f"a grid of shape {shape}")
    every = counts.ravel().tolist()
    if times is None:
        grid = [(float(count), [count]) for count in every]
    else:
        grid = [(cycle, every) for cycle in times.ravel().tolist()]

    def channel(cycle: float, samples: list[int]) -> Channel:
        return measurement.disturbed(channel_for(setup, Clock(system, cycle, samples)))

    def compute(chosen: str, engine: CapacityMethod) -> Capacity:
        values = [engine.capacities(channel(*at)) for at in progress.track(grid, "clock cycles")]
        total, error, *degrees = np.moveaxis(
            np.reshape(values, (*shape, 2 + engine.degrees)), -1, 0
        )
        return Capacity(total, error, chosen, dict(enumerate(degrees, 1)) or None)

    largest = channel(*max(grid, default=(0, every)))
    engines = {name: build(largest, measurement, options) for name, build in _METHODS.items()}
    choice = Choice(
        _honouring(engines, method), method, lambda e: e.cost(len(grid)), system.dimension
    )
    return choice.then(compute)


def _honouring(engines: dict[str, CapacityMethod], method: str) -> dict[str, CapacityMethod]:
    """Those that honour every option given. The user's `method` must be among them."""
    arguments.one_of(method, "method", ["auto", *engines])
    able = {name: engine for name, engine in engines.items() if not engine.refused}
    if method not in ("auto", *able):
        raise ValueError(
            f"method={method!r} {engines[method].objection()}; "
            f"use method={next(iter(able))!r}, or leave that option out"
        )
    return able
