"""A user's result is stored along the grids that it was computed on."""

import numpy as np
import pytest
import xarray as xr

import sparsekrylov as sk
from sparsekrylov.studies import results


def found(function, **grids):
    return sk.run_study({"qubits": 3, "measures": {"m": function}} | grids).m[0, 0]


@pytest.mark.parametrize("V", [[10], [10, 30], [10, 20, 30]])
@pytest.mark.parametrize(
    "function",
    [
        lambda H, V, T: sk.observability(H, "Z0", T=T, V=V),
        lambda H, V, T: sk.observability(H, "Z0", T=T, V=V).value,
        lambda H, T, V: sk.observability(H, "Z0", T=T, V=V).value.T,
        lambda H, V, T: xr.DataArray(sk.observability(H, "Z0", T, V).value, dims=("T", "V")),
    ],
)
def test_two_grids(function, V):
    direct = sk.observability(sk.ising(3), "Z0", [5, 20], V)
    np.testing.assert_allclose(found(function, T=[5, 20], V=V).transpose("T", "V"), direct)


def test_three_grids_of_one_length():
    def coded(H, noise, T, V):
        return np.add.outer(np.add.outer(10 * V, 100 * T), noise)

    m = found(coded, T=[1, 2], V=[3, 4], noise=[5, 6])
    assert (m == 100 * m["T"] + 10 * m.V + m.noise).all()


@pytest.mark.parametrize("times", [[1, 2], [1, 2, 3]])
def test_an_axis_of_its_own_may_come_first(times):
    m = found(lambda H, times: [times, 10 * times], times=times)
    assert m.sel(times=2).values.tolist() == [2, 20]


def test_a_shape_that_fits_by_chance_is_on_no_grid():
    assert found(lambda H, T, V: np.eye(2), T=[1, 2], V=[3, 4]).dims == ("m_axis0", "m_axis1")


def test_counts_on_a_grid_are_not_taken_for_observables():
    def counts(H, observables, V):
        return sk.Count(V, 0 * V, "mine", 0.0)

    assert found(counts, V=[3, 4], observables=["Z0", "X0"]).sel(V=4) == 4


def test_a_doubt_that_stays_is_a_failure():
    with pytest.warns(sk.StudyWarning, match="several axes .* could be T"):
        found(lambda H, T, V: np.outer(T, V).reshape(2, 2), T=[1, 2], V=[3, 4])


def test_right_values_are_not_added_to_misplaced_ones(tmp_path):
    measures = {"m": lambda H, V, T: np.add.outer(T, V)}
    study, out = {"qubits": 2, "T": [1, 2], "V": [3, 4], "measures": measures}, tmp_path / "a.nc"
    old = sk.run_study(study)
    del results.notes(old, "m")["grid_axes"]
    sk.save_study(old, out)
    with (
        pytest.warns(UserWarning, match="as if its axes were V, T; if"),
        pytest.warns(sk.StudyWarning, match="misplaced"),
    ):
        assert sk.run_study(study | {"seeds": 2}, out).missing == 1
