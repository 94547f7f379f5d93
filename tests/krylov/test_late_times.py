"""Wave packets at late times and their long-time average, against LAPACK's eigenvectors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh_tridiagonal

import sparsekrylov as sk
from sparsekrylov.linalg import jacobi_modes
from sparsekrylov.linalg.jacobi import Chain, SpectralMeasure

TIMES = np.array([0, 3.0, 2e4, np.inf])


def literal(chain, times):
    E, v = eigh_tridiagonal(chain.a, chain.b)
    finite = np.exp(-1j * np.outer(times[:-1], E)) * v[0] @ v.T
    return np.vstack([finite, np.sqrt(v**2 @ v[0] ** 2)])


def measure(kind):
    rng = np.random.default_rng(0)
    nodes, weights = np.sort(rng.uniform(0, 3, 400)), rng.random(400)
    if kind == "graded":
        weights *= np.exp(-100 * nodes)
    if kind == "clustered":
        nodes[1::4], nodes[0] = nodes[::4] + 1e-9, 1e-8
    return nodes, weights


@pytest.mark.parametrize("kind", ["even", "graded", "clustered"])
@pytest.mark.parametrize(("symmetric", "at_zero"), [(False, 0), (True, 0), (True, 0.3)])
def test_packets_from_a_few_eigenvectors_at_a_time(kind, symmetric, at_zero):
    chain = SpectralMeasure(*measure(kind), symmetric, at_zero).chain(10**6)
    expected = literal(chain, TIMES)
    for each in (chain, Chain(chain.a, chain.b)):
        found = np.vstack([*each.packets(TIMES)])
        assert_allclose(found[:-1], expected[:-1], atol=1e-8)
        assert_allclose(found[-1], expected[-1], atol=1e-5 if kind == "clustered" else 1e-9)


def test_eigenvalues_that_coincide_to_rounding_are_kept_apart():
    chain, times = (
        Chain(np.abs(np.arange(-200.0, 201)) % 20, np.ones(400)),
        np.array([7.0, 1e3, np.inf]),
    )
    assert_allclose(np.vstack([*chain.packets(times)])[:-1], literal(chain, times)[:-1], atol=1e-8)


def test_many_times_come_in_several_stacks(monkeypatch):
    monkeypatch.setattr(jacobi_modes, "_PACKET_ENTRIES", 1200)
    chain = SpectralMeasure(*measure("even"), False).chain(10**6)
    assert_allclose(np.vstack([*chain.packets(TIMES)]), literal(chain, TIMES), atol=1e-9)


def test_the_long_time_average_of_the_chain():
    K = sk.krylov_complexity(sk.mixed_field_ising(4), "Z0", np.inf, offset=0)
    assert K.value == pytest.approx(120.27970918, rel=1e-9)
    assert K.probabilities.sum() == pytest.approx(1)
    assert K.probabilities @ np.arange(241) == pytest.approx(K.value)


@pytest.mark.parametrize("method", ["auto", "spectral", "sparse", "strings"])
def test_every_method_averages_a_free_operator(method):
    H, times = sk.mixed_field_ising(4, hz=0), np.array([[np.inf, 1e5], [-2, np.inf]])
    K = sk.krylov_complexity(H, "Z0", times, method)
    b = sk.lanczos_coefficients(H, "Z0").value
    expected = np.abs(literal(Chain(np.zeros(len(b) + 1), b), np.array([1e5, 2, np.inf]))) ** 2
    assert_allclose(K.probabilities, expected[[[2, 0], [1, 2]]], atol=1e-8)


def test_the_average_is_that_of_many_late_times():
    H, state = sk.ising(4, disorder=1), np.arange(16.0)
    times = np.append(np.random.default_rng(0).uniform(0, 1e6, 4000), np.inf)
    C = sk.spread_complexity(H, state, times)
    assert_allclose(C.probabilities[:-1].mean(axis=0), C.probabilities[-1], atol=0.01)
    assert C.value[:-1].mean() == pytest.approx(C.value[-1], rel=0.02)


@pytest.mark.parametrize(("O", "beta"), [("Z0", 2), ("X1 + 1j Y1", 0), ("thermofield", 3)])
def test_the_average_of_any_chain(O, beta):
    H = sk.mixed_field_ising(5)
    b = sk.lanczos_coefficients(H, O, beta=beta)
    expected = literal(Chain(b.a[: len(b) + 1], b.value), np.array([np.inf]))[0].real ** 2
    assert_allclose(sk.krylov_complexity(H, O, np.inf, beta=beta).profile, expected, atol=1e-9)


def test_what_is_conserved_stays_at_the_start():
    assert sk.krylov_complexity(sk.xxz(3), "Z0 + Z1 + Z2", np.inf).value == 1
    assert sk.krylov_complexity(np.eye(2), "X0", np.inf).value == 1


def test_a_late_time_does_not_depend_on_the_other_times():
    H = sk.System(sk.mixed_field_ising(6))
    alone, both = (sk.krylov_complexity(H, "Z0", t) for t in ([np.inf], [2, np.inf]))
    assert both.value[1] == pytest.approx(alone.value[0], rel=1e-12)
    assert both.value[0] == pytest.approx(sk.krylov_complexity(H, "Z0", 2).value, rel=1e-8)
    sites = np.arange(both.probabilities.shape[1]) + 1
    assert_allclose(both.probabilities @ sites, both.value)


def test_the_plan_counts_the_packets_and_stops_growing_with_the_time():
    def seconds(longest):
        times = np.linspace(0, longest, 200)
        return sk.plan(sk.krylov_complexity, H, "Z0", times).costs["spectral"].seconds

    H = sk.ising(7)
    assert 0.3 < seconds(1e5) == seconds(1e9) < 3
    assert sk.plan(sk.krylov_complexity, sk.mixed_field_ising(7), "Z0", np.inf).method == "spectral"


@pytest.mark.parametrize(
    ("H", "times", "error", "words"),
    [
        (sk.xxz(np.inf), np.inf, ValueError, "infinite lattice"),
        (sk.mixed_field_ising(50), np.inf, MemoryError, "50 qubits"),
        (sk.ising(3), [-np.inf, np.inf], ValueError, "finite"),
        (sk.ising(3), [np.nan, np.inf], ValueError, "finite"),
    ],
)
def test_an_average_out_of_reach_is_refused(H, times, error, words):
    with pytest.raises(error, match=words):
        sk.krylov_complexity(H, "Z0", times)


def test_a_second_method_that_falls_short_leaves_the_average_standing():
    H, mode = sk.mixed_field_ising(3, hx=1 / 16, hz=2, J=0.25), "Z0 + 1j Z1 - Z2"
    b = sk.lanczos_coefficients(H, mode, method="spectral")
    expected = literal(Chain(b.a, b.value), TIMES)[-1].real ** 2 @ np.arange(len(b.a))
    K = sk.krylov_complexity(H, mode, np.inf, offset=0)
    assert abs(K.value - expected) < K.error + 1e-6 < 1e-2
