"""Operators and states of NumPy, SciPy and the quantum libraries become checked arrays."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments, memory
from sparsekrylov.linalg.storage import EPS, SMALL, Matrix, dense, entries, frobenius
from sparsekrylov.operators import from_pennylane, from_qiskit, from_quspin, from_qutip
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import NotHermitian, PauliMasks
from sparsekrylov.operators.pauli_sum import Lattice, PauliSum
from sparsekrylov.operators.quspin_basis import is_basis
from sparsekrylov.operators.sites import NoSites, require_all_qubits, require_same_sites

# How far from Hermitian an operator may be, relative to its largest entry: what a long computation
# leaves in double precision, or so many roundings in a lower one.
_ASYMMETRY, _ASYMMETRY_ROUNDINGS = 1e-11, 100
# A density matrix may come in single precision, whose rounding adds up along the trace.
_DENSITY_ERROR, _TRACE_ERROR = 1e-6, 1e-5
# Of so many entries that are looked at, this many must differ for their length to be no chance.
_INSPECTED, _TELLING = 200, 12
_SAVED_DIGITS = np.arange(7, 14)  # entries with up to the first number of digits were typed
_SHORT_BITS = 8  # a number with so few bits, like 3 or 0.25, was typed rather than rounded


def is_pauli_text(value: Any) -> bool:
    """A string or a mapping of strings. SciPy's DOK matrices are mappings too."""
    return isinstance(value, str | Mapping) and not sparse.issparse(value)


def basis_of(value: Any) -> Any:
    """What an object says of its sites, in one of the forms that `operators.sites` lists."""
    if isinstance(value, PauliSum):
        return (2,) * value.qubits
    if from_pennylane.is_operator(value):
        return (2,) * len(value.wires)
    if from_quspin.is_operator(value):
        return from_quspin.read_basis(value)
    if is_instance(value, "qutip", "Qobj"):
        return from_qutip.read_basis(value)
    basis = getattr(value, "basis", None)  # of a System, Floquet or Propagator
    if isinstance(basis, tuple | NoSites) or is_basis(basis):
        return basis
    return from_qiskit.read_basis(value)


def as_array(value: Any, name: str, checked: bool = True) -> Any:
    """Any operator or state as a NumPy array or a new CSR array, in its own precision.

    It is `checked` to be finite, unless the caller will see that in its result.
    """
    array = unwrap(value, name)
    if isinstance(array, PauliMasks):
        array = array.matrix()
    if sparse.issparse(array):
        memory.require(8.0 * array.shape[0] + 24 * array.nnz, f"{name}, of shape {array.shape},")
        array = sparse.csr_array(array, copy=True)
        array.sum_duplicates()
    else:
        array = arguments.as_numpy(array, name)
    if array.dtype.kind not in "biufc":
        raise TypeError(
            f"{name} must be a NumPy, SciPy, QuSpin, QuTiP or Qiskit operator with numerical "
            f"entries, got {type(value).__name__} {reprlib.repr(value)}"
        )
    return require_finite(array, name) if checked else array


def require_finite(array: Any, name: str) -> Any:
    if not np.isfinite(entries(array)).all():
        raise ValueError(f"{name} must be finite, but it holds NaN or infinity")
    return array


def double(array: Any) -> Any:
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def _as_sparse(value: Any, name: str) -> tuple[sparse.csr_array, float]:
    array = _square(as_array(value, name), name)
    stored, itemsize = np.count_nonzero(entries(array)), 16 if array.dtype.kind == "c" else 8
    memory.require(stored * (24.0 + 3 * itemsize), f"a copy of {name}")
    matrix = double(array) if sparse.issparse(array) else sparse.csr_array(double(array))
    return matrix, precision_of(entries(array))


def as_state(value: Any, dimension: int, basis: Any = None) -> tuple[np.ndarray, float]:
    """A normalised complex vector, and the relative precision in which it came. `basis` is H's."""
    array = as_array(value, "state")
    if array.shape not in ((dimension,), (dimension, 1)):
        raise ValueError(f"state must be a vector of length {dimension}, got shape {array.shape}")
    require_same_sites(basis_of(value), basis, "state")
    state = dense(array).ravel().astype(complex)
    if not state.any():
        raise ValueError("state is zero, so it cannot be normalised")
    return state / frobenius(state), precision_of(entries(array))


