"""Krylov complexity: the mean position of a wave packet on the Lanczos chain."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System, as_hamiltonian
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import (
    Certify,
    FindsCoefficients,
    FindsStateCoefficients,
    HasChain,
)
from sparsekrylov.engines.chooser import Calculation, FallsShort, certified_grade, planned
from sparsekrylov.engines.coefficients import Coefficients, relative_error
from sparsekrylov.krylov.methods import choice
from sparsekrylov.linalg.bessel import series_degree
from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.operators.convert import as_state
from sparsekrylov.result import Complexity

_PASSED = 1e-6  # a change that shows a wave packet to have reached the end of a cut chain


@planned
def krylov_complexity(
    H: Any, O: Any, times: Any, method: str = "auto", offset: float = 1
) -> Calculation[Complexity]:
    """K(t) = sum_n (n + offset) beta_n(t)^2, where O(t) / ||O|| = sum_n i^n beta_n(t) W_n.

    `offset=1` makes K(0) = 1, as in the observability paper, and `offset=0` is the convention of
    most others. `.amplitudes` are the real beta_n, and `.entropy` is the Krylov entropy. As many
    Lanczos coefficients are computed as the packet could reach in the longest time.

    >>> import sparsekrylov as sk
    >>> sk.krylov_complexity([[1, 0], [0, -1]], "X0", [0, np.pi / 8, np.pi / 4])
    Complexity([1, 1.5, 2], method='spectral')
    """
    system = as_hamiltonian(H, "krylov_complexity")
    observable = system.observable(O)
    certify = partial(certified_grade, system, observable, UNCAPPED)
    job = FindsCoefficients, ([observable],), method, times, offset
    return _complexity(system, *job, system.width_bound, certify, _betas)


@planned
def spread_complexity(
    H: Any, state: Any, times: Any, method: str = "auto", offset: float = 0
) -> Calculation[Complexity]:
    """C(t) = sum_n (n + offset) |<K_n| exp(-iHt) |state>|^2, on the Lanczos basis K_n of the state.

    The state is a vector, and is normalised first. `.amplitudes` are the complex <K_n|state(t)>.

    >>> import sparsekrylov as sk
    >>> sk.spread_complexity([[0, 1], [1, 0]], [1, 0], [np.pi / 4, np.pi / 2])
    Complexity([0.5, 1], method='spectral')
    """
    system = as_hamiltonian(H, "spread_complexity")
    phased = partial(_with_phase, system.generator.centre)
    job = (
        FindsStateCoefficients,
        as_state(state, system.dimension, system.basis),
        method,
        times,
        offset,
    )
    return _complexity(system, *job, system.width_bound / 2, lambda _: None, phased)


def _complexity(
    system: System,
    capability: type,
    operands: tuple[Any, ...],
    method: str,
    times: Any,
    offset: float,
    radius: float,
    certify: Certify,
    finish: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Calculation[Complexity]:
    """`radius` bounds the chain's spectrum, and `finish` turns wave packets into amplitudes.

    exp(-iJt) is a polynomial in J to rounding, and its degree is the number of coefficients needed.
    """
    times, offset = system.times(times, "times"), arguments.real(offset, "offset")
    distinct, where = np.unique(np.abs(times), return_inverse=True)
    longest = distinct.max(initial=0)

    def cost(engine: HasChain) -> Cost:
        return engine.coefficients_cost(series_degree(radius * longest))

    def compute(chosen: str, engine: HasChain) -> Complexity:
        found = engine.coefficients(series_degree(engine.radius * longest), certify)
        moments = _moments(found.chain, distinct)
        both = np.vstack([moments, _errors(found, distinct, moments)])
        position, entropy, *errors = both[:, where.ravel()].reshape(4, *times.shape)
        amplitudes = partial(_amplitudes, found.chain, times, finish, system.memory_limit)
        return Complexity(position + offset, errors[0], chosen, entropy, errors[1], amplitudes)

    return choice(system, (capability,), operands, method, cost).then(compute)


def _moments(chain: Chain, times: np.ndarray) -> np.ndarray:
    """The packet's mean site and its entropy, at each time."""
    parts = [np.zeros((2, 0))]
    for packets in chain.packets(times):
        p = packets.real**2 + packets.imag**2
        parts.append(np.array([p @ np.arange(p.shape[1]), -(p * np.log(p + 1e-300)).sum(axis=1)]))
    return np.maximum(np.hstack(parts), 0) * (times > 0)


def _errors(found: Coefficients, times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """From the same packet on the perturbed chains, cut where their coefficients mean nothing."""
    others = [x if found.determined is None else x.cut(found.determined) for x in found.perturbed]
    largest = np.max([np.abs(_moments(chain, times) - moments) for chain in others], axis=0)
    change = np.maximum.accumulate(largest / (1 + moments), axis=1)
    if found.determined is not None and (change > _PASSED).any():
        raise FallsShort(
            f"by t = {times[(change > _PASSED).any(axis=0).argmax()]:g} the wave packet passes the "
            f"{found.determined} Lanczos coefficients that the recurrence determines in double "
            "precision; use method='spectral' or shorter times"
        )
    return relative_error(change) * (1 + moments)


def _amplitudes(chain: Chain, times: np.ndarray, finish: Any, limit: float | None) -> np.ndarray:
    size = len(chain.a)
    memory.require(64.0 * times.size * size, f"{times.size} x {size} amplitudes", limit)
    distinct, where = np.unique(np.abs(times.ravel()), return_inverse=True)
    packets = np.vstack([np.zeros((0, size)), *chain.packets(distinct)])[where]
    np.conjugate(packets, out=packets, where=times.reshape(-1, 1) < 0)
    return finish(packets, times.ravel()).reshape(*times.shape, size)


def _betas(packets: np.ndarray, _: np.ndarray) -> np.ndarray:
    return (packets * 1j ** (np.arange(packets.shape[1]) % 4)).real


def _with_phase(centre: float, packets: np.ndarray, times: np.ndarray) -> np.ndarray:
    return packets * np.exp(-1j * centre * times)[:, None]
