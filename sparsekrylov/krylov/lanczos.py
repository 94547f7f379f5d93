"""Lanczos coefficients of an operator."""

import math
from functools import partial
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import as_system
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import FindsCoefficients
from sparsekrylov.engines.chooser import Calculation, best_coefficients, certified_grade, planned
from sparsekrylov.krylov.methods import choice
from sparsekrylov.result import Count, Lanczos, warn_inexact


@planned
def lanczos_coefficients(
    H: Any, O: Any, count: int | None = None, method: str = "auto"
) -> Calculation[Lanczos]:
    """b_1, b_2, ... in [H, W_n] = b_(n+1) W_(n+1) + b_n W_(n-1), with W_0 = O / ||O||.

    The sequence ends after `count` coefficients, or after all M - 1 for the grade M. `.error` is
    each one's sensitivity to rounding. "auto" takes each coefficient from the method that knows it
    best: "strings" or "sparse" for the early ones of a local H, and "spectral" for the rest.
    H may be a `PauliSum` of any size, or a `Lattice`.

    >>> import sparsekrylov as sk
    >>> H = sk.hamiltonian(2, {"X0 X1": 2, "Z0": 1, "Z1": 1})
    >>> sk.lanczos_coefficients(H, "X0")
    Lanczos([2, 4, 2], method='spectral')
    """
    system = as_system(H)
    wanted = UNCAPPED if count is None else arguments.integer(count, "count", 0)
    if count is None and system.qubits == math.inf:
        raise ValueError("an infinite lattice has no last Lanczos coefficient; give a count")
    observable = system.observable(O)

    def cost(engine: FindsCoefficients) -> Cost:
        return engine.coefficients_cost(wanted)

    def compute(chosen: str, engine: FindsCoefficients) -> Lanczos:
        found = engine.coefficients(wanted, partial(certified_grade, system, observable, UNCAPPED))
        methods, found = best_coefficients(among, chosen, found, wanted)
        if (grade := found.certified) is None or grade.lower < found.lower:
            grade = Count.between(found.lower, found.upper, methods, engine.resolution)
        if grade.lower - 1 < min(wanted, grade.upper - 1):
            warn_inexact(
                f"rounding leaves the grade at {grade}; the sequence stops at the certain part"
            )
        b = Lanczos(*found.values(wanted), methods, grade)
        return b.labelled("lanczos", n=np.arange(1, len(b) + 1))

    operands = ([observable],)
    among = choice(system, (FindsCoefficients,), operands, method, cost, "lanczos_coefficients")
    return among.then(compute)
