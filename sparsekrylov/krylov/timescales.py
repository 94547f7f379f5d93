"""The Zeno and Heisenberg times. Neither needs a diagonalisation."""

import math
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.system import as_hamiltonian
from sparsekrylov.linalg.storage import SMALL, dense, frobenius
from sparsekrylov.operators.operator import Operator

_CONSERVED = 10  # roundings of ||H||, under which a commutator counts as 0
_PRODUCTS_AT_ONCE = 2**22
_SPARSE_SLOWDOWN = 200  # of one multiplication in a sparse product, against one in BLAS


@memory.capped
def zeno_time(H: Any, O: Any) -> float:
    """tau = ||O|| / ||[H, O]||, so that F(O, O(t))^2 = 1 - t^2 / tau^2 at first.

    It is infinite for a conserved O.

    >>> round(zeno_time([[1, 0], [0, -1]], "X0"), 12)
    0.5
    """
    system = as_hamiltonian(H, "zeno_time")
    observable = system.observable(O)
    rate = _commutator_norm(system, observable) / observable.norm
    rounding = max(system.generator.rounding, observable.rounding)
    return 1 / rate if rate > _CONSERVED * rounding * system.norm_bound else math.inf


@memory.capped
def heisenberg_time(H: Any) -> float:
    """2 pi over the mean level spacing (E_max - E_min) / (D - 1). It is infinite for one level.

    >>> round(heisenberg_time([[1, 0], [0, -1]]) / math.pi, 12)
    1.0
    """
    system = as_hamiltonian(H, "heisenberg_time")
    if system.width <= system.resolution() / 10:
        return math.inf
    return 2 * math.pi * (system.dimension - 1) / system.width


def _commutator_norm(system: HamiltonianSystem, O: Operator) -> float:
    H, size = system.generator, system.dimension
    if H.paulis and O.paulis:
        return H.paulis.commutator_norm(O.paulis) * math.sqrt(size)
    work = H.row_entries * O.row_entries
    if work > size or size <= SMALL:  # the product is dense
        memory.require(64.0 * size**2, "the commutator [H, O]")
        A = system.centred_array
        product = (dense(A) if work * _SPARSE_SLOWDOWN > size**2 else A) @ dense(O.array)
        return frobenius(product - product.conj().T)
    norms = []
    for rows in np.array_split(np.arange(size), int(size * work // _PRODUCTS_AT_ONCE) + 1):
        left = O.matrix[rows]
        needed = np.unique(left.indices)
        norms.append(frobenius((H.rows(rows) @ O.matrix - left[:, needed] @ H.rows(needed)).data))
    return math.hypot(*norms)
