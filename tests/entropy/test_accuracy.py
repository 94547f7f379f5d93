"""A fair comparison: tuned accuracies, a classical kernel, large maps, and two data sets."""

import json

import numpy as np
import pandas as pd
import pytest
from literal_entropy import close
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import sparsekrylov as sk
from sparsekrylov.cli import main
from sparsekrylov.entropy import accuracy, maps

RNG = np.random.default_rng(0)
ROWS = RNG.random((60, 12))


def test_tuning_finds_what_a_map_can_do():
    wine = sk.compare_feature_maps(*load_wine(return_X_y=True), "amplitude").iloc[0]
    iris = sk.compare_feature_maps(*load_iris(return_X_y=True), "iqp").iloc[0]
    assert min(wine.accuracy, wine.rbf_accuracy, iris.accuracy, iris.rbf_accuracy) > 0.92
    assert iris.bandwidth < 1


def test_given_settings_are_scikit_learns_cross_validation():
    X, y = load_iris(return_X_y=True)
    row = sk.compare_feature_maps(X, y, "iqp", C=3, bandwidth=0.5).iloc[0]
    K = sk.fidelity_kernel(sk.minmax_scale(X) / 2, "iqp", "unit")
    folds = PredefinedSplit(accuracy._folds(y, 0))
    close(row.accuracy, cross_val_score(SVC(C=3, kernel="precomputed"), K, y, cv=folds).mean())
    assert (row.C, row.bandwidth) == (3, 0.5)


def test_no_fold_takes_part_in_its_own_tuning():
    """The two kernels get opposite folds right, so only a leak could pick well for a fold."""
    y = np.arange(100) % 2
    folds = accuracy._folds(y, 0)

    def kernel(rows, which):
        x = np.where(np.isin(folds, [[0, 1], [2, 3]][which]), 2, y)[rows]
        return np.equal.outer(x, x).astype(float)

    # Folds 0 to 3 each get the kernel that is blind to them, and fold 4 is seen by both.
    found = accuracy.svm_accuracy(kernel, y, np.arange(100), [0, 1], 10.0, 0)
    close(found["accuracy"], (4 * 0.5 + 1) / 5)


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [0, 0, 0, 1, 1, 1], [0] * 7 + [1, 1]])
def test_very_few_rows(y):
    assert 0 <= sk.compare_feature_maps(ROWS[: len(y), :2], y, "angle").accuracy["angle"] <= 1


def test_a_misspelt_label_is_named():
    with pytest.warns(UserWarning, match=r"\['cat\.'\] have one row"):
        sk.compare_feature_maps(ROWS[:9, :2], ["cat", "dog"] * 4 + ["cat."], "angle")


@pytest.mark.parametrize(("features", "reason"), [(23, "hours|memory"), (31, "limit is 30")])
def test_a_large_map_does_not_stop_the_others(features, reason):
    with pytest.warns(UserWarning, match=f"iqp map is left out.*({reason})"):
        table = sk.compare_feature_maps(RNG.random((4, features)), maps=["iqp", "amplitude"])
    assert table.index.tolist() == ["amplitude"]


def test_sorted_phases_match_the_sum_over_pairs(monkeypatch):
    X = np.vstack([ROWS[:4], np.outer([0, 0.25, 0.5, 1], np.ones(12)), ROWS[:4].round()])
    for data in (X, X[:, :11]):
        monkeypatch.setattr(maps, "_SORTED_QUBITS", 99)
        expected = sk.feature_entropy(data, "angle", "unit")
        monkeypatch.setattr(maps, "_SORTED_QUBITS", 2)
        close(sk.feature_entropy(data, "angle", "unit"), expected)


def test_principal_components():
    X = load_wine().data
    ours, theirs = (
        sk.compare_feature_maps(X, pca=3),
        sk.compare_feature_maps(PCA(3).fit_transform(scale(X))),
    )
    close(ours[["qubits", "re_S", "kernel_mean"]], theirs[["qubits", "re_S", "kernel_mean"]], 1e-8)
    with pytest.raises(ValueError, match="at most 1"):
        sk.compare_feature_maps(X[:, [0, 0]], pca=2)


@pytest.mark.parametrize("name", [*maps.MAPS, lambda x: sk.encode(x[:3], "iqp")])
def test_a_kernel_between_two_data_sets(name):
    whole = sk.fidelity_kernel(ROWS[:10], name)
    for split in (3, 5):
        close(sk.fidelity_kernel(ROWS[:split], name, Y=ROWS[split:10]), whole[:split, split:])


def test_two_data_sets_have_the_same_features():
    frame = pd.DataFrame(ROWS[:, :2], columns=["a", "b"])
    for other in (frame[["b", "a"]], ROWS):
        with pytest.raises(ValueError, match="same features"):
            sk.fidelity_kernel(frame, "angle", Y=other)


def test_the_command_on_a_workbook(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(ROWS[:20, :3], columns=[*"abc"]).assign(label=np.arange(20) % 2)
    frame.to_excel("data.xlsx", sheet_name="raw")
    frame[["c", "b", "a"]][:4].to_csv("new.csv", index=False)
    words = "data.xlsx --sheet raw --map iqp --pca 2 --kernels k.npz --against new.csv --json"
    with pytest.raises(SystemExit):
        main(["entropy", *words.split()])
    (row,) = json.loads(capsys.readouterr().out)["maps"]
    assert row["qubits"] == 2 and {"rbf_accuracy", "expressibility", "meyer_wallach"} < {*row}
    with np.load("k.npz") as kernels:
        assert kernels["iqp"].shape == (20, 4)
        close(kernels["iqp"].diagonal(), 1)
