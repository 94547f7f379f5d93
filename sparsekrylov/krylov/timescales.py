"""The Zeno and Heisenberg times. Neither needs a diagonalisation."""

import math
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.engines.system import as_system
from sparsekrylov.operators.convert import entries, frobenius

_SPARSE_SLOWDOWN = 200  # of one multiplication in a sparse product, against one in BLAS


def zeno_time(H: Any, O: Any) -> float:
    """tau = ||O|| / ||[H, O]||, so that F(O, O(t))^2 = 1 - t^2 / tau^2 at first.

    It is infinite for a conserved O.

    >>> round(zeno_time([[1, 0], [0, -1]], "X0"), 12)
    0.5
    """
    system = as_system(H)
    observable, size = system.observable(O), system.dimension
    A, B = system.centred, observable.matrix / observable.norm
    work = float(np.diff(A.indptr).astype(float) @ np.diff(B.indptr))
    memory.require(64 * min(work, float(size) ** 2), "the commutator [H, O]", system.memory_limit)
    if work > size**2:
        product = (A.toarray() if work * _SPARSE_SLOWDOWN > size**3 else A) @ B.toarray()
    else:
        product = A @ B
    rate = frobenius(entries(product - product.conj().T))
    rounding = max(system.hamiltonian.rounding, observable.rounding)
    return 1 / rate if rate > 10 * rounding * system.norm_bound else math.inf


def heisenberg_time(H: Any) -> float:
    """2 pi over the mean level spacing (E_max - E_min) / (D - 1). It is infinite for one level.

    >>> round(heisenberg_time([[1, 0], [0, -1]]) / math.pi, 12)
    1.0
    """
    system = as_system(H)
    if system.width <= system.resolution() / 10:
        return math.inf
    return 2 * math.pi * (system.dimension - 1) / system.width
