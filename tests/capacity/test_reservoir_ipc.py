import literal
import numpy as np
import pytest
from references import MODELS, chain
from scipy.linalg import expm

import sparsekrylov as sk

ISING, COMPLEX = sk.System(MODELS["ising4"]), sk.System(MODELS["complex4"])
SMALL = chain(3, XX=1, XY=0.5, Z=0.6, X=0.3)


def test_reference():
    result = sk.reservoir_ipc(ISING, ["Z0"], 10, 10, 1e-3)
    assert (result.method, result.error) == ("exact", 0)
    assert result.value == pytest.approx(9.99078, abs=1e-5)
    degrees = [result.by_degree[g] for g in (1, 2, 3, 4)]
    assert degrees == pytest.approx([4.006827, 4.081304, 1.399952, 0.347939], abs=1e-6)


@pytest.mark.parametrize("V", [4, 40])
def test_exact_total_follows_the_definition(V):
    observables = [literal.pauli(3, "Z0"), 3 * literal.pauli(3, "Y2")]
    expected = literal.total_capacity(expm(-2j / V * SMALL.toarray()), observables, V, 1e-2)
    assert sk.reservoir_ipc(SMALL, observables, 2, V, 1e-2).value == pytest.approx(expected, 1e-8)


def test_degrees_add_up_to_the_total():
    result = sk.reservoir_ipc(SMALL, "Z1", 2, 8, 1e-2, max_degree=30, encoding="angle")
    assert sum(result.by_degree.values()) == pytest.approx(result.value, abs=1e-6)


def test_a_shift_register_remembers_one_input_on_each_site():
    shift = np.eye(16).reshape([2] * 4 + [16]).transpose(3, 0, 1, 2, 4).reshape(16, 16)
    result = sk.reservoir_ipc(sk.Floquet(shift), ["Z0", "Z1", "Z2", "Z3"], V=1, noise=0)
    assert [result.value, result.by_degree[1], result.by_degree[2]] == pytest.approx([4, 4, 0])


@pytest.mark.parametrize("H", [ISING, COMPLEX], ids=["real", "complex"])
@pytest.mark.parametrize("T", [0.3, 1, 30])
def test_covariance_agrees_with_exact(H, T):
    grid = H, ["Z0", "X1"], T, [5, 40], [1e-4, 1e-2]
    exact, estimate = sk.reservoir_ipc(*grid), sk.reservoir_ipc(*grid, "covariance")
    assert estimate.by_degree is None and estimate.error.max() < 0.3
    assert (abs(estimate.value - exact.value) <= 4 * estimate.error).all()


def test_short_runs_are_unbiased_and_their_errors_cover():
    exact = sk.reservoir_ipc(COMPLEX, "Z0", 40, 60, 1e-2).value
    runs = [
        sk.reservoir_ipc(COMPLEX, "Z0", 40, 60, 1e-2, "covariance", s, steps=400) for s in range(30)
    ]
    scores = np.array([(run.value - exact) / run.error for run in runs])
    assert abs(scores.mean()) < 0.5 and 0.4 < scores.std() < 1.3


@pytest.mark.parametrize(
    ("H", "T", "options"),
    [
        (ISING, 10, {}),
        (COMPLEX, 0.5, {}),
        (COMPLEX, 5, {"input_sites": [3, 0], "encoding": "angle"}),
        (COMPLEX, 5, {"encoding": lambda u: [np.cos(u), 1j * np.sin(u)]}),
    ],
)
def test_regression_agrees_with_exact_by_degree(H, T, options):
    exact = sk.reservoir_ipc(H, "Z1", T, 6, 1e-2, **options)
    limits = {"steps": 20_000, "max_degree": 2}
    found = sk.reservoir_ipc(H, "Z1", T, 6, 1e-2, "regression", **options, **limits)
    for degree in (1, 2):
        assert -0.15 < found.by_degree[degree] - exact.by_degree[degree] < 0.06
    assert abs(found.value - exact.value) < found.error + 0.05


