"""Arnoldi's coefficients and the complexity on his basis, for circuits and open systems."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from sparsekrylov import arguments, costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System, as_system
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.engines.coefficients import relative_error
from sparsekrylov.engines.hessenberg import ArnoldiMatrices, FindsHessenberg
from sparsekrylov.engines.registry import offers
from sparsekrylov.krylov.late_times import times_or_inf
from sparsekrylov.krylov.methods import choice
from sparsekrylov.result import Arnoldi, Complexity

_FIRST_SITES, _GROWTH, _CUT = 32, 1.4, 0.9  # the basis grows until a cut changes nothing
_LIKELY = 0.6  # the share of the most sites by which it has usually stopped
_CONVERGED = 1e-11  # a relative change from that cut


def has_arnoldi_basis(system: System) -> bool:
    return offers(system, FindsHessenberg)


@planned
def arnoldi_coefficients(
    G: Any, O: Any, count: int | None = None, method: str = "auto"
) -> Calculation[Arnoldi]:
    """The (count + 1) x count Hessenberg matrix h_ij = (W_i|G W_j), with W_0 = O / ||O||.

    G is a `Floquet`, for O -> U† O U, or a `Lindblad`, for its adjoint Lindbladian. O is Hermitian,
    so the matrix is real. `.subdiagonal` holds the positive h_n,n-1, which take the place of b_n.
    The matrix ends early, with a row of zeros, where the Krylov space does.

    >>> import sparsekrylov as sk
    >>> qubit = sk.Lindblad([[1, 0], [0, -1]], dephasing=0.25)
    >>> sk.arnoldi_coefficients(qubit, "X0", 5).value.round(12) + 0
    array([[-0.5, -2. ],
           [ 2. , -0.5],
           [ 0. ,  0. ]])
    """
    system = as_system(G)
    if not has_arnoldi_basis(system):
        raise TypeError(
            f"arnoldi_coefficients needs a Floquet or a Lindblad, got {system.description}; "
            "a Hamiltonian has lanczos_coefficients"
        )
    wanted = UNCAPPED if count is None else arguments.integer(count, "count")

    def compute(chosen: str, engine: FindsHessenberg) -> Arnoldi:
        matrices = engine.matrices(wanted)
        h, scale = matrices.grow(wanted)[0].copy(), matrices.scale or 1.0
        errors = relative_error(matrices.changes / scale) * scale
        errors[matrices.determined :] = 2 * scale
        result = Arnoldi(h, np.triu(np.broadcast_to(errors, h.shape), -1), chosen)
        return result.labelled("arnoldi", row=np.arange(len(h)), column=np.arange(len(h) - 1))

    operands = ([system.observable(O)],)
    among = choice(system, (FindsHessenberg,), operands, method, lambda x: x.matrices_cost(wanted))
    return among.then(compute)


def arnoldi_complexity(
    system: System, O: Any, times: Any, method: str, offset: float
) -> Calculation[Complexity]:
    """sum_n (n + offset) (W_n|O(t))^2 / (O(t)|O(t)), on Arnoldi's basis W."""
    times, offset = times_or_inf(system, times), arguments.real(offset, "offset")
    arguments.expect(times >= 0, times, "times", "at least 0, since Arnoldi's basis runs forward")
    distinct, where = np.unique(times, return_inverse=True)
    longest = distinct.max(initial=0)

    def cost(engine: FindsHessenberg) -> Cost:
        size = float(engine.sites(longest))
        squarings = np.log2(2 + system.width_bound * distinct[np.isfinite(distinct)].max(initial=0))
        seconds = 4 * squarings * size**2 * (size + len(distinct)) / costs.FLOPS
        seconds += 2 * costs.UNITARY_EIG * size**3 * (longest == np.inf)
        packets = Cost(seconds, size * (100 * size + 48 * len(distinct) + 8 * times.size))
        likely = engine.matrices_cost(int(size if engine.exact_when_cut else _LIKELY * size))
        return replace(engine.matrices_cost(int(size)), seconds=likely.seconds) + packets

    def compute(chosen: str, engine: FindsHessenberg) -> Complexity:
        packets, both = _converged(engine, engine.matrices(engine.sites(longest)), distinct)
        position, entropy, *errors = both[:, where.ravel()].reshape(4, *times.shape)
        amplitudes = partial(np.take, packets, where.reshape(times.shape), axis=0)
        result = Complexity(position + offset, errors[0], chosen, entropy, errors[1], amplitudes)
        return result.labelled("complexity", times=times)

    return choice(system, (FindsHessenberg,), ([system.observable(O)],), method, cost).then(compute)


def _converged(
    engine: FindsHessenberg, matrices: ArnoldiMatrices, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The packets; and their mean sites, their entropies and the errors of both."""
    size = matrices.most if engine.exact_when_cut else _FIRST_SITES
    while True:
        h, other = (each[:-1] for each in matrices.grow(size))
        ours, change = engine.packets(h, times), np.zeros((2, len(times)))
        if not (matrices.closed or engine.exact_when_cut):
            cut = int(_CUT * len(h))
            change = _change(ours, engine.packets(h[:cut, :cut], times))
        if len(h) == matrices.most or not (change > _CONVERGED).any():
            break
        size = int(_GROWTH * size)
    change += _change(ours, engine.packets(other, times))
    packets, moments = ours[0], _moments(ours[0])
    errors = relative_error(np.maximum.accumulate(change, axis=1)) * (1 + moments)
    # Past the determined vectors the basis may hold others that rounding brought in.
    beyond = packets[:, matrices.determined + 1 :] ** 2
    doubt = np.array(
        [beyond @ np.arange(1, beyond.shape[1] + 1), beyond.sum(axis=1) * np.log(len(h))]
    )
    return packets, np.vstack([moments, errors + relative_error(doubt)])


def _moments(packets: np.ndarray) -> np.ndarray:
    return np.array(
        [packets**2 @ np.arange(packets.shape[1]), scipy.special.entr(packets**2).sum(axis=1)]
    )


def _change(ours: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]) -> Any:
    """Once an operator has faded under its rounding, two runs may differ only in their norms."""
    moments = _moments(ours[0])
    norms = np.minimum(np.abs(other[1] - ours[1]), 1)
    return np.abs(_moments(other[0]) - moments) / (1 + moments) + norms
