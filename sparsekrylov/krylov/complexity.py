"""Krylov complexity: the mean position of a wave packet on the Lanczos chain."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System, as_hamiltonian, as_system
from sparsekrylov.engines.capabilities import FallsShort, HasChain
from sparsekrylov.engines.chooser import Calculation, best_coefficients, planned
from sparsekrylov.engines.coefficients import Coefficients, relative_error
from sparsekrylov.engines.strings.truncation import leak
from sparsekrylov.krylov import late_times
from sparsekrylov.krylov.arnoldi import arnoldi_complexity, has_arnoldi_basis
from sparsekrylov.krylov.methods import choice
from sparsekrylov.krylov.seeds import Seed, any_seed, inner_product, state_seed
from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.result import Complexity

_PRECISE = 1e-8  # a relative error under this is not worth a second method
_REFINING = 30.0  # seconds for that method, which late times gain little from
_PASSED = 1e-6  # a change that shows a wave packet to have reached the end of a cut chain


@planned
def krylov_complexity(
    H: Any,
    O: Any,
    times: Any,
    method: str = "auto",
    offset: float = 1,
    beta: float = 0,
    inner: str = "wightman",
) -> Calculation[Complexity]:
    """K(t) = sum_n (n + offset) |beta_n(t)|^2, where O(t) / ||O|| = sum_n i^n beta_n(t) W_n.

    `offset=1` makes K(0) = 1, as in the observability paper, and `offset=0` is the convention of
    most others. `.amplitudes` are the beta_n, real for a Hermitian O, and `.entropy` is the Krylov
    entropy. As many Lanczos coefficients are computed as the packet could reach in the longest
    time. `beta` and `inner` set the temperature, as in `lanczos_coefficients`.

    The time `np.inf` gives the long-time average. Then `.profile` is the average of
    |beta_n|^2, `.amplitudes` is its root, and `.entropy` is that of this profile.

    For a `Floquet` or a `Lindblad`, W is the basis of `arnoldi_coefficients`, and the amplitudes
    are (W_n|O(t)) / ||O(t)||.

    >>> import sparsekrylov as sk
    >>> sk.krylov_complexity([[1, 0], [0, -1]], "X0", [0, np.pi / 8, np.pi / 4])
    Complexity([1, 1.5, 2], method='spectral')
    """
    system = as_system(H)
    if has_arnoldi_basis(system):
        inner_product(system, beta, inner)
        return arnoldi_complexity(system, O, times, method, offset)
    seed = any_seed(system, O, beta, inner, "complexity")
    return _complexity(system, seed, method, times, offset, "complexity")


@planned
def spread_complexity(
    H: Any, state: Any, times: Any, method: str = "auto", offset: float = 0, beta: float = 0
) -> Calculation[Complexity]:
    """C(t) = sum_n (n + offset) |<K_n| exp(-iHt) |state>|^2, on the Lanczos basis K_n of the state.

    The state is a vector, which is normalised first, or bits such as "0101", where 0 is Z = +1.
    "thermofield" is the thermofield double sum_n exp(-beta E_n / 2) |n>|n>, with H on one copy.
    `.amplitudes` are the complex <K_n|state(t)>.
    The time `np.inf` gives the long-time average, as in `krylov_complexity`.

    >>> import sparsekrylov as sk
    >>> sk.spread_complexity([[0, 1], [1, 0]], [1, 0], [np.pi / 4, np.pi / 2])
    Complexity([0.5, 1], method='spectral')
    """
    system = as_hamiltonian(H, "spread_complexity")
    seed = state_seed(system, state, beta, "spread_complexity")
    return _complexity(system, seed, method, times, offset, "spread_complexity")


def _complexity(
    system: System, seed: Seed, method: str, times: Any, offset: float, quantity: str
) -> Calculation[Complexity]:
    times, offset = late_times.times_or_inf(system, times), arguments.real(offset, "offset")
    distinct, where = np.unique(np.abs(times), return_inverse=True)
    longest = distinct.max(initial=0)

    def cost(engine: HasChain) -> Cost:
        return late_times.packets_cost(engine, distinct)

    def compute(chosen: str, engine: HasChain) -> Complexity:
        found = late_times.packets_coefficients(engine, longest, seed.certify)
        both = _moments_and_errors(found, distinct)
        early = late_times.before_the_end(found, distinct)
        chain: Any = found.chain
        if (both[2] > _PRECISE * (1 + both[0]))[early].any():
            reached = _sites_reached(chain, last := distinct[early][-1])
            methods, better = best_coefficients(among, chosen, found, reached, _REFINING)
            if better is not found:
                with suppress(FallsShort):  # the first method's answer then stands
                    both[:, early], chosen = _moments_and_errors(better, distinct[early]), methods
                    joined = late_times.Handover(better.chain, chain, last)
                    chain = better.chain if early.all() else joined
        position, entropy, *errors = both[:, where.ravel()].reshape(4, *times.shape)
        amplitudes = partial(_amplitudes, chain, times, seed, system.memory_limit)
        result = Complexity(position + offset, errors[0], chosen, entropy, errors[1], amplitudes)
        return result.labelled(quantity, times=times)

    among = choice(
        system, (seed.capability,), seed.operands, method, cost, "complexity", packets=True
    )
    return among.then(compute)


def _moments_and_errors(found: Coefficients, times: np.ndarray) -> np.ndarray:
    moments = _moments(found.chain, times)
    return np.vstack([moments, _errors(found, times, moments)])


def _sites_reached(chain: Chain, time: float) -> int:
    """Those on which the packet has weight at this time, or all where that is dear to find."""
    if len(chain.b) > late_times.SHORT_CHAIN:
        return len(chain.b)
    weights = np.abs(next(chain.packets(np.array([time])))[0]) ** 2
    return min(int(np.flatnonzero(weights > _PRECISE**2).max()) + 1, len(chain.b))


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
    if found.cut_short:
        largest *= [leak(found.chain.b, time) for time in times]
    change = np.maximum.accumulate(largest / (1 + moments), axis=1)
    if found.determined is not None and (change > _PASSED).any():
        raise FallsShort(
            f"by t = {times[(change > _PASSED).any(axis=0).argmax()]:g} the wave packet passes the "
            f"{found.determined} Lanczos coefficients that the recurrence determines in double "
            "precision; use method='spectral' or shorter times"
        )
    return relative_error(change) * (1 + moments)


def _amplitudes(chain: Chain, times: np.ndarray, seed: Seed, limit: float | None) -> np.ndarray:
    size = len(chain.a)
    memory.require(64.0 * times.size * size, f"{times.size} x {size} amplitudes", limit)
    distinct, where = np.unique(np.abs(times.ravel()), return_inverse=True)
    packets = np.vstack([np.zeros((0, size)), *chain.packets(distinct)])[where]
    np.conjugate(packets, out=packets, where=times.reshape(-1, 1) < 0)
    late = np.isinf(times.ravel())
    amplitudes = _finished(seed, packets, np.where(late, 0, times.ravel()))
    amplitudes[late] = packets[late].real
    return amplitudes.reshape(*times.shape, size)


def _finished(seed: Seed, packets: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The amplitudes, from the packets exp(-iJt). An operator moves by exp(iJt)."""
    if seed.centre is not None:
        return packets * np.exp(-1j * seed.centre * times)[:, None]
    betas = packets * 1j ** (np.arange(packets.shape[1]) % 4)
    return betas.real if seed.hermitian else betas.conj()
