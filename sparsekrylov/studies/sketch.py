"""A few numbers that identify a Hamiltonian or an observable, up to another machine's rounding."""

import zlib
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.dynamics.many_qubits import MOST_STATE_QUBITS
from sparsekrylov.dynamics.system import System
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli_sum import Lattice, PauliSum
from sparsekrylov.operators.quspin_basis import state_labels
from sparsekrylov.studies.fingerprint import describe

_SAME_SPACE = 1e-14  # the first number is a sum of positive terms, good to a few roundings
_SAME_ENTRIES = 1e-13  # of the norm: the rounding of a long sum whose terms cancel


def sketch_of(system: System) -> list[float]:
    """Four numbers that tell two systems apart unless they agree to rounding."""
    if system.qubits > MOST_STATE_QUBITS:
        return [min(system.qubits, 1 / EPS), *_string_checksums(system.strings)]
    checksums = np.array(_checksums(system.generator))
    for place, other in enumerate(system.other_operators, 2):
        checksums += np.array(_checksums(other)) * np.log(place + 1)  # so that no two can trade
    # What a Pauli string means depends on the sector's states, which H's matrix does not show.
    states = state_labels(system.basis).astype(float)
    sector = np.sqrt(states).sum() if len(states) and states[0] + 1 != len(states) else 0
    return [system.dimension + system.period + float(sector), *checksums.tolist()]


def same_sketch(a: Any, b: Any) -> bool:
    same_space = abs(a[0] - b[0]) <= _SAME_SPACE * a[0]
    return same_space and np.abs(np.subtract(a, b)[1:]).max() <= _SAME_ENTRIES * a[1]


def sketch_of_value(value: Any) -> Any:
    """Of an observable, a state or a list of them, as JSON. Texts are kept as they are."""
    if isinstance(value, list | tuple):
        return [sketch_of_value(item) for item in value]
    if isinstance(value, PauliSum | Lattice):
        return {"sketch": [getattr(value, "qubits", 0), *_string_checksums(value.strings)]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" and 0 < value.ndim < 3:
        value = sparse.coo_array(np.atleast_2d(value).astype(complex, copy=False))
    if is_instance(value, "qutip", "Qobj"):
        value = value.to("csr").data_as("csr_matrix")
    if hasattr(value, "tocsr"):
        matrix = value.tocsr().tocoo()
        total = _phased_sum(matrix.row, matrix.col, matrix.data)
        sums = np.linalg.norm(matrix.data), total.real, total.imag
        return {"sketch": [float(x) for x in (matrix.shape[1], *sums)]}
    return describe(value, portable=True)


def same_value(a: Any, b: Any) -> bool:
    """For two results of `sketch_of_value`."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_value, a, b))
    sketches = all(isinstance(x, dict) and "sketch" in x for x in (a, b))
    return a == b or (sketches and same_sketch(a["sketch"], b["sketch"]))


def _phased_sum(rows: np.ndarray, columns: np.ndarray, entries: np.ndarray) -> complex:
    return (entries * np.exp(1j * np.sqrt(2.0 * rows + 3) * np.sqrt(5.0 * columns + 7))).sum()


def _string_checksums(strings: Any) -> list[float]:
    """As `_checksums`, with a number for each string in place of a row and a column."""
    rows = np.array([zlib.crc32(repr(string).encode()) for string in strings.terms], float)
    entries = np.array([*strings.terms.values()])
    total = _phased_sum(rows, np.zeros(len(rows)), entries)
    return [float(np.linalg.norm(entries)), float(total.real), float(total.imag)]


def _checksums(H: Operator) -> list[float]:
    """The norm, and the sum of the entries under irregular phases."""
    if H.paulis:
        rows, columns, entries = H.paulis.flips, H.paulis.signs, H.paulis.coefficients
    else:
        stored = H.matrix.tocoo()
        rows, columns, entries = stored.row, stored.col, stored.data
    total = _phased_sum(rows, columns, entries)
    return [H.norm / H.dimension**0.5 if H.paulis else H.norm, float(total.real), float(total.imag)]
