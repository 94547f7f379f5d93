"""Reading PennyLane's operators. Its wire i is site i, and wires with other names are refused."""

from numbers import Integral
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import NotHermitian, PauliMasks
from sparsekrylov.operators.pauli_sum import PauliSum


def is_operator(value: Any) -> bool:
    return is_instance(value, "pennylane.operation", "Operator")


def read_operator(operator: Any, name: str, qubits: int | None = None) -> Any:
    """On so many `qubits`. Without them, the operator must itself name every wire."""
    qubits = _count_sites(operator, name, qubits)
    if operator.pauli_rep is not None:
        return PauliMasks.from_factors(qubits, _factors(operator, name))
    import pennylane as qml

    if isinstance(operator, qml.SparseHamiltonian):
        return operator.sparse_matrix(wire_order=range(qubits))
    memory.require(64 * 4.0 ** min(qubits, 99), f"the matrix of {name}")
    try:
        return np.asarray(qml.matrix(operator, wire_order=range(qubits)))
    except qml.operation.MatrixUndefinedError:
        raise TypeError(f"{name} is PennyLane's {operator.name}, which has no matrix") from None


def read_pauli_sum(value: Any, name: str) -> PauliSum | None:
    """For a Hermitian sum on any number of qubits. None if it is not one of PennyLane's."""
    if not is_operator(value) or value.pauli_rep is None:
        return None
    return PauliSum.from_factors(_count_sites(value, name, None), _factors(value, name))


def as_terms(value: Any, name: str) -> Any:
    """A Pauli sum as a mapping of strings, for any sites. All else is returned as it is."""
    if not is_operator(value) or value.pauli_rep is None:
        return value
    qubits, factors = _last_wire(value, name) + 1, _factors(value, name)
    try:
        return PauliSum.from_factors(qubits, factors).terms or {"I": 0}
    except NotHermitian:  # as a jump may be; whoever needs an observable refuses it
        return {" ".join(map("{}{}".format, P, sites)) or "I": c for P, sites, c in factors}


def _last_wire(operator: Any, name: str) -> int:
    wires = list(operator.wires)
    if named := [wire for wire in wires if not isinstance(wire, Integral) or int(wire) < 0]:
        raise ValueError(
            f"{name} has the wires {named}, which tell no site; number them from 0 by qml.map_wires"
        )
    return int(max(wires, default=0))


def _count_sites(operator: Any, name: str, qubits: int | None) -> int:
    wires, last = set(operator.wires), _last_wire(operator, name)
    if qubits is not None and last >= qubits:
        raise ValueError(f"{name} acts on wire {last}, but the sites count from 0 to {qubits - 1}")
    if qubits is None and len(wires) != last + 1:
        idle = next(wire for wire in range(last + 1) if wire not in wires)
        raise ValueError(
            f"{name} does not act on wire {idle}, so it is unclear whether that is a qubit; add "
            "0 * qml.Identity(range(n)), or number the wires from 0 by qml.map_wires"
        )
    return qubits or last + 1


def _factors(operator: Any, name: str) -> list[tuple[str, list[int], complex]]:
    terms = []
    for word, coefficient in operator.pauli_rep.items():
        if np.ndim(coefficient):
            raise ValueError(f"{name} has a batch of coefficients; pass one operator at a time")
        terms.append(("".join(word.values()), [int(wire) for wire in word], complex(coefficient)))
    return terms
