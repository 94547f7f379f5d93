"""Krylov complexity: the mean position of a wave packet on the Lanczos chain."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.engines.chain import Chain, Coefficients, reach, significant
from sparsekrylov.engines.choice import Cost, choose, plan
from sparsekrylov.engines.methods import OPERATOR_CHAINS, STATE_CHAINS
from sparsekrylov.engines.system import System, as_hamiltonian
from sparsekrylov.operators.convert import as_state
from sparsekrylov.result import Complexity


def krylov_complexity(
    H: Any, O: Any, times: Any, method: str = "auto", offset: float = 1
) -> Complexity:
    """K(t) = sum_n (n + offset) beta_n(t)^2, where O(t) / ||O|| = sum_n i^n beta_n(t) W_n.

    `offset=1` makes K(0) = 1, as in the observability paper, and `offset=0` is the convention of
    most others. `.amplitudes` are the real beta_n, and `.entropy` is the Krylov entropy. As many
    Lanczos coefficients are computed as the packet could reach in the longest time.

    >>> import sparsekrylov as sk
    >>> sk.krylov_complexity([[1, 0], [0, -1]], "X0", [0, np.pi / 8, np.pi / 4])
    Complexity([1, 1.5, 2], method='spectral')
    """
    system = as_hamiltonian(H, "krylov_complexity")
    operands = ([system.observable(O)],)
    return _complexity(OPERATOR_CHAINS, method, system, operands, times, offset, 1, _betas)


def spread_complexity(
    H: Any, state: Any, times: Any, method: str = "auto", offset: float = 0
) -> Complexity:
    """C(t) = sum_n (n + offset) |<K_n| exp(-iHt) |state>|^2, on the Lanczos basis K_n of the state.

    The state is a vector, and is normalised first. `.amplitudes` are the complex <K_n|state(t)>.

    >>> import sparsekrylov as sk
    >>> sk.spread_complexity([[0, 1], [1, 0]], [1, 0], [np.pi / 4, np.pi / 2])
    Complexity([0.5, 1], method='spectral')
    """
    system = as_hamiltonian(H, "spread_complexity")
    phased = partial(_with_phase, system.generator.centre)
    operands = as_state(state, system.dimension)
    return _complexity(STATE_CHAINS, method, system, operands, times, offset, 0.5, phased)


def _complexity(
    table: Mapping[str, Any],
    method: str,
    system: System,
    operands: tuple,
    times: Any,
    offset: float,
    radius: float,
    finish: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Complexity:
    """The chain's spectrum has `radius` times H's width. `finish` turns packets into amplitudes."""
    times, offset = system.times(times, "times"), arguments.real(offset, "offset")
    distinct, where = np.unique(np.abs(times), return_inverse=True)
    longest = distinct.max(initial=0)

    def cost(engine: Any) -> Cost:
        return engine.coefficients_cost(reach(radius * system.width_bound, longest))

    def solve(method: str) -> tuple[str, Coefficients, np.ndarray]:
        chosen, engine = choose(table, method, cost, system, *operands)
        found = engine.coefficients(reach(radius * engine.width, longest))
        moments = _moments(found.chain, distinct)
        return chosen, found, np.vstack([moments, _errors(found, distinct, moments)])

    try:
        method, found, both = solve(method)
    except ArithmeticError:  # the recurrence does not reach far enough
        if method != "auto" or plan(solve, "spectral").method is None:
            raise
        method, found, both = solve("spectral")
    position, entropy, *errors = both[:, where.ravel()].reshape(4, *times.shape)
    amplitudes = partial(_amplitudes, found.chain, times, finish, system.memory_limit)
    return Complexity(position + offset, errors[0], method, entropy, errors[1], amplitudes)


def _moments(chain: Chain, times: np.ndarray) -> np.ndarray:
    """The packet's mean site and its entropy, at each time."""
    parts = [np.zeros((2, 0))]
    for packets in chain.packets(times):
        p = packets.real**2 + packets.imag**2
        parts.append(np.array([p @ np.arange(p.shape[1]), -(p * np.log(p + 1e-300)).sum(axis=1)]))
    return np.maximum(np.hstack(parts), 0) * (times > 0)


def _errors(found: Coefficients, times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """From the same packet on the twin chain, cut where its coefficients mean nothing."""
    twin = found.twin if found.determined is None else found.twin.cut(found.determined)
    change = np.maximum.accumulate(np.abs(_moments(twin, times) - moments) / (1 + moments), axis=1)
    if found.determined is not None and (change > 1e-6).any():
        raise ArithmeticError(
            f"by t = {times[(change > 1e-6).any(axis=0).argmax()]:g} the wave packet passes the "
            f"{found.determined} Lanczos coefficients that the recurrence determines in double "
            "precision; use method='spectral' or shorter times"
        )
    return significant(change) * (1 + moments)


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
