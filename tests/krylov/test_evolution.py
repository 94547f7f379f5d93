import literal
import numpy as np
import pytest
from references import chain
from scipy import sparse

import sparsekrylov as sk
from sparsekrylov.engines.sparse.chebyshev import Chebyshev

METHODS = ["spectral", "sparse", "chebyshev"]
KINDS = ["real", "complex", "degenerate", "blocks"]


def problem(kind, size, seed=0):
    rng = np.random.default_rng(seed)
    observable = literal.random_hermitian(rng, size, rng.choice(["real", "complex"]))
    return literal.random_hermitian(rng, size, kind) / np.sqrt(size), observable


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [2, 7, 33, 150])
@pytest.mark.parametrize("kind", KINDS)
def test_evolution_is_literal_at_late_backward_and_repeated_times(kind, size, method):
    H, O = problem(kind, size, size)
    times = [0, 20, 20.5, 21, -7, 0.3, 0.3]
    expected = [literal.evolve(H, O, t) for t in times]
    np.testing.assert_allclose(sk.evolve(H, O, times, method), expected, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("O", ["Z0", "X1", "Y2", {"Z0": 1, "Y3 Z4": 2, "Z1 Z2": 0.3}])
@pytest.mark.parametrize("model", [sk.ising, sk.xxz, sk.mixed_field_ising])
def test_models_with_several_tiles(model, O, method):
    H = model(8)
    expected = literal.evolve(H.toarray(), literal.pauli(8, O), 0.4)
    np.testing.assert_allclose(sk.evolve(H, O, 0.4, method), expected, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_shapes_and_iteration(method):
    H, O = problem("complex", 5)
    times = np.arange(6.0).reshape(2, 3)
    stack = sk.evolve(H, O, times, method)
    assert stack.shape == (2, 3, 5, 5)
    np.testing.assert_array_equal(list(sk.iter_evolve(H, O, times, method)), stack.reshape(6, 5, 5))
    assert sk.evolve(H, O, [], method).shape == (0, 5, 5)
    assert sk.autocorrelation(H, O, [], method).value.shape == (0,)
    assert sk.autocorrelation(H, O, times, method).error.shape == (2, 3)
    assert float(sk.autocorrelation(H, O, 0, method)) == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize("kind", KINDS)
def test_autocorrelation_at_few_and_many_times(kind, count, method):
    H, O = problem(kind, 140 if kind == "blocks" else 20)
    times = np.random.default_rng(0).uniform(-15, 15, count)
    result = sk.autocorrelation(H, O, times, method)
    assert result.method == method
    np.testing.assert_allclose(result[:10], literal.autocorrelation(H, O, times[:10]), atol=1e-12)


def test_a_chebyshev_series_serves_many_times_in_any_order():
    H, O = problem("complex", 41)
    times = np.append(np.random.default_rng(0).uniform(-2, 2, 40), [300, 1e-9, 0])
    expected = [literal.evolve(H, O, t) for t in times]
    np.testing.assert_allclose(sk.evolve(H, O, times, "chebyshev"), expected, atol=1e-10)


@pytest.mark.parametrize("B", [None, "X1"])
def test_a_chebyshev_series_that_misses_a_frequency_is_refused(B, monkeypatch):
    monkeypatch.setattr(Chebyshev, "_width", lambda self, time: self.system.width / 2)
    H = sk.mixed_field_ising(4)
    with pytest.raises(ArithmeticError, match="norm"):
        sk.correlation(H, "Z0", B, 9, "chebyshev") if B else sk.evolve(H, "Z0", 9, "chebyshev")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_operator_of_any_scale_evolves(scale, method):
    H, O = problem("complex", 20)
    found = sk.evolve(H, scale * O, 2, method) / scale
    np.testing.assert_allclose(found, literal.evolve(H, O, 2), atol=1e-11)


def test_a_series_with_no_frequencies_is_short_at_any_time():
    H, times = 3 * np.eye(4), [0, 1e12]
    np.testing.assert_allclose(sk.autocorrelation(H, "X0", times, "chebyshev"), 1)
    np.testing.assert_allclose(sk.evolve(H, "X0", times, "chebyshev")[1], literal.pauli(2, "X0"))


def test_a_dense_hamiltonian_or_a_distant_level_makes_a_series_too_slow():
    H, O = problem("complex", 256)
    assert sk.plan(sk.autocorrelation, H, O, 1e-3).method == "spectral"
    H = chain(12, XY=1, ZZ=0.7, X=0.5, Z=0.3).tocsr()
    H = H + sparse.diags_array(1e4 * (np.arange(2**12) == 5))
    assert sk.plan(sk.autocorrelation, H, "Z0", 0.2).method == "spectral"


def test_short_times_take_a_series_until_a_diagonalisation_would_have_paid():
    system = sk.System(chain(8, XY=1, ZZ=0.7, X=0.5, Z=0.3))
    first, *_, last = (sk.autocorrelation(system, "Z3", 0.3) for _ in range(6))
    assert (first.method, last.method) == ("chebyshev", "spectral")
    assert float(first) == pytest.approx(float(last), abs=1e-13)


def test_autocorrelation_at_very_long_times():
    times = np.array([1e3, 1e5, 1e7])
    np.testing.assert_allclose(sk.autocorrelation(np.diag([1, -1]), "X0", times), np.cos(2 * times))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-20, 1e9])
def test_units_and_shifts_do_not_matter(scale, method):
    H, O = problem("complex", 6)
    moved = sk.evolve(scale * (H + 50 * np.eye(6)), scale * O, 2 / scale, method)
    np.testing.assert_allclose(moved / scale, literal.evolve(H, O, 2), atol=1e-11)


def test_the_sparse_method_runs_on_expm_multiply_and_never_diagonalises(monkeypatch):
    from sparsekrylov.dynamics import exponential

    H, calls, real = sk.ising(3), [], exponential.expm_multiply
    monkeypatch.setattr(
        exponential, "expm_multiply", lambda *a, **k: calls.append(1) or real(*a, **k)
    )
    for name in ("eigh", "eigvalsh"):
        monkeypatch.setattr(np.linalg, name, lambda *_: pytest.fail("it diagonalised"))
    sk.observability(H, "Z0", 2, 4, method="sparse")
    assert calls
