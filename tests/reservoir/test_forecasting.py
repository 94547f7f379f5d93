import copy
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sparsekrylov as sk

u = np.random.default_rng(0).uniform(-1, 1, 40)
OPEN = sk.Lindblad(sk.ising(3), decay=0.2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "angle", "noise": 0.1, "V": [2, 3]},
        {"encoding": "mixed", "H": OPEN, "dtype": "float32"},
        {"encoding": lambda x: [np.cos(x), 1j * np.sin(x)], "input_range": (-2, 5)},
        {"input_sites": [2, 0], "backaction": 0.4},
        {"H": OPEN, "drive": "X1", "input_sites": []},
        {"H": sk.ising(6), "noise": 0.1},
    ],
)
def test_steps_make_up_a_run(options):
    settings = {
        "H": sk.ising(3),
        "observables": ["Z0", {"Y1": 2, "I0": 9}],
        "T": 2,
        "V": 2,
        "seed": 0,
    }
    whole, stepped = (sk.Reservoir(**settings | options) for _ in "ab")
    inputs = u[:18].reshape(9, 2) if len(options.get("input_sites", [])) == 2 else [1, *u[:8]]
    rows = [stepped.step(x) for x in inputs]
    found = np.array([np.hstack(row) for row in rows])
    expected = whole.run(inputs)
    expected = np.hstack(expected) if isinstance(expected, list) else expected
    assert found == pytest.approx(expected, abs=1e-5 if "dtype" in options else 1e-10)
    assert stepped.state == pytest.approx(whole.state, abs=1e-10)
    twins = (
        copy.copy(stepped),
        pickle.loads(pickle.dumps(stepped))
        if "input_range" not in options
        else copy.deepcopy(stepped),
    )
    after = np.hstack(stepped.step(0.5))
    assert all(np.hstack(twin.step(0.5)) == pytest.approx(after) for twin in twins)


def test_a_bad_step_changes_nothing():
    reservoir = sk.Reservoir(OPEN, "Z0", 1, 2)
    reservoir.step(0.3)
    for bad, message in (
        (1.5, r"in \[-1, 1\]"),
        (np.nan, "finite"),
        ([1, 0], "column"),
        (np.eye(2), "one input"),
    ):
        with pytest.raises(ValueError, match=message):
            reservoir.step(bad)
    assert reservoir.step(0.1) == pytest.approx(reservoir.run([0.3, 0.1])[1])


def trained(series, **options):
    task = sk.prediction_task(series, **options)
    reservoir = sk.Reservoir(OPEN, ["Z0", "Z1", "X2"], 2, 5, **options)
    states = reservoir.run(task.inputs)
    return task, reservoir, states, sk.train_readout(states, task.targets, ridge="cv")


@pytest.mark.parametrize("options", [{}, {"input_range": (0, 1)}])
def test_a_closed_loop_continues_a_series(options):
    series = 20 + 3 * np.sin(0.3 * np.arange(700))
    task, reservoir, _, readout = trained(series[:600], **options)
    with pytest.raises(ValueError, match=r"scaling=task\.scaling"):
        reservoir.generate(readout, 5)
    pieces = [reservoir.generate(readout, n, task.scaling) for n in (30, 0, 20)]
    assert np.concatenate(pieces) == pytest.approx(series[599:649], abs=0.1)


def test_a_readout_in_other_units_is_noticed_however_the_inputs_came():
    task, reservoir, _, readout = trained(20 + 3 * np.sin(0.3 * np.arange(600)))
    for feed in (reservoir.step, lambda x: reservoir.run([x], resume=True)):
        reservoir.run(task.inputs[:-2])
        for x in task.inputs[-2:]:
            feed(x)
        with pytest.raises(ValueError, match="other units"):
            reservoir.generate(readout, 5)
    with pytest.raises(TypeError, match="scaling must be a function"):
        reservoir.generate(readout, 5, 2.0)
    assert task._replace(targets=None).scaling is task.scaling


def test_an_overshoot_does_not_end_the_loop():
    reservoir, twin = (sk.Reservoir(OPEN, "Z0", 1, 2) for _ in "ab")
    with pytest.raises(ValueError, match="run or step first"):
        reservoir.generate(np.sum, 3)
    reservoir.run(u)
    found = reservoir.generate(lambda row: 30 * row[0] + 9, 20)
    states = twin.run([*u, *found.clip(-1, 1)])
    assert np.abs(found).max() > 1 and found == pytest.approx(30 * states[39:-1, 0] + 9)


def test_feedback_adds_the_readout_to_the_next_input():
    reservoir, twin = (sk.Reservoir(OPEN, "Z1", 1, 2, input_sites=[0, 2]) for _ in "ab")
    readout = sk.Readout(np.array([1.0, -2]), 0.1, slice(0), slice(0), None, None, None)
    inputs = np.column_stack([u, 0 * u])
    found = reservoir.run_with_feedback(inputs, readout, gain=[0, 3])
    inputs[1:, 1] = np.clip(3 * readout.predict(found[:-1]), -1, 1)
    assert found == pytest.approx(twin.run(inputs), abs=1e-11)


