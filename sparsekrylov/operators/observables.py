"""Observables, placed on the Hilbert space of their Hamiltonian."""

from collections.abc import Iterator, Sequence
from numbers import Number
from typing import Any, TypeVar

import numpy as np

from sparsekrylov.operators import from_pennylane, from_quspin
from sparsekrylov.operators.convert import as_hermitian, basis_of, is_pauli_text
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks, count_qubits, parse_terms
from sparsekrylov.operators.quspin_basis import is_spin_half
from sparsekrylov.operators.sites import (
    describe,
    is_all_qubits,
    require_all_qubits,
    require_same_sites,
)

AnyOperator = TypeVar("AnyOperator", bound=Operator)


def as_observable(value: Any, dimension: int, basis: Any, name: str = "observable") -> Operator:
    """A checked, non-zero observable. `basis` is `basis_of` the Hamiltonian."""
    if from_pennylane.is_operator(value):
        raise TypeError(
            f"{name} is a PennyLane operator, whose wires can be placed only under a Hamiltonian, "
            "since a circuit may number its own otherwise; pass a Pauli string such as 'Z0'"
        )
    if is_pauli_text(value):
        observable = _from_strings(value, dimension, basis, name)
    else:
        observable = as_hermitian(value, name)
    return checked(observable, value, dimension, basis, name)


def checked(
    observable: AnyOperator, value: Any, dimension: int, basis: Any, name: str
) -> AnyOperator:
    """The `observable` that was read from `value`, if it is non-zero and on the sites of H."""
    if observable.dimension != dimension:
        shapes = (observable.dimension,) * 2, (dimension,) * 2
        raise ValueError(f"{name} has shape {shapes[0]}, but H has shape {shapes[1]}")
    require_same_sites(basis_of(value), basis, name)
    if not observable.norm:
        raise ValueError(f"{name} is zero, so it cannot be normalised")
    return observable


def on_sites(value: Any, dimension: int, basis: Any, name: str) -> Any:
    """A PennyLane operator on the sites of a Hamiltonian. All else is returned as it is."""
    value = from_pennylane.as_terms(value, name)
    if not from_pennylane.is_operator(value):
        return value
    require_all_qubits(basis, f"{name}, from PennyLane,", "H")
    return from_pennylane.read_operator(value, name, count_qubits(dimension, name))


def each_observable(values: Any) -> dict[str, Any]:
    """One observable or several, in the order given, by their names in messages."""
    if isinstance(values, Iterator) or is_instance(values, "qiskit.quantum_info", "PauliList"):
        values = list(values)
    if not _is_several(values):
        return {"observable": values}
    if not len(values):
        raise ValueError("observables must hold at least one observable, got none")
    return {f"observables[{k}]": O for k, O in enumerate(values)}


def listed(values: Any) -> list[Any]:
    """One observable or several, each as it was given."""
    several = isinstance(values, Iterator) or is_instance(
        values, "qiskit.quantum_info", "PauliList"
    )
    return list(values) if several or _is_several(values) else [values]


def _is_several(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim == 3 or values.dtype.kind in "OU"
    if isinstance(values, str | range) or not isinstance(values, Sequence):
        return False
    row = values[0] if values else None
    return not (isinstance(row, list | tuple) and row and isinstance(row[0], Number))


def spin_sector(basis: Any, label: str, remedy: str = "an operator") -> bool:
    """Whether the spins 1/2, which `label` needs, are in a symmetry sector."""
    if basis is None or is_all_qubits(basis):
        return False
    if not is_spin_half(basis):
        raise ValueError(
            f"{label} needs spin-1/2 sites, but H is on {describe(basis)}; pass {remedy}"
        )
    return True


def _from_strings(terms: Any, dimension: int, basis: Any, name: str) -> Operator:
    label = f"{name} {terms!r}"
    if not spin_sector(basis, label):
        return Operator(PauliMasks.parse(count_qubits(dimension, label), terms, name))
    matrix = from_quspin.pauli_matrix(parse_terms(basis.N, terms, name), basis, label)
    return as_hermitian(matrix, name)
