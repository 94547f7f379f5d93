"""Means over seeds and fits are those of NumPy and SciPy, and hide nothing that is missing."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import sparsekrylov as sk

NAN, INF = np.nan, np.inf


def made_up(sizes, **variables):
    arrays = {name: (("qubits", "seed"), np.array(x, float)) for name, x in variables.items()}
    return xr.Dataset(arrays, {"qubits": sizes})


def texts(figure):
    """All that a figure says, once it is drawn."""
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    return [x.get_text() for x in figure.findobj(lambda x: hasattr(x, "get_text"))]


@pytest.fixture(scope="module")
def study():
    grids = {"T": [5, 20], "V": 30, "times": [0, 1]}
    measures = {"grade": True, "observability": True, "lanczos": {"count": 30}}
    measures |= {"pseudo_entropy": True, "late": {"measure": "complexity", "times": [2]}}
    return sk.run_study({"qubits": [2, 3, 4, 5], "seeds": 3, **grids, "measures": measures})


def test_means_and_their_errors(study):
    means = sk.report_study(study).means["observability"]
    np.testing.assert_allclose(means["mean"], np.mean(study.observability.values, axis=1))
    expected = stats.sem(study.observability.values, axis=1)
    np.testing.assert_allclose(means["error"], expected, atol=1e-14)
    assert means["mean"].dims == ("qubits", "T", "V") and (means["seeds"] == 3).all()


def test_rows_are_those_that_a_measure_has(study):
    report = sk.report_study(study)
    rows = report.table.groupby("measure")
    assert set(rows.get_group("late").times) == {2} and not report.notes
    assert rows.get_group("lanczos").groupby("qubits").n.max().tolist() == [4, 24, 30, 30]
    imaginary = study.pseudo_entropy.imag.sel(times=[0, 1]).mean("seed")
    np.testing.assert_allclose(report.means["pseudo_entropy_imag"]["mean"], imaginary)
    assert sk.report_study(study, "lanczos_grade").table["mean"].tolist() == [5, 25, 113, 481]


def test_missing_seeds_are_counted_and_one_seed_has_no_error():
    report = sk.report_study(made_up([2, 3, 4], x=[[1, 3, NAN], [5, NAN, NAN], [NAN] * 3]))
    np.testing.assert_array_equal(
        report.table[["mean", "error", "seeds"]], [[2, 1, 2], [5, NAN, 1], [NAN, NAN, 0]]
    )
    assert "5 +- ?" in str(report) and "3 of 3 points lack" in report.notes[0] and not report.fits
    assert "seeds missing" in texts(sk.plots.study(report))


def test_own_errors_do_not_average_out():
    many = sk.report_study(made_up([2], x=[[1, 7]], x_error=[[3, 5]]))
    assert many.table[["error", "own_error"]].values.tolist() == [[5, 4]]
    one = sk.report_study(made_up([2], x=[[1]], x_error=[[0.5]]))
    assert one.table.error.item() == 0.5 and "one seed" in one.notes[0]


def test_brackets_stay_brackets():
    lower, upper = [[4, 4], [10, 20], [50, 50]], [[4, 4], [10, 30], [60, INF]]
    report = sk.report_study(made_up([2, 3, 4], grade=lower, grade_upper=upper))
    np.testing.assert_array_equal(
        report.table[["mean", "lower", "upper"]], [[4, 4, 4], [NAN, 15, 20], [NAN, 50, INF]]
    )
    assert "15 to 20 +- 10" in str(report) and "50 to inf" in str(report) and not report.fits
    assert {"upper end of a bracket", "lower bound only"} <= {*texts(sk.plots.scaling(report))}


def test_fits_are_lines_through_the_logarithms(study):
    exponential, power = sk.report_study(study, "grade").fits
    for fit, x in ((exponential, [2, 3, 4, 5]), (power, np.log([2, 3, 4, 5]))):
        line = stats.linregress(x, np.log([5, 25, 113, 481]))
        assert (fit.exponent, fit.exponent_error) == pytest.approx((line.slope, line.stderr))
        assert fit.prefactor == pytest.approx(np.exp(line.intercept))
    assert exponential(4) == pytest.approx(113, rel=0.1)


def test_a_fit_covers_the_true_exponent():
    sizes, rng, misses = np.arange(4, 10), np.random.default_rng(0), []
    for _ in range(40):
        values = 3 * sizes[:, None] ** 1.5 * (1 + 0.2 * rng.normal(size=(6, 20)))
        fit = next(x for x in sk.report_study(made_up(sizes, x=values)).fits if x.law == "power")
        misses.append((fit.exponent - 1.5) / fit.exponent_error)
    assert 0.6 < np.std(misses) < 1.2


def test_a_narrow_bracket_widens_the_error_of_a_fit():
    sizes = np.arange(2, 7)
    lower = 2.0 ** sizes[:, None]
    counts = made_up(sizes, grade=lower, grade_upper=lower * [[1], [1], [1], [1.05], [9]])
    fit = sk.report_study(counts).fits[0]
    assert fit.sizes == [2, 3, 4, 5] and 0 < fit.exponent - np.log(2) < fit.exponent_error


def test_an_unfinished_study_of_the_first_format(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "format-1", tmp_path / "old")
    report = sk.report_study(tmp_path / "old" / "study.nc")
    stored = sk.load_study(tmp_path / "old" / "study.nc")
    assert (report.means["grade"]["seeds"] == stored.grade.count("seed")).all()
    assert "Krylov grade" in texts(sk.plots.study(report))


def test_failed_pieces_are_named():
    def fussy(H, seed):
        return 1 / seed

    with pytest.warns(sk.StudyWarning):
        found = sk.run_study({"qubits": 2, "seeds": 3, "measures": [fussy]})
    report = sk.report_study(found)
    assert report.table[["mean", "seeds"]].values.tolist() == [[0.75, 2]]
    assert "ZeroDivisionError" in report.notes[-1]


def test_the_users_text_stays_text(tmp_path):
    def model(n, seed, error, kind):
        return sk.ising(n, error, seed)

    kinds = ["=1+1", "$a^$", "<b>"]
    given = {"model": model, "parameters": {"error": [1, 2], "kind": kinds}, "seeds": 2}
    report = sk.report_study(sk.run_study(given | {"qubits": 2, "measures": ["zeno_time"]}))
    sk.write_table(tmp_path / "t.csv", report.table)
    assert {*pd.read_csv(tmp_path / "t.csv").kind} == {"'=1+1", "'$a^$", "'<b>"}
    assert sk.plots.study(report)._repr_png_().startswith(b"\x89PNG")
    assert "&lt;b&gt;" in report._repr_html_()
    assert r"kind = \$a^\$" in texts(sk.plots.study(report, title="$_$"))
    assert r"\$a^\$" in texts(sk.plots.study(report, x="kind", y="error_"))


def test_a_phase_diagram_has_the_means_in_their_places():
    parameters = {"hx": [2, 1, 0.5], "disorder": [1, 2, 3, 4]}
    given = {"model": "mixed_field_ising", "qubits": 2, "seeds": 2, "parameters": parameters}
    found = sk.run_study(given | {"measures": ["heisenberg_time"]})
    expected = found.heisenberg_time.mean("seed").squeeze().sortby("hx")
    for figure in (
        sk.plots.study(found),
        sk.plots.phase_diagram(found, "heisenberg_time", "hx", "disorder"),
    ):
        np.testing.assert_allclose(figure.axes[0].collections[0].get_array(), expected.T)
        assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("hx", "disorder")


def test_the_command(run):
    Path("s.toml").write_text(
        'qubits = [3, 4, 5]\nseeds = 3\nT = 20\nV = 30\nmeasures = ["observability", "grade"]'
    )
    run("run s.toml --shard 1/2")
    partial = run("report s.nc --json")
    assert partial["missing"] and min(row["seeds"] for row in partial["means"]) < 3
    run("run s.toml")
    stored = run(
        "report s.toml --measure observability --at T=20 --json --csv t.csv --figure f.svg"
    )
    assert pd.read_csv("t.csv")["mean"].tolist() == pytest.approx(
        [x["mean"] for x in stored["means"]]
    )
    assert "means over 3 seeds" in Path("f.svg").read_text()
    direct = run("scaling --qubits 3-5 --seeds 3 --json")
    for part, key in (("means", "mean"), ("means", "error"), ("fits", "exponent")):
        ours = [x[key] for x in direct[part] if x["measure"] == "observability"]
        assert ours == pytest.approx([x[key] for x in stored[part]])
    rows = run("report s.nc --measure grade --at qubits=4-9 --json")["means"]
    assert [(x["qubits"], x["mean"]) for x in rows] == [(4, 113), (5, 481)]
    assert "exp((1.47" in run("report s.nc")
    assert (
        run("scaling --qubits 2 --seeds 4,7 --observable Z0 --observable X1 --json")["seeds"] == 2
    )
    for line, cause in {
        "report s.nc --at T=3": "its labels are [20.]",
        "report s.nc --at T": "as in T=20",
        "report s.nc --measure grade --at T=20": "no axis of grade",
        "report s.nc --measure grad": "did you mean 'grade'",
        "report s.nc --x h": "no measure has the axes h",
        "report s.nc --csv s.nc": "must end in .csv",
        "report none.nc": "no such study",
        "scaling --seeds 0": "--seeds",
        "scaling --seeds 3 --seed 1": "--seeds replaces --seed",
    }.items():
        assert cause in run(line, fails=True)


def test_noise_about_zero_has_no_fit():
    growing = [[1, 1.1], [2, 2.1], [3, 3.1]]
    assert not sk.report_study(made_up([2, 3, 4, 5], x=[*growing, [-0.3, 0.1]])).fits
    fit = sk.report_study(made_up([2, 3, 4, 5], x=[*growing, [-0.1, 0.3]])).fits[0]
    assert fit.sizes == [2, 3, 4]


def test_a_figure_is_ready_for_a_paper(study, tmp_path):
    figure = sk.plots.study(study, "grade", title="")
    assert figure.get_suptitle() == "" and figure.axes[0].lines[0].get_linestyle() == "None"
    for name in ("a.pdf", "a.svg"):
        figure.savefig(tmp_path / name)
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert "Krylov grade</text>" in (tmp_path / "a.svg").read_text("utf-8")


def test_the_infinite_chain_is_drawn_but_not_fitted():
    report = sk.report_study(made_up([2, 3, 4, INF], x=[[4], [9], [16], [20]]))
    assert (report.fits[0].exponent, report.fits[0].sizes) == (pytest.approx(2), [2, 3, 4])
    assert "infinite chain" in texts(sk.plots.study(report))
