"""Heisenberg evolution, O(t) = exp(iHt) O exp(-iHt), and its autocorrelation."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov.engines.choice import Cost, choose
from sparsekrylov.engines.engine import Correlator, Evolver
from sparsekrylov.engines.methods import correlators, evolvers
from sparsekrylov.engines.system import System, as_system
from sparsekrylov.result import Result


def evolve(H: Any, O: Any, times: Any, method: str = "auto") -> np.ndarray:
    """O(t) = exp(iHt) O exp(-iHt), of shape `times.shape + (D, D)`.

    >>> import sparsekrylov as sk
    >>> sk.evolve([[1, 0], [0, -1]], "X0", np.pi / 4).imag.round(12) + 0
    array([[ 0.,  1.],
           [-1.,  0.]])
    """
    system, times = _timed(H, times)
    shape = system.dimension, system.dimension
    output = Cost(0, 16.0 * times.size * system.dimension**2, advice="iter_evolve stores no times")
    engine = _evolver(system, O, times.ravel(), method, output)
    out = np.zeros((times.size, *shape), complex)
    deque(engine.evolve(times.ravel(), out), maxlen=0)
    return out.reshape(times.shape + shape)


def iter_evolve(H: Any, O: Any, times: Any, method: str = "auto") -> Iterator[np.ndarray]:
    """The matrices of `evolve` one by one, in memory that does not grow with their number."""
    system, times = _timed(H, times)
    engine = _evolver(system, O, times.ravel(), method, Cost(0, 32.0 * system.dimension**2))
    return (operator for stack in engine.evolve(times.ravel()) for operator in stack)


def autocorrelation(
    H: Any,
    O: Any,
    times: Any,
    method: str = "auto",
    samples: int | None = None,
    seed: int | None = 0,
) -> Result:
    """C(t) = Tr(O O(t)) / Tr(O O), real and even, in the shape of `times`.

    The stochastic method averages over `samples` random states, drawn from `seed`.

    >>> import sparsekrylov as sk
    >>> sk.autocorrelation([[1, 0], [0, -1]], "X0", [0, np.pi / 6])
    Result([1, 0.5], method='spectral')
    """
    system, times = _timed(H, times)
    distinct, where = np.unique(np.abs(times), return_inverse=True)

    def cost(engine: Correlator) -> Cost:
        arrays = Cost(0, 80.0 * times.size)
        return engine.autocorrelation_cost(len(distinct), distinct.max(initial=0)) + arrays

    table = correlators(system, samples, seed)
    method, engine = choose(table, method, cost, system, [system.observable(O)])
    values, errors = (x[where].reshape(times.shape) for x in engine.autocorrelation(0, distinct))
    return Result(np.clip(values, -1, 1), errors, method)


def _timed(H: Any, times: Any) -> tuple[System, np.ndarray]:
    system = as_system(H)
    return system, system.times(times, "times")


def _evolver(system: System, O: Any, times: np.ndarray, method: str, output: Cost) -> Evolver:
    def cost(engine: Evolver) -> Cost:
        return engine.evolve_cost(times) + output

    return choose(evolvers(system), method, cost, system, [system.observable(O)])[1]
