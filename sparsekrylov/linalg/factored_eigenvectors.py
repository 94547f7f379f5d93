"""All eigenvalues of a Hermitian matrix, with eigenvectors of which only a few are written out."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sparsekrylov.linalg import jacobi_modes
from sparsekrylov.linalg.storage import product

_BLOCK = 64  # columns of workspace, with which LAPACK applies its reflections in blocks
_FEW = 16  # vectors, for which building those blocks takes longer than it saves
_MANY = 1 / 8  # of all vectors, which take as long one by one as writing out the rest


@dataclass(frozen=True)
class Eigenvectors:
    """The columns of a `matrix` V."""

    matrix: np.ndarray

    def columns(self, which: np.ndarray) -> np.ndarray:
        return self.matrix[:, which]

    def overlaps(self, X: np.ndarray) -> np.ndarray:
        """X† V."""
        return X.conj().T @ self.matrix


class FactoredEigenvectors:
    """V = Q Z, where Q is the product of the reflections that make the matrix tridiagonal.

    Multiplying that out is much of a diagonalisation, so it waits until many columns have been
    asked for. The matrix A is overwritten.
    """

    def __init__(self, A: np.ndarray) -> None:
        size, real = len(A), A.dtype == float
        names = ("sytrd", "ormqr") if real else ("hetrd", "unmqr")
        reduce, self._reflect = linalg.get_lapack_funcs(names, (A,))
        self._adjoint = "T" if real else "C"
        columns = A.T if real else np.conjugate(A, out=A).T  # A again, in Fortran's order
        packed, a, b, self._scales, _ = reduce(columns, 1, _BLOCK * size, overwrite_a=True)
        # The reflections start in the second row, and LAPACK never reads past their last one.
        flat = packed.ravel("F")[1 : 1 + size * (size - 1)]
        self._reflections = flat.reshape(size, size - 1, order="F")
        self.values, self._Z = jacobi_modes.eigensystem(a, b)
        self._asked = 0
        self._whole: Eigenvectors | None = None

    def columns(self, which: np.ndarray) -> np.ndarray:
        self._asked += len(which)
        if self._whole is None and self._asked > _MANY * len(self.values):
            self._whole = Eigenvectors(self._reflected("N", self._Z))
            del self._Z, self._reflections
        if self._whole is not None:
            return self._whole.columns(which)
        return self._reflected("N", self._Z[:, which])

    def overlaps(self, X: np.ndarray) -> np.ndarray:
        if self._whole is not None:
            return self._whole.overlaps(X)
        return product(self._Z.T, np.ascontiguousarray(self._reflected(self._adjoint, X))).conj().T

    def _reflected(self, how: str, X: np.ndarray) -> np.ndarray:
        if np.iscomplexobj(X) and not np.iscomplexobj(self._scales):
            return self._reflected(how, X.real) + 1j * self._reflected(how, X.imag)
        out, count = X.astype(self._scales.dtype), X.shape[1]
        work = count if count <= _FEW else _BLOCK * (count + 2 * _BLOCK)
        out[1:] = self._reflect("L", how, self._reflections, self._scales, out[1:], work)[0]
        return out
