"""Shots and weak measurements, and the capacity of every kind of reservoir under them."""

import literal
import numpy as np
import pytest
from references import chain
from test_open_reservoirs import ISING, damping

import sparsekrylov as sk

H = chain(3, XY=1, ZZ=0.4, X=0.7, Z=0.3)


def repeated(state, observables, steps=40_000, **options):
    """With T = 0 and nothing driven, every step measures `state` on the sites 1 and 2."""
    reservoir = sk.Reservoir(H, observables, 0, 1, initial_state=state, seed=0, **options)
    return reservoir.run(np.zeros(steps))


def test_reference():
    found = sk.reservoir_ipc(sk.ising(3), ["Z0", "Y1"], 3, 2, shots=1000)
    assert found.value == pytest.approx(3.18645197, abs=1e-7)


@pytest.mark.parametrize(
    "O",
    [
        "Y1",
        {"Z1": 2, "I0": 7},
        {"X1": 1, "X2": 1},
        {"Z1": 1, "Z2": 0.3},
        {"Y1": 1, "Z1 X2": 1e-3, "X2": 2},
    ],
)
def test_one_shot_shows_an_eigenvalue_with_its_probability(O):
    state = np.array([0.1, 0.7j, -0.5, 0.5])
    values, vectors = np.linalg.eigh(literal.pauli(3, O)[:4, :4])
    outcomes, p = repeated(state, O, shots=1).ravel(), np.abs(state.conj() @ vectors) ** 2
    assert np.abs(outcomes[:, None] - values).min(axis=1).max() < 1e-9
    for value in values:
        expected = p[np.isclose(values, value)].sum()
        assert np.isclose(outcomes, value).mean() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("letter", "ZX")
def test_commuting_observables_may_share_their_shots(letter):
    bell, names = [1, 0, 0, 1], [f"{letter}1", "Y1", f"{letter}2", f"{letter}1 {letter}2"]
    shared = repeated(bell, names, shots=25, share_shots=True)
    assert shared[:, 0] == pytest.approx(shared[:, 2]) and shared[:, 3] == pytest.approx(1)
    assert np.cov(shared[:, :2].T) == pytest.approx(np.eye(2) / 25, abs=1e-3)
    alone = repeated(bell, names, shots=25)
    assert np.cov(alone[:, :3].T) == pytest.approx(np.eye(3) / 25, abs=1e-3)


def test_a_pointer_adds_its_width_and_so_does_noise():
    data = repeated([0.8, 0, 0.6, 0], {"Z1": 2}, 8000, shots=10, backaction=0.5, noise=0.7)
    assert data.mean() == pytest.approx(0.56, abs=0.06)
    assert data.var() == pytest.approx(4 * (4 + 1 - 0.28**2) / 10 + 0.49, rel=0.05)


@pytest.mark.parametrize("options", [{}, {"noise": 0.1}, {"share_shots": True}])
def test_pieces_and_steps_draw_the_same_as_a_whole_run(options):
    u = np.random.default_rng(0).uniform(-1, 1, 20)
    whole, parts = (sk.Reservoir(H, ["Z0", "Z2"], 1, 2, shots=7, seed=1, **options) for _ in "ab")
    found = [parts.run(u[:9]), [parts.step(x) for x in u[9:12]], parts.run(u[12:], resume=True)]
    assert np.vstack(found) == pytest.approx(whole.run(u))


KINDS = {
    "closed": {"H": H, "T": 2},
    "open": {"H": ISING, "T": 2},
    "driven": {"H": ISING, "T": 2, "drive": {"X0": 0.5, "Y1": 0.5}, "input_sites": []},
    "map": {"H": lambda x: [np.kron(K, np.eye(2)) @ ENTANGLER for K in damping(x / 2)]},
}
ENTANGLER = sk.Propagator(chain(2, XX=1, Z=0.7, Y=0.4), 1).matrix()
MEASUREMENTS = {
    "noise": {"noise": 0.03},
    "shots": {"shots": 500},
    "shared": {"shots": 500, "share_shots": True, "noise": 0.02},
    "weak": {"shots": 3000, "share_shots": True, "backaction": 0.6},
}


@pytest.mark.parametrize("measurement", MEASUREMENTS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_methods_agree(kind, measurement):
    settings = (
        KINDS[kind]
        | MEASUREMENTS[measurement]
        | {"observables": ["Z0", {"Z0": 1, "Z1": 2}], "V": 2}
    )
    exact = sk.reservoir_ipc(**settings, max_degree=2)
    run = sk.reservoir_ipc(**settings, steps=6000)
    assert (exact.method, run.method) == ("exact", "covariance") and exact.value > 0.5
    assert abs(run.value - exact.value) < 4 * run.error < 0.15
    fit = sk.reservoir_ipc(**settings, method="regression", steps=6000, max_degree=2, max_delay=12)
    assert abs(fit.value - exact.value) < fit.error + 3 * run.error
    assert fit.by_degree[1] == pytest.approx(exact.by_degree[1], abs=0.08)


@pytest.mark.parametrize("scale", [1, 1e-12, 1e15])
def test_what_shared_shots_already_tell_adds_no_capacity(scale):
    names = [{"Z0": scale}, {"Z1": scale}, {"Z0": scale, "Z1": -scale}, {"I0": scale}]
    more = sk.reservoir_ipc(H, names, 2, 2, shots=10**6, share_shots=True)
    assert more.value == pytest.approx(
        sk.reservoir_ipc(H, ["Z0", "Z1"], 2, 2, shots=10**6, share_shots=True).value
    )


@pytest.mark.parametrize("backaction", [None, 0.5])
@pytest.mark.parametrize("noise", [[0, 0.1], 0])
def test_grids(noise, backaction):
    T, V, shots = [1, 2], [1, 3], [10, 1000]
    found = sk.reservoir_ipc(H, "Z1", T, V, noise, shots=shots, backaction=backaction)
    assert found.shape == (2, 2, *np.shape(noise), 2)
    for i, j, *k, l in np.ndindex(found.shape):
        level = noise[k[0]] if k else noise
        one = sk.reservoir_ipc(H, "Z1", T[i], V[j], level, shots=shots[l], backaction=backaction)
        assert found.value[i, j, *k, l] == pytest.approx(one.value)
        assert found.linear_memory[i, j, *k, l, 1] == pytest.approx(one.linear_memory[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 0}, "shots must be at least 1"),
        ({"shots": 2.5}, "whole number"),
        ({"share_shots": True}, "give shots"),
        ({"backaction": 0}, "backaction must be above 0"),
        ({"backaction": 1, "observables": ["Z1", "X1"]}, "two on site 1"),
        ({"backaction": 1, "V": [1, 2]}, "V must be one number"),
        ({"backaction": 1, "shots": 9, "observables": "Z0 Z1"}, "single sites"),
        ({"H": sk.ising(11), "observables": np.diag(np.arange(2048.0)), "shots": 1}, "outcomes"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        sk.Reservoir(**{"H": H, "observables": "Z0", "T": 2, "V": 2} | options)
