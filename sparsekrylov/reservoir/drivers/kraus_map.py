"""The Kraus map of one input: the large dense products of a reservoir's step."""

import numpy as np


class KrausMap:
    """sum_b K_b sigma K_b†, for K[row, b, column] = sum_a psi_a matrices[a], in real arithmetic.

    With sigma and the result both as Re + Im, M -> X Re(K)^T + Y Im(K)^T, where X + iY is
    K (M - i M^T). That takes three real products: five in all, where complex arrays need eight.
    """

    def __init__(self, matrices: np.ndarray, dtype: np.dtype) -> None:
        self.real = not np.iscomplexobj(matrices)
        q, rows, _, d = matrices.shape
        base = np.empty((1 if self.real else 2, *matrices.shape), dtype)
        base[0] = matrices.real
        if not self.real:
            base[1] = matrices.imag
        self._base = base.reshape(len(base) * q, -1)
        count = 1 if self.real else 3
        self._K, self._left = np.empty((2, count, matrices[0].size // d, d), dtype)
        self._right = np.empty((count, d, d), dtype)
        self._flat = self._K.reshape(count, -1)
        self._factors = [
            (left.reshape(rows, -1), K.reshape(rows, -1))
            for left, K in zip(self._left[:2], self._K[:2], strict=True)
        ]

    def weights(self, psi: np.ndarray) -> np.ndarray:
        """What `load` takes for each state psi[...]; a real map needs real states."""
        if self.real:
            return np.asarray(psi[..., None, :], self._base.dtype)
        real = np.concatenate([psi.real, -psi.imag], axis=-1)
        imag = np.concatenate([psi.imag, psi.real], axis=-1)
        return np.asarray(np.stack([real, imag, real + imag], axis=-2), self._base.dtype)

    def load(self, weights: np.ndarray, M: np.ndarray) -> None:
        """Build K from the `weights` of one input state, and multiply the state M by it."""
        left, right = self._left, self._right
        np.matmul(weights, self._base, out=self._flat)
        if self.real:
            np.matmul(self._K[0], M, out=left[0])
            return
        # With K = A + iB and C = (A + B) M^T: X = A (M - M^T) + C and Y = B (M + M^T) - C.
        right[2] = M.T
        np.subtract(M, right[2], out=right[0])
        np.add(M, right[2], out=right[1])
        np.matmul(self._K, right, out=left)
        left[0] += left[2]
        left[1] -= left[2]

    def product(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """Part of the result, after `load`."""
        (left, right), *others = self._factors
        out = left[rows] @ right[columns].T
        for left, right in others:
            out += left[rows] @ right[columns].T
        return out
