"""What is done alike to dense and CSR matrices."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

Matrix = Any  # a NumPy array or a CSR array
EPS = float(np.finfo(float).eps)
DENSE = 0.05  # the filling above which BLAS beats a sparse product
SMALL = 64  # the dimension up to which a sparse matrix costs more than it saves


def dense(A: Matrix) -> np.ndarray:
    return A.toarray() if sparse.issparse(A) else A


def entries(A: Matrix) -> np.ndarray:
    return A.data if sparse.issparse(A) else A


def coordinates(A: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and values of the non-zero entries."""
    if sparse.issparse(A):
        return (
            np.repeat(np.arange(A.shape[0], dtype=np.int32), np.diff(A.indptr)),
            A.indices,
            A.data,
        )
    rows, columns = np.nonzero(A)
    return rows, columns, A[rows, columns]


def shifted(A: Matrix, by: float) -> Matrix:
    """A minus a multiple of the identity."""
    if not by:
        return A
    if sparse.issparse(A):
        rows, columns, _ = coordinates(A)
        if np.count_nonzero(on_diagonal := rows == columns) != A.shape[0]:
            return A - by * sparse.eye_array(A.shape[0], format="csr")
        out = A.copy()
        out.data[on_diagonal] -= by
        out.eliminate_zeros()
        return out
    out = A.copy()
    out.flat[:: len(out) + 1] -= by
    return out


def frobenius(array: np.ndarray) -> float:
    """The 2-norm of all entries, free of overflow and underflow."""
    if array.dtype.char in "dD" and 1e-200 < (square := np.vdot(array, array).real) < 1e200:
        return float(square) ** 0.5
    return float(linalg.norm(array.ravel(), check_finite=False)) if array.size else 0.0


def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A @ B, in real arithmetic when A is real."""
    return A @ B if np.iscomplexobj(A) else (A @ B.view(float)).view(B.dtype)
