"""Heisenberg evolution, O(t) = exp(iHt) O exp(-iHt), and correlations in time."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System, as_system
from sparsekrylov.engines.capabilities import Correlates, CorrelatesAnyOperators, Evolves
from sparsekrylov.engines.chooser import Calculation, Choice, planned
from sparsekrylov.engines.hermitian_parts import by_hermitian_parts
from sparsekrylov.engines.registry import offering
from sparsekrylov.krylov.methods import choice, sampling_options
from sparsekrylov.krylov.seeds import any_operator, inner_product, is_hermitian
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
    beta: float = 0,
    inner: str = "wightman",
) -> Calculation[Result]:
    """C(t) = (O|O(t)) / (O|O), in the shape of `times`. It is complex if O is not Hermitian.

    At beta = 0, (A|B) = Tr(A†B). With rho = exp(-beta H), the `inner` product "wightman" is
    Tr(rho^1/2 A† rho^1/2 B), and "standard" is Tr(rho (A†B + B A†)) / 2. The stochastic method
    averages over `samples` random states, drawn from `seed`.

    >>> import sparsekrylov as sk
    >>> sk.autocorrelation([[1, 0], [0, -1]], "X0", [0, np.pi / 6])
    Result([1, 0.5], method='spectral')
    """
    return _correlation(H, {"observable": O}, times, method, samples, seed, beta, inner)


@planned
def correlation(
    H: Any,
    A: Any,
    B: Any,
    times: Any,
    method: str = "auto",
    samples: int | None = None,
    seed: int | None = 0,
    beta: float = 0,
    inner: str = "wightman",
) -> Calculation[Result]:
    """(A|B(t)) / sqrt((A|A) (B|B)), in the shape of `times`. It is real if both are Hermitian.

    The inner product and the other options are those of `autocorrelation`.

    >>> import sparsekrylov as sk
    >>> sk.correlation([[1, 0], [0, -1]], "Y0", "X0", [np.pi / 12, np.pi / 4])
    Result([-0.5, -1], method='spectral')
    """
    return _correlation(H, {"A": A, "B": B}, times, method, samples, seed, beta, inner)


def _correlation(
    H: Any,
    named: dict[str, Any],
    times: Any,
    method: str,
    samples: int | None,
    seed: int | None,
    beta: float,
    inner: str,
) -> Calculation[Result]:
    """Of the first of the `named` operators with the last."""
    system, times = _timed(H, times)
    options = sampling_options(system, method, samples, seed)
    product = inner_product(system, beta, inner)
    if product.beta and samples is not None:
        raise ValueError("samples is for the stochastic method, which needs beta = 0")
    operators = [any_operator(system, O, name) for name, O in named.items()]
    real, last = all(map(is_hermitian, operators)), len(operators) - 1
    distinct, where = np.unique(np.abs(times), return_inverse=True)

    def cost(engine: Correlates) -> Cost:
        arrays = Cost(0, 80.0 * times.size)
        return engine.correlation_cost(len(distinct), distinct.max(initial=0)) + arrays

    def compute(chosen: str, engine: Correlates) -> Result:
        def at_times(k: int, l: int) -> list[np.ndarray]:
            return [x[where.ravel()] for x in engine.correlation(k, l, distinct)]

        values, errors = at_times(0, last)
        if (past := times.ravel() < 0).any():  # (A|B(-t)) is the conjugate of (B|A(t))
            swapped = at_times(last, 0) if last else (values, errors)
            values[past], errors[past] = swapped[0][past].conj(), swapped[1][past]
        if real:
            values = np.clip(values.real, -1, 1) if system.keeps_norms else values.real
        result = Result(values.reshape(times.shape), errors.reshape(times.shape), chosen)
        return result.labelled("correlation" if last else "autocorrelation", times=times)

    if real and not last and not product.beta:
        return choice(system, (Correlates,), (operators,), method, cost, **options).then(compute)
    engines = offering(system, (CorrelatesAnyOperators,), operators, product)
    if not product.beta and system.has_matrices:
        others = by_hermitian_parts(system, operators, **options)
        engines |= {name: engine for name, engine in others.items() if name not in engines}
    if not engines:
        raise TypeError(f"correlation needs {system.lacks}, got {system.description}")
    return Choice(engines, method, cost, system.size).then(compute)


def _timed(H: Any, times: Any) -> tuple[System, np.ndarray]:
    system = as_system(H)
    return system, system.times(times, "times")


def _evolution(
    system: System, O: Any, times: np.ndarray, method: str, output: Cost
) -> Choice[Evolves]:
    def cost(engine: Evolves) -> Cost:
        return engine.evolve_cost(times) + output

    return choice(system, (Evolves,), ([system.observable(O)],), method, cost)
