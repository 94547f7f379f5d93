import literal
import numpy as np
import pytest
from references import LANCZOS, MODELS, RING_LANCZOS, chain

import sparsekrylov as sk

METHODS = ["spectral", "sparse"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("model", "O", "b"), LANCZOS)
def test_reference_sequences_end_at_the_grade(model, O, b, method):
    for count in (None, 1000, len(b) - 3):
        result = sk.lanczos_coefficients(MODELS[model], O, count, method)
        np.testing.assert_allclose(result.value, b[:count], atol=1e-9, rtol=0)
        assert result.error.max() < 1e-8
        assert result.grade.lower <= len(b) + 1 <= result.grade.upper


@pytest.mark.parametrize("method", METHODS)
def test_the_published_ring(method):
    H = sk.hamiltonian(10, {f"{p}{i} {p}{(i + 1) % 10}": 1 for i in range(10) for p in "XZ"})
    result = sk.lanczos_coefficients(H, {f"X{i}": 1 for i in range(10)}, 10, method)
    np.testing.assert_allclose(result.value, RING_LANCZOS, atol=1e-9, rtol=0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("H", "O"),
    [
        (MODELS["heisenberg4"], "Z0"),
        (MODELS["xxz4"], "X1"),
        (chain(5, XX=100, Z=1), "Z0"),
        (chain(6, XX=1000, Z=1), "Z0"),
        (chain(4, ZZ=20, X=2, Z=10), "Z0"),
        (chain(4, ZZ=300, X=1, Z=300), "Z3"),
        (chain(4, ZZ=1, X=1, Z=100), "X3"),
        (chain(4, XX=100, Z=1, YY=1), "X1"),
        (chain(4, YY=100, Z=1), "X0"),
        (sk.hamiltonian(2, {"Z0 Z1": -3e6, "Z1": 1, "X1": 2}), "X0 Z1"),
        (chain(7, XX=2, Z=1), "Z0"),
    ],
)
@pytest.mark.filterwarnings("ignore::sparsekrylov.InexactWarning")
def test_errors_cover_exact_arithmetic(H, O, method):
    exact = literal.exact_lanczos(H.toarray(), literal.pauli(H.basis.N, O), 36)
    result = sk.lanczos_coefficients(H, O, 36, method)
    assert 1 <= len(result) <= len(exact)
    assert len(result) == len(exact) or not result.grade.exact
    miss = np.abs(result.value - exact[: len(result)])
    assert (miss <= 2 * result.error + 1e-9 * exact.max()).all()
    assert result.error[0] < 1e-9 * result.value[0]


def test_a_chaotic_chain_whose_elements_sink_into_the_noise():
    H = chain(8, ZZ=20, X=-21, Z=10)
    exact = literal.exact_lanczos(H.toarray(), literal.pauli(8, "Z0"), 26)
    result = sk.lanczos_coefficients(H, "Z0", 26)
    assert not result.grade.exact
    assert (np.abs(result.value - exact) <= result.error + 1e-9 * exact).all()
    assert (result.error[:22] < 1e-3 * exact[:22]).all()


def test_a_certified_grade_keeps_the_modular_methods_resolution():
    H = (chain(3, XX=3, Z=1).toarray() / 7).astype(np.float32)
    grade, modular = sk.lanczos_coefficients(H, "Z0").grade, sk.krylov_grade(H, "Z0", "modular")
    assert (grade.method, grade.resolution) == ("modular", modular.resolution)
    assert grade.resolution > 0


def test_a_sequence_or_basis_that_stops_short_of_the_grade_warns():
    with pytest.warns(sk.InexactWarning, match="certain part"):
        sk.lanczos_coefficients(sk.ising(7, h=3e-4), "Z0")
    with pytest.warns(sk.InexactWarning, match="of up to 113"):
        sk.krylov_basis(MODELS["ferromagnet8"], "Z0")
    assert len(sk.krylov_basis(chain(4, XX=1000, Z=1), "Z0")) == 25


def test_coefficients_beyond_double_precision_say_so():
    result = sk.lanczos_coefficients(MODELS["ferromagnet8"], "Z0")
    assert (len(result), result.grade.method) == (112, "modular")
    assert result.error[0] == 0
    assert (result.error[98:] >= result.value[98:]).all()


@pytest.mark.parametrize("scale", [1, 1e-20])
def test_the_whole_sequence_keeps_the_sum_rule(scale):
    """The Jacobi matrix has the Bohr frequencies as eigenvalues: compare the sums of squares."""
    H = sk.ising(7).toarray()
    b = sk.lanczos_coefficients(scale * H, "Z0")
    assert len(b) == 8064
    assert (b.error < 1e-3 * b.value).all()
    even = np.bitwise_count(np.arange(128)) % 2 == 0
    levels = [np.linalg.eigvalsh(H[np.ix_(part, part)]) for part in (even, ~even)]
    squares = sum((np.subtract.outer(E, E) ** 2).sum() for E in levels)
    assert 2 * (b.value**2).sum() == pytest.approx(squares * scale**2, rel=1e-12, abs=0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["real", "complex", "degenerate", "blocks"])
