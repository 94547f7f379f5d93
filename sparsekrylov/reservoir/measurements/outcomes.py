"""What one shot can show: the joint eigenvalues of observables that commute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import memory
from sparsekrylov.linalg.storage import dense, entries, frobenius
from sparsekrylov.operators.convert import as_hermitian
from sparsekrylov.operators.operator import Operator

MOST_OUTCOMES = 1024  # of one shot; each is simulated like an observable
_SAME = 1e-9  # of an observable's rms: eigenvalues this close are one outcome


@dataclass(frozen=True)
class Outcomes:
    """values[outcome, i] is what observable `members`[i] shows, over its rms.

    There are `projectors` on all outcomes but the last, except that one observable with two
    outcomes needs none: its expectation value tells their probabilities.
    """

    members: list[int]
    values: np.ndarray
    projectors: list[Operator]


def commuting_groups(observables: Sequence[Operator]) -> list[list[int]]:
    """Each observable joins the first group with all of which it commutes."""
    groups: list[list[int]] = []
    x = np.random.default_rng(0).standard_normal((1, observables[0].dimension)) + 0j

    def commute(A: Operator, B: Operator) -> bool:
        AB, BA = (
            P.apply(Q.apply(x, scale=1 / Q.rms), scale=1 / P.rms) for P, Q in ((A, B), (B, A))
        )
        return frobenius(AB - BA) < _SAME * frobenius(x)

    for k, O in enumerate(observables):
        fitting = (group for group in groups if all(commute(O, observables[l]) for l in group))
        if (group := next(fitting, None)) is None:
            groups.append(group := [])
        group.append(k)
    return groups


def outcomes_of(observables: Sequence[Operator], members: list[int]) -> Outcomes:
    own = [observables[k] for k in members]
    if len(own) == 1 and own[0].paulis and len(own[0].paulis.flips) == 1:
        return Outcomes(members, np.array([[1.0], [-1.0]]), [])
    vectors, eigenvalues = _joint_eigenvectors([O.array / O.rms for O in own])
    labels = np.column_stack([_clusters(each) for each in eigenvalues])
    _, first, outcome = np.unique(labels, axis=0, return_index=True, return_inverse=True)
    values = np.transpose(eigenvalues)[first]
    if len(first) > MOST_OUTCOMES:
        raise ValueError(
            f"a shot of the observables {members} has {len(first):,} outcomes, and the limit is "
            f"{MOST_OUTCOMES:,}; share fewer of them, or use noise="
        )
    if values.shape == (2, 1):
        return Outcomes(members, values, [])
    size = len(labels) if sparse.issparse(vectors) else len(labels) ** 2
    memory.require(16.0 * size * len(first), "the projectors on the outcomes of a shot")
    spaces = (vectors[:, outcome.ravel() == m] for m in range(len(first) - 1))
    return Outcomes(members, values, [as_hermitian(V @ V.conj().T, "a projector") for V in spaces])


def _joint_eigenvectors(matrices: list[Any]) -> tuple[Any, list[np.ndarray]]:
    """Each matrix is diagonalised within the common eigenspaces of those before it."""
    size = matrices[0].shape[0]
    if all(np.count_nonzero(O.diagonal()) == np.count_nonzero(entries(O)) for O in matrices):
        return sparse.eye_array(size, format="csc"), [O.diagonal().real for O in matrices]
    memory.require(80.0 * size**2, "the outcomes of a shot")
    vectors = np.eye(size, dtype=np.result_type(*(O.dtype for O in matrices)))
    space, eigenvalues = np.zeros(size, int), []
    for O in matrices:
        eigenvalues.append(values := np.empty(size))
        for own in (space == label for label in np.unique(space)):
            V = vectors[:, own]
            values[own], turn = np.linalg.eigh(dense(V.conj().T @ (O @ V)))
            vectors[:, own] = V @ turn
        space = np.unique(space * size + _clusters(values), return_inverse=True)[1]
    return vectors, eigenvalues


def _clusters(values: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    return np.cumsum(np.diff(values[order], prepend=values.min()) > _SAME)[np.argsort(order)]
