"""Lanczos coefficients of an operator."""

from functools import partial
from typing import Any

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import as_hamiltonian
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import FindsCoefficients
from sparsekrylov.engines.chooser import Calculation, certified_grade, planned
from sparsekrylov.krylov.methods import choice
from sparsekrylov.result import Count, Lanczos, warn_inexact


@planned
def lanczos_coefficients(
    H: Any, O: Any, count: int | None = None, method: str = "auto"
) -> Calculation[Lanczos]:
    """b_1, b_2, ... in [H, W_n] = b_(n+1) W_(n+1) + b_n W_(n-1), with W_0 = O / ||O||.

    The sequence ends after `count` coefficients, or after all M - 1 for the grade M. `.error` is
    each one's sensitivity to rounding. The spectral method takes time O(M count).

    >>> import sparsekrylov as sk
    >>> H = sk.hamiltonian(2, {"X0 X1": 2, "Z0": 1, "Z1": 1})
    >>> sk.lanczos_coefficients(H, "X0")
    Lanczos([2, 4, 2], method='spectral')
    """
    system = as_hamiltonian(H, "lanczos_coefficients")
    wanted = UNCAPPED if count is None else arguments.integer(count, "count", 0)
    observable = system.observable(O)

    def cost(engine: FindsCoefficients) -> Cost:
        return engine.coefficients_cost(wanted)

    def compute(chosen: str, engine: FindsCoefficients) -> Lanczos:
        found = engine.coefficients(wanted, partial(certified_grade, system, observable, UNCAPPED))
        if (grade := found.certified) is None:
            grade = Count(found.lower, found.upper - found.lower, chosen, engine.resolution)
        if grade.lower - 1 < min(wanted, grade.upper - 1):
            warn_inexact(
                f"rounding leaves the grade at {grade}; the sequence stops at the certain part"
            )
        return Lanczos(*found.values(wanted), chosen, grade)

    return choice(system, (FindsCoefficients,), ([observable],), method, cost).then(compute)
