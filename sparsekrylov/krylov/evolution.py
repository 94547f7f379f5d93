"""Heisenberg evolution, O(t) = exp(iHt) O exp(-iHt), and its autocorrelation."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System, as_system
from sparsekrylov.engines.capabilities import Correlates, Evolves
from sparsekrylov.engines.chooser import Calculation, Choice, planned
from sparsekrylov.krylov.methods import choice, sampling_options
from sparsekrylov.result import Result


@planned
def evolve(H: Any, O: Any, times: Any, method: str = "auto") -> Calculation[np.ndarray]:
    """O(t) = exp(iHt) O exp(-iHt), of shape `times.shape + (D, D)`.

    >>> import sparsekrylov as sk
    >>> sk.evolve([[1, 0], [0, -1]], "X0", np.pi / 4).imag.round(12) + 0
    array([[ 0.,  1.],
           [-1.,  0.]])
    """
    system, times = _timed(H, times)
    shape = system.dimension, system.dimension
    output = Cost(0, 16.0 * times.size * system.dimension**2, advice="iter_evolve stores no times")

    def compute(_: str, engine: Evolves) -> np.ndarray:
        out = np.zeros((times.size, *shape), complex)
        deque(engine.evolve(times.ravel(), out), maxlen=0)
        return out.reshape(times.shape + shape)

    return _evolution(system, O, times.ravel(), method, output).then(compute)


@planned
def iter_evolve(
    H: Any, O: Any, times: Any, method: str = "auto"
) -> Calculation[Iterator[np.ndarray]]:
    """The matrices of `evolve` one by one, in memory that does not grow with their number."""
    system, times = _timed(H, times)

    def compute(_: str, engine: Evolves) -> Iterator[np.ndarray]:
        return (operator for stack in engine.evolve(times.ravel()) for operator in stack)

    output = Cost(0, 32.0 * system.dimension**2)
    return _evolution(system, O, times.ravel(), method, output).then(compute)


@planned
def autocorrelation(
    H: Any,
    O: Any,
    times: Any,
    method: str = "auto",
    samples: int | None = None,
    seed: int | None = 0,
) -> Calculation[Result]:
    """C(t) = Tr(O O(t)) / Tr(O O), in the shape of `times`. In a closed system it is even.

    The stochastic method averages over `samples` random states, drawn from `seed`.

    >>> import sparsekrylov as sk
    >>> sk.autocorrelation([[1, 0], [0, -1]], "X0", [0, np.pi / 6])
    Result([1, 0.5], method='spectral')
    """
    system, times = _timed(H, times)
    distinct, where = np.unique(np.abs(times), return_inverse=True)

    def cost(engine: Correlates) -> Cost:
        arrays = Cost(0, 80.0 * times.size)
        return engine.correlation_cost(len(distinct), distinct.max(initial=0)) + arrays

    def compute(chosen: str, engine: Correlates) -> Result:
        values, errors = (x[where].reshape(times.shape) for x in engine.correlation(0, 0, distinct))
        values = np.clip(values, -1, 1) if system.keeps_norms else values
        return Result(values, errors, chosen).labelled("autocorrelation", times=times)

    options = sampling_options(system, method, samples, seed)
    operands = ([system.observable(O)],)
    return choice(system, (Correlates,), operands, method, cost, **options).then(compute)


def _timed(H: Any, times: Any) -> tuple[System, np.ndarray]:
    system = as_system(H)
    return system, system.times(times, "times")


def _evolution(
    system: System, O: Any, times: np.ndarray, method: str, output: Cost
) -> Choice[Evolves]:
    def cost(engine: Evolves) -> Cost:
        return engine.evolve_cost(times) + output

    return choice(system, (Evolves,), ([system.observable(O)],), method, cost)
