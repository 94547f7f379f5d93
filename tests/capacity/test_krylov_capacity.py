import itertools
import json

import literal
import numpy as np
import pytest
from references import MODELS
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov.capacity.predictor import krylov_capacity as predictor
from sparsekrylov.cli import main

COMPLEX = sk.System(MODELS["complex4"])


def by_definition(H, observables, T, V, noise, site, mixed):
    """For four qubits, on whole density matrices."""

    def replaced(rho, u):
        x = 0 if mixed else np.sqrt(1 - u**2)
        one, X, Y, Z = (literal.pauli(4, f"{P}{site}") for P in "IXYZ")
        return (one + x * X - u * Z) @ sum(P @ rho @ P for P in (one, X, Y, Z)) / 4

    times = T * np.arange(1, V + 1 + np.ceil(V / 4)) / V
    moved = np.array([[literal.evolve(H, O, t) for t in times] for O in observables])
    U, states, rows = expm(-1j * T * H), [np.eye(16) / 16] * 2, []
    for u in 2 * (np.arange(1, 17) ** 2 * np.sqrt(2) % 1) - 1:
        states = [U @ replaced(states[0], u) @ U.conj().T] * 2
    for n in range(1, 21):
        *u, following = 2 * (n**2 * np.sqrt([2, 5, 10]) % 1) - 1
        states = [U @ replaced(*x) @ U.conj().T for x in zip(states, u, strict=True)]
        signal = np.einsum("ktij,ji->kt", moved, replaced(states[0] - states[1], following)).real
        rows += [signal[:, s : s + V].ravel() for s in range(len(times) - V + 1) if n > 4]
    last = [replaced(states[0], u) for u in np.arange(-7, 8, 2) / 8]
    present = np.einsum("ktij,uji->ktu", moved[:, :V], last).real.reshape(-1, 8)
    covariance = np.cov(present, bias=True) + np.transpose(rows) @ rows / len(rows) / 2
    return np.trace(covariance @ np.linalg.inv(covariance + noise**2 * np.eye(len(covariance))))


@pytest.mark.parametrize("method", ["spectral", "sparse"])
@pytest.mark.parametrize(("site", "encoding"), [(0, "amplitude"), (2, "mixed")])
def test_it_follows_its_definition(method, site, encoding):
    H = MODELS["complex4"].toarray()
    observables = [literal.pauli(4, "Z0") + 0.3 * np.eye(16), 3 * literal.pauli(4, "Y1")]
    expected = by_definition(H, observables, 0.7, 3, 0.05, site, encoding == "mixed")
    options = {"input_sites": site, "encoding": encoding}
    found = sk.krylov_capacity(H, observables, 0.7, 3, 0.05, method, **options)
    assert (found.value, found.error) == (pytest.approx(expected, abs=1e-8), 0)


UNCOUPLED = sk.hamiltonian(3, "X0 X1 + 0.7 Z0 + 0.4 Z1 + 0.3 X1 + 0.9 X2 + 0.5 Z2")
UNREACHED = {
    "parity": (sk.ising(4), "X0", "mixed"),
    "parity, about another axis": (
        sk.hamiltonian(3, "Z0 Z1 + 0.6 Z1 Z2 + 0.5 X0 + 0.8 X1 + 0.3 X2"),
        "Z1",
        lambda u: np.array([[1, u], [u, 1]]) / 2,
    ),
    "magnetisation": (sk.xxz(4, disorder=1), "X1", "mixed"),
    "uncoupled site": (UNCOUPLED, "Z2", "amplitude"),
}


@pytest.mark.parametrize("method", ["spectral", "sparse", "stochastic"])
@pytest.mark.parametrize("case", UNREACHED)
def test_what_the_input_cannot_reach_has_no_capacity(case, method):
    H, O, encoding = UNREACHED[case]
    assert sk.krylov_capacity(H, O, 1, 10, 1e-3, method, encoding=encoding).value < 1e-12


