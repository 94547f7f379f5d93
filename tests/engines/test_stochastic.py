import literal
import numpy as np
import pytest
from references import chain
from scipy import sparse

import sparsekrylov as sk
from sparsekrylov.dynamics import chebyshev
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.pauli import PauliMasks

SITES = [f"{axis}{i}" for axis in "ZX" for i in range(5)]


@pytest.mark.parametrize("n", [2, 4, 5, 9])
@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_apply_the_literal_matrix(seed, n):
    rng = np.random.default_rng(seed)
    terms = literal.random_terms(rng, n, [1, 8, 40][seed])
    A = literal.pauli(n, terms)
    x, old = rng.normal(size=(2, 3, 2**n)) + 1j * rng.normal(size=(2, 3, 2**n))
    for source in (PauliMasks.parse(n, terms, "H"), sparse.csr_array(A)):
        result = Operator(source).apply(x, old.copy(), 0.3, 2, -1)
        np.testing.assert_allclose(result, 0.3 * (x @ A.T - 2 * x) - old, atol=1e-12)


def test_a_matrix_is_recognised_as_a_pauli_sum_only_if_it_is_a_short_one():
    rng = np.random.default_rng(0)
    A = PauliMasks.parse(7, literal.random_terms(rng, 7, 30), "H").matrix()
    np.testing.assert_allclose(
        PauliMasks.from_matrix(A).matrix().toarray(), A.toarray(), atol=1e-14
    )
    A.data *= rng.random(A.nnz)
    assert PauliMasks.from_matrix(A) is None
    H, x = sk.xxz(12, disorder=1).tocsr(), rng.random((1, 2**12)) + 0j
    np.testing.assert_allclose(sk.System(H).generator.apply(x)[0], H @ x[0], atol=1e-13)


def test_chebyshev_steps_short_and_long():
    H = literal.random_hermitian(np.random.default_rng(0), 20, "complex") + 9 * np.eye(20)
    energies, vectors = np.linalg.eigh(H)
    times, start = [0, 0.1, 0.1, *range(1, 12), 400], np.eye(20, dtype=complex)[:2]
    for t, states in zip(times, chebyshev.trajectory(sk.System(H), start, times), strict=True):
        expected = (vectors * np.exp(-1j * t * energies) @ vectors.conj().T).T[:2]
        np.testing.assert_allclose(states * np.vdot(states, expected) / 2, expected, atol=1e-11)


def scores(estimates, exact):
    """How often two errors cover the truth, and the typical error over the typical miss."""
    misses, errors = np.array([(each.value - exact, each.error) for each in estimates]).swapaxes(
        0, 1
    )
    covered = (np.abs(misses) <= 2 * errors).mean(axis=0)
    return covered, np.median(errors, axis=0) / np.sqrt((misses**2).mean(axis=0))


@pytest.mark.parametrize("samples", [8, None])
def test_autocorrelation_errors_cover_and_are_not_inflated(samples):
    H, times = sk.System(sk.ising(5)), [0.05, 0.5, 3]
    estimates = [sk.autocorrelation(H, "Z0", times, "stochastic", samples, s) for s in range(200)]
    covered, inflation = scores(estimates, sk.autocorrelation(H, "Z0", times).value)
    assert covered.min() >= 0.9
    assert inflation.max() < 1.6


@pytest.mark.parametrize("count", [1, 10])
def test_observability_errors_cover_also_where_c_vanishes(count):
    H, T = sk.System(sk.ising(6)), [1, 6, 12]
    exact = sk.observability(H, SITES[:count], T, 3).value
    estimates = [
        sk.observability(H, SITES[:count], T, 3, method="stochastic", samples=8, seed=seed)
        for seed in range(200)
    ]
    covered, inflation = scores(estimates, exact)
    assert covered.min() >= 0.9
    assert inflation.max() < 1.6


