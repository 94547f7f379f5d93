"""The information processing capacity of a quantum reservoir."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov import arguments, progress
from sparsekrylov.capacity.grid import cycle_grid
from sparsekrylov.capacity.of_reservoir.covariance import Covariance
from sparsekrylov.capacity.of_reservoir.exact import Exact
from sparsekrylov.capacity.of_reservoir.method import Capacities, CapacityMethod, checked_options
from sparsekrylov.capacity.of_reservoir.regression import Regression
from sparsekrylov.capacity.of_reservoir.total import hides_single_precision
from sparsekrylov.engines.chooser import Calculation, Choice, planned
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.registry import channel_for
from sparsekrylov.reservoir.measurements.registry import measurements_for
from sparsekrylov.reservoir.setup import USUAL_SITE, Clock, Setup, cycles
from sparsekrylov.result import ReservoirCapacity

_SINGLE_FROM = 32  # the dimension of the state from which single precision saves time
_FEWEST_DELAYS = 100  # of the linear memory, so that it can be indexed without a look at its length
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
    rtol: float | None = None,
    steps: int | None = None,
    max_degree: int | None = None,
    max_delay: Any = None,
    input_sites: Any = USUAL_SITE,
    encoding: str | Callable[[float], Any] = "amplitude",
    initial_state: Any = None,
    dtype: Any = None,
    drive: Any = None,
    shots: Any = None,
    share_shots: bool = False,
    backaction: float | None = None,
    input_range: tuple[float, float] | None = None,
    dims: Any = None,
) -> Calculation[ReservoirCapacity]:
    """The capacity of a `Reservoir`, with the axes of T, V, noise and shots, in that order.

    It needs `noise` or `shots`. Inputs are independent and uniform on their range. The methods are

    - "exact": solves for the state's covariance. The total is over all degrees and delays, and
      `by_degree` goes to `max_degree` (6). `auto` takes it up to 5 qubits.
    - "covariance": the same total from a run, which goes on until its standard error is under
      `rtol` of the value, or for at most `steps` inputs. With neither, it aims at 3%, does better
      where that is cheap, and stops short where that would take over 45 minutes or so. With
      `max_degree`, `by_degree` comes from a regression on that run.
    - "regression": `ipc` on such a run with noise added, to `max_degree` (4) and `max_delay`. Its
      error covers what those limits cut off.

    Inputs count up to `max_delay` steps back, and at most 131,072. `auto` takes a method that
    honours the options: `steps` asks for a run, and `max_delay` for the exact method or regression.
    A run is in single precision where the noise hides that, unless `dtype` is given.

    >>> import sparsekrylov as sk
    >>> capacity = sk.reservoir_ipc(sk.ising(4), "Z0", T=10, V=10, noise=1e-3)
    >>> round(capacity.value, 4), round(capacity.by_degree[1], 4), capacity.method
    (9.9908, 4.0068, 'exact')
    """
    precision = "float64" if dtype is None else dtype
    setup = Setup(
        H, observables, input_sites, encoding, initial_state, precision, drive, input_range, dims
    )
    system = setup.system
    times, counts = cycles(system, T, V)
    if noise is None and shots is None:
        raise TypeError(
            "reservoir_ipc needs the noise, on which the capacity depends; try 1e-3, or shots="
        )
    measurements, axes = measurements_for(setup, noise, shots, share_shots, backaction)
    measurement = measurements[0]
    options = checked_options(seed, steps, max_degree, max_delay, rtol)
    apart = measurement.disturbs or len(measurements) > 1
    grid, shape = cycle_grid(times, counts, *axes.values(), apart=apart)

    def channel(cycle: float, samples: list[int]) -> Channel:
        built = measurement.disturbed(channel_for(setup, Clock(system, cycle, samples)))
        built.random_inputs = True
        return built

    def compute(chosen: str, engine: CapacityMethod) -> ReservoirCapacity:
        same = [engine, *(_METHODS[chosen](largest, x, options) for x in measurements[1:])]
        channels = (channel(*at) for at in progress.track(grid, "clock cycles"))
        found = [each.capacities(one) for one in channels for each in same]
        return _result(found, shape, chosen, engine).labelled("ipc", T=times, V=counts, **axes)

    longest = max(grid, default=(0, counts.ravel().tolist()))
    largest = channel(*longest)
    worthwhile = dtype is None and not share_shots and largest.state_dimension >= _SINGLE_FROM
    if worthwhile and all(hides_single_precision(largest, x.levels) for x in measurements):
        setup.dtype = np.dtype(np.float32)
        largest = channel(*longest)
    engines = {name: build(largest, measurement, options) for name, build in _METHODS.items()}
    choice = Choice(
        _honouring(engines, method),
        method,
        lambda e: e.cost(len(grid) * len(measurements)),
        system.dimension,
    )
    return choice.then(compute)


def _result(
    found: list[Capacities], shape: tuple[int, ...], method: str, engine: CapacityMethod
) -> ReservoirCapacity:
    totals = np.reshape([x.totals for x in found], (*shape, 2 + engine.degrees))
    total, error, *degrees = np.moveaxis(totals, -1, 0)
    limit = engine.options.max_delay
    fewest = min(limit + 1, _FEWEST_DELAYS) if isinstance(limit, int) else _FEWEST_DELAYS
    delays = max([fewest, *(x.linear_memory.shape[-1] for x in found)])
    linear = np.zeros((*shape, delays))
    for rows, x in zip(linear.reshape(len(found) or 1, -1, delays), found, strict=False):
        rows[:, : x.linear_memory.shape[-1]] = x.linear_memory.reshape(
            len(rows), x.linear_memory.shape[-1]
        )
    times = np.moveaxis(np.reshape([x.memory_time for x in found], (*shape, 2)), -1, 0)
    return ReservoirCapacity(
        total, error, method, dict(enumerate(degrees, 1)) or None, linear, *times
    )


def _honouring(engines: dict[str, CapacityMethod], method: str) -> dict[str, CapacityMethod]:
    """Those that honour every option given. The user's `method` must be among them."""
    arguments.one_of(method, "method", ["auto", *engines])
    able = {name: engine for name, engine in engines.items() if not engine.refused}
    if not able:
        raise ValueError(
            "rtol cannot be combined with this max_delay: that needs method='regression', whose "
            "error reaches the capacity beyond it"
        )
    if method not in ("auto", *able):
        raise ValueError(
            f"method={method!r} {engines[method].objection()}; "
            f"use method={next(iter(able))!r}, or leave that option out"
        )
    return able