def test_cross_validation_saves_a_trending_series():
    t = np.arange(800)
    series = 0.01 * t + np.sin(0.4 * t) + 0.1 * np.random.default_rng(0).normal(size=800)
    task = sk.prediction_task(series)
    states = sk.Reservoir(sk.ising(4), ["Z0", "Z1"], 10, 20).run(task.inputs)
    plain, chosen = (sk.train_readout(states, task.targets, ridge=x) for x in (0, "cv"))
    assert chosen.test_nmse < min(0.5, plain.test_nmse / 5)
    assert sk.train_readout(states, task.targets, ridge=chosen.ridge).weights == pytest.approx(
        chosen.weights
    )
    task.targets[chosen.test] *= -1  # the test rows have no say
    assert sk.train_readout(1e3 * states, task.targets, ridge="cv").ridge == pytest.approx(
        1e6 * chosen.ridge
    )
    with pytest.raises(ValueError, match="'cv'"):
        sk.train_readout(states, task.targets, ridge="auto")


def test_a_delay_line_remembers_just_its_taps():
    task = sk.memory_task(3000, 6, input_range=(0, 1))
    assert task.inputs.min() >= 0 and np.array_equal(task.targets[6:, 5], task.inputs[:-6])
    capacity = sk.train_readout(sk.delay_line(task.inputs, 4), task.targets).capacity
    assert capacity == pytest.approx([1, 1, 1, 0, 0, 0], abs=0.02)


def test_tasks_keep_their_scaling():
    series = np.random.default_rng(0).normal(size=(30, 2))
    task = pickle.loads(pickle.dumps(sk.prediction_task(series, input_range=(0, 1))))
    assert task.scaling(task.targets[:-1]) == pytest.approx(task.inputs[1:])
    assert task.scaling.inverse(task.inputs) == pytest.approx(series[:-1]) and len(task) == 2


def test_mackey_glass_obeys_its_equation():
    from scipy.integrate import solve_ivp
    from scipy.interpolate import CubicSpline

    x = sk.mackey_glass(80)
    past = CubicSpline(np.arange(80), x)

    def slope(t, now):
        return 0.2 * past(t - 17) / (1 + past(t - 17) ** 10) - 0.1 * now

    solved = solve_ivp(slope, (25, 79), [x[25]], t_eval=np.arange(25, 80), rtol=1e-8, atol=1e-9)
    assert solved.y[0] == pytest.approx(x[25:], abs=1e-4) and np.ptp(x) > 0.5
    assert np.array_equal(sk.mackey_glass(20, spacing=4), x[::4])


@pytest.mark.parametrize("delay", [1, 17, 60])
def test_mackey_glass_is_runge_kutta_step_by_step(delay):
    def slope(x, y):
        return 0.2 * y / (1 + y**10) - 0.1 * x

    lag, h = 10 * delay, 0.1
    x, slopes = [1.2] * (lag + 1), [0.0] * lag
    for n in range(5300):
        slopes.append(k1 := slope(x[-1], x[n]))
        past = (x[n] + x[n + 1]) / 2 + (n >= lag) * h / 8 * (slopes[n] - slopes[n + 1])
        k2 = slope(x[-1] + h / 2 * k1, past)
        k3 = slope(x[-1] + h / 2 * k2, past)
        x.append(x[-1] + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(x[-1] + h * k3, x[n + 1])))
    assert sk.mackey_glass(31, delay) == pytest.approx(x[lag + 5000 :: 10], abs=1e-10)


def test_the_transformer_gives_each_sequence_its_last_features_and_its_own_noise():
    X = u.reshape(8, 5)
    clean = sk.ReservoirTransformer(OPEN, ["Z0", "X1"], T=2, V=3).fit(X)
    expected = [sk.Reservoir(OPEN, ["Z0", "X1"], 2, 3).run(row)[-1] for row in X]
    assert clean.transform(X) == pytest.approx(np.array(expected), abs=1e-11)
    assert clean.get_feature_names_out()[4] == "O1_t2"
    noisy = pickle.loads(pickle.dumps(clone(clean).set_params(noise=0.1, seed=0).fit(X)))
    noises = [noisy.transform(x) - clean.transform(x) for x in (X[[0, 0, 1]], X[:3])]
    assert len(np.unique(np.round(noises, 9))) == 36
    assert np.array_equal(noisy.transform(X), noisy.transform(X))
    with pytest.raises(ValueError, match="inputs must be in"):
        clean.transform(2 * X)
    assert clean.set_params(clip=True).transform(2 * X) == pytest.approx(
        clean.transform((2 * X).clip(-1, 1))
    )


def test_the_transformer_runs_in_a_grid_search():
    X = np.random.default_rng(0).uniform(-1, 1, (60, 3))
    pipeline = make_pipeline(
        sk.ReservoirTransformer(sk.ising(3), "Z0", T=1, V=6), RidgeClassifier(1e-6)
    )
    search = GridSearchCV(pipeline, {"reservoirtransformer__T": [0.0, 5.0]}, cv=3).fit(
        X, X[:, 1] > 0
    )
    assert search.best_params_ == {"reservoirtransformer__T": 5} and search.best_score_ > 0.8
