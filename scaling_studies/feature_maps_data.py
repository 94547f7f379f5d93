"""The data sets, scalings and classifiers of the pseudo-entropy paper's experiments."""

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.datasets import make_moons
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import sparsekrylov as sk

MAPS = ("angle", "amplitude", "iqp")
MODELS = ("SVM", "LightGBM")
METRICS = ("accuracy", "F1", "AUC")


def separable(d, rows):
    """Uniform on [-1, 1]^d and labelled by the sign of the sum, outside a margin of 0.02 d."""
    X = np.random.default_rng(d).uniform(-1, 1, (4 * rows, d))
    X = X[np.abs(X.sum(axis=1)) > 0.02 * d][:rows]
    return X, X.sum(axis=1) > 0


def data_sets(d, rows, fires):
    """`fires` is the path of the Algerian forest fires (F. Abid, UCI data set 547, CC BY 4.0)."""
    sets = {"separable": separable(d, rows), "moons": make_moons(rows, noise=0.1, random_state=0)}
    if fires:
        bejaia = sk.read_table(fires, table=1)
        sets["fires"] = sk.minmax_scale(bejaia.X), bejaia.y == "fire"
    return sets


def scale(name, X):
    """The paper's rule: the sigmoid, except for IQP on data in the unit cube."""
    return "unit" if name == "iqp" and X.min() >= 0 and X.max() <= 1 else "sigmoid"


def circuits(name, X):
    return [sk.encode(x, name, scale(name, X)) for x in X]


def scores(name, X, y, splits, C=1):
    """[split, model, metric], on 80/20 splits. LightGBM sees the basis states' probabilities."""
    K, d = sk.fidelity_kernel(X, name, scale(name, X)), X.shape[1]
    probabilities = np.abs([circuit.state() for circuit in circuits(name, X)]) ** 2
    trees = {"num_leaves": min(31, 2**d), "max_depth": d, "n_estimators": d, "learning_rate": 0.1}
    found = []
    for seed in range(splits):
        train, test = train_test_split(
            np.arange(len(X)), test_size=0.2, random_state=seed, stratify=y
        )
        svm = SVC(C=C, kernel="precomputed").fit(K[np.ix_(train, train)], y[train])
        boosted = LGBMClassifier(**trees, n_jobs=1, verbose=-1).fit(probabilities[train], y[train])
        for margin in (
            svm.decision_function(K[np.ix_(test, train)]),
            boosted.booster_.predict(probabilities[test], raw_score=True),
        ):
            guess, truth = margin > 0, y[test]
            found += [
                accuracy_score(truth, guess),
                f1_score(truth, guess),
                roc_auc_score(truth, margin),
            ]
    return np.reshape(found, (splits, len(MODELS), len(METRICS)))
