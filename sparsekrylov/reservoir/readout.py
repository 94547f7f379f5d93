"""The trained linear readout."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.reservoir.whitening import as_states, recorded, whiten

_RCOND = 1e-16  # whitening has dropped what is rounding, so the solver must drop nothing more


@dataclass(frozen=True, repr=False, eq=False)
class Readout:
    """targets = states @ `weights` + `bias`, and how well that holds for each target.

    `train` and `test` are slices of the rows. An NMSE is the mean squared miss over the target's
    variance, and `capacity` is the squared correlation on the test rows. Without those, both of
    their scores are None.
    """

    weights: np.ndarray
    bias: Any
    train: slice
    test: slice
    train_nmse: Any
    test_nmse: Any
    capacity: Any

    def predict(self, states: Any) -> np.ndarray:
        """For rows of states, or for one."""
        S = recorded(states, "states")
        S = S[:, None] if S.ndim == 1 == len(self.weights) else S
        if S.shape[-1:] != (len(self.weights),):
            raise ValueError(f"states must have {len(self.weights)} columns, got shape {S.shape}")
        return S @ self.weights + self.bias

    def __repr__(self) -> str:
        scores = {"train_nmse": self.train_nmse, "test_nmse": self.test_nmse}
        known = [f"{name}={np.mean(x):.3g}" for name, x in scores.items() if x is not None]
        mean = f", the mean of {np.size(self.bias)} targets" * (np.size(self.bias) > 1)
        return f"Readout({', '.join(known)}{mean})"


def train_readout(
    states: Any, targets: Any, washout: int = 100, test: float = 0.25, ridge: float = 0.0
) -> Readout:
    """The weights and bias that minimise |S w + b - y|^2 + ridge |w|^2, without forming S^T S.

    The first `washout` rows are left out. Of the others, the last share `test` is held back to
    score the readout. `targets` has a row for each row of `states`, and one or several columns.

    >>> import sparsekrylov as sk
    >>> task = sk.memory_task(2000, delays=[1, 10])
    >>> states = sk.Reservoir(sk.ising(4), "Z0", T=10, V=20, noise=1e-3).run(task.inputs, seed=0)
    >>> sk.train_readout(states, task.targets).capacity.round(1)
    array([0.9, 0. ])
    """
    (S, rounding), y = as_states(states), recorded(targets, "targets")
    if y.ndim not in (1, 2) or len(y) != len(S):
        raise ValueError(f"targets need a row for each of the {len(S)} states, got shape {y.shape}")
    first, ridge = arguments.integer(washout, "washout", 0), arguments.real(ridge, "ridge")
    if not 0 <= arguments.real(test, "test") < 1 or ridge < 0:
        raise ValueError(f"test must lie in [0, 1) and ridge be at least 0, got {test} and {ridge}")
    split = len(S) - round(test * max(len(S) - first, 0))
    train, held = slice(first, split), slice(split, len(S))
    if split - first < 2 or (test and len(S) - split < 2):
        raise ValueError(f"too few samples: {len(S)} rows leave too few after a washout of {first}")
    white = whiten(S[train], rounding)
    if not ridge and white.basis.shape[1] >= split - first - 1:
        raise ValueError(
            f"too few samples: {split - first} training rows cannot fix the weights of "
            f"{S.shape[1]} features; run longer, or give a ridge"
        )
    # The least squares of the states stacked on the ridge, with columns of like size.
    scales, wanted = np.hypot(white.scales, ridge**0.5), y[train] - y[train].mean(axis=0)
    A, b = white.factor / scales, white.basis.T @ wanted
    if ridge:
        A = np.vstack([A, np.diag(ridge**0.5 / scales)])
        b = np.concatenate([b, np.zeros((len(scales), *y.shape[1:]))])
    weights = (np.linalg.lstsq(A, b, rcond=_RCOND)[0].T / scales).T
    bias = y[train].mean(axis=0) - white.mean @ weights
    fitted = S @ weights + bias
    scores = _scores(fitted[held], y[held]) if test else (None, None)
    return Readout(weights, bias, train, held, _scores(fitted[train], y[train])[0], *scores)


def _scores(fitted: np.ndarray, y: np.ndarray) -> tuple[Any, Any]:
    if not np.ptp(y, axis=0).all():
        raise ValueError("targets must vary over the training rows and over the test rows")
    fitted, y = fitted / np.ptp(y, axis=0), y / np.ptp(y, axis=0)
    wanted, given = y - y.mean(axis=0), fitted - fitted.mean(axis=0)
    variance, spread = (wanted**2).mean(axis=0), (given**2).mean(axis=0)
    capacity = (wanted * given).mean(axis=0) ** 2 / variance / np.where(spread > 0, spread, np.inf)
    return ((fitted - y) ** 2).mean(axis=0) / variance, capacity
