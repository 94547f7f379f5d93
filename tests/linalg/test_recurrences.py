"""Lanczos and Arnoldi, on arrays and on vectors that are not arrays."""

from dataclasses import dataclass

import literal
import numpy as np
import pytest

from sparsekrylov.linalg.arnoldi import Arnoldi
from sparsekrylov.linalg.interpolation import Panels
from sparsekrylov.linalg.lanczos import extreme_eigenvalues, lanczos


@dataclass(frozen=True)
class Terms:
    """A vector as a mapping from labels to coefficients, as a sum of strings would be."""

    values: dict

    def __add__(self, other):
        keys = self.values | other.values
        return Terms({k: self.values.get(k, 0) + other.values.get(k, 0) for k in keys})

    def __mul__(self, factor):
        return Terms({k: factor * x for k, x in self.values.items()})

    def inner(self, other):
        return sum(np.conj(x) * other.values.get(k, 0) for k, x in self.values.items())


def terms(array):
    return Terms(dict(enumerate(array)))


def array(vector):
    return np.array([vector.values[k] for k in range(len(vector.values))])


@pytest.mark.parametrize("into, back", [(np.asarray, np.asarray), (terms, array)])
def test_lanczos_tridiagonalises(into, back):
    rng = np.random.default_rng(0)
    A, start = literal.random_hermitian(rng, 12, "complex"), rng.normal(size=(12, 2)) @ [1, 1j]
    chain, vectors = lanczos(lambda x: into(A @ back(x)), into(start), 7, 8)
    Q = np.array([back(v) for v in vectors]).T
    np.testing.assert_allclose(Q.conj().T @ Q, np.eye(8), atol=1e-13)
    J = np.diag(chain.a) + np.diag(chain.b, 1) + np.diag(chain.b, -1)
    np.testing.assert_allclose(Q.conj().T @ A @ Q, J, atol=1e-12)


@pytest.mark.parametrize("into, back", [(np.asarray, np.asarray), (terms, array)])
def test_arnoldi_is_gram_schmidt_on_the_powers_in_turn(into, back):
    A, u, v = np.split(np.random.default_rng(1).normal(size=(12, 10, 2)) @ [1, 1j], [10, 11])
    run = Arnoldi(lambda x: into(A @ back(x)), [into(u[0]), into(v[0])], 6)
    while not run.finished:
        run.accept(*run.candidate())
    powers = [np.linalg.matrix_power(A, n) @ x[0] for n in range(3) for x in (u, v)]
    Q, R = np.linalg.qr(np.transpose(powers))
    expected = Q * R.diagonal() / abs(R.diagonal())
    np.testing.assert_allclose([back(x) for x in run.vectors], expected.T, atol=1e-12)


@pytest.mark.parametrize("longest", [0, 1e-3, 500])
def test_panels_hold_a_band_limited_function_to_rounding(longest):
    panels, times = Panels.for_bandwidth(longest, 3.0), np.linspace(0, longest, 999)
    found = panels.interpolate(np.cos(3 * panels.nodes + 1), times)
    np.testing.assert_allclose(found, np.cos(3 * times + 1), rtol=0, atol=1e-12)


@pytest.mark.parametrize("gap", [1.0, 1e-3, 1e-7, 0.0])
@pytest.mark.parametrize("distinct", [1, 3, 400])
def test_one_run_finds_both_ends_of_a_spectrum(gap, distinct):
    rng = np.random.default_rng(distinct)
    levels = rng.choice(rng.normal(size=distinct), 400)
    levels[0] = levels.min() - gap
    ends = extreme_eigenvalues(lambda x: levels * x, rng.normal(size=400), 1e-10, 5000)
    assert ends == pytest.approx((levels.min(), levels.max()), abs=1e-10)


def test_ends_that_have_not_converged_are_not_returned():
    levels = np.cos(np.linspace(0, np.pi, 2000))
    assert extreme_eigenvalues(lambda x: levels * x, np.ones(2000), 1e-10, 100) is None
