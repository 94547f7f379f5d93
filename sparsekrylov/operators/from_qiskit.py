"""Reading Qiskit's operators and states. Its qubit i, the i-th factor from the right, is site i."""

from typing import Any

from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks


def read_operator(value: Any, name: str) -> Any:
    """What is not Qiskit's is returned as it is."""
    if is_instance(value, "qiskit.quantum_info", "SparsePauliOp", "Pauli"):
        return _pauli_masks(value, name)
    if is_instance(value, "qiskit.quantum_info", "Operator", "Statevector", "DensityMatrix"):
        return value.reverse_qargs().data
    return value


def _pauli_masks(operator: Any, name: str) -> PauliMasks:
    from qiskit.quantum_info import SparsePauliOp

    sites = range(operator.num_qubits)[::-1]  # as in a label
    try:
        terms = [(label, sites, complex(c)) for label, c in SparsePauliOp(operator).to_list()]
    except TypeError:
        raise ValueError(f"{name} has free parameters; bind them with assign_parameters") from None
    return PauliMasks.from_factors(operator.num_qubits, terms)
