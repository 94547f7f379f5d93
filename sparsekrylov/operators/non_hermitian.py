"""Operators such as S+, c or a Fourier mode, which are A + iB with Hermitian A and B."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.linalg.storage import Matrix, entries
from sparsekrylov.operators.convert import as_matrix, is_pauli_text, unwrap
from sparsekrylov.operators.observables import checked, on_sites, read_terms
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.pauli import PauliMasks


class NonHermitian(Operator):
    hermitian = False

    @cached_property
    def parts(self) -> list[tuple[complex, Operator]]:
        """(1, A) and (i, B), unless one is zero. Those of a Pauli sum are Pauli sums."""
        if masks := self.paulis:
            values = masks.hermitian_coefficients
            phases = 1j ** (np.bitwise_count(masks.flips & masks.signs) % 4)
            sources = [
                PauliMasks(masks.qubits, masks.flips, masks.signs, _plain(part * phases))
                for part in (values.real, values.imag)
            ]
        else:
            O, adjoint = self.array, self.array.conj().T
            sources = [_plain((O + adjoint) / 2), _plain((O - adjoint) * -0.5j)]
        both = zip((1, 1j), (Operator(source, self.rounding) for source in sources), strict=True)
        return [(phase, part) for phase, part in both if part.norm]


def as_non_hermitian(value: Any, dimension: int, basis: Any, name: str) -> NonHermitian:
    """A checked operator of any kind. `basis` is `basis_of` the Hamiltonian."""
    value = on_sites(value, dimension, basis, name)
    source = read_terms(value, dimension, basis, name) if is_pauli_text(value) else value
    source = unwrap(source, name)
    if isinstance(source, PauliMasks):
        return checked(NonHermitian(source), value, dimension, basis, name)
    matrix, rounding = as_matrix(source, name)
    return checked(NonHermitian(_plain(matrix), rounding), value, dimension, basis, name)


def _plain(array: Matrix) -> Matrix:
    """Real where it can be, and with no stored zeros."""
    if not entries(array).imag.any():
        array = array.real.copy()
    if not sparse.issparse(array):
        return np.ascontiguousarray(array)
    array = sparse.csr_array(array)
    array.eliminate_zeros()
    array.sort_indices()
    return array
