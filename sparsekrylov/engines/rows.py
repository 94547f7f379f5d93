"""A Krylov space in frequency coordinates."""

from dataclasses import dataclass, replace

import numpy as np

_ROW_NOISE = 1e-11


@dataclass(frozen=True)
class Rows:
    """Observable k is the sum over i of values[i, k] times a unit operator.

    That operator turns with `frequency[i]` >= 0, which ascends. It spans two real dimensions, or
    one if it is `still` (at 0, or at pi under a unitary). `errors[i]` bounds row i's rounding.
    """

    values: np.ndarray
    errors: np.ndarray
    frequency: np.ndarray
    still: np.ndarray

    @property
    def dimension(self) -> int:
        return 2 * len(self.still) - int(np.count_nonzero(self.still))

    def select(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> "Rows":
        values = np.ascontiguousarray(self.values[rows][:, columns])
        return Rows(values, self.errors[rows], self.frequency[rows], self.still[rows])

    def clearest_first(self) -> np.ndarray:
        return np.argsort(self.errors / np.linalg.norm(self.values, axis=1))

    def balanced(self) -> "Rows":
        """With the same ranks but rows of length 1, unless that would magnify their errors."""
        scale = 1 / np.maximum(np.linalg.norm(self.values, axis=1), self.errors / _ROW_NOISE)
        return replace(self, values=self.values * scale[:, None], errors=self.errors * scale)

    def to_real(self, z: np.ndarray) -> np.ndarray:
        """One complex number for each row, along the last axis, as `dimension` real ones."""
        return np.concatenate([z.real, z.imag[..., ~self.still]], axis=-1)

    def to_complex(self, x: np.ndarray) -> np.ndarray:
        z = x[..., : len(self.still)].astype(complex)
        z.imag[..., ~self.still] = x[..., len(self.still) :]
        return z