@pytest.mark.parametrize("scale", [1, 1e-20])
def test_many_times_are_interpolated_without_loss(scale):
    terms = {"X0 X1": 1, "Z0": 0.4, "Y1 Z2": 0.7, "X3 X4": 1, "Z3": 30, "X2 X3": 0.2}
    H = sk.hamiltonian(5, {s: scale * c for s, c in terms.items()}, matrix_free=True)
    O, times = {"Z0": 1, "X3": 0.03}, np.linspace(0, 8, 2001) / scale
    many = sk.autocorrelation(H, O, times, "stochastic", seed=1)
    few = sk.autocorrelation(H, O, times[::97], "stochastic", seed=1)
    assert np.abs(many.value[::97] - few.value).max() < 0.2 * few.error.max()
    assert many.value[0] == pytest.approx(1, abs=1e-12)
    assert np.abs(many.value - sk.autocorrelation(H, O, times).value).max() < 5 * many.error.max()


@pytest.mark.parametrize("end", [5, 8, 14])
def test_a_faint_fast_frequency_is_not_interpolated_away(end):
    H, t = sk.hamiltonian(10, {"Z0": 10, "X1": 0.1}), np.linspace(0, end, 601)
    result = sk.autocorrelation(H, {"Z1": 1, "X0": 0.1}, t, "stochastic")
    exact = (np.cos(0.2 * t) + 0.01 * np.cos(20 * t)) / 1.01
    assert (np.abs(result.value - exact) <= 5 * result.error + 1e-9).all()


def test_a_large_shift_does_not_stop_the_series():
    result = sk.krylov_grade(sk.ising(3).toarray() + 1e7 * np.eye(8), "Z0", "stochastic")
    assert result.lower <= 25 <= result.upper


def test_the_seed_alone_decides():
    H = sk.ising(4)
    a, b, c = (float(sk.autocorrelation(H, "Z0", 1, "stochastic", seed=s)) for s in (1, 1, 2))
    assert a == b != c
    with pytest.raises(ValueError, match="samples must be at least 2"):
        sk.autocorrelation(H, "Z0", 1, "stochastic", samples=1)


def test_auto_moves_on_when_diagonalisation_does_not_fit():
    system = sk.System(sk.ising(13, matrix_free=True), memory_limit="25MB")
    grade = sk.krylov_grade(system, "Z0")
    assert (grade.method, grade.lower, grade.exact) == ("stochastic", 100, False)
    assert sk.observability(system, "Z0", 2, 5, samples=2).method == "stochastic"


def test_a_large_system_never_builds_its_matrix():
    n = 17
    system = sk.System(
        sk.hamiltonian(n, {f"X{i}": 1 + i for i in range(n)}, matrix_free=True), "2GB"
    )
    C = sk.autocorrelation(system, "Z0", 0.1, samples=2)
    assert (C.method, C.value) == ("stochastic", pytest.approx(np.cos(0.2), abs=0.01))
    assert sk.zeno_time(system, "Z0") == pytest.approx(0.5)
    assert sk.zeno_time(system, sparse.diags_array(np.resize([1.0, -1.0], 2**n))) == pytest.approx(
        0.5 / n
    )
    assert sk.heisenberg_time(system) == pytest.approx(2 * np.pi * (2**n - 1) / (n * (n + 1)))
    assert "matrix" not in vars(system.generator)


@pytest.mark.parametrize(("O", "grade"), [("X0", 16), ("Z0", 113), ("Z0 Z1 Z2 Z3 Z4 Z5 Z6 Z7", 1)])
def test_the_lower_bound_never_passes_the_grade(O, grade):
    result = sk.krylov_grade(chain(8, XX=2, Z=1), O, "stochastic", max_dimension=150)
    assert grade / 2 < result.lower <= grade <= result.upper


@pytest.mark.parametrize("seed", range(5))
def test_the_zeno_time_of_pauli_sums(seed):
    rng = np.random.default_rng(seed)
    terms = [literal.random_terms(rng, 4, count) for count in (12, 5)]
    H, O = (literal.pauli(4, each) for each in terms)
    expected = np.linalg.norm(O) / np.linalg.norm(H @ O - O @ H)
    for observable in (terms[1], O):
        for matrix_free in (True, False):
            model = sk.hamiltonian(4, terms[0], matrix_free=matrix_free)
            assert sk.zeno_time(model, observable) == pytest.approx(expected)
