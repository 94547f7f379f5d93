"""`krylov_capacity` under dissipation and shots."""

import numpy as np
import pytest

import sparsekrylov as sk

H, NAMES = sk.mixed_field_ising(3), ["Z0", {"X1": 2, "Y0": 1, "I0": 0.5}]


def test_without_jumps_it_is_that_of_the_closed_system():
    grid = NAMES, [0.5, 4], [2, 9], [1e-3, 0.1]
    expected = sk.krylov_capacity(H, *grid).value
    assert sk.krylov_capacity(sk.Lindblad(H), *grid).value == pytest.approx(expected, rel=1e-8)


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
