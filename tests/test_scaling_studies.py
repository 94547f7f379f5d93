"""The quick settings of the studies."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STUDIES = Path(__file__).parents[1] / "scaling_studies"


@pytest.fixture
def quick(tmp_path, monkeypatch):
    def run(name, *options):
        monkeypatch.syspath_prepend(STUDIES)
        monkeypatch.setattr(sys, "argv", [name, "--quick", "--out", str(tmp_path), *options])
        runpy.run_path(str(STUDIES / f"{name}.py"), run_name="__main__")
        assert next(tmp_path.glob(f"{name}*.png")).read_bytes().startswith(b"\x89PNG")

    return run


def test_observability_paper(quick, tmp_path):
    quick("observability_paper")
    table = pd.read_csv(tmp_path / "observability_paper.csv")
    assert len(table) == 9 and (table.sine > table.fidelity).all()


def test_capacity_scaling(quick, tmp_path):
    quick("capacity_scaling")
    point = pd.read_csv(tmp_path / "capacity_scaling_point.csv", index_col=["model", "qubits"])
    assert point.fidelity["ising", 4] == pytest.approx(12.0559, abs=0.01) and len(point) == 4
    overall = pd.read_csv(tmp_path / "capacity_scaling_overall.csv").query("target == 'ipc'")
    assert len(overall) == 2 and (overall.krylov_capacity > overall.fidelity).all()


def test_krylov_scaling(quick, tmp_path):
    quick("krylov_scaling")
    table = pd.read_csv(tmp_path / "krylov_scaling.csv").query("qubits == 5")
    assert table.grade_lower.tolist() == table.grade_upper.tolist() == [481, 993, 111, 10]
    assert table.zeno_time.iloc[-1] == pytest.approx(1 / 2.1, rel=1e-4)


def test_feature_maps(quick, tmp_path):
    values = np.random.default_rng(0).random((30, 5))
    fires = pd.DataFrame(values, columns=[*"abcde"]).assign(Classes=["fire", "not fire"] * 15)
    fires.to_csv(tmp_path / "made-up.csv", index=False)
    quick("feature_maps", "--fires", str(tmp_path / "made-up.csv"))
    assert len(list(tmp_path.glob("feature_maps_*.png"))) == 10
    table = pd.read_csv(tmp_path / "feature_maps.csv", index_col=["case", "quantity"])["value"]
    assert np.isfinite(table).all()
    assert table["moons, amplitude", "share of complex S"] == 0
    assert table["moons, iqp", "share of complex S"] == 1
    assert table["3-layer", "positive frequencies"] == 3
    assert table["RY, 1000 points", "xi"] == pytest.approx(table["RZ, 1000 points", "xi"])
    assert table["angle, d = 3", "SVM accuracy with C = 100"] > 0.8


def test_operator_growth(quick, tmp_path):
    quick("operator_growth")
    table = pd.read_csv(tmp_path / "operator_growth.csv", index_col=["qubits", "n"])
    assert table.b[float("inf"), 10] == pytest.approx(7.6514688684)


def test_syk_temperature(quick, tmp_path):
    quick("syk_temperature")
    first = pd.read_csv(tmp_path / "syk_temperature.csv").query("n == 1")
    assert first.b.is_monotonic_decreasing and not first.rounding.any()
    # Each of the C(9, 3) terms that hold the fermion adds 4 * 3! / (16 N^3) to the mean of b_1^2.
    assert first.b.iloc[0] == pytest.approx((84 * 1.5 / 1000) ** 0.5, rel=0.15)


def test_complexity_plateau(quick, tmp_path):
    quick("complexity_plateau")
    table = pd.read_csv(tmp_path / "complexity_plateau.csv")
    assert table.krylov_dimension.tolist() == [91, 91, 381, 381]
    assert table.plateau.between(0.1, 0.5).all()
