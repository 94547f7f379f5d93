"""The eigenvectors of a unitary are orthonormal and exact to rounding, whatever its spectrum."""

import literal
import numpy as np
import pytest
from scipy.stats import unitary_group

from sparsekrylov.linalg.eigenphases import POLE
from sparsekrylov.linalg.eigenvectors import unitary_eigensystem
from sparsekrylov.linalg.factored_eigenvectors import FactoredEigenvectors

RANDOM = np.random.default_rng(0).uniform(-np.pi, np.pi, 150)
SPECTRA = {
    "random": RANDOM,
    "degenerate": np.resize([0, np.pi, 1.0], 150),
    "nearly degenerate": np.append(RANDOM[:75], RANDOM[:75] + np.geomspace(1e-15, 1e-3, 75)),
    "near the identity": 1e-7 * RANDOM,
    "on the pole": np.append([POLE, POLE - 1], RANDOM[2:]),
    "near the pole": np.append([POLE + 3e-5, POLE - 4e-5], RANDOM[2:]),
    "all on the pole": np.full(150, POLE),
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("size", [1, 2, 20, 150])
def test_any_spectrum(name, size):
    V, phases = unitary_group.rvs(size, random_state=1) if size > 1 else np.eye(1), SPECTRA[name]
    diagonal = np.diag(np.exp(1j * phases[:size]))
    stack = np.array([V @ diagonal @ V.conj().T, diagonal])
    for U in (stack, stack[0]):
        found, vectors = unitary_eigensystem(U)
        assert np.abs(vectors.conj().mT @ vectors - np.eye(size)).max() < 1e-14
        assert np.abs(U @ vectors - vectors * np.exp(1j * found)[..., None, :]).max() < 1e-14


def test_a_matrix_large_enough_for_the_direct_calls():
    U = unitary_group.rvs(520, random_state=0)
    phases, vectors = unitary_eigensystem(U)
    assert np.abs(vectors * np.exp(1j * phases) @ vectors.conj().T - U).max() < 3e-15


@pytest.mark.parametrize("kind", ["real", "complex", "degenerate"])
def test_factored_eigenvectors_are_the_same_one_by_one_and_written_out(kind):
    A = literal.random_hermitian(np.random.default_rng(0), 150, kind)
    V, X = FactoredEigenvectors(A.copy()), A[:, :3] * (1 + 2j) + 1
    few, overlaps, whole = V.columns(np.arange(3)), V.overlaps(X), V.columns(np.arange(150))
    np.testing.assert_allclose(whole * V.values @ whole.conj().T, A, atol=1e-12)
    np.testing.assert_allclose(whole.conj().T @ whole, np.eye(150), atol=1e-13)
    np.testing.assert_allclose(few, whole[:, :3], atol=1e-14)
    np.testing.assert_allclose(overlaps, X.conj().T @ whole, atol=1e-12)
