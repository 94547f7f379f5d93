"""Pure states whose Krylov space is wanted: vectors, bit strings and the thermofield double."""

import re
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import memory
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.convert import as_state
from sparsekrylov.operators.observables import spin_sector
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import count_qubits

THERMOFIELD = "thermofield"
_OUTSIDE = 1e-12  # a weight outside a sector, above the rounding of QuSpin's projector


def is_bit_string(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[01]+", value))


def is_thermofield(value: Any) -> bool:
    return isinstance(value, str) and value == THERMOFIELD


def is_state(value: Any) -> bool:
    """Whether it is meant as a state, where an operator could stand too."""
    if isinstance(value, str):
        return is_bit_string(value) or is_thermofield(value)
    if isinstance(value, list | tuple) and value:
        column = isinstance(value[0], list | tuple) and len(value[0]) == 1 < len(value)
        return column or isinstance(value[0], Number)
    if is_instance(value, "qiskit.quantum_info", "Statevector"):
        return True
    shape = getattr(value, "shape", None)
    return isinstance(shape, tuple) and (len(shape) == 1 or (shape[1:] == (1,) and shape[0] > 1))


def read_state(value: Any, dimension: int, basis: Any) -> tuple[np.ndarray, float]:
    """As `as_state`, but also from bits such as "0101", in which 0 stands for Z = +1."""
    if not isinstance(value, str):
        return as_state(value, dimension, basis)
    if not is_bit_string(value):
        raise ValueError(
            f"state must be a vector, bits such as '0101', or {THERMOFIELD!r}; got {value!r}"
        )
    label = f"state {value!r}"
    in_sector = spin_sector(basis, label, "a vector")
    qubits = basis.N if in_sector else count_qubits(dimension, label)
    if len(value) != qubits:
        raise ValueError(f"{label} has {len(value)} bits, but H has {qubits} sites")
    memory.require(32.0 * dimension, f"a state of {qubits} qubits")
    if not in_sector:
        return np.eye(1, dimension, int(value, 2), complex)[0], EPS
    embedding, state = sparse.coo_array(basis.get_proj(np.complex128)), np.zeros(dimension, complex)
    own = embedding.row == int(value, 2)
    state[embedding.col[own]] = embedding.data[own].conj()
    if np.vdot(state, state).real < 1 - _OUTSIDE:
        raise ValueError(
            f"{label} does not lie in the symmetry sector of H; build H on a basis without that "
            "symmetry, or pass a vector of the sector"
        )
    return state, EPS
