"""`ipc` under inputs that are not uniform on [-1, 1]."""

import numpy as np
import pytest

import sparsekrylov as sk

rng = np.random.default_rng(0)
UNIFORM, NORMAL = rng.uniform(-1, 1, 20_000), rng.normal(size=20_000)


def test_a_range_is_only_a_change_of_units():
    states = np.column_stack([UNIFORM**2, np.roll(UNIFORM, 2) + NORMAL])
    found = sk.ipc(states, (1 + UNIFORM) / 2, max_delay=4, input_range=(0, 1))
    assert found.by_target == pytest.approx(sk.ipc(states, UNIFORM, max_delay=4).by_target)


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (5, 0.01)])
def test_gaussian_inputs_have_hermite_polynomials(mean, deviation):
    """u^3 = He_3 + 3 He_1, whose variances are 6 and 9."""
    states = np.column_stack([NORMAL**3, np.roll(NORMAL, 1) * np.roll(NORMAL, 3)])
    found = sk.ipc(states, mean + deviation * NORMAL, max_delay=5, distribution="gaussian")
    expected = {((0, 1),): 0.6, ((0, 3),): 0.4, ((1, 1), (3, 1)): 1}
    assert found.by_target == pytest.approx(expected, abs=0.05)


def test_the_sampling_error_covers_heavy_tails():
    misses = []
    for u, noise in np.random.default_rng(2).normal(size=(30, 2, 5000)):
        found = sk.ipc(u**3 + 15**0.5 * noise, u, max_delay=0, distribution="gaussian")
        misses.append((found.value - 0.5) / found.sampling_error)
    assert np.median(np.abs(misses)) < 1.5


@pytest.mark.parametrize("share", [0.5, 0.2, 0.08])
def test_binary_inputs_have_products_of_distinct_ones(share):
    """With mean p and q = 1 - p, the AND of two has p / (1 + p) in each, and the rest in both."""
    bits = np.random.default_rng(1).random(100_000) < share
    found = sk.ipc(1.0 * (bits & np.roll(bits, 2)), 7 * bits, max_delay=4, distribution="binary")
    single = share / (1 + share)
    expected = {((0, 1),): single, ((2, 1),): single, ((0, 1), (2, 1)): 1 - 2 * single}
    assert found.by_target == pytest.approx(expected, abs=0.02)
    assert len(found.raw) == 5 + 10 + 10


def test_degrees_beyond_the_number_of_binary_inputs_are_empty():
    signs = np.sign(UNIFORM).reshape(-1, 2)
    found = sk.ipc(signs.prod(axis=1), signs, max_degree=5, max_delay=0, distribution="binary")
    assert found.by_degree == pytest.approx({1: 0, 2: 1, 3: 0, 4: 0, 5: 0}, abs=1e-3)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (NORMAL, {}, "distribution"),
        (np.sign(NORMAL), {}, "distribution"),
        (np.abs(UNIFORM), {}, "input_range"),
        (UNIFORM, {"distribution": "gaussian"}, "must be Gaussian"),
        (NORMAL + np.roll(NORMAL, 2), {"distribution": "gaussian"}, "2 steps apart"),
        (UNIFORM.round(), {"distribution": "binary"}, "they take 3"),
        (np.sign(UNIFORM + np.roll(UNIFORM, 1)), {"distribution": "binary"}, "independent"),
        (1.0 * (UNIFORM > 0.96), {"distribution": "binary"}, "only to degree 1"),
        (0 * UNIFORM, {"distribution": "binary"}, "must vary"),
        (NORMAL, {"distribution": "gaussian", "input_range": (0, 1)}, "for uniform inputs"),
        (NORMAL, {"distribution": "normal"}, "must be one of"),
    ],
)
def test_inputs_of_another_distribution_are_refused(inputs, options, message):
    with pytest.raises(ValueError, match=message):
        sk.ipc(UNIFORM, inputs, **options)
