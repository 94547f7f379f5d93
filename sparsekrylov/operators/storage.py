"""What is done alike to dense and CSR matrices."""

from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # a NumPy array or a CSR array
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
        return A - by * sparse.eye_array(A.shape[0], format="csr")
    out = A.copy()
    out.flat[:: len(out) + 1] -= by
    return out