@pytest.mark.parametrize("method", ["exact", "covariance"])
def test_a_grid_holds_the_values_of_its_points(method):
    T, V, noise, run = [2, 9], [[3, 4, 8]], [1e-3, 1e-1], {"method": method}
    run |= {} if method == "exact" else {"steps": 3000}
    grid = sk.reservoir_ipc(COMPLEX, "Z0", T, V, noise, **run)
    assert grid.shape == grid.error.shape == (2, 1, 3, 2)
    assert grid[1, 0, 1, 0] == pytest.approx(
        sk.reservoir_ipc(COMPLEX, "Z0", 9, 4, 1e-3, **run).value
    )


def test_a_floquet_cycle_is_V_applications():
    U = sk.Floquet(expm(-0.7j * SMALL.toarray()))
    expected = [sk.reservoir_ipc(SMALL, "Z0", 0.7 * V, V, 1e-2).value for V in (2, 5)]
    assert sk.reservoir_ipc(U, "Z0", V=[2, 5], noise=1e-2).value == pytest.approx(expected)


def test_auto_is_exact_only_where_that_is_cheap():
    methods = [sk.plan(sk.reservoir_ipc, sk.ising(n), "Z0", 10, 5, 1e-3).method for n in (5, 6, 10)]
    assert methods == ["exact", "covariance", "covariance"]
    stepped = {"encoding": lambda u: [u > 0.3, u <= 0.3], "steps": 2000}
    assert sk.reservoir_ipc(SMALL, "Z0", 2, 2, 1e-2, **stepped).method == "covariance"
    with pytest.raises(ValueError, match="smooth encoding"):
        sk.reservoir_ipc(SMALL, "Z0", 2, 2, 1e-2, "exact", **stepped)


def test_auto_takes_a_method_that_honours_the_options():
    point = SMALL, "Z0", 2, 4, 1e-2
    exact, run = sk.reservoir_ipc(*point), sk.reservoir_ipc(*point, steps=20_000)
    assert run.method == "covariance" and run.by_degree is None
    both = sk.reservoir_ipc(*point, steps=20_000, max_degree=2)
    assert (both.value, both.error, both.method) == (run.value, run.error, "covariance")
    assert both.by_degree == pytest.approx({g: exact.by_degree[g] for g in (1, 2)}, abs=0.1)
    with pytest.warns(sk.InexactWarning, match="lower bounds"):
        sk.reservoir_ipc(*point, steps=400, max_degree=2)


def test_max_delay_limits_the_delays():
    shift = np.eye(8).reshape(2, 2, 2, 8).transpose(2, 0, 1, 3).reshape(8, 8)
    options = {"V": 1, "noise": 1e-4, "steps": 2000, "max_delay": 1}
    result = sk.reservoir_ipc(sk.Floquet(shift), ["Z0", "Z1", "Z2"], **options)
    assert result.method == "regression" and result.value == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize("method", ["exact", "covariance"])
