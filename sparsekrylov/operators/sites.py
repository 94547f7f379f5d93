"""The sites of a Hilbert space, as far as an operator or a state tells them.

A `basis` is one of: a QuSpin basis; a tuple of the sites' dimensions; `NoSites`; or None for a
plain matrix, which is taken to be on whatever sites it meets.
"""

from dataclasses import dataclass
from typing import Any

from sparsekrylov.operators import quspin_basis
from sparsekrylov.operators.quspin_basis import spin_dimensions


@dataclass(frozen=True)
class NoSites:
    """A space that is no product of known sites. A `lost` one may be any other of its dimension."""

    description: str
    lost: bool = False


def is_all_qubits(basis: Any) -> bool:
    """Whether the basis is that of Kronecker products of qubits, in their order."""
    if isinstance(basis, tuple):
        return set(basis) == {2}
    return quspin_basis.is_all_qubits(basis)


def describe(basis: Any) -> str:
    if isinstance(basis, NoSites):
        return basis.description
    if isinstance(basis, tuple):
        return f"sites of dimensions {list(basis)}"
    return f"a {type(basis).__name__} of {basis.Ns} states"


def require_all_qubits(basis: Any, user: str, name: str) -> None:
    """A plain matrix passes: it is for its dimension to tell."""
    if basis is not None and not is_all_qubits(basis):
        raise ValueError(
            f"{user} needs qubits on their full basis, with no symmetry sector, "
            f"but {name} is on {describe(basis)}"
        )


def require_same_sites(ours: Any, theirs: Any, name: str, other: str = "H") -> None:
    """Of two objects of one dimension, whose entries are about to be set against each other."""
    both = ours, theirs
    if any(basis is None or (isinstance(basis, NoSites) and basis.lost) for basis in both):
        return
    if all(map(quspin_basis.is_basis, both)):
        if not quspin_basis.same_basis(*both):
            raise ValueError(
                f"{name} is built on another QuSpin basis or symmetry sector than {other}"
            )
    elif (spin_dimensions(ours) or ours) != (spin_dimensions(theirs) or theirs):
        raise ValueError(
            f"{name} is on {describe(ours)}, but {other} is on {describe(theirs)}; "
            "build both on the same sites, in the same order"
        )
