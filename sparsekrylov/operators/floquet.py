"""A unitary that is applied again and again."""

from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import memory
from sparsekrylov.operators.convert import as_square, basis_of, is_instance
from sparsekrylov.operators.operator import EPS, Operator, random_states


class Floquet:
    """Stands where H does: one step of time is O -> U† O U.

    `U` is a unitary matrix of any kind that H may be, or a Qiskit circuit (qubit i is site i).

    >>> import sparsekrylov as sk
    >>> hadamard = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    >>> sk.krylov_grade(sk.Floquet(hadamard), "Z0").value
    2
    """

    def __init__(self, U: Any) -> None:
        if is_instance(U, "qiskit", "QuantumCircuit"):
            U = _from_circuit(U)
        (matrix, rounding), self.basis = as_square(U, "U"), basis_of(U)
        matrix = sparse.csr_array(matrix, dtype=complex)
        matrix.eliminate_zeros()
        x = random_states(np.random.default_rng(0), 2, matrix.shape[0]).T
        defect = np.abs(matrix.conj().T @ (matrix @ x) - x).max()
        if defect > max(1e-9, 100 * rounding):
            raise ValueError(f"U is not unitary: U†U differs from the identity by {defect:.2g}")
        # A unitary is itself the result of a computation, so it carries more than one rounding.
        self.unitary = Operator(matrix, max(30 * EPS, rounding, defect / 3))

    def __repr__(self) -> str:
        return f"Floquet(dimension={self.unitary.dimension})"


def _from_circuit(circuit: Any) -> Any:
    from qiskit import QiskitError, quantum_info

    memory.require(64 * 4.0**circuit.num_qubits, f"the matrix of {circuit.num_qubits} qubits")
    try:
        return quantum_info.Operator(circuit)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"U must be a circuit of bound, unitary gates: {error}") from None
