"""What the engines offer, and the choice between them."""

from functools import partial

import literal
import numpy as np
import pytest
from references import chain
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov.engines.capabilities import Correlates
from sparsekrylov.engines.registry import offering

H = sk.ising(3)
CALLS = {
    sk.evolve: ("Z0", 1),
    sk.iter_evolve: ("Z0", [1]),
    sk.autocorrelation: ("Z0", 1),
    sk.krylov_grade: ("Z0",),
    sk.krylov_dimensions: (["Z0", "Z1"],),
    sk.krylov_basis: ("Z0",),
    sk.observability: ("Z0", 1, 2),
    sk.lanczos_coefficients: ("Z0",),
    sk.krylov_complexity: ("Z0", 1),
    sk.spread_complexity: (np.ones(8), 1),
    sk.krylov_capacity: ("Z0", 1, 2, 1e-3),
    sk.reservoir_ipc: ("Z0", 1, 2, 1e-3),
}


@pytest.mark.parametrize("count", [3, 400])
@pytest.mark.parametrize("model", [chain(4, XY=1, ZZ=0.7, X=0.5), sk.xxz(7, disorder=1)])
def test_the_correlation_of_two_observables(model, count):
    system, times = sk.System(model), np.linspace(0, 6, count)
    observables = system.observables([{"Z0": 2, "X1 Y2": 1}, {"Z2": 1, "Y0": 3, "X1 X2": -1}])
    A, B = (O.matrix.toarray() / O.norm for O in observables)
    expected = [np.trace(A @ literal.evolve(model.toarray(), B, t)).real for t in times[::57]]
    engines = offering(system, (Correlates,), observables)
    del engines["strings"]  # which takes one observable
    assert list(engines) == ["spectral", "sparse", "chebyshev", "stochastic"]
    for engine in engines.values():
        values, errors = engine.correlation(0, 1, times)
        assert (abs(values[::57] - expected) <= 4 * errors[::57] + 1e-12).all()
        assert errors.max() < 0.04


def test_the_correlation_of_two_observables_under_a_unitary():
    layer = chain(3, XY=1, ZZ=0.7, X=0.5).toarray()
    system = sk.System(sk.Floquet(expm(-1j * layer)))
    A, B = literal.pauli(3, "Z0"), literal.pauli(3, "Y1")
    expected = [np.trace(A @ literal.evolve(layer, B, t)).real / 8 for t in (0, 1, 5)]
    for engine in offering(system, (Correlates,), system.observables([A, B])).values():
        found = engine.correlation(0, 1, np.array([0.0, 1, 5]))[0]
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("measure", CALLS)
def test_a_plan_names_the_method_and_diagonalises_nothing(measure):
    system = sk.System(H)
    plan = sk.plan(measure, system, *CALLS[measure])
    assert not system.is_diagonalised
    assert plan.method == getattr(measure(H, *CALLS[measure]), "method", "spectral")
    assert sk.plan(partial(measure, system), *CALLS[measure]).method == plan.method


def test_a_plan_calls_no_other_function():
    calls = []
    for function in (calls.append, lambda H: calls.append(H), sk.heisenberg_time):
        with pytest.raises(TypeError, match="functions that take method="):
            sk.plan(function, H)
    assert not calls


@pytest.mark.parametrize("measure", CALLS)
def test_a_systems_memory_limit_holds_in_every_measure(measure):
    with pytest.raises(MemoryError, match="100 B is available"):
        measure(sk.System(H, memory_limit=100), *CALLS[measure])
    measure(H, *CALLS[measure])  # and ends with the call


def test_a_memory_limit_follows_the_system_into_what_is_made_of_it():
    system = sk.System(sk.xxz(7), memory_limit="100kB")
    for call in (
        lambda: sk.Propagator(system, 1).matrix(),
        lambda: sk.Floquet(sk.Propagator(system, 1)),
        lambda: sk.zeno_time(system, np.ones((128, 128))),
        lambda: sk.System(sk.ising(12), memory_limit="100kB"),
    ):
        with pytest.raises(MemoryError, match="100 KB is available"):
            call()


def test_samples_are_refused_where_nothing_is_sampled():
    with pytest.raises(ValueError, match="samples is for method='stochastic'"):
        sk.autocorrelation(H, "Z0", 1, "spectral", samples=8)
    with pytest.raises(ValueError, match="which a Floquet unitary lacks"):
        sk.observability(sk.Floquet(np.eye(2)), "Z0", V=2, samples=8)


def test_a_warning_points_to_the_users_line():
    with pytest.warns(sk.InexactWarning) as caught:
        np.sqrt(sk.krylov_grade(H, "Z0", max_dimension=3))
    assert caught[0].filename == __file__
