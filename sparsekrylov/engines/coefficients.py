"""Lanczos coefficients with their errors, which a second, perturbed run measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.result import Count

_SAFETY = 3  # one perturbed run is one sample of the error, and may be on the small side
_UNKNOWN = 1  # a coefficient that changes by its own size says nothing of the true one
_NEGLIGIBLE = 1e-10  # a relative error under this is rounding, and is reported as 0


@dataclass(frozen=True)
class Coefficients:
    """A `chain`, and `perturbed` ones, computed with everything that rounding leaves open changed.

    Past `determined` coefficients, if that is set, their difference no longer measures the error.
    The Krylov dimension lies in [lower, upper], and no coefficient exceeds `width`. If exact
    arithmetic gave that dimension, it is also in `certified`.
    """

    chain: Chain
    perturbed: Sequence[Chain]
    width: float
    lower: int
    upper: int
    determined: int | None = None
    certified: Count | None = None

    def values(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `count` b_n that certainly exist, and their errors."""
        count = min(count, self.lower - 1)
        later = self.perturbed[0].b[len(self.chain.b) :]
        b = np.concatenate([self.chain.b, later, np.zeros(count)])[:count]
        change = drift(self.chain, *self.perturbed)[: self.determined][:count]
        change = np.maximum(change, EPS * self.width / b[: len(change)])
        known = np.count_nonzero(np.maximum.accumulate(change) < _UNKNOWN)
        errors = np.full(count, self.width)
        errors[:known] = np.minimum(relative_error(change[:known]) * b[:known], self.width)
        return b, errors


def drift(chain: Chain, *others: Chain) -> np.ndarray:
    """The largest relative difference of the coefficients that all have. It never shrinks again."""
    n = min(len(each.b) for each in (chain, *others))
    changes = [np.abs(chain.b[:n] - x.b[:n]) + np.abs(chain.a[:n] - x.a[:n]) for x in others]
    return np.maximum.accumulate(np.max(changes, axis=0) / chain.b[:n])


def relative_error(change: np.ndarray) -> np.ndarray:
    """The error that a relative change in the perturbed run stands for."""
    return np.where(_SAFETY * change > _NEGLIGIBLE, _SAFETY * change, 0)


def lanczos_phases(operators: np.ndarray) -> np.ndarray:
    """Turn the Hermitian Lanczos vectors of i [H, .] into those of [H, .], in place."""
    operators *= (-1j) ** (np.arange(len(operators)) % 4)[:, None, None]
    return operators
