"""`krylov_capacity` under dissipation and shots."""

import numpy as np
import pytest

import sparsekrylov as sk

H, NAMES = sk.mixed_field_ising(3), ["Z0", {"X1": 2, "Y0": 1, "I0": 0.5}]


@pytest.mark.parametrize("damping", [{}, {"decay": 0.1}, {"dephasing": 0.1}])
def test_a_damped_signal_is_not_taken_for_a_stationary_one(damping):
    """Shifting it in time would give up to 2.5 times the capacity."""
    grid = sk.Lindblad(H, **damping), "Z0", [2, 20], [9, 30], [1e-4, 1e-2]
    assert sk.krylov_capacity(*grid).value == pytest.approx(sk.reservoir_ipc(*grid).value, rel=0.15)


def test_a_grid_has_the_values_of_its_points():
    G, V = sk.Lindblad(H, decay=0.1), [2, 9, 14]
    points = [sk.krylov_capacity(G, NAMES, 4, count, 1e-3).value for count in V]
    assert sk.krylov_capacity(G, NAMES, 4, V, 1e-3).value == pytest.approx(points, rel=1e-8)


def test_it_follows_the_capacity_as_dissipation_grows():
    systems = [sk.Lindblad(H, dephasing=rate) for rate in (0.01, 0.3, 3)]
    predicted, exact = (
        np.array([f(G, NAMES, 4, 9, 1e-3).value for G in systems])
        for f in (sk.krylov_capacity, sk.reservoir_ipc)
    )
    assert (np.diff(predicted) < -1).all() and predicted == pytest.approx(exact, abs=2.5)


def test_shots_have_the_noise_of_the_mixed_state():
    found = sk.krylov_capacity(H, ["Z0", {"X1": 7}, "I0"], 4, [2, 9], [0, 1], shots=[100, 10**4])
    expected = sk.krylov_capacity(H, ["Z0", "X1"], 4, [2, 9], [0.1, 0.01])
    assert found.value[:, 0] == pytest.approx(expected.value)
    assert list(found.axes) == ["T", "V", "noise", "shots"]


@pytest.mark.parametrize(
    "options", [{"drive": "X0"}, {"backaction": 1}, {"H": lambda u: np.eye(2), "T": 2}]
)
def test_what_it_does_not_model_is_refused(options):
    with pytest.raises(TypeError, match="use reservoir_ipc"):
        sk.krylov_capacity(**{"H": H, "observables": "Z0", "T": 1, "V": 2, "noise": 0.1} | options)
