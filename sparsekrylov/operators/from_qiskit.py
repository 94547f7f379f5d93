"""Reading Qiskit's operators and states. Its qubit i, the i-th factor from the right, is site i."""

from typing import Any

from sparsekrylov import memory
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks
from sparsekrylov.operators.pauli_sum import PauliSum

_INFO = "qiskit.quantum_info"
_PAULI_SUMS = "SparsePauliOp", "Pauli", "SparseObservable"
_TERM_BYTES = 500.0  # of one Pauli string on its way through Python's lists


def read_operator(value: Any, name: str) -> Any:
    """What is not Qiskit's is returned as it is."""
    if is_instance(value, _INFO, *_PAULI_SUMS):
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
    if is_instance(value, _INFO, *_PAULI_SUMS, "Clifford"):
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
    if not is_instance(value, _INFO, *_PAULI_SUMS):
        return None
    return PauliSum.from_factors(value.num_qubits, _factors(value, name))


def _factors(operator: Any, name: str) -> list[tuple[str, list[int], complex]]:
    from qiskit.quantum_info import SparsePauliOp

    if is_instance(operator, _INFO, "SparseObservable"):
        projectors = (sum(p not in "XYZ" for p in term[0]) for term in operator.to_sparse_list())
        count = sum(2.0 ** min(n, 99) for n in projectors)  # each is a sum of two Pauli matrices
        memory.require(_TERM_BYTES * count, f"{name} as {count:.3g} Pauli strings")
        return operator.as_paulis().to_sparse_list()
    terms = []
    for label, c in SparsePauliOp(operator).to_list():
        sites = [site for site, p in enumerate(label[::-1]) if p != "I"]
        try:
            terms.append((label[::-1].replace("I", ""), sites, complex(c)))
        except TypeError:
            message = f"{name} has free parameters; bind them with assign_parameters"
            raise ValueError(message) from None
    return terms
