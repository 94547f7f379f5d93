"""Paths that only certain inputs take, each against the plain definition."""

from dataclasses import replace

import literal
import numpy as np
import pytest
from references import chain
from scipy import sparse
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov.engines.sparse.states import SparseState

SYMMETRIC = {
    "mirror": (chain(8, ZZ=1, X=1.05, Z=0.5), 2),
    "flip": (sk.hamiltonian(8, {f"Z{i} Z{i + 1}": 1 + i for i in range(7)}) + chain(8, X=1), 2),
    "both": (chain(8, ZZ=1, X=0.7), 4),
    "their product": (chain(8, ZZ=1, X=1) + sk.hamiltonian(8, {"Z0": 1, "Z7": -1}), 2),
    "complex": (chain(8, ZZ=1, X=1, Y=0.4, XZX=0.3), 2),
    "mirror within blocks": (chain(9, XX=1, Z=0.6, ZZ=0.2), 2),
    "nearly mirrored": (chain(8, ZZ=1, X=1, Z=1) + sk.hamiltonian(8, {"Z0": 1e-12}), 1),
}


@pytest.mark.parametrize("name", SYMMETRIC)
@pytest.mark.parametrize("scale", [1, 1e-20])
def test_mirror_and_flip_sectors(name, scale):
    H, order = SYMMETRIC[name]
    system = sk.System(scale * H.tocsr())
    assert len(system.symmetry_groups[0]) == order
    expected = literal.evolve(H.toarray(), literal.pauli(H.basis.N, "Y1"), 1.3)
    np.testing.assert_allclose(
        sk.evolve(system, "Y1", 1.3 / scale, "spectral"), expected, atol=1e-12
    )


def test_a_large_complex_block():
    H = chain(10, XY=1, ZZ=0.7, X=0.5)
    np.testing.assert_allclose(
        *(sk.evolve(H, "Z3", 0.1, m) for m in ("spectral", "sparse")), atol=1e-12
    )


def test_sectors_of_a_sparse_unitary():
    bonds = expm(-1j * chain(8, ZZ=0.6).toarray())
    U = sparse.csr_array(expm(-1j * chain(8, X=0.4).toarray()) @ bonds)
    expected = U.conj().T @ literal.pauli(8, "Z2") @ U
    np.testing.assert_allclose(sk.evolve(sk.Floquet(U), "Z2", 1, "spectral"), expected, atol=1e-12)


def test_a_free_chain_keeps_its_grade_in_the_flip_basis():
    assert sk.krylov_grade(chain(8, ZZ=2, X=1), "X0", "spectral").value == 113


@pytest.mark.parametrize("H", [chain(7, XX=1, YY=1, Z=0.3), chain(7, XY=1, Z=0.4, X=0.2)])
def test_filled_matrices_stay_dense(H):
    A = np.random.default_rng(0).normal(size=(128, 128, 2)).view(complex)[..., 0]
    O, rotation = A + A.conj().T, np.linalg.qr(A)[0]
    for dense in (H.toarray(), rotation @ H.toarray() @ rotation.conj().T):
        assert isinstance(sk.System(dense).observable(O).array, np.ndarray)
        for method in ("spectral", "sparse"):
            evolved = sk.evolve(dense, O, 0.4, method)
            np.testing.assert_allclose(evolved, literal.evolve(dense, O, 0.4), atol=1e-11)
        count, other = (
            sk.krylov_grade(dense, O),
            sk.krylov_grade(*map(sparse.csr_array, (dense, O))),
        )
        assert (count.lower, count.upper) == (other.lower, other.upper)
    with pytest.raises(ValueError, match="not Hermitian"):
        sk.zeno_time(H, O + np.eye(128, k=-120))


@pytest.mark.parametrize("longest", [1e-3, 40])
def test_an_autocorrelation_at_very_many_times(longest):
    H, times = chain(4, XY=1, ZZ=0.7, X=0.5), np.linspace(-longest, longest, 20_001)
    expected = literal.autocorrelation(H.toarray(), literal.pauli(4, "Z1"), times[::499])
    np.testing.assert_allclose(sk.autocorrelation(H, "Z1", times)[::499], expected, atol=1e-12)


def test_auto_diagonalises_once_the_recurrence_falls_short(monkeypatch):
    H, state, sparse_chain = sk.ising(11), np.arange(2048.0), SparseState.coefficients
    assert sk.spread_complexity(H, state, 0.1).method == "sparse"
    monkeypatch.setattr(
        SparseState, "coefficients", lambda *x: replace(sparse_chain(*x), determined=1)
    )
    with pytest.raises(ArithmeticError):
        sk.spread_complexity(H, state, 0.1, "sparse")
    assert sk.spread_complexity(H, state, 0.1).method == "spectral"


def test_a_short_lanczos_basis_needs_no_diagonalisation():
    system = sk.System(chain(9, XY=1, ZZ=0.7, X=0.5))
    basis = sk.krylov_basis(system, "Z4", max_dimension=4)
    assert not system.is_diagonalised
    np.testing.assert_allclose(
        basis, sk.krylov_basis(system, "Z4", "lanczos", 4, "spectral"), atol=1e-11
    )


@pytest.mark.parametrize("order", [0, 1, 7, 8])
@pytest.mark.parametrize("O", ["Z3", {"Z0": 1, "Y2 X5": 1e-9}, "I0"])
def test_a_few_moments_are_those_of_nested_commutators(O, order):
    H = chain(8, XY=1, ZZ=0.7, X=0.5, Z=0.3)
    A, start = H.tocsr(), literal.pauli(8, O)
    W, expected = start, []
    for _ in range(order + 1):
        expected.append(np.vdot(start, W).real / np.vdot(start, start).real)
        W = A @ W - W @ A
    np.testing.assert_allclose(sk.moments(H, O, order), expected, rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("kind", ["real", "complex", "blocks"])
def test_the_liouvillian_is_the_commutator_on_tiles_of_any_width(kind):
    rng = np.random.default_rng(0)
    H, O = literal.random_hermitian(rng, 173, kind), literal.random_hermitian(rng, 173, "complex")
    motion, out = sk.System(H).motion(), np.zeros_like(O)
    x = motion.vectorise(O)
    np.testing.assert_allclose(x, (O.real + O.imag).ravel()[motion.positions()], atol=1e-14)
    motion.restore(motion.apply(x, 0.5), out)
    np.testing.assert_allclose(out, 0.5j * (H @ O - O @ H), atol=1e-11)