def as_density(value: Any, dimensions: list[int], name: str) -> np.ndarray:
    """A dense density matrix of qubits, in one of the `dimensions`. A vector is normalised."""
    array = double(as_array(value, name))
    size = array.shape[0] if array.ndim else 0
    if size not in dimensions or array.shape not in ((size,), (size, 1), (size, size)):
        expected = " or ".join(map(str, dimensions))
        raise ValueError(
            f"{name} must be a vector or a density matrix of dimension {expected}, "
            f"got shape {array.shape}"
        )
    require_all_qubits(basis_of(value), "a reservoir", name)
    memory.require(64.0 * size**2, f"{name} as a density matrix")
    rho = dense(array)
    if rho.size == size:
        if not rho.any():
            raise ValueError(f"{name} is zero, so it cannot be normalised")
        state = rho.ravel() / frobenius(rho)
        return np.outer(state, state.conj())
    trace = np.trace(rho).real
    if abs(trace - 1) > _TRACE_ERROR or np.abs(rho - rho.conj().T).max() > _DENSITY_ERROR:
        raise ValueError(f"{name} must be Hermitian with trace 1, got trace {trace:.6g}")
    rho = (rho + rho.conj().T) / (2 * trace)
    try:
        np.linalg.cholesky(rho + _DENSITY_ERROR * np.eye(size))
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{name} must be a density matrix, but has a negative eigenvalue"
        ) from None
    return rho


def as_hermitian(value: Any, name: str) -> Operator:
    """Pauli sums stay matrix-free."""
    source = unwrap(value, name)
    if isinstance(source, PauliMasks) and np.isfinite(source.coefficients).all():
        if not source.hermitian_coefficients.imag.any():
            return Operator(source)
        if (
            np.abs(source.hermitian_coefficients.imag).max()
            > _ASYMMETRY * np.abs(source.coefficients).max()
        ):
            raise NotHermitian(f"{name} is not Hermitian: a Pauli string has a complex coefficient")
    matrix, rounding = as_matrix(source, name)
    values = entries(matrix)
    if values.dtype == complex and not values.imag.any():
        matrix = _real_part(matrix)
    if asymmetry := _asymmetry(matrix):
        if asymmetry > max(_ASYMMETRY, _ASYMMETRY_ROUNDINGS * rounding):
            raise NotHermitian(
                f"{name} is not Hermitian: it differs from its conjugate transpose "
                f"by {asymmetry:.2g} of its largest entry"
                + ("; a unitary goes in as Floquet(U)" if name == "H" else "")
            )
        matrix, rounding = (matrix + matrix.conj().T) / 2, max(rounding, asymmetry / 10)
        matrix = matrix if entries(matrix).imag.any() else _real_part(matrix)
    if sparse.issparse(matrix):
        matrix.eliminate_zeros()
        matrix.sort_indices()
    return Operator(matrix, rounding)


