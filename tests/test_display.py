"""Results know their axes, and show themselves with their errors."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

import sparsekrylov as sk

H = sk.System(sk.ising(3))
RESULTS = {
    "T V": lambda: sk.observability(H, ["Z0", "X1"], [1, 2], [3, 4, 5]),
    "V": lambda: sk.observability(sk.Floquet(sk.Propagator(H, 1)), "Z0", V=[3, 4]),
    "times": lambda: sk.krylov_complexity(H, "Z0", [0, 1, 2]),
    "times_0 times_1": lambda: sk.autocorrelation(H, "Z0", [[0, 1], [2, 3]]),
    "n": lambda: sk.lanczos_coefficients(H, "Z0"),
    "observable": lambda: sk.krylov_dimensions(H, ["Z0", "X1"], max_dimension=5),
    "T noise": lambda: sk.reservoir_ipc(H, "Z0", [2, 4], 3, [1e-3, 0.1]),
    "V noise": lambda: sk.krylov_capacity(H, "Z0", 2, [3, 4], [1e-3, 0.1]),
    "": lambda: sk.krylov_grade(H, "Z0"),
    "axis0": lambda: sk.Result(np.array([1j, 2]), 0.1, "own"),
}


@pytest.mark.parametrize("axes", RESULTS)
def test_every_result_has_its_axes_a_plot_and_a_table(axes):
    result = RESULTS[axes]()
    data = result.to_xarray()
    assert data["value"].dims == tuple(axes.split())
    np.testing.assert_array_equal(data["value"], result.value)
    np.testing.assert_array_equal(data["error"], result.error)
    ax = Figure().subplots()
    assert result.plot(ax) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=20)
    assert "<table" in result._repr_html_() if axes else result._repr_html_() is None


def test_labels_are_those_of_the_call():
    T = np.array([4.0, 2.0])
    capacity = sk.reservoir_ipc(H, "Z0", T, 3, 1e-3)
    T[:] = 0
    data, alone = (
        pickle.loads(pickle.dumps(capacity)).to_xarray(),
        sk.reservoir_ipc(H, "Z0", 2, 3, 1e-3),
    )
    assert (data["V"].item(), data["noise"].item()) == (3, 1e-3)
    assert data["by_degree"].sel(T=2, degree=2) == pytest.approx(alone.by_degree[2])
    assert data["linear_memory"].sel(T=2, delay=1) == pytest.approx(alone.linear_memory[1])
    assert alone.plot(part="linear_memory").get_xlabel() == "delay"
    assert sk.lanczos_coefficients(H, "Z0", 3).to_xarray()["n"].values.tolist() == [1, 2, 3]


def test_a_plot_and_a_table_show_the_errors():
    C = sk.autocorrelation(H, "Z0", [2, 1], method="stochastic", samples=4)
    ax = C.plot()
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[1, C.value[1]], [2, C.value[0]]])
    bar = ax.collections[0].get_segments()[0][:, 1]
    assert bar == pytest.approx(C.value[1] + np.array([-1, 1]) * C.error[1])
    assert f"± {C.error[0]:.2g}" in C._repr_html_()
    count = sk.krylov_dimensions(H, ["Z0"], max_dimension=5)
    assert f"{count.lower[0]} to {count.upper[0]}</td>" in count._repr_html_()


def test_a_large_grid_is_a_heat_map_and_a_short_table():
    seen = sk.observability(H, "Z0", np.arange(1, 31), np.arange(1, 21))
    np.testing.assert_array_equal(seen.plot().collections[0].get_array(), seen.value.T)
    assert seen.plot(x="V").figure.axes[1].get_ylabel() == "clock cycle $T$"
    assert "192 of 600 values" in seen._repr_html_()
    with pytest.raises(ValueError, match=r"x must be one of the axes \['T', 'V'\]"):
        seen.plot(x="t")


def test_nothing_heavy_loads_before_it_is_used():
    code = (
        "import sys, sparsekrylov as sk; sk.plots.study; sk.Result(1, 0, '');"
        "assert not {'matplotlib', 'xarray', 'pandas', 'numba'} & {*sys.modules};"
        "sk.Result(1, 0, '').plot(); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_times_that_span_decades_may_start_at_zero():
    scales = (
        sk.autocorrelation(H, "Z0", times).plot().get_xscale()
        for times in ([0, 0.1, 1, 10, 100], np.arange(200))
    )
    assert [*scales] == ["symlog", "linear"]
