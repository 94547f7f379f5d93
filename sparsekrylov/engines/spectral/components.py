"""A Krylov space in frequency coordinates."""

from dataclasses import dataclass, replace

import numpy as np

_MOST_ERROR = 1e-11  # that scaling may give a row, so that a faint one does not drown the others


@dataclass(frozen=True)
class Components:
    """Observables as sums of orthonormal operators that each turn with one frequency.

    Observable k is the sum over i of values[i, k] times unit operator i, whose `frequency[i]` >= 0
    ascends. With its adjoint, that operator spans two real dimensions, or one if it is
    `self_conjugate`: at zero frequency, or at pi under a unitary. `errors[i]` bounds the rounding
    of row i.
    """

    values: np.ndarray
    errors: np.ndarray
    frequency: np.ndarray
    self_conjugate: np.ndarray

    @property
    def dimension(self) -> int:
        return 2 * len(self.values) - int(np.count_nonzero(self.self_conjugate))

    def select(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> "Components":
        values = np.ascontiguousarray(self.values[rows][:, columns])
        return Components(
            values, self.errors[rows], self.frequency[rows], self.self_conjugate[rows]
        )

    def clearest_first(self) -> np.ndarray:
        """The rows in the order of their relative errors."""
        return np.argsort(self.errors / np.linalg.norm(self.values, axis=1))

    def balanced(self) -> "Components":
        """With the same ranks but rows of length 1, unless that would magnify their errors."""
        scale = 1 / np.maximum(np.linalg.norm(self.values, axis=1), self.errors / _MOST_ERROR)
        return replace(self, values=self.values * scale[:, None], errors=self.errors * scale)

    def to_real(self, z: np.ndarray) -> np.ndarray:
        """One complex number for each row, along the last axis, as `dimension` real ones."""
        return np.concatenate([z.real, z.imag[..., ~self.self_conjugate]], axis=-1)

    def to_complex(self, x: np.ndarray) -> np.ndarray:
        z = x[..., : len(self.values)].astype(complex)
        z.imag[..., ~self.self_conjugate] = x[..., len(self.values) :]
        return z
