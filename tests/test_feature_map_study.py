"""The quick setting of the study of feature maps."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STUDIES = Path(__file__).parents[1] / "scaling_studies"


def test_the_quick_study(tmp_path, monkeypatch):
    values = np.random.default_rng(0).random((30, 5))
    fires = pd.DataFrame(values, columns=[*"abcde"]).assign(Classes=["fire", "not fire"] * 15)
    fires.to_csv(tmp_path / "made-up.csv", index=False)
    monkeypatch.syspath_prepend(STUDIES)
    options = ["--quick", "--out", str(tmp_path), "--fires", str(tmp_path / "made-up.csv")]
    monkeypatch.setattr(sys, "argv", ["feature_maps.py", *options])
    runpy.run_path(str(STUDIES / "feature_maps.py"), run_name="__main__")
    assert len(list(tmp_path.glob("feature_maps_*.png"))) == 10
    table = pd.read_csv(tmp_path / "feature_maps.csv", index_col=["case", "quantity"])["value"]
    assert np.isfinite(table).all()
    assert table["moons, amplitude", "share of complex S"] == 0
    assert table["moons, iqp", "share of complex S"] == 1
    assert table["3-layer", "positive frequencies"] == 3
    assert table["RY, 1000 points", "xi"] == pytest.approx(table["RZ, 1000 points", "xi"])
    assert table["angle, d = 3", "SVM accuracy with C = 100"] > 0.8
