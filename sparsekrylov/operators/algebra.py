"""Overlaps and partial traces of operators and states."""

from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments, kernels, memory
from sparsekrylov.linalg.storage import dense, entries, frobenius
from sparsekrylov.operators.convert import as_array, basis_of, double, is_pauli_text, require_finite
from sparsekrylov.operators.observables import as_observable
from sparsekrylov.operators.pauli import count_qubits
from sparsekrylov.operators.sites import require_all_qubits, require_same_sites

_SAFE_PRODUCT = 1e200  # of two norms; far beyond it, products of entries overflow or underflow


def fidelity(A: Any, B: Any) -> float:
    """F(A, B) = |Tr(A† B)| / (||A|| ||B||), with Frobenius norms.

    A and B have one shape and need not be Hermitian. One of them may be a Pauli string.

    >>> round(fidelity("Z0", [[1, 1], [1, -1]]) ** 2, 12)
    0.5
    """
    if is_pauli_text(A) and not is_pauli_text(B):
        return fidelity(B, A)
    a = double(as_array(A, "A", checked=False))
    if is_pauli_text(B) and a.ndim:
        B = as_observable(B, a.shape[0], basis_of(A)).matrix
    b = double(as_array(B, "B", checked=False))
    if a.shape != b.shape:
        raise ValueError(f"A and B must have one shape, got {a.shape} and {b.shape}")
    require_same_sites(basis_of(B), basis_of(A), "B", "A")
    norms = frobenius(entries(a)), frobenius(entries(b))
    for name, norm in zip("AB", norms, strict=True):
        require_finite(norm, name)
    if not all(norms):
        raise ValueError(f"{'B' if norms[0] else 'A'} is zero, so it cannot be normalised")
    if sparse.issparse(a) or sparse.issparse(b):
        stored, other = (a.tocoo(), b) if sparse.issparse(a) else (b.tocoo(), a)
        norms = norms if sparse.issparse(a) else norms[::-1]
        a, b = stored.data, other[stored.coords]
    if not 1 / _SAFE_PRODUCT < (scale := norms[0] * norms[1]) < _SAFE_PRODUCT:
        a, b, scale = a / norms[0], b / norms[1], 1.0
    return min(abs(kernels.overlap(a.ravel(), b.ravel())) / scale, 1.0)


def partial_trace(state: Any, keep: Any) -> np.ndarray:
    """The reduced matrix of the sites in `keep`, in the order given.

    `state` is a vector or any square matrix on qubits, dense or sparse. It is not normalised.

    >>> partial_trace([0.6, 0, 0, 0.8], keep=[1])
    array([[0.36, 0.  ],
           [0.  , 0.64]])
    """
    array = state_or_matrix(as_array(state, "state", checked=False), "state")
    sites = kept_sites(state, array.shape[0], keep)
    memory.require(array.dtype.itemsize * 4.0 ** len(sites), f"a matrix on {len(sites)} sites")
    if array.ndim == 1:
        amplitudes = across_cut(require_finite(array, "state"), sites)
        return amplitudes @ amplitudes.conj().T
    return require_finite(reduced_matrix(array, sites), "state")


def state_or_matrix(array: Any, name: str) -> Any:
    """A dense vector, or a square matrix that may be sparse, in double precision."""
    array = double(array)
    pure = array.ndim == 1 or (array.ndim == 2 and array.shape[1] == 1 < array.shape[0])
    if 0 in array.shape or not (pure or (array.ndim == 2 and array.shape[0] == array.shape[1])):
        raise ValueError(f"{name} must be a vector or a square matrix, got shape {array.shape}")
    return dense(array).ravel() if pure else array


def kept_sites(state: Any, dimension: int, keep: Any) -> list[int]:
    require_all_qubits(basis_of(state), "a partial trace", "state")
    return arguments.sites(keep, "keep", count_qubits(dimension, "a partial trace"))


def across_cut(vector: np.ndarray, sites: list[int]) -> np.ndarray:
    """[i, r] is the entry with `sites` in the basis state i and the others in the state r."""
    qubits = len(vector).bit_length() - 1
    order = sites + [site for site in range(qubits) if site not in sites]
    return vector.reshape([2] * qubits).transpose(order).reshape(2 ** len(sites), -1)


def reduced_matrix(matrix: Any, sites: list[int]) -> np.ndarray:
    layout = across_cut(np.arange(matrix.shape[0]), sites)
    if not sparse.issparse(matrix):
        return kernels.partial_trace(matrix, layout[:, 0].copy(), layout[0].copy())
    stored = matrix.tocoo()
    kept, rest = np.divmod(np.argsort(layout.ravel())[np.array(stored.coords)], layout.shape[1])
    same = rest[0] == rest[1]
    return sparse.coo_array((stored.data[same], kept[:, same]), [len(layout)] * 2).toarray()
