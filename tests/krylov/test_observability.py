import math

import literal
import numpy as np
import pytest
from references import MODELS, OBSERVABILITIES, chain

import sparsekrylov as sk

METHODS = ["spectral", "sparse"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("model", "observables", "T", "V", "value"), OBSERVABILITIES)
def test_reference_observabilities(model, observables, T, V, value, method):
    result = sk.observability(MODELS[model], observables, T, V, method=method)
    assert float(result) == pytest.approx(value, abs=1e-9)
    assert result.error == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["real", "complex", "degenerate"])
def test_grids_follow_the_definition(kind, method):
    rng = np.random.default_rng(5)
    H, A, B = (literal.random_hermitian(rng, 5, each) for each in (kind, "real", "complex"))
    observables, T, V = [A, B, 2 * A, H], [0, 0.7, 9], [1, 2, 7, 40]
    counts = literal.dimensions(H, observables)
    overlaps = {
        "fidelity": literal.fidelity,
        "sine": lambda A, B: 1 - math.sqrt(max(1 - literal.fidelity(A, B) ** 2, 0)),
    }
    for name, f in overlaps.items():
        result = sk.observability(H, observables, T, V, name, method)
        expected = [[literal.observability(H, observables, t, v, f, counts) for v in V] for t in T]
        np.testing.assert_allclose(result, expected, atol=1e-9 if name == "fidelity" else 1e-5)
        np.testing.assert_allclose(result.per_observable.sum(axis=0), result.value)
        assert not result.per_observable[2].any()


def test_a_function_of_the_fidelity_may_take_arrays_or_numbers():
    H, T, V = sk.ising(3), [1, 5], [3, 9]
    expected = sk.observability(H, "Z0", T, V, "sine").value
    for root in (np.sqrt, math.sqrt):
        own = sk.observability(H, "Z0", T, V, lambda F, root=root: 1 - root(1 - F**2))
        np.testing.assert_allclose(own, expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("H", "observables", "counts"),
    [
        (sk.ising(9), ["Z0", "X1"], [6, 6]),
        (chain(9, XX=1, YY=1, ZZ=0.5), ["Z0", {f"Z{i}": 1 for i in range(1, 9)}], [6, 1]),
        (sk.hamiltonian(9, {"Z0": 1} | {f"X{i} X{i + 1}": 1 for i in range(1, 8)}), ["X0"], [2]),
    ],
)
def test_large_systems_count_only_as_far_as_v(H, observables, counts, method):
    matrices = [literal.pauli(9, O) for O in observables]
    expected = literal.observability(H.toarray(), matrices, 1.5, 6, counts=counts)
    result = sk.observability(H, observables, 1.5, 6, method=method)
    assert (result.value, result.error) == (pytest.approx(expected), 0)


def test_the_error_covers_a_doubtful_dimension():
    H, O = MODELS["ferromagnet8"], "Z0"
    result = sk.observability(H, O, 3, [50, 120], method="spectral")
    true = 1 + 112 * (1 - abs(float(sk.autocorrelation(H, O, 3 / 113))))
    assert result.error[0] == 0
    assert 0 < abs(result.value[1] - true) <= result.error[1]
    certified = sk.observability(H, O, 3, 120)
    assert (certified.value, certified.error) == (pytest.approx(true), 0)


def test_a_huge_v_costs_nothing():
    assert sk.observability(sk.ising(4), "Z0", 36, 10**9).value == pytest.approx(12.710373207380277)


@pytest.mark.parametrize("size", [6, 300])
@pytest.mark.parametrize("kind", ["real", "complex", "degenerate", "blocks"])
def test_timescales(kind, size):
    rng = np.random.default_rng(0)
    H, O = literal.random_hermitian(rng, size, kind), literal.random_hermitian(rng, size, "complex")
    zeno = np.linalg.norm(O) / np.linalg.norm(H @ O - O @ H)
    heisenberg = 2 * np.pi / np.diff(np.linalg.eigvalsh(H)).mean()
    for scale in (1, 1e-20):
        assert sk.zeno_time(scale * H, O) * scale == pytest.approx(zeno)
        assert sk.heisenberg_time(scale * H) * scale == pytest.approx(heisenberg, rel=1e-10)


def test_the_heisenberg_time_where_levels_crowd_at_an_end():
    H = np.diag(np.logspace(-8, 0, 300)) + 1e-9 * (np.eye(300, k=1) + np.eye(300, k=-1))
    assert sk.heisenberg_time(H) == pytest.approx(2 * np.pi * 299 / np.ptp(np.linalg.eigvalsh(H)))


def test_the_zeno_time_sets_the_first_decay():
    H = sk.ising(6)
    decay = 1 - float(sk.autocorrelation(H, "Z0", 1e-3)) ** 2
    assert decay == pytest.approx((1e-3 / sk.zeno_time(H, "Z0")) ** 2, rel=1e-4)


def test_timescales_without_motion_are_infinite():
    H = sk.xxz(5, disorder=1)
    assert sk.zeno_time(H, {f"Z{i}": 0.1 for i in range(5)}) == sk.zeno_time(H, H) == math.inf
    assert sk.heisenberg_time(3 * np.eye(4)) == sk.heisenberg_time([[1]]) == math.inf