def test_the_basis_obeys_the_lanczos_relation_and_gives_the_complexity(kind, method):
    rng = np.random.default_rng(2)
    H, O = literal.random_hermitian(rng, 6, kind), literal.random_hermitian(rng, 6, "complex")
    W = sk.krylov_basis(H, O, method=method)
    b = sk.lanczos_coefficients(H, O, method=method).value
    assert len(W) == len(b) + 1 == literal.dimensions(H, [O])[0]
    np.testing.assert_allclose(np.einsum("iab,jab->ij", W.conj(), W), np.eye(len(W)), atol=1e-11)
    jacobi = np.diag(b, 1) + np.diag(b, -1)
    np.testing.assert_allclose(H @ W - W @ H, np.tensordot(jacobi, W, 1), atol=1e-8)

    times, n = np.array([0, 0.4, -3, 25]), np.arange(len(W))
    moved = np.array([literal.evolve(H, O, t) for t in times]) / np.linalg.norm(O)
    beta = np.einsum("nab,tab->tn", W.conj(), moved) / 1j**n
    p = np.abs(beta) ** 2
    K = sk.krylov_complexity(H, O, times, method)
    np.testing.assert_allclose(K.amplitudes, beta, atol=1e-8)
    np.testing.assert_allclose(K, p @ (n + 1), atol=1e-7)
    np.testing.assert_allclose(K.entropy, -(p * np.log(p + 1e-300)).sum(axis=1), atol=1e-7)


def spin(j):
    m = np.arange(j, -j - 1, -1)
    raising = np.diag(np.sqrt(j * (j + 1) - m[1:] * (m[1:] + 1)), 1)
    return (raising + raising.T) / 2, np.diag(m)


@pytest.mark.parametrize("method", METHODS)
def test_closed_forms(method):
    times = np.linspace(0, 3, 7)
    K = sk.krylov_complexity(np.diag([1, -1]), "X0", times, method, offset=0)
    np.testing.assert_allclose(K, np.sin(2 * times) ** 2, atol=1e-12)
    # A string of n precessing spins has a binomial measure, so K = n sin^2(2t).
    H, string = chain(6, Z=1), " ".join(f"X{i}" for i in range(6))
    K = sk.krylov_complexity(H, string, times, method, offset=0)
    np.testing.assert_allclose(K, 6 * np.sin(2 * times) ** 2, atol=1e-10)
    Jx, _ = spin(10)
    C = sk.spread_complexity(Jx, np.eye(21)[0], times, method)
    np.testing.assert_allclose(C, 20 * np.sin(times / 2) ** 2, atol=1e-10)
    assert not K.error.any()
    assert float(sk.krylov_complexity(H, "Z0", 5, method)) == 1


def test_no_answer_depends_on_where_the_chain_was_cut():
    """Short times take few coefficients, and long ones step along a chain of thousands."""
    H = sk.System(sk.ising(7))
    short, long = (sk.krylov_complexity(H, "Z0", [1, 3, last]) for last in (3, 2000))
    assert short.amplitudes.shape[1] < 200
    assert long.amplitudes.shape[1] == 8065
    np.testing.assert_allclose(short[:2], long[:2], rtol=1e-10)
    expected = sk.autocorrelation(H, "Z0", [1, 3, 2000])
    np.testing.assert_allclose(long.amplitudes[:, 0], expected, atol=1e-9)


def test_a_packet_that_outruns_the_recurrence_is_refused():
    H = chain(6, XX=1000, Z=1)
    with pytest.raises(ArithmeticError, match="method='spectral'"):
        sk.krylov_complexity(H, "Z0", 100, "sparse")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["real", "complex", "degenerate"])
def test_spread_complexity_is_literal(kind, method):
    rng = np.random.default_rng(1)
    H = literal.random_hermitian(rng, 12, kind) + 3 * np.eye(12)
    state, times = rng.normal(size=12) + 1j * rng.normal(size=12), [0.5, -2, 30]
    energies, vectors = np.linalg.eigh(H)
    basis = literal.krylov_vectors(H.__matmul__, state, len(np.unique(energies.round(8))))
    moved = np.exp(-1j * np.outer(times, energies)) * (basis[0] @ vectors.conj()) @ vectors.T
    result = sk.spread_complexity(H, state, times, method)
    np.testing.assert_allclose(result.amplitudes, moved @ basis.conj().T, atol=1e-9)
    np.testing.assert_allclose(result, abs(result.amplitudes) ** 2 @ np.arange(len(basis)))


def test_a_state_stays_in_a_sector_that_the_matrix_does_not_show():
    H, state = sk.mixed_field_ising(7), np.eye(128)[0]  # even under reflection: 72 of 128 states
    spectral, sparse = (sk.spread_complexity(H, state, [1, 40], method) for method in METHODS)
    assert spectral.amplitudes.shape == sparse.amplitudes.shape == (2, 72)
    np.testing.assert_allclose(spectral, sparse, rtol=1e-8)
