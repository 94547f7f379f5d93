"""Lanczos coefficients of an operator or a state."""

import math
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import as_system
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import HasChain
from sparsekrylov.engines.chooser import Calculation, best_coefficients, planned
from sparsekrylov.krylov.methods import choice
from sparsekrylov.krylov.seeds import any_seed
from sparsekrylov.result import Count, Lanczos, warn_inexact


@planned
def lanczos_coefficients(
    H: Any,
    O: Any,
    count: int | None = None,
    method: str = "auto",
    beta: float = 0,
    inner: str = "wightman",
) -> Calculation[Lanczos]:
    """b_1, b_2, ... in [H, W_n] = b_(n+1) W_(n+1) + a_n W_n + b_n W_(n-1), with W_0 = O / ||O||.

    The sequence ends after `count` coefficients, or after all M - 1 for the grade M. `.a` has the
    a_n, which are zero for a Hermitian O, and `.error` the sensitivity to rounding. "auto" takes
    each coefficient from the method that knows it best: "strings" or "sparse" for the early ones of
    a local H, and "spectral" for the rest. H may be a `PauliSum` of any size, or a `Lattice`.

    With rho = exp(-beta H), the `inner` product "wightman" is (A|B) = Tr(rho^1/2 A† rho^1/2 B), and
    "standard" is Tr(rho (A†B + B A†)) / 2. O may also be a state, as in `spread_complexity`, and
    then H W_n takes the place of [H, W_n].

    >>> import sparsekrylov as sk
    >>> H = sk.hamiltonian(2, {"X0 X1": 2, "Z0": 1, "Z1": 1})
    >>> sk.lanczos_coefficients(H, "X0")
    Lanczos([2, 4, 2], method='spectral')
    >>> sk.lanczos_coefficients(H, "00").a
    array([ 2., -2.])
    """
    return lanczos_calculation(H, O, count, method, beta, inner, "lanczos_coefficients")


def lanczos_calculation(
    H: Any,
    O: Any,
    count: int | None,
    method: str,
    beta: float,
    inner: str,
    user: str,
    needs_grade: bool = True,
) -> Calculation[Lanczos]:
    system = as_system(H)
    wanted = UNCAPPED if count is None else arguments.integer(count, "count", 0)
    if count is None and system.qubits == math.inf:
        raise ValueError("an infinite lattice has no last Lanczos coefficient; give a count")
    seed = any_seed(system, O, beta, inner, user)

    def short(engine: HasChain) -> Cost | None:
        return None if needs_grade or method != "auto" else engine.short_chain_cost(wanted)

    def cost(engine: HasChain) -> Cost:
        return short(engine) or engine.coefficients_cost(wanted)

    def compute(chosen: str, engine: HasChain) -> Lanczos:
        if short(engine):
            found = engine.leading_coefficients(wanted)
        else:
            found = engine.coefficients(wanted, seed.certify)
        methods, found = best_coefficients(among, chosen, found, wanted)
        if (grade := found.certified) is None or grade.lower < found.lower:
            grade = Count.between(found.lower, found.upper, methods, engine.resolution)
        if grade.lower - 1 < min(wanted, grade.upper - 1):
            warn_inexact(
                f"rounding leaves the grade at {grade}; the sequence stops at the certain part"
            )
        b = Lanczos(*found.values(wanted), methods, grade, found.diagonal(wanted, seed.centre or 0))
        return b.labelled("lanczos", n=np.arange(1, len(b) + 1))

    among = choice(system, (seed.capability,), seed.operands, method, cost, user)
    return among.then(compute)
