"""An orthonormal basis of what varies in recorded states."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.linalg.storage import EPS

_ROUNDINGS = 30  # that centring and QR may add to an entry; a smaller singular value is no feature
_RESOLVED = 1e-10  # of the largest eigenvalue of X^T X: one this small still has five digits
_CACHED_ENTRIES = 8000  # of a stretch of rows, so that its QR stays in the cache


def recorded(data: Any, name: str) -> np.ndarray:
    """As `arguments.reals`, but truth values and the mixed columns of a table are numbers too."""
    if hasattr(data, "iloc"):
        try:
            data = data.astype(float)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must be numerical: {error}") from None
    return arguments.reals(data * 1.0 if getattr(data, "dtype", None) == np.bool else data, name)


def as_states(states: Any) -> tuple[np.ndarray, float]:
    """One row for each step, and the relative precision in which they came."""
    S = recorded(states, "states")
    if S.ndim not in (1, 2) or 0 in S.shape[1:]:
        raise ValueError(f"states must have shape (steps, features), got shape {S.shape}")
    dtype = np.asarray(states).dtype
    rounding = max(float(np.finfo(dtype).eps), EPS) if dtype.kind == "f" else EPS
    return (S[:, None] if S.ndim == 1 else S), rounding


@dataclass(frozen=True)
class Whitened:
    """states = mean + basis @ factor, with as many orthonormal columns in `basis` as their rank."""

    mean: np.ndarray
    factor: np.ndarray
    scales: np.ndarray
    """The largest magnitude in each column."""
    _rough: np.ndarray
    _polish: np.ndarray

    @property
    def basis(self) -> np.ndarray:
        return self._rough @ self._polish

    def project(self, targets: np.ndarray) -> np.ndarray:
        """basis.T @ targets, without the product that forms the basis."""
        return self._polish.T @ (self._rough.T @ targets)


def whiten(S: np.ndarray, rounding: float) -> Whitened:
    """By an SVD, and a Cholesky step that restores orthogonality to rounding.

    Each column is weighed by its own rounding, so its unit does not matter.
    """
    steps, count = S.shape
    memory.require(8.0 * (3 * S.size + 4 * count * min(S.shape)), "whitening the states")
    scales = np.maximum(S.max(axis=0), -S.min(axis=0))
    scales[scales == 0] = 1
    X, average = S / scales, np.full(steps, 1 / steps)
    mean = average @ X
    X -= mean
    X -= average @ X  # the rounding of the first mean would pass for a feature
    values, directions = _singular(X)
    kept = values > (2 * rounding + _ROUNDINGS * EPS * count**0.5) * steps**0.5
    rough = X @ (directions[kept].T / values[kept])  # orthonormal but for rounding
    L = np.linalg.cholesky(rough.T @ rough)
    factor = L.T @ (values[kept, None] * directions[kept]) * scales
    return Whitened(mean * scales, factor, scales, rough, np.linalg.inv(L).T)


def _singular(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values and right vectors: from X^T X where that resolves them all, or by QR."""
    if len(X) > X.shape[1]:
        squares, vectors = np.linalg.eigh(X.T @ X)
        if squares[0] > _RESOLVED * squares[-1]:
            return np.sqrt(squares), vectors.T
    return np.linalg.svd(triangle(X), full_matrices=False)[1:]


def triangle(X: np.ndarray) -> np.ndarray:
    """R of X = QR by tall-skinny QR, from stretches of rows that fit in the cache."""
    rows = max(8 * X.shape[1], _CACHED_ENTRIES // X.shape[1])
    while len(X) >= 2 * rows:
        whole = len(X) - len(X) % rows
        parts = np.linalg.qr(X[:whole].reshape(-1, rows, X.shape[1]), mode="r")
        X = np.vstack([*parts, X[whole:]])
    return np.asarray(np.linalg.qr(X, mode="r"))