def test_sampling_noise_that_passes_for_capacity_lies_within_the_error():
    at = sk.System(UNCOUPLED), "Z2", 0.3, 10, 1e-3, "stochastic"
    found = [sk.krylov_capacity(*at, seed, samples=16) for seed in range(37, 41)]
    assert all(x.value <= x.error for x in found) and any(x.value > 0.5 for x in found)


@pytest.mark.parametrize("method", ["direct", "linear"])
def test_a_site_that_only_relaxes_has_no_capacity(method):
    G = sk.Lindblad(UNCOUPLED, decay=0.1)
    assert sk.krylov_capacity(G, "Z2", 2, 10, 1e-3, method).value < 1e-12


def test_the_part_of_an_observable_that_is_out_of_reach_adds_nothing():
    H, at = sk.ising(4), {"T": 20, "V": 30, "noise": 1e-2, "encoding": "mixed"}
    found = sk.krylov_capacity(H, {"X0": 1, "Z1": 0.05}, **at).value
    assert found == pytest.approx(sk.krylov_capacity(H, {"Z1": 0.05}, **at).value)
    assert sk.best_observables(H, ["X0", "Y1", "Z3"], 1, **at).chosen == ["Z3"]


@pytest.mark.parametrize(
    ("H", "O", "options"),
    [
        (sk.mixed_field_ising(4, disorder=20), "X3", {}),  # hardly reached
        (sk.xxz(4), "Z1 Z2", {"encoding": "mixed"}),  # reached only by products of inputs
        (sk.mixed_field_ising(4), ["Z2", "X3"], {"input_sites": [0, 1]}),
    ],
)
def test_it_is_near_the_ipc_wherever_the_input_arrives(H, O, options):
    predicted, exact = (
        f(H, O, 5, 20, 1e-2, **options).value for f in (sk.krylov_capacity, sk.reservoir_ipc)
    )
    assert predicted == pytest.approx(exact, rel=0.2, abs=0.5)


def test_single_precision_changes_little():
    H = sk.System(sk.mixed_field_ising(8))
    single, double = (sk.krylov_capacity(H, "Z0", 3, 20, x).value for x in ([1e-3], [1e-3, 1e-5]))
    assert single[0] != double[0] and single[0] == pytest.approx(double[0], abs=1e-3)


def test_a_grid_holds_the_values_of_its_points():
    grid = sk.krylov_capacity(COMPLEX, ["Z0", "X1"], [2, 9], [[3, 4, 8]], [1e-3, 1e-1])
    assert grid.shape == grid.error.shape == (2, 1, 3, 2)
    point = sk.krylov_capacity(COMPLEX, ["Z0", "X1"], 9, 4, 1e-1)
    assert grid[1, 0, 1, 1] == pytest.approx(point.value)
    assert sk.krylov_capacity(COMPLEX, "Z0", [], 3, 1e-3).shape == (0,)


def test_a_floquet_cycle_is_V_applications():
    U = sk.Floquet(expm(-0.7j * MODELS["complex4"].toarray()))
    expected = [sk.krylov_capacity(COMPLEX, "Z0", 0.7 * V, V, 1e-2).value for V in (2, 5)]
    assert sk.krylov_capacity(U, "Z0", V=[2, 5], noise=1e-2).value == pytest.approx(expected)


def test_constants_and_constant_inputs_hold_nothing():
    assert sk.krylov_capacity(COMPLEX, {"I": 1e4}, 2, 4, 1e-3).value == 0
    assert sk.krylov_capacity(COMPLEX, "Z0", 2, 4, 1e-3, encoding=lambda u: [1, 0]).value < 1e-12


