from itertools import pairwise

import numpy as np
import pytest

import sparsekrylov as sk

rng = np.random.default_rng(0)
S, Y = rng.normal(size=(500, 8)) + 2, rng.normal(size=(500, 3))


@pytest.mark.parametrize("ridge", [0, 30])
@pytest.mark.parametrize("y", [Y, Y[:, 0]])
def test_weights_solve_the_normal_equations(ridge, y):
    readout = sk.train_readout(S, y, washout=100, test=0.25, ridge=ridge)
    X = np.column_stack([S, np.ones(500)])
    penalty = np.diag([ridge] * 8 + [0])
    w = np.linalg.solve(X[100:400].T @ X[100:400] + penalty, X[100:400].T @ y[100:400])
    assert readout.weights == pytest.approx(w[:8]) and readout.bias == pytest.approx(w[8])
    fitted, wanted = (X @ w)[400:], y[400:]
    assert readout.predict(S[readout.test]) == pytest.approx(fitted)
    assert readout.test_nmse == pytest.approx(((fitted - wanted) ** 2).mean(0) / wanted.var(0))
    correlation = np.corrcoef(fitted.reshape(100, -1)[:, 0], wanted.reshape(100, -1)[:, 0])[0, 1]
    assert np.ravel(readout.capacity)[0] == pytest.approx(correlation**2)


@pytest.mark.parametrize("ridge", [0, 1e-40])
def test_ill_conditioned_states_keep_their_information(ridge):
    states = np.column_stack([S[:, 0], S[:, 0] + 1e-10 * S[:, 1], 1e12 * S[:, 0], 1e-9 * S[:, 2]])
    assert sk.train_readout(states, 1e-90 * S[:, 1:3], ridge=ridge).test_nmse.max() < 1e-8


def test_memory_and_parity_targets():
    u, y = sk.memory_task(50, [0, 3], seed=2)
    assert np.array_equal(y[:, 0], u) and np.array_equal(y[3:, 1], u[:-3])
    assert np.array_equal(sk.memory_task(50, 7, seed=2).inputs, u)
    bits, y = sk.parity_task(50, [0, 2])
    assert y[2:, 1].tolist() == [(bits[t - 2 : t + 1] > 0).sum() % 2 for t in range(2, 50)]
    assert np.array_equal(sk.parity_task(50, 2).targets, y[:, 1]) and set(bits) == {-1, 1}


def test_narma_follows_its_recurrence():
    u, y = sk.narma_task(60, order=10, amplitude=0.5)
    s = (1 + u) / 4
    expected = 0.3 * y[39] + 0.05 * y[39] * y[30:40].sum() + 1.5 * s[31] * s[40] + 0.1
    assert y[40] == pytest.approx(expected)
    u, y = sk.narma_task(60, order=2)
    assert y[9] == pytest.approx(0.4 * y[8] * (1 + y[7]) + 0.6 * (0.1 + 0.1 * u[9]) ** 3 + 0.1)


def test_narma_keeps_its_recurrence_to_the_end_of_a_long_series():
    u, y = sk.narma_task(50_000)
    s, sums = 0.1 * (1 + u), np.convolve(y, np.ones(10), "valid")[:-1]
    expected = y[9:-1] * (0.3 + 0.05 * sums) + 1.5 * s[1:-9] * s[10:] + 0.1
    assert np.abs(y[10:] - expected).max() < 1e-14


def test_a_reservoir_learns_the_tasks():
    reservoir = sk.Reservoir(sk.ising(4), ["Z0", "Z1", "Z2", "Z3"], 10, 10)
    series = 300 + np.sin(0.3 * np.arange(2000)) + np.sin(0.73 * np.arange(2000))
    for inputs, targets in (
        sk.parity_task(2000),
        sk.narma_task(2000, 2),
        sk.prediction_task(series, 3),
    ):
        assert sk.train_readout(reservoir.run(inputs), targets).test_nmse < 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sk.train_readout(S[:50], Y[:50]), "too few samples"),
        (lambda: sk.train_readout(S[:12], Y[:12], washout=0), "give a ridge"),
        (lambda: sk.train_readout(S, Y[1:]), "a row for each"),
        (lambda: sk.train_readout(S, np.ones(500)), "must vary"),
        (lambda: sk.train_readout(S, Y, test=1), "test must lie"),
        (lambda: sk.train_readout(S, Y).predict(S[:, 1:]), "8 columns"),
        (lambda: sk.narma_task(1000, order=40), "diverges"),
        (lambda: sk.prediction_task([1, 1, 1]), "constant"),
        (lambda: sk.prediction_task([1, np.nan, 2]), "finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("rows", "features"), [(300, 12), (40, 30)])
def test_the_validated_ridge_is_that_of_literal_forward_chaining(rows, features):
    rng = np.random.default_rng(rows)
    S = rng.normal(size=(rows, features)).cumsum(axis=0) + 100
    y = S[:, :2] + 5 * rng.normal(size=(rows, 2))
    ends = np.linspace(rows // 2, rows, 6).astype(int)

    def miss(ridge):
        total = 0
        for start, stop in pairwise(ends):
            X, wanted = S - S[:start].mean(axis=0), (y - y[:start].mean(axis=0)) / y.std(axis=0)
            gram = X[:start].T @ X[:start] + start * ridge * np.eye(features)
            weights = np.linalg.solve(gram, X[:start].T @ wanted[:start])
            total += ((X[start:stop] @ weights - wanted[start:stop]) ** 2).sum()
        return total

    best = min(10 ** np.arange(-8, 2.1, 0.5) * S.var(axis=0).max(), key=miss)
    found = sk.train_readout(S, y, washout=0, test=0, ridge="cv").ridge
    assert found == pytest.approx(rows * best)
