"""A unitary that is applied again and again."""

from typing import Any

from scipy import sparse

from sparsekrylov.operators.circuit import Circuit
from sparsekrylov.operators.convert import as_matrix, basis_of
from sparsekrylov.operators.operator import EPS, Operator
from sparsekrylov.operators.unitary import as_unitary


class Floquet:
    """Stands where H does: one step of time is O -> U† O U.

    `U` is a unitary matrix of any kind that H may be, a `Circuit`, a `Propagator`, or a circuit of
    Qiskit or PennyLane (qubit i is site i).

    >>> import numpy as np
    >>> import sparsekrylov as sk
    >>> hadamard = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    >>> sk.krylov_grade(sk.Floquet(hadamard), "Z0").value
    2
    """

    def __init__(self, U: Any) -> None:
        source = as_unitary(U, "U")
        # PennyLane's gates have a `basis` of another meaning.
        self.basis = None if isinstance(source, Circuit) else basis_of(U)
        matrix = as_matrix(source.matrix(), "U")[0].astype(complex, copy=False)
        if sparse.issparse(matrix):
            matrix.eliminate_zeros()
        # A unitary is itself the result of a computation, so it carries more than one rounding.
        self.unitary = Operator(matrix, max(30 * EPS, source.rounding))

    def __repr__(self) -> str:
        return f"Floquet(dimension={self.unitary.dimension})"