def test_the_error_of_sampling_covers_the_spectral_value():
    grid = sk.System(sk.mixed_field_ising(4)), ["Z0", "X1"], 1, 4, [1e-1, 1e-2, 1e-3]
    for options in ({}, {"input_sites": [3, 1], "encoding": "mixed"}):
        exact = sk.krylov_capacity(*grid, **options)
        sampled = sk.krylov_capacity(*grid, "stochastic", samples=600, **options)
        assert (abs(sampled.value - exact.value) < 2 * sampled.error + 0.01).all()
        assert sampled.value[0] == pytest.approx(exact.value[0], abs=0.2)
        assert options or sampled.error[0] < 0.2


def test_it_follows_the_ipc_across_hamiltonians_and_settings():
    grids = [(sk.ising(4, h), "Z1", [1, 10], [5, 30], [1e-4, 1e-2]) for h in (0.1, 0.5, 2)]
    predicted = np.ravel([sk.krylov_capacity(*grid).value for grid in grids])
    exact = np.ravel([sk.reservoir_ipc(*grid).value for grid in grids])
    assert np.corrcoef(predicted, exact)[0, 1] > 0.95


def test_the_best_clock_cycle_and_observables():
    times, candidates = [0.1, 6, 0.5], ["Z3", "Z0", "X1", {"Z0": 0.5}, "Y2"]
    cycle = sk.best_clock_cycle(COMPLEX, "Z0", times, 10, 1e-2)
    assert cycle.index == np.argmax(sk.reservoir_ipc(COMPLEX, "Z0", times, 10, 1e-2).value) == 1
    assert cycle.value == pytest.approx(
        sk.krylov_capacity(COMPLEX, "Z0", cycle.chosen, 10, 1e-2).value
    )
    pairs = [*map(list, itertools.combinations(candidates, 2))]
    values = [sk.krylov_capacity(COMPLEX, pair, 2, 4, 1e-2).value for pair in pairs]
    best = sk.best_observables(COMPLEX, iter(candidates), 2, 2, 4, 1e-2)
    assert (best.chosen, best.value) == (pairs[np.argmax(values)], pytest.approx(max(values)))


def test_among_many_candidates_repeats_are_passed_over():
    best = sk.best_observables(COMPLEX, ["Z0"] * 12 + ["Z1", "X2", "Y3"], 4, 5, 2, 1e-4)
    assert best.chosen == ["Z0", "Z1", "X2", "Y3"]


