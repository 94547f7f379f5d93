"""Observables, placed on the Hilbert space of their Hamiltonian."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Number
from typing import Any, TypeVar

import numpy as np

from sparsekrylov.linalg.storage import Matrix
from sparsekrylov.operators import from_pennylane, from_quspin
from sparsekrylov.operators.convert import as_hermitian, basis_of, is_pauli_text
from sparsekrylov.operators.factors import factors_of
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks, coefficient, count_qubits, parse_terms
from sparsekrylov.operators.quspin_basis import is_spin_half
from sparsekrylov.operators.sites import (
    NoSites,
    describe,
    is_all_qubits,
    require_all_qubits,
    require_same_sites,
)
from sparsekrylov.operators.text import written_terms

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


def common_basis(basis: Any, dimension: int, operands: Iterable[Any]) -> Any:
    """That of H. A plain matrix is on the sites of the first operand that is not on qubits."""
    told = (basis_of(x) for x in operands if getattr(x, "shape", ())[:1] == (dimension,))
    known = (x for x in told if x is not None and not (isinstance(x, NoSites) and x.lost))
    return next((x for x in known if not is_all_qubits(x)), None) if basis is None else basis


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


def read_terms(terms: Any, dimension: int, basis: Any, name: str) -> PauliMasks | Matrix:
    """Pauli strings with any complex coefficients."""

    def parse(count: int) -> Iterator[Any]:
        for string, value in written_terms(terms, name):
            letters, sites, _ = parse_terms(count, {string: 1}, name)[0]
            halves = (value.real, value.imag) if np.iscomplexobj(value) else (value, 0)
            yield letters, sites, complex(*(coefficient(x, string, name) for x in halves))

    return _placed(lambda count: list(parse(count)), dimension, basis, f"{name} {terms!r}")


def _from_strings(terms: Any, dimension: int, basis: Any, name: str) -> Operator:
    label = f"{name} {terms!r}"
    placed = _placed(lambda count: parse_terms(count, terms, name), dimension, basis, label)
    return Operator(placed) if isinstance(placed, PauliMasks) else as_hermitian(placed, name)


def _placed(parse: Callable[[int], Any], dimension: int, basis: Any, label: str) -> Any:
    """On all states of qubits, in a sector, or on the qubits among other sites.

    `parse` gives the terms for a number of sites.
    """
    sites = None if basis is None or is_all_qubits(basis) else factors_of(dimension, basis)
    if sites and sites.qubits:
        return sites.pauli_matrix(parse(len(sites.dims)), label)
    if spin_sector(basis, label):
        return from_quspin.pauli_matrix(parse(basis.N), basis, label)
    qubits = count_qubits(dimension, label)
    return PauliMasks.from_factors(qubits, parse(qubits))
