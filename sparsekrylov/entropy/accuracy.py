"""How well a support vector machine classifies with a kernel, by nested cross-validation.

A kernel's accuracy depends on the SVM's penalty and on the bandwidth, the factor by which the
inputs are multiplied. Each fold is scored with the pair that did best on the other folds alone,
so the choice does not flatter the result.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from sparsekrylov import arguments, progress

Kernel = Callable[[np.ndarray, float], np.ndarray]  # of some rows, at a bandwidth
BANDWIDTHS = tuple(0.5**k for k in range(8))  # they keep [0, 1] within itself
WIDER_BANDWIDTHS = (8.0, 4.0, 2.0, *BANDWIDTHS[:5])  # for a kernel that takes any numbers
_PENALTIES = (0.1, 0.3, 1.0, 10.0, 100.0, 1000.0)  # times 1 / (1 - mean K), the states' spread
_FOLDS = 5  # the usual number in cross-validation
_SMOOTHING = 0.6  # grid steps: among near ties, a plateau of good scores beats a lucky peak
_TUNING_STEPS = 20_000  # of the solver; only a penalty far too large for the data takes more
_LEAST_SPREAD = 1e-12  # below it, the differences between a kernel's entries are rounding


def svm_accuracy(
    kernel: Kernel,
    classes: np.ndarray,
    tuning: np.ndarray,
    bandwidths: Sequence[float],
    C: float | None,
    seed: int | None,
) -> dict[str, float]:
    """The accuracy, its error, and the `C` and `bandwidth` that the inner folds favour overall.

    The choice is made on the rows `tuning`. A given `C` is not tuned.
    """
    from scipy.ndimage import gaussian_filter

    folds = _folds(classes, seed)
    count, every = folds.max() + 1, np.arange(len(classes))
    penalties = _PENALTIES if C is None else (C,)
    inner = np.zeros((count, len(bandwidths), len(penalties)))

    def standardised(rows: np.ndarray, b: int) -> tuple[np.ndarray, np.ndarray, float]:
        """A kernel of spread 1, which the solver's single precision resolves, and its penalties."""
        K = kernel(rows, bandwidths[b]) - 1
        K /= (spread := max(-K.mean(), _LEAST_SPREAD))
        return K, np.array(penalties) * (1 if C is None else spread), spread

    own, labels = folds[tuning], classes[tuning]
    for b in progress.track(range(len(bandwidths)) if inner[0].size > 1 else (), "tuning"):
        K, scaled, _ = standardised(tuning, b)
        # A model trained without the folds i and j is tested on j for i, and on i for j.
        for i, j in combinations(range(count), 2):
            test = (own == i) | (own == j)
            right = _predict(K, labels, test, scaled, _TUNING_STEPS) == labels[test]
            inner[i, b] += right[:, own[test] == j].sum(axis=1)
            inner[j, b] += right[:, own[test] == i].sum(axis=1)
    inner = gaussian_filter(inner, (0, _SMOOTHING, _SMOOTHING), mode="nearest")
    *chosen, overall = (divmod(int(s.argmax()), len(penalties)) for s in [*inner, inner.sum(0)])
    scores, found = np.empty(count), {}
    for b in {b for b, _ in [*chosen, overall]}:
        K, scaled, spread = standardised(every, b)
        for i in (i for i in range(count) if chosen[i][0] == b):
            test = folds == i
            scores[i] = np.mean(_predict(K, classes, test, scaled[[chosen[i][1]]]) == classes[test])
        if b == overall[0]:
            found = {"C": C or scaled[overall[1]] / spread, "bandwidth": bandwidths[b]}
    mean = scores.mean()
    # Folds can agree by chance, so the error is never under the binomial one.
    variance = max(scores.var(ddof=1) / count, mean * (1 - mean) / len(classes))
    return {"accuracy": mean, "accuracy_error": variance**0.5, **found}


def rbf_kernel(X: np.ndarray) -> Kernel:
    """exp(-|x - x'|^2 / s), where s is the summed variance of the columns at bandwidth 1."""
    from scipy.spatial.distance import cdist

    X = X / (np.abs(X).max() or 1)  # so that no square overflows
    X = X / (X.var(axis=0).sum() ** 0.5 or 1)
    return lambda rows, bandwidth: np.exp(-(bandwidth**2) * cdist(X[rows], X[rows], "sqeuclidean"))


def _folds(classes: np.ndarray, seed: int | None) -> np.ndarray:
    """The fold of each row. Every fold has its share of each class."""
    from sklearn.model_selection import StratifiedKFold

    count, folds = min(_FOLDS, np.bincount(classes).max()), np.empty(len(classes), int)
    state = int(arguments.seed(seed).generate_state(1)[0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = StratifiedKFold(count, shuffle=True, random_state=state)
        for fold, (_, test) in enumerate(splitter.split(classes, classes)):
            folds[test] = fold
    return folds


def _predict(
    K: np.ndarray, classes: np.ndarray, test: np.ndarray, penalties: Any, steps: int = -1
) -> np.ndarray:
    """For each penalty, the classes of the rows `test` by an SVM trained on the others."""
    from sklearn import config_context
    from sklearn.svm import SVC

    if len(known := np.unique(classes[~test])) < 2 or not test.any():
        return np.full((len(penalties), test.sum()), known.max(initial=-1))
    training, testing = K[np.ix_(~test, ~test)], K[np.ix_(test, ~test)]
    models = (SVC(C=C, kernel="precomputed", max_iter=steps, random_state=0) for C in penalties)
    with warnings.catch_warnings(), config_context(assume_finite=True):
        warnings.filterwarnings("ignore", "Solver terminated early|The number of unique classes")
        return np.array([model.fit(training, classes[~test]).predict(testing) for model in models])
