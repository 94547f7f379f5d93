"""The norm of [H, O], from the Pauli strings of both, or else from their matrices."""

import math

import numpy as np

from sparsekrylov import memory
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.engines.capabilities import FindsRate, MatrixEngine
from sparsekrylov.linalg.storage import SMALL, dense, frobenius

_CONSERVED = 10  # roundings of ||H||, under which a commutator counts as 0
_PRODUCTS_AT_ONCE = 2**22
_SPARSE_SLOWDOWN = 30  # of one multiplication in a sparse-times-dense product, against one in BLAS


class Commutator(MatrixEngine[HamiltonianSystem], FindsRate):
    method = "commutator"

    def rate(self) -> float:
        system, O = self.system, self.observables[0]
        rate, rounding = self._norm() / O.norm, max(system.generator.rounding, O.rounding)
        return rate if rate > _CONSERVED * rounding * system.norm_bound else 0.0

    def _norm(self) -> float:
        system, O = self.system, self.observables[0]
        H, size = system.generator, system.dimension
        if H.paulis and O.paulis:
            return H.paulis.commutator_norm(O.paulis) * math.sqrt(size)
        work = H.row_entries * O.row_entries
        if work > size or size <= SMALL:  # the product is dense
            memory.require(64.0 * size**2, "the commutator [H, O]")
            A = system.centred_array
            product = (dense(A) if H.row_entries * _SPARSE_SLOWDOWN > size else A) @ dense(O.array)
            return frobenius(product - product.conj().T)
        if size * work <= _PRODUCTS_AT_ONCE and not H.paulis:
            product = H.matrix @ O.matrix
            return frobenius((product - product.T.conj(copy=False)).data)
        norms = []
        for rows in np.array_split(np.arange(size), int(size * work // _PRODUCTS_AT_ONCE) + 1):
            left = O.matrix[rows]
            needed = np.unique(left.indices)
            norms.append(
                frobenius((H.rows(rows) @ O.matrix - left[:, needed] @ H.rows(needed)).data)
            )
        return math.hypot(*norms)
