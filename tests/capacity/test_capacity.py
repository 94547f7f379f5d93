import pickle

import literal
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import sparsekrylov as sk

rng = np.random.default_rng(0)
u = rng.uniform(-1, 1, 6000)
STATES = sk.Reservoir(sk.ising(3), "Z1", 5, 6, noise=1e-3).run(u, seed=0)


def taps(count, inputs=u):
    return np.column_stack([np.roll(inputs, delay) for delay in range(count)])


@pytest.mark.parametrize("count", [1, 7, 21])
def test_a_delay_line_scores_its_taps(count):
    result = sk.ipc(taps(count), u)
    assert (result.value, result.error, result.rank) == (pytest.approx(count), 0, count)
    assert result.by_degree == pytest.approx({1: count, 2: 0, 3: 0})
    assert result.by_delay == pytest.approx(1.0 * (np.arange(21) < count), abs=1e-9)
    assert set(result.by_target) == {((delay, 1),) for delay in range(count)}


def test_every_target_follows_the_definition():
    result = pickle.loads(pickle.dumps(sk.ipc(STATES, u, 4, [5, 3, 2, 2], washout=50)))
    assert len(result.raw) == 6 + 10 + 10 + 15
    for target, value in result.raw.items():
        assert value == pytest.approx(literal.capacity(STATES, u, target, 50), abs=1e-10)
    parts = result.by_delay, list(result.by_degree.values()), list(result.by_target.values())
    assert [sum(part) for part in parts] == pytest.approx([result.value] * 3)


@pytest.mark.parametrize("states", [rng.normal(size=(6000, 60)), np.ones((6000, 2))])
def test_noise_and_constants_score_nothing(states):
    result = sk.ipc(states, u)
    assert result.value == result.sampling_error == 0 and result.error == result.rank


def test_shared_inputs_make_no_false_capacity():
    false = 0
    for seed in range(40):
        x = np.random.default_rng(seed).uniform(-1, 1, 2000)
        states = np.column_stack([taps(3, x), np.exp(8 * x), (x * np.roll(x, 1)) ** 9])
        found = sk.ipc(states, x, 3, 8).by_target
        false += any(delay > 2 for target in found for delay, _ in target)
    assert false <= 1


def test_redundant_and_rescaled_columns_change_nothing():
    plain = sk.ipc(STATES, u)
    mixed = STATES[:, :1] - 3 * STATES[:, 1:2]
    padded = np.column_stack([STATES * [1e-6, 1e12, 1, 1, 1, 1], STATES, mixed, 0 * u, 0 * u + 0.1])
    result = sk.ipc(padded, u)
    assert result.rank == plain.rank == 6 and result.by_target == pytest.approx(plain.by_target)
    assert sk.ipc(np.column_stack([STATES, mixed]).astype(np.float32), u).rank == 6


def test_the_total_never_exceeds_the_rank():
    for seed in range(10):
        x = np.random.default_rng(seed).uniform(-1, 1, 1000)
        assert 0.85 < sk.ipc(x + x**2 + np.roll(x, 1), x, 2, 3).value <= 1


def test_it_says_what_the_limits_cut_off():
    late = sk.ipc(taps(30), u)
    assert (late.cut_by_delay, late.cut_by_degree) == pytest.approx((9, 0), abs=0.05)
    assert late.error == pytest.approx(9) and "max_delay cut off at least 9" in repr(late)
    high = sk.ipc(np.column_stack([u, np.polynomial.Legendre.basis(5)(u)]), u)
    assert (high.cut_by_delay, high.cut_by_degree) == pytest.approx((0, 1), abs=0.01)
    slow = sk.ipc(lfilter([1], [1, -0.99], u), u)
    assert slow.cut_by_delay > 0.3 and slow.value + slow.error == pytest.approx(1)


def test_the_error_covers_what_no_target_found():
    far = sk.ipc(np.column_stack([u, u * np.roll(u, 1) * np.roll(u, 30)]), u)
    short = sk.ipc(lfilter([1], [1, -0.9], u[:600]), u[:600], washout=100)
    assert [far.value + far.error, short.value + short.error] == pytest.approx([2, 1])


def test_states_as_people_record_them():
    spikes = taps(3) > 0
    table = pd.DataFrame(spikes).assign(level=u).convert_dtypes()
    assert sk.ipc(spikes, u).value == sk.ipc(1.0 * spikes, u).value > 2
    assert sk.ipc(table, u).value == pytest.approx(sk.ipc(np.column_stack([spikes, u]), u).value)
    with pytest.raises(ValueError, match="masked"):
        sk.ipc(np.ma.masked_less(taps(3), -0.9), u)
    long = np.random.default_rng(0).uniform(-1, 1, 200_000)
    assert sk.ipc(np.column_stack([long, long + 1e3]), long, 1, 1).rank == 1


def test_several_channels():
    x = u.reshape(-1, 2)
    result = sk.ipc(np.column_stack([x[:, 1], x[:, 0] * np.roll(x[:, 1], 2)]), x, 2, {1: 5, 2: 3})
    assert result.by_target == pytest.approx({((0, 1, 1),): 1, ((0, 1, 0), (2, 1, 1)): 1})


def tent_map():
    """Uniform and uncorrelated, but each value fixes the one before it."""
    x = [0.3]
    for sign in np.sign(u[1:]):
        x.append(sign * (1 - x[-1]) / 2)
    return np.array(x)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (2 * u, r"in \[-1, 1\]"),
        (abs(u), "uniform"),
        (0.98 * u, "uniform"),
        (np.sign(u), "uniform"),
        (np.sin(np.pi / 2 * u), "uniform"),
        (np.sort(u), "independent"),
        (np.repeat(u[:3000], 2), "1 steps apart"),
        (np.tile(u[:2000], 3), "2000 steps apart"),
        (tent_map(), "independent"),
        (np.column_stack([u, -u]), "columns are correlated"),
        (u[1:], "a row for each"),
    ],
)
def test_bad_inputs(inputs, message):
    with pytest.raises(ValueError, match=message):
        sk.ipc(STATES, inputs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": rng.normal(size=(300, 100)), "inputs": u[:300]}, "too few samples"),
        ({"washout": 10**6}, "too few samples"),
        ({"states": STATES * np.nan}, "finite"),
        ({"max_degree": 12}, "targets"),
        ({"max_degree": 50}, "at most 40"),
        ({"max_delay": [3, 2]}, "one for each degree"),
        ({"significance": 5}, "between 0 and 1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        sk.ipc(**{"states": STATES, "inputs": u} | options)
