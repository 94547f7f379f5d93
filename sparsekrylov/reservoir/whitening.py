"""An orthonormal basis of what varies in recorded states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from sparsekrylov import arguments, memory
from sparsekrylov.operators.operator import EPS


def as_states(states: Any) -> tuple[np.ndarray, float]:
    """One row for each step, and the relative precision in which they came."""
    S = arguments.reals(states, "states")
    if S.ndim not in (1, 2) or 0 in S.shape[1:]:
        raise ValueError(f"states must have shape (steps, features), got shape {S.shape}")
    dtype = np.asarray(states).dtype
    rounding = max(float(np.finfo(dtype).eps), EPS) if dtype.kind == "f" else EPS
    return (S[:, None] if S.ndim == 1 else S), rounding


@dataclass(frozen=True)
class Whitened:
    """states = mean + basis @ factor, with as many orthonormal columns in `basis` as their rank."""

    mean: np.ndarray
    basis: np.ndarray
    factor: np.ndarray
    scales: np.ndarray
    """The largest magnitude in each column."""


def whiten(S: np.ndarray, rounding: float) -> Whitened:
    """By QR and SVD. Each column is weighed by its own rounding, so its unit does not matter."""
    steps, count = S.shape
    memory.require(8.0 * (2 * S.size + 4 * count * min(S.shape)), "whitening the states")
    scales = np.maximum(S.max(axis=0), -S.min(axis=0))
    scales[scales == 0] = 1
    X = np.divide(S, scales, order="F")
    mean = X.mean(axis=0)
    X -= mean
    Q, R = linalg.qr(X, overwrite_a=True, mode="economic", check_finite=False)
    U, values, directions = np.linalg.svd(R, full_matrices=False)
    kept = values > (2 * rounding + 30 * EPS * count**0.5) * steps**0.5
    factor = values[kept, None] * directions[kept] * scales
    return Whitened(mean * scales, Q @ U[:, kept], factor, scales)
