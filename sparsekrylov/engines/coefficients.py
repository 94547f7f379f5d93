"""Lanczos coefficients with their errors, which a second, perturbed run measures."""

from dataclasses import dataclass

import numpy as np

from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.result import Count

_SAFETY = 3  # one perturbed run is one sample of the error, and may be on the small side
_NEGLIGIBLE = 1e-10  # a relative error under this is rounding, and is reported as 0


@dataclass(frozen=True)
class Coefficients:
    """A `chain`, and a `perturbed` one, computed with everything that rounding leaves open changed.

    Past `determined` coefficients, if that is set, their difference no longer measures the error.
    The Krylov dimension lies in [lower, upper], and no coefficient exceeds `width`. If exact
    arithmetic gave that dimension, it is also in `certified`.
    """

    chain: Chain
    perturbed: Chain
    width: float
    lower: int
    upper: int
    determined: int | None = None
    certified: Count | None = None

    def values(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `count` b_n that certainly exist, and their errors."""
        count = min(count, self.lower - 1)
        later = self.perturbed.b[len(self.chain.b) :]
        b = np.concatenate([self.chain.b, later, np.zeros(count)])[:count]
        change = drift(self.chain, self.perturbed)[: self.determined][:count]
        change = np.maximum(change, EPS * self.width / b[: len(change)])
        errors = np.full(count, self.width)
        errors[: len(change)] = np.minimum(relative_error(change) * b[: len(change)], self.width)
        return b, errors


def drift(chain: Chain, other: Chain) -> np.ndarray:
    """The relative difference of the coefficients that both have. It never shrinks again."""
    count = min(len(chain.b), len(other.b))
    change = np.abs(chain.b[:count] - other.b[:count]) + np.abs(chain.a[:count] - other.a[:count])
    return np.maximum.accumulate(change / chain.b[:count])


def relative_error(change: np.ndarray) -> np.ndarray:
    """The error that a relative change in the perturbed run stands for."""
    return np.where(_SAFETY * change > _NEGLIGIBLE, _SAFETY * change, 0)


def lanczos_phases(operators: np.ndarray) -> np.ndarray:
    """Turn the Hermitian Lanczos vectors of i [H, .] into those of [H, .], in place."""
    operators *= (-1j) ** (np.arange(len(operators)) % 4)[:, None, None]
    return operators
