"""Reading Qiskit's operators and states. Its qubit i, the i-th factor from the right, is site i."""

from typing import Any

from sparsekrylov import memory
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks
from sparsekrylov.operators.pauli_sum import PauliSum

_INFO = "qiskit.quantum_info"


def read_operator(value: Any, name: str) -> Any:
    """What is not Qiskit's is returned as it is."""
    if is_instance(value, _INFO, "SparsePauliOp", "Pauli"):
        return PauliMasks.from_factors(value.num_qubits, _factors(value, name))
    if is_instance(value, _INFO, "Operator", "Statevector", "DensityMatrix"):
        return value.reverse_qargs().data
    if is_instance(value, "qiskit.circuit", "Gate") or is_instance(value, _INFO, "Clifford"):
        from qiskit.quantum_info import Operator

        memory.require(64 * 4.0 ** min(value.num_qubits, 99), f"the matrix of {name}")
        return Operator(value).reverse_qargs().data
    if is_instance(value, _INFO, "SuperOp", "Choi", "Chi", "PTM", "Kraus", "Stinespring"):
        raise TypeError(f"{name} must be an operator or a state, got a Qiskit channel")
    return value


def read_basis(value: Any) -> tuple[int, ...] | None:
    """None if it is not Qiskit's, or has one flat dimension as a plain matrix does."""
    if is_instance(value, _INFO, "SparsePauliOp", "Pauli", "Clifford"):
        return (2,) * value.num_qubits
    if is_instance(value, _INFO, "Statevector", "DensityMatrix"):
        dims = value.dims()
    elif is_instance(value, _INFO, "Operator"):
        dims = value.output_dims()
    else:
        return None
    return tuple(dims) if len(dims) > 1 else None


def read_pauli_sum(value: Any, name: str) -> PauliSum | None:
    """For a Hermitian sum on any number of qubits. None if it is not one of Qiskit's."""
    if not is_instance(value, _INFO, "SparsePauliOp", "Pauli"):
        return None
    terms: dict[str, Any] = {}
    for letters, sites, c in _factors(value, name):
        string = " ".join(f"{p}{site}" for site, p in sorted(zip(sites, letters, strict=True)))
        terms[string or "I"] = terms.get(string or "I", 0) + c
    return PauliSum(value.num_qubits, terms)


def _factors(operator: Any, name: str) -> list[tuple[str, list[int], complex]]:
    from qiskit.quantum_info import SparsePauliOp

    terms = []
    for label, c in SparsePauliOp(operator).to_list():
        sites = [site for site, p in enumerate(label[::-1]) if p != "I"]
        try:
            terms.append((label[::-1].replace("I", ""), sites, complex(c)))
        except TypeError:
            message = f"{name} has free parameters; bind them with assign_parameters"
            raise ValueError(message) from None
    return terms
