"""Operators such as S+, c or a Fourier mode, which are A + iB with Hermitian A and B."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.linalg.storage import Matrix, entries
from sparsekrylov.operators import from_quspin
from sparsekrylov.operators.convert import as_matrix, is_pauli_text, unwrap
from sparsekrylov.operators.observables import checked, on_sites, spin_sector
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.pauli import PauliMasks, coefficient, count_qubits, parse_terms
from sparsekrylov.operators.text import written_terms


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


def read_terms(terms: Any, dimension: int, basis: Any, name: str) -> PauliMasks | Matrix:
    """Pauli strings with complex coefficients, on all states of qubits or in a sector."""
    label = f"{name} {terms!r}"
    in_sector = spin_sector(basis, label)
    qubits = basis.N if in_sector else count_qubits(dimension, label)
    factors: list[Any] = []
    for string, value in written_terms(terms, name):
        letters, sites, _ = parse_terms(qubits, {string: 1}, name)[0]
        halves = (value.real, value.imag) if np.iscomplexobj(value) else (value, 0)
        factors.append((letters, sites, complex(*(coefficient(x, string, name) for x in halves))))
    if in_sector:
        return from_quspin.pauli_matrix(factors, basis, label)
    return PauliMasks.from_factors(qubits, factors)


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