def test_in_a_study_and_the_scaling_command(tmp_path, capsys):
    expected = sk.krylov_capacity(sk.ising(3), "Z0", 20, 30, 1e-2).value
    study = {"qubits": 3, "T": 20, "V": 30, "noise": 1e-2, "measures": ["krylov_capacity"]}
    assert sk.run_study(study).krylov_capacity.item() == pytest.approx(expected)
    command = ["scaling", "--qubits", "3", "--noise", "1e-2", "--figure", str(tmp_path / "a.png")]
    for more in (["--json"], ["--seeds", "1"]):
        with pytest.raises(SystemExit) as exited:
            main(command + more)
        printed = capsys.readouterr().out
        assert not exited.value.code and "capacity" in printed
        if more == ["--json"]:
            assert json.loads(printed)["rows"][0]["krylov_capacity"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sk.krylov_capacity(COMPLEX, "Z0", 1, 2), "depends on the noise"),
        (lambda: sk.krylov_capacity(COMPLEX, "Z0", 1, 2, -1), "noise must be at least 0"),
        (lambda: sk.krylov_capacity(COMPLEX, "Z0", 1, 10**7, 1), "memory"),
        (lambda: sk.best_clock_cycle(COMPLEX, "Z0", 1, 2, 1), "list of candidates"),
        (lambda: sk.best_observables(COMPLEX, ["Z0"], 2, 1, 2, 1), "at most the 1 candidates"),
        (lambda: sk.best_observables(COMPLEX, ["Z0"], 1, [1, 2], 2, 1), "single numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call()


def test_a_large_observable_does_not_hide_a_small_one():
    """The capacity of the small one adds to the 6 of the large one, however large that is."""
    H, Z0 = sk.ising(3), literal.pauli(3, "Z0")
    values = [sk.krylov_capacity(H, [x * Z0, "Z1"], 5, 6, 0.03).value for x in (1e3, 1e4)]
    assert values[0] == pytest.approx(values[1], abs=1e-3)
    for function in (sk.krylov_capacity, sk.reservoir_ipc):
        with pytest.raises(ValueError, match="noise must be at least"):
            function(H, [1e8 * Z0, "Z1"], 5, 6, 1e-3)


def test_rounding_does_not_decide_a_prediction():
    H, Z0 = MODELS["ising4"].toarray(), literal.pauli(4, "Z0")
    with pytest.raises(ValueError, match="noise must be at least"):
        sk.best_clock_cycle(H, "Z0", [0.1, 1], 12, 0)
    assert sk.krylov_capacity(H, ["Z0", "Z0"], 10, 4, 0).value == pytest.approx(4)
    expected = by_definition(H, [Z0], 0.4, 12, 2e-6, 0, True)
    found = sk.krylov_capacity(H, "Z0", 0.4, 12, 2e-6, encoding="mixed")
    assert found.value == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("encoding", "input_range"),
    [
        (lambda u: [np.cos(u), 1j * np.sin(u)], (0, 8 * np.pi)),
        (lambda u: [1, 0] if u < 0.9 else [0, 1], None),
    ],
)
def test_the_present_input_of_a_periodic_or_stepped_encoding_is_seen(encoding, input_range):
    """At so short a T, Z0 reads the present input and nothing else."""
    options = {"encoding": encoding, "input_range": input_range}
    found = sk.krylov_capacity(COMPLEX, "Z0", 1e-4, 1, 1e-2, **options)
    assert found.value == pytest.approx(1, abs=0.01)


def test_a_result_says_that_it_is_a_prediction():
    assert repr(sk.krylov_capacity(COMPLEX, "Z0", 1, 2, 0.1)).startswith("Prediction(")
    assert "predicted" in repr(sk.best_clock_cycle(COMPLEX, "Z0", [1], 2, 0.1))


def test_sampling_noise_does_not_choose_unnoticed():
    H, sampled = sk.System(sk.mixed_field_ising(4)), {"method": "stochastic", "samples": 4}
    with pytest.raises(ValueError, match="cannot rank"):
        sk.best_clock_cycle(H, "Z3", [0.3, 1], 4, 1e-3, **sampled)
    with pytest.raises(ValueError, match="cannot rank"):
        sk.best_observables(H, ["Z3", "X2"], 1, 1, 4, 1e-3, **sampled)
    with pytest.warns(sk.InexactWarning, match="may have made this choice"):
        sk.best_observables(H, ["Z0", "Z3"], 1, 1, 4, 1e-3, "stochastic")
    assert sk.best_observables(H, ["Z3", "Z0"], 1, 0.3, 4, 0.3, "stochastic").chosen == ["Z0"]


def test_auto_warns_if_it_has_to_sample_and_resolves_little(monkeypatch):
    monkeypatch.setattr(predictor, "exact_simulations", lambda setup: {})
    with pytest.warns(sk.InexactWarning, match="only the stochastic method fits"):
        sk.krylov_capacity(COMPLEX, "Z3", 1, 4, 1e-3, samples=4)


def test_the_choices_take_the_input_range():
    options = {"encoding": lambda u: [np.cos(u), np.sin(u)], "input_range": (0, 0.2)}
    expected = pytest.approx(sk.krylov_capacity(COMPLEX, "Z0", 2, 4, 0.1, **options).value)
    assert sk.best_clock_cycle(COMPLEX, "Z0", [2], 4, 0.1, **options).value == expected
    assert sk.best_observables(COMPLEX, ["Z0"], 1, 2, 4, 0.1, **options).value == expected
