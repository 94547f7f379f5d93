"""Lanczos coefficients of an operator."""

import warnings
from typing import Any

from sparsekrylov import arguments
from sparsekrylov.engines.choice import choose
from sparsekrylov.engines.engine import UNCAPPED
from sparsekrylov.engines.methods import OPERATOR_CHAINS
from sparsekrylov.engines.system import as_hamiltonian
from sparsekrylov.result import Count, InexactWarning, Lanczos


def lanczos_coefficients(H: Any, O: Any, count: int | None = None, method: str = "auto") -> Lanczos:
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
    method, engine = choose(
        OPERATOR_CHAINS,
        method,
        lambda engine: engine.coefficients_cost(wanted),
        system,
        [system.observable(O)],
    )
    found = engine.coefficients(wanted)
    evidence = (
        (method, engine.resolution) if found.certified is None else ("modular", found.certified)
    )
    grade = Count(found.lower, found.upper - found.lower, *evidence)
    if grade.lower - 1 < min(wanted, grade.upper - 1):
        message = f"rounding leaves the grade at {grade}; the sequence stops at the certain part"
        warnings.warn(message, InexactWarning, stacklevel=2)
    return Lanczos(*found.values(wanted), method, grade)