def as_matrix(source: Any, name: str, fresh: bool = False) -> tuple[Matrix, float]:
    """A square copy in double precision, dense if small or well filled, and its own precision.

    A `fresh` array is one that we have just made in that form, and needs no copy.
    """
    if sparse.issparse(source) and max(source.shape) <= SMALL:
        source = source.toarray()
    if sparse.issparse(source) or isinstance(source, PauliMasks):
        return _as_sparse(source, name)
    array = source if fresh else _square(as_array(source, name), name)
    if (
        len(array) > SMALL
        and np.count_nonzero(array[:: len(array) // SMALL]) < SMALL * len(array) / 4
    ):
        return _as_sparse(array, name)
    if fresh:
        return array, EPS
    memory.require(32.0 * array.size, f"a copy of {name}")
    return np.array(array, complex if array.dtype.kind == "c" else float, order="C"), precision_of(
        array
    )


def _real_part(own: Matrix) -> Matrix:
    """Of a copy that nothing else uses."""
    if not sparse.issparse(own):
        return own.real.copy()
    own.data = own.data.real.copy()
    return own


def _square(array: Any, name: str) -> Any:
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not array.shape[0]:
        raise ValueError(f"{name} must be a square matrix, got shape {array.shape}")
    return array


def _asymmetry(A: Matrix) -> float:
    """The largest entry of A - A†, over that of A. A dense one is compared in narrow strips."""
    if sparse.issparse(A):
        T = A.tocsc()  # whose arrays are those of the transpose, as a CSR array
        same = np.array_equal(T.indptr, A.indptr) and np.array_equal(T.indices, A.indices)
        parts: Any = [T.data.conj() - A.data if same else (T.T.conj() - A).data]
    else:
        strips = (slice(start, start + SMALL) for start in range(0, len(A), SMALL))
        parts = (A[s.start :, s] - A[s, s.start :].conj().T for s in strips)
    largest = max((np.abs(part).max() for part in parts if part.any()), default=0)
    return largest and float(largest / np.abs(entries(A)).max())


def precision_of(values: np.ndarray) -> float:
    """The relative precision of entries as they came.

    Single-precision entries carry their rounding, unless all are short like 3 or 0.25. So do many
    different entries that were converted from single precision, or saved as text with few digits.
    """
    if values.dtype.kind not in "fc":
        return EPS
    if np.finfo(values.dtype).eps <= EPS:
        return _hidden_precision(values.flat[:: max(values.size // _INSPECTED, 1) | 1])
    return EPS if _have_bits(values, _SHORT_BITS).all() else float(np.finfo(values.dtype).eps)


def _hidden_precision(sample: np.ndarray) -> float:
    sizes = np.abs(sample.real.astype(float))
    if np.count_nonzero(sizes) < _TELLING:
        return EPS
    sizes = np.unique(sizes[(sizes > 1e-280) & (sizes < 1e280)])
    if len(sizes) < _TELLING or (sizes == np.rint(sizes)).all():
        return EPS
    if _have_bits(sizes, 24).all():
        return EPS if _have_bits(sizes, 20).mean() > 0.5 else float(np.finfo(np.float32).eps)
    leading = sizes / 10.0 ** np.floor(np.log10(sizes))
    scaled = np.outer(10.0 ** (_SAVED_DIGITS - 1), leading)
    whole = (np.abs(scaled - np.rint(scaled)) <= 4 * EPS * scaled).all(axis=1)
    return 10.0 ** (1 - _SAVED_DIGITS[whole.argmax()]) / 2 if whole.argmax() else EPS


def _have_bits(values: np.ndarray, bits: int) -> np.ndarray:
    mantissas = np.frexp([values.real, values.imag])[0] * 2**bits
    return (mantissas == np.rint(mantissas)).all(axis=0)


def as_pauli_sum(value: Any, name: str) -> PauliSum | None:
    """None unless it is one of ours, of Qiskit's or of PennyLane's."""
    if from_pennylane.is_operator(value):
        return from_pennylane.read_pauli_sum(value, name)
    return value if isinstance(value, PauliSum) else from_qiskit.read_pauli_sum(value, name)


def unwrap(value: Any, name: str) -> Any:
    """The matrix or the Pauli sum in another library's object. All else is returned as it is."""
    if isinstance(value, PauliSum):
        return value.masks()
    if isinstance(value, Lattice):
        raise TypeError(f"{name} is a Lattice, which is infinite and has no matrix")
    if is_instance(value, "quspin.operators", "exp_op"):
        raise TypeError(f"{name} is QuSpin's exp_op; exp(-iHt) goes in as Propagator(H, t)")
    if from_quspin.is_operator(value):
        return from_quspin.read_operator(value, name)
    if is_instance(value, "qutip", "Qobj") or from_qutip.is_driven(value):
        return from_qutip.read_operator(value, name)
    if from_pennylane.is_operator(value):
        return from_pennylane.read_operator(value, name)
    return from_qiskit.read_operator(value, name)
