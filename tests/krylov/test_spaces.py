import literal
import numpy as np
import pytest
from references import DIMENSIONS, MODELS, chain

import sparsekrylov as sk
from sparsekrylov.engines.spectral import shares

METHODS = ["spectral", "sparse"]


def sites(n):
    return [f"Z{i}" for i in range(n)]


def outside(basis, operator):
    """The relative size of an operator's part outside the span of an orthonormal basis."""
    rows, x = basis.reshape(len(basis), -1), operator.ravel()
    return np.linalg.norm(x - rows.conj() @ x @ rows) / np.linalg.norm(x)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("model", "observables", "dimensions"), DIMENSIONS)
def test_reference_dimensions(model, observables, dimensions, method):
    result = sk.krylov_dimensions(MODELS[model], observables, method)
    assert result.exact
    assert list(result) == dimensions


@pytest.mark.parametrize("seed", [*range(40), 56, 96, 115, 121, 128])
def test_dimensions_follow_the_literal_algorithm(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 4)
    H = literal.pauli(n, literal.random_terms(rng, n, rng.integers(1, 8)))
    terms = [literal.random_terms(rng, n, rng.integers(1, 3)) for _ in range(rng.integers(2, 5))]
    expected = literal.dimensions(H, [literal.pauli(n, each) for each in terms])
    for method in METHODS if seed < 6 else METHODS[:1]:
        assert list(sk.krylov_dimensions(H, terms, method)) == expected
        capped = sk.krylov_dimensions(H, terms, method, max_dimension=4)
        assert (capped.lower == np.minimum(expected, 4)).all()
        assert (capped.upper >= expected).all()


def test_rounding_does_not_pass_for_independence_among_many_observables():
    H = sk.hamiltonian(3, {"Y0 Y2": 3, "Y0": 3, "Z0": 1, "Z0 X1": 2, "Z2": 1})
    observables = [
        {"X0 Y2": -3, "Z0": 3},
        {"X1 Y2": 1, "X1 X2": -3},
        {"X1 X2": -3, "Z0 Y2": 3},
        {"X0 X2": 2},
        {"X1 Y2": 1, "Z0 Z2": -2},
    ]
    assert list(sk.krylov_dimensions(H, observables)) == [6, 5, 6, 6, 5]


def test_even_splits_are_exact_at_sizes_that_no_basis_reaches():
    H = sk.System(sk.ising(9))
    assert list(sk.krylov_dimensions(H, sites(4))) == [32641] * 4
    assert list(sk.krylov_dimensions(H, sites(7))) == [18653] * 3 + [18652] * 4
    assert list(sk.krylov_dimensions(H, ["Z0", "Z0", "X0"])) == [130561, 0, 131072]


@pytest.mark.parametrize("observables", [sites(6), ["Z0", "Z5", "Z2"], ["Z0", "Z2 Z3", "X1"]])
def test_uneven_splits_past_the_literal_limit_are_bracketed(observables, monkeypatch):
    H = sk.xxz(6)
    exact = sk.krylov_dimensions(H, observables)
    monkeypatch.setattr(shares, "LITERAL_LIMIT", 0)
    bracket = sk.krylov_dimensions(H, observables)
    assert exact.exact
    assert (bracket.lower <= exact.value).all()
    assert (exact.value <= bracket.upper).all()


def test_a_short_lived_observable_beside_a_long_lived_one():
    H = chain(7, XX=2, Z=1)
    observables = [{"X0": 1, "X3": 1}, "X3", "Z0"]  # X0 spans 14 dimensions, and X3 thousands
    full = sk.krylov_dimensions(H, observables)
    capped = sk.krylov_dimensions(H, observables, max_dimension=40)
    assert capped.lower.tolist() == [40, 14, 40] == np.minimum(full.lower, 40).tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("model", "O", "grade"), [("heisenberg4", "Z0", 23), ("free5", "X0", 10)])
def test_theorem_1_snapshots_and_powers_of_the_liouvillian_span_one_space(model, O, grade, method):
    H = MODELS[model].toarray().real.astype(int).astype(object)  # powers in exact integers
    power = literal.pauli(len(H).bit_length() - 1, O).real.astype(int).astype(object)
    assert literal.exact_grade(H.astype(float), power.astype(float)) == grade
    basis = sk.krylov_basis(MODELS[model], O, kind="snapshots", method=method)
    assert len(basis) == grade
    for _ in range(grade + 3):
        assert outside(basis, power.astype(float)) < 1e-9
        power = H @ power - power @ H


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["real", "complex", "degenerate", "blocks"])
def test_snapshot_basis_is_orthonormal_and_holds_the_motion(kind, method):
    rng = np.random.default_rng(3)
    H = literal.random_hermitian(rng, 6, kind)
    A, B = (literal.random_hermitian(rng, 6, "complex") for _ in range(2))
    basis = sk.krylov_basis(H, [A, B, A - B], kind="snapshots", method=method)
    assert len(basis) == sum(literal.dimensions(H, [A, B]))
    gram = np.einsum("iab,jab->ij", basis.conj(), basis)
    np.testing.assert_allclose(gram, np.eye(len(basis)), atol=1e-12)
    np.testing.assert_allclose(basis, basis.conj().swapaxes(1, 2), atol=1e-12)
    np.testing.assert_allclose(basis[0], A / np.linalg.norm(A), atol=1e-12)
    assert outside(basis[:2], B) < 1e-12
    assert max(outside(basis, literal.evolve(H, O, 1.7)) for O in (A, B)) < 1e-8


@pytest.mark.parametrize("method", METHODS)
def test_max_dimension_truncates_a_basis_across_tiles(method):
    basis = sk.krylov_basis(sk.ising(7), ["Z0", "X1"], "snapshots", 5, method)
    assert basis.shape == (5, 128, 128)
    np.testing.assert_allclose(basis[1], literal.pauli(7, "X1") / np.sqrt(128), atol=1e-12)
    np.testing.assert_allclose(np.einsum("iab,jab->ij", basis.conj(), basis), np.eye(5), atol=1e-12)
