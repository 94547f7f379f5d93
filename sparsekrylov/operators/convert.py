"""The door: NumPy, SciPy, QuSpin, QuTiP and Qiskit objects become checked arrays."""

import reprlib
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import memory
from sparsekrylov.operators.pauli import PauliSum

EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Hermitian:
    """An exactly Hermitian matrix that shares no memory with the user's object.

    It is real wherever it can be. `rounding` is the relative precision of the entries as given.
    """

    matrix: sparse.csr_array
    rounding: float = EPS

    @property
    def norm(self) -> float:
        return frobenius(self.matrix.data)


def frobenius(array: np.ndarray) -> float:
    """The 2-norm of all entries, free of overflow and underflow."""
    return float(linalg.norm(array.ravel(), check_finite=False)) if array.size else 0.0


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """isinstance for an optional library, which is never imported for the question."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def as_array(value: Any, name: str) -> Any:
    """Any operator or state as a finite NumPy array or a new CSR array, in its own precision."""
    array = _unwrap(value, name)
    if sparse.issparse(array):
        memory.require(8.0 * array.shape[0] + 24 * array.nnz, f"{name}, of shape {array.shape},")
        array = sparse.csr_array(array, copy=True)
        array.sum_duplicates()
    else:
        try:
            array = np.asarray(array)
        except ValueError:  # ragged
            array = np.asarray(None)
    if array.dtype.kind not in "biufc":
        raise TypeError(
            f"{name} must be a NumPy, SciPy, QuSpin, QuTiP or Qiskit operator with numerical "
            f"entries, got {type(value).__name__} {reprlib.repr(value)}"
        )
    if not np.isfinite(entries(array)).all():
        raise ValueError(f"{name} must be finite, but it holds NaN or infinity")
    return array


def entries(array: Any) -> np.ndarray:
    return array.data if sparse.issparse(array) else array


def double(array: Any) -> Any:
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def as_hermitian(value: Any, name: str) -> Hermitian:
    array = as_array(value, name)
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not array.shape[0]:
        raise ValueError(f"{name} must be a square matrix, got shape {array.shape}")
    rounding = _precision(entries(array))
    stored = np.count_nonzero(entries(array))
    memory.require(stored * (24.0 + 3 * double(array[:0]).dtype.itemsize), f"a copy of {name}")
    matrix = sparse.csr_array(double(array))
    skew = matrix.conj().T.tocsr() - matrix
    if skew.nnz:
        asymmetry = np.abs(skew.data).max() / np.abs(matrix.data).max()
        if asymmetry > max(1e-11, 100 * rounding):
            raise ValueError(
                f"{name} is not Hermitian: it differs from its conjugate transpose "
                f"by {asymmetry:.2g} of its largest entry"
            )
        matrix = (matrix + matrix.conj().T) / 2
        rounding = max(rounding, asymmetry / 10)
    if not matrix.data.imag.any():
        matrix.data = matrix.data.real.copy()
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return Hermitian(matrix, rounding)


def _precision(values: np.ndarray) -> float:
    """Single-precision entries carry their rounding, unless all are short like 3 or 0.25."""
    if values.dtype.kind not in "fc" or np.finfo(values.dtype).eps <= EPS:
        return EPS
    mantissas = np.frexp([values.real, values.imag])[0] * 2**8
    return EPS if (mantissas == np.rint(mantissas)).all() else float(np.finfo(values.dtype).eps)


def _unwrap(value: Any, name: str) -> Any:
    if is_instance(value, "quspin.operators", "hamiltonian", "quantum_operator"):
        return _from_quspin(value, name)
    if is_instance(value, "qutip", "QobjEvo"):
        raise ValueError(f"{name} is time-dependent (driven); pass a constant Qobj")
    if is_instance(value, "qutip", "Qobj"):
        if value.issuper:
            raise TypeError(f"{name} must be an operator or a state, got a QuTiP superoperator")
        return value.to("csr").data_as("csr_matrix") if value.isoper else value.full()
    if is_instance(value, "qiskit.quantum_info", "SparsePauliOp", "Pauli"):
        return _from_qiskit(value, name).matrix()
    if is_instance(value, "qiskit.quantum_info", "Operator", "Statevector", "DensityMatrix"):
        return value.reverse_qargs().data
    return value


def _from_quspin(operator: Any, name: str) -> Any:
    if hasattr(operator, "tohamiltonian"):
        raise ValueError(f"{name} has free parameters; fix them with .tohamiltonian(pars)")
    if operator.dynamic:
        raise ValueError(
            f"{name} is a driven (time-dependent) QuSpin operator; "
            "pass its static part, or .tocsr(time=t) for one instant"
        )
    matrix = operator.tocsr()
    if not matrix.data.any():
        raise ValueError(
            f"{name} is zero. QuSpin drops entries under about 1e-14, terms that leave the "
            "symmetry sector, and imaginary terms in a real dtype"
        )
    return matrix


def _from_qiskit(operator: Any, name: str) -> PauliSum:
    from qiskit.quantum_info import SparsePauliOp

    try:
        terms = [(p, sites, complex(c)) for p, sites, c in SparsePauliOp(operator).to_sparse_list()]
    except TypeError:
        raise ValueError(f"{name} has free parameters; bind them with assign_parameters") from None
    return PauliSum.from_factors(operator.num_qubits, terms)
