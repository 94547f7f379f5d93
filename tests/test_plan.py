"""`plan`'s memory covers the arrays of a job, and is not far above them."""

import tracemalloc
from functools import partial

import numpy as np
import pytest

import sparsekrylov as sk
from sparsekrylov import memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import symmetry
from sparsekrylov.engines.capabilities import Engine
from sparsekrylov.engines.chooser import Choice, only_way

TIMES = np.linspace(0, 1, 5)


def chain(n):
    """Complex, and even under flipping all spins."""
    terms = {f"X{i}": 0.5 + i / 9 for i in range(n)}
    for i in range(n - 1):
        terms |= {f"X{i} X{i + 1}": 0.4, f"Y{i} Z{i + 1}": 0.8 - i / 20, f"Z{i} Z{i + 1}": 0.3}
    return sk.hamiltonian(n, terms)


def circuit(n, pair="RXY"):
    bonds = [(pair, [i, i + 1], 0.3 + i) for i in range(n - 1)]
    return sk.Circuit(n, [bonds, [("RZ", i, 0.2 * i) for i in range(n)]])


def mixing(n):
    return sk.Circuit(n, [*circuit(n).layers, [("RX", i, 1 + i) for i in range(n)]])


JOBS = {
    "grade": lambda n: partial(sk.krylov_grade, chain(n), "Z1", "spectral"),
    "basis": lambda n: partial(sk.krylov_basis, chain(n), "Z1", "lanczos", 8, "spectral"),
    "recurrence": lambda n: partial(sk.lanczos_coefficients, chain(n - 1), "Z1", 30, "sparse"),
    "dissipation": lambda n: partial(sk.evolve, sk.Lindblad(chain(n), decay=0.1), "Z1", 0.1),
    "capacity": lambda n: partial(sk.reservoir_ipc, chain(n - 1), "Z1", 4, 10, 1e-2, steps=400),
    "entropy of a circuit": lambda n: partial(sk.pseudo_entropy, mixing(n)),
    "entropy with a parity": lambda n: partial(sk.pseudo_entropy, circuit(n)),
    "entropy of a matrix": lambda n: partial(sk.pseudo_entropy, mixing(n).matrix()),
    "entropy of data": lambda n: partial(sk.feature_entropy, np.ones((2, 2**n - 1)), "amplitude"),
}


@pytest.mark.parametrize("name", JOBS)
def test_the_planned_memory_covers_the_arrays(name):
    JOBS[name](7)()  # imports and compilation
    plan, job = sk.plan(JOBS[name](9)), JOBS[name](9)
    tracemalloc.start()
    try:
        job()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= plan.costs[plan.method].bytes <= 2 * peak


def test_an_entropy_is_priced_by_its_structure():
    def seconds(U):
        return sk.plan(sk.pseudo_entropy, U).costs["spectral"].seconds

    whole = seconds(mixing(10))
    assert seconds(circuit(10, "RZZ")) < whole / 100
    assert whole / 8 < seconds(circuit(10)) < whole / 2
    assert seconds([mixing(10)] * 3) == pytest.approx(3 * whole)
    assert seconds(sk.encode(np.ones(20), "iqp")) < whole / 100
    assert seconds(sk.Propagator(sk.xxz(10), 1)) < seconds(sk.Propagator(chain(10), 1))
    assert sk.plan(sk.pseudo_entropy, mixing(22)).method is None
    rows = sk.plan(sk.feature_entropy, np.ones((3, 1)), lambda x: mixing(10))
    assert rows.costs["spectral"].seconds == pytest.approx(3 * whole, rel=0.1)


@pytest.mark.parametrize(
    ("observables", "rules"), [(["Z0", "Y1"], 2), (["X0"], 2), (["Z0", "X1"], 1)]
)
def test_selection_rules_need_one_parity_for_all_observables(observables, rules):
    system = sk.System(chain(8))
    matrices = [O.array for O in system.observables(observables)]
    assert symmetry.selection_rules(matrices, system.symmetry_groups[0]) == rules


@pytest.mark.parametrize("O", ["Z1", "X1", {"Z1": 1, "X1": 1}])
def test_the_share_that_a_symmetry_leaves_is_that_of_the_grade(O):
    bonds = {f"Z{i} Z{j}": 1 / (i + j) for i in range(5) for j in range(i)}
    system = sk.System(sk.hamiltonian(5, bonds | {f"X{i}": 1 + i / 7 for i in range(5)}))
    share = symmetry.allowed_share(system.generator, [system.observable(O).array])
    assert share == pytest.approx(sk.krylov_grade(system, O).value / 4**5, rel=0.1)


def test_a_method_that_may_not_fit_runs_only_if_none_is_sure_to():
    def method(limit):
        quick, slow = Engine(), Engine()
        costs = {quick: Cost(1, 9000, spare=6000), slow: Cost(3, 5000)}
        with memory.within(limit):
            return Choice({"quick": quick, "slow": slow}, "auto", costs.get, 2).plan().method

    assert [method(x) for x in (9000, 5000, 3000, 2000)] == ["quick", "slow", "quick", None]


def test_a_risk_counts_in_the_choice_but_not_in_the_time():
    risky, safe = Engine(), Engine()
    costs = {risky: Cost(1, 0, risk=5), safe: Cost(3, 0)}
    plan = Choice({"risky": risky, "safe": safe}, "auto", costs.get, 2).plan()
    assert (plan.method, plan.costs["risky"].seconds) == ("safe", 1)


def test_a_method_is_priced_only_where_that_can_change_the_choice():
    def unpriced():
        raise AssertionError("priced")

    quick, slow_to_price = Engine(), Engine()
    slow_to_price.least_seconds = 2
    costs = {quick: lambda: Cost(1, 0), slow_to_price: unpriced}
    choice = Choice({"quick": quick, "other": slow_to_price}, "auto", lambda x: costs[x](), 2)
    assert choice.pick() == ("quick", quick)
    assert only_way("spectral", unpriced, 2, lambda: 7).run() == 7
    assert only_way("spectral", lambda: Cost(3, 0), 2, unpriced).choice.plan().method == "spectral"