class TestAwkwardReservoirs:
    def test_units(self, method):
        H, O = MODELS["complex4"].toarray(), literal.pauli(4, "Y1")
        plain = sk.reservoir_ipc(H, O, 2, 9, 1e-2, method)
        tiny = sk.reservoir_ipc(1e-20 * H, 1e-20 * O, 2e20, 9, 1e-22, method)
        assert tiny.value == pytest.approx(plain.value, 1e-6)

    def test_offsets(self, method):
        shifted = [literal.pauli(4, "Z0") + 1e8 * np.eye(16), {"I": 1e4}]
        result = sk.reservoir_ipc(ISING, shifted, 10, 10, 1e-3, method, dtype="float32")
        assert result.value == pytest.approx(9.99078, abs=1e-3)

    def test_no_time_leaves_the_present_input(self, method):
        assert sk.reservoir_ipc(ISING, ["Z0", "Z1"], 0, 3, 0, method).value == pytest.approx(1)

    def test_an_uncoupled_site_changes_nothing(self, method):
        H = np.kron(SMALL.toarray(), np.eye(2)) + literal.pauli(4, "Z3")
        result = sk.reservoir_ipc(H, ["Z0", "Z3"], 2, 5, 1e-2, method)
        assert (
            abs(result.value - sk.reservoir_ipc(SMALL, "Z0", 2, 5, 1e-2)) < 4 * result.error + 1e-8
        )
        assert sk.reservoir_ipc(H, "Z3", 2, 5, 1e-6, method).value < 1e-4
        precessing = np.kron([1, 0, 0, 0], [1, 1])
        with pytest.raises(ValueError, match="no fading memory"):
            sk.reservoir_ipc(H, "X3", 2, 5, 1e-2, method, initial_state=precessing)

    @pytest.mark.parametrize(("coupling", "T"), [(1, 1e-5), (1e-5, 2)])
    def test_memory_that_hardly_fades(self, method, coupling, T):
        H = sk.hamiltonian(2, {"X0 X1": coupling, "Y0 Y1": coupling, "Z0": 1, "Z1": 1})
        with pytest.raises(ValueError, match="no fading memory"):
            sk.reservoir_ipc(H, "Z1", T, 5, 1e-3, method)

    def test_without_noise_only_a_clear_rank_is_given(self, method):
        assert sk.reservoir_ipc(ISING, ["Z0", "Z0"], 10, 4, 0, method).value == pytest.approx(4)
        for observables, V in (("Z0", 60), ([{"Z0": 1e9}, "Z1"], 4)):
            with pytest.raises(ValueError, match="noise must be at least"):
                sk.reservoir_ipc(ISING, observables, 10, V, 0, method)


def test_the_error_of_a_short_run_allows_for_slow_memory():
    H = np.kron(SMALL.toarray(), np.eye(2)) + literal.pauli(4, {"X2 X3": 0.01, "Z3": 0.8})
    point = H, ["Z0", "Z3"], 5, 4, 1e-3
    exact, short = sk.reservoir_ipc(*point), sk.reservoir_ipc(*point, "covariance", steps=500)
    assert 0.05 < exact.value - short.value < short.error


def test_single_precision_gives_the_same_capacity():
    run = sk.ising(5), "Z0", 10, 20, 1e-3, "covariance"
    single = sk.reservoir_ipc(*run, steps=2000, dtype="float32")
    assert single.value == pytest.approx(sk.reservoir_ipc(*run, steps=2000).value, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": None}, "needs the noise"),
        ({"noise": -1}, "noise must be at least 0"),
        ({"method": "sparse"}, "must be one of"),
        ({"method": "covariance", "steps": 200, "V": 100}, "steps must be at least 500"),
        ({"method": "covariance", "steps": 200, "T": 0.1}, "and a memory of"),
        ({"method": "regression", "max_delay": 500}, "targets"),
        ({"method": "exact", "steps": 500}, "cannot honour steps; use method='covariance'"),
        ({"method": "exact", "max_delay": [5, 4, 3, 2]}, "each degree; use method='regression'"),
        ({"max_delay": -1}, "max_delay must be at least 0"),
        ({"rtol": 3}, "rtol must lie between 0 and 1"),
        ({"rtol": 0.1, "method": "regression"}, "cannot honour rtol"),
        ({"rtol": 0.1, "steps": 500, "max_delay": 5}, "rtol cannot be combined"),
        ({"method": "covariance", "max_delay": 5}, "cannot honour max_delay"),
        ({"max_degree": 50}, "at most 40"),
        ({"V": 10**12}, "memory"),
        ({"H": sk.ising(10), "method": "exact"}, "method='covariance' would fit"),
    ],
)
def test_bad_input(options, message):
    settings = {"H": ISING, "observables": "Z0", "T": 10, "V": 2, "noise": 1e-3} | options
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        sk.reservoir_ipc(**settings)


def test_it_prints_as_a_capacity():
    assert repr(sk.reservoir_ipc(sk.ising(2), "Z0", 1, 1, 1)).startswith("Capacity(0.")
