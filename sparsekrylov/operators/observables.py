"""Observables, placed on the Hilbert space of their Hamiltonian."""

from collections.abc import Iterator, Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.linalg.storage import frobenius
from sparsekrylov.operators import from_quspin
from sparsekrylov.operators.convert import as_hermitian, is_pauli_text
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks, count_qubits


def as_observable(value: Any, dimension: int, basis: Any, name: str = "observable") -> Operator:
    """A checked, non-zero observable. `basis` is `basis_of` the Hamiltonian."""
    if is_pauli_text(value):
        observable = _from_strings(value, dimension, basis, name)
    else:
        observable = as_hermitian(value, name)
    if observable.dimension != dimension:
        shapes = (observable.dimension,) * 2, (dimension,) * 2
        raise ValueError(f"{name} has shape {shapes[0]}, but H has shape {shapes[1]}")
    own = getattr(value, "basis", None)
    if own is not None and hasattr(basis, "Ns") and _sector(own) != _sector(basis):
        raise ValueError(f"{name} is built on another QuSpin basis or symmetry sector than H")
    if own is not None and (paulis := from_quspin.terms_in_sector(value)):
        _restrict(paulis, own, name)
    if not observable.norm:
        raise ValueError(f"{name} is zero, so it cannot be normalised")
    return observable


def as_observables(values: Any, dimension: int, basis: Any) -> list[Operator]:
    """One observable or several, in the order given."""
    if isinstance(values, Iterator) or is_instance(values, "qiskit.quantum_info", "PauliList"):
        values = list(values)
    if not _is_several(values):
        return [as_observable(values, dimension, basis)]
    if not len(values):
        raise ValueError("observables must hold at least one observable, got none")
    return [as_observable(O, dimension, basis, f"observables[{k}]") for k, O in enumerate(values)]


def _is_several(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim == 3 or values.dtype.kind in "OU"
    if isinstance(values, str) or not isinstance(values, Sequence):
        return False
    row = values[0] if values else None
    return not (isinstance(row, list | tuple) and row and isinstance(row[0], Number))


def _sector(basis: Any) -> tuple[Any, ...]:
    blocks = getattr(basis, "blocks", {}).items()
    numbers = sorted(value for key, value in blocks if key != "a" and value is not None)
    return np.asarray(getattr(basis, "states", [])).tolist(), numbers


def _from_strings(terms: Any, dimension: int, basis: Any, name: str) -> Operator:
    label = f"{name} {terms!r}"
    if basis is None or from_quspin.is_all_qubits(basis):
        return Operator(PauliMasks.parse(count_qubits(dimension, label), terms, name))
    if not from_quspin.is_spin_half(basis):
        sites = f"dimensions {basis}" if isinstance(basis, tuple) else f"a {type(basis).__name__}"
        raise ValueError(f"{label} needs spin-1/2 sites, but H is on {sites}; pass an operator")
    return _restrict(PauliMasks.parse(basis.N, terms, name), basis, label)


def _restrict(paulis: PauliMasks, basis: Any, name: str) -> Operator:
    """P† O P for the sector's isometry P, provided that O P stays in the range of P."""
    embedding = basis.get_proj(np.complex128).tocoo()
    images, amplitudes = paulis.images(embedding.row.astype(np.int64))
    # Only the product states that occur are numbered: a small sector may have many sites.
    states, rows = np.unique(np.column_stack([embedding.row, images]), return_inverse=True)
    rows, shape = rows.reshape(len(images), -1), (len(states), basis.Ns)
    P = sparse.csr_array((embedding.data, (rows[:, 0], embedding.col)), shape=shape)
    values = (amplitudes * embedding.data[:, None]).ravel()
    columns = np.repeat(embedding.col, images.shape[1])
    OP = sparse.csr_array((values, (rows[:, 1:].ravel(), columns)), shape=shape)
    inside = (P.conj().T @ OP).tocsr()
    tolerance = 1e-14 * np.abs(paulis.coefficients).sum()
    if frobenius((OP - P @ inside).data) > 10 * tolerance * np.sqrt(basis.Ns):
        raise ValueError(
            f"{name} leaves the symmetry sector of H; "
            "use an observable with H's symmetries, or build H on the full basis"
        )
    for part in (inside.data.real, inside.data.imag):
        part[np.abs(part) < tolerance] = 0
    return as_hermitian(inside, name)
