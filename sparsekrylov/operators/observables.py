"""Observables, placed on the Hilbert space of their Hamiltonian."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.operators.convert import Hermitian, as_hermitian, frobenius, is_instance
from sparsekrylov.operators.pauli import PauliSum, count_qubits


def as_observable(value: Any, dimension: int, basis: Any, name: str = "observable") -> Hermitian:
    """A checked, non-zero observable. `basis` is the Hamiltonian's QuSpin basis, or None."""
    if isinstance(value, str | Mapping):
        observable = _from_strings(value, dimension, basis, name)
    else:
        observable = as_hermitian(value, name)
    if observable.matrix.shape[0] != dimension:
        raise ValueError(
            f"{name} has shape {observable.matrix.shape}, but H has shape {(dimension, dimension)}"
        )
    own = getattr(value, "basis", None)
    if own is not None and basis is not None and _sector(own) != _sector(basis):
        raise ValueError(f"{name} is built on another QuSpin basis or symmetry sector than H")
    if not observable.matrix.nnz:
        raise ValueError(f"{name} is zero, so it has no Krylov space and cannot be normalised")
    return observable


def as_observables(values: Any, dimension: int, basis: Any) -> list[Hermitian]:
    """One observable or several, in the order given."""
    if isinstance(values, Iterator):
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
    blocks = {key: value for key, value in getattr(basis, "blocks", {}).items() if key != "a"}
    return np.asarray(getattr(basis, "states", [])).tolist(), sorted(blocks.values())


def _from_strings(terms: Any, dimension: int, basis: Any, name: str) -> Hermitian:
    if basis is None:
        qubits = count_qubits(dimension, f"{name} {terms!r}")
        return Hermitian(PauliSum.parse(qubits, terms, name).matrix())
    spins = is_instance(basis, "quspin.basis", "spin_basis_1d", "spin_basis_general")
    if not spins or basis.sps != 2:
        raise ValueError(
            f"{name} {terms!r} needs a spin-1/2 basis, but H is on a {type(basis).__name__} "
            "of other sites; pass a QuSpin operator on that basis"
        )
    paulis = PauliSum.parse(basis.N, terms, name)
    if dimension == 2**basis.N and (np.diff(basis.states.astype(np.int64)) == -1).all():
        return Hermitian(paulis.matrix())
    return _restrict(paulis, basis, f"{name} {terms!r}")


def _restrict(paulis: PauliSum, basis: Any, name: str) -> Hermitian:
    """P† O P for the sector's isometry P, provided that O P stays in the range of P."""
    embedding = basis.get_proj(np.complex128).tocoo()
    images, amplitudes = paulis.columns(embedding.row.astype(np.int64))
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
