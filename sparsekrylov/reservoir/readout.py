"""The trained linear readout."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sparsekrylov import arguments, kernels, memory
from sparsekrylov.reservoir.whitening import as_states, recorded, triangle, whiten

_FOLDS = 5  # stretches that cross-validation scores, each after training on all before it
_RIDGES = 10.0 ** np.arange(
    -16, 2.1, 0.5
)  # that it tries, in units of the states' largest variance
_RCOND = 1e-16  # whitening has dropped what is rounding, so the solver must drop nothing more


@dataclass(frozen=True, repr=False, eq=False)
class Readout:
    """targets = states @ `weights` + `bias`, and how well that holds for each target.

    `train` and `test` are slices of the rows. An NMSE is the mean squared miss over the target's
    variance, and `capacity` is the squared correlation on the test rows. Without those, both of
    their scores are None. `ridge` is the one that was used.
    """

    weights: np.ndarray
    bias: Any
    train: slice
    test: slice
    train_nmse: Any
    test_nmse: Any
    capacity: Any
    ridge: float = 0.0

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
    states: Any, targets: Any, washout: int = 100, test: float = 0.25, ridge: float | str = 0.0
) -> Readout:
    """The weights and bias that minimise |S w + b - y|^2 + ridge |w|^2.

    The first `washout` rows are left out. Of the others, the last share `test` is held back to
    score the readout. `targets` has a row for each row of `states`, and one or several columns.

    `ridge="cv"` chooses the ridge within the training rows, by how well each later stretch is
    predicted from the rows before it. Use it for forecasts, where the future may differ.

    >>> import sparsekrylov as sk
    >>> task = sk.memory_task(2000, delays=[1, 10])
    >>> states = sk.Reservoir(sk.ising(4), "Z0", T=10, V=20, noise=1e-3).run(task.inputs, seed=0)
    >>> sk.train_readout(states, task.targets).capacity.round(1)
    array([0.9, 0. ])
    """
    (S, rounding), y = as_states(states), recorded(targets, "targets")
    if y.ndim not in (1, 2) or len(y) != len(S):
        raise ValueError(f"targets need a row for each of the {len(S)} states, got shape {y.shape}")
    if validated := isinstance(ridge, str):
        arguments.one_of(ridge, "ridge, unless it is a number,", ["cv"])
    first = arguments.integer(washout, "washout", 0)
    ridge = 0.0 if validated else arguments.real(ridge, "ridge")
    if not 0 <= arguments.real(test, "test") < 1 or ridge < 0:
        raise ValueError(f"test must lie in [0, 1) and ridge be at least 0, got {test} and {ridge}")
    split = len(S) - round(test * max(len(S) - first, 0))
    train, held = slice(first, split), slice(split, len(S))
    if split - first < 2 or (test and len(S) - split < 2):
        raise ValueError(f"too few samples: {len(S)} rows leave too few after a washout of {first}")
    if validated:
        with kernels.one_thread_if_small(S.shape[1]):  # threads only slow its many small QRs
            ridge = _validated_ridge(S[train], y[train])
    white = whiten(S[train], rounding)
    if not ridge and len(white.factor) >= split - first - 1:
        raise ValueError(
            f"too few samples: {split - first} training rows cannot fix the weights of "
            f"{S.shape[1]} features; run longer, or give a ridge"
        )
    # The least squares of the states stacked on the ridge, with columns of like size.
    scales, wanted = np.hypot(white.scales, ridge**0.5), y[train] - y[train].mean(axis=0)
    A, b = white.factor / scales, white.project(wanted)
    if ridge:
        A = np.vstack([A, np.diag(ridge**0.5 / scales)])
        b = np.concatenate([b, np.zeros((len(scales), *y.shape[1:]))])
    weights = (np.linalg.lstsq(A, b, rcond=_RCOND)[0].T / scales).T
    bias = y[train].mean(axis=0) - white.mean @ weights
    fitted = S @ weights + bias
    nmse, capacity = scores(fitted[held], y[held]) if test else (None, None)
    return Readout(
        weights, bias, train, held, scores(fitted[train], y[train])[0], nmse, capacity, ridge
    )


def delay_line(inputs: Any, taps: int) -> np.ndarray:
    """The states of a plain linear memory: the last `taps` inputs, the latest first.

    A readout trained on these is the baseline that a reservoir has to beat.

    >>> delay_line([1, 2, 3], 2)
    array([[1., 0.],
           [2., 1.],
           [3., 2.]])
    """
    u, taps = recorded(inputs, "inputs"), arguments.integer(taps, "taps")
    if u.ndim not in (1, 2):
        raise ValueError(f"inputs must have shape (steps,) or (steps, columns), got {u.shape}")
    memory.require(16.0 * taps * (u.size + taps), f"a delay line of {taps:,} taps")
    u = u[:, None] if u.ndim == 1 else u
    padded = np.vstack([np.zeros((taps - 1, u.shape[1])), u])
    return np.hstack([padded[taps - 1 - delay :][: len(u)] for delay in range(taps)])


def _validated_ridge(S: np.ndarray, y: np.ndarray) -> float:
    """By forward-chaining cross-validation. Each target counts in units of its own spread."""
    if len(S) < 4 * _FOLDS:
        raise ValueError(
            f"too few samples: ridge='cv' needs {4 * _FOLDS} training rows, got {len(S)}"
        )
    y = y.reshape(len(y), -1)
    y, misses = y / np.where(y.std(axis=0) > 0, y.std(axis=0), 1), np.zeros(len(_RIDGES))
    ridges = _RIDGES * (S.var(axis=0).max() or 1)
    # The triangle of a QR stands for all the rows of a stretch. Below its first row, which belongs
    # to the constant, it is that of the centred columns.
    ends, count = np.linspace(len(S) // 2, len(S), _FOLDS + 1).astype(int), 1 + S.shape[1]
    rows = np.hstack([np.ones((len(S), 1)), S - S.mean(axis=0), y - y.mean(axis=0)])
    known = triangle(rows[: ends[0]])
    for start, stop in pairwise(ends):
        later = triangle(rows[start:stop])
        centred = later - np.outer(later[:, 0], known[0] / known[0, 0])
        left, values, right = np.linalg.svd(known[1:, 1:count], full_matrices=False)
        states, wanted = centred[:, 1:count] @ right.T, left.T @ known[1:, count:]
        for i, ridge in enumerate(start * ridges):
            fitted = states * (values / (values**2 + ridge)) @ wanted
            misses[i] += ((fitted - centred[:, count:]) ** 2).sum()
        known = triangle(np.vstack([known, later]))
    return float(len(S) * ridges[np.argmin(misses)])


def scores(fitted: np.ndarray, y: np.ndarray) -> tuple[Any, Any]:
    """The NMSE and the capacity of each target."""
    if not np.ptp(y, axis=0).all():
        raise ValueError("targets must vary over the training rows and over the test rows")
    fitted, y = fitted / np.ptp(y, axis=0), y / np.ptp(y, axis=0)
    wanted, given = y - y.mean(axis=0), fitted - fitted.mean(axis=0)
    variance, spread = (wanted**2).mean(axis=0), (given**2).mean(axis=0)
    capacity = (wanted * given).mean(axis=0) ** 2 / variance / np.where(spread > 0, spread, np.inf)
    return ((fitted - y) ** 2).mean(axis=0) / variance, capacity
