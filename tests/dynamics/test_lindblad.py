import pickle

import literal
import literal_open
import numpy as np
import pytest
import qutip
from references import MODELS, chain

import sparsekrylov as sk

METHODS = ["auto", "chebyshev", "dense", "sparse"]
rng = np.random.default_rng(0)


def random_matrix(size, filled=1.0):
    entries = rng.normal(size=(size, size)) + 1j * rng.normal(size=(size, size))
    return entries * (rng.random((size, size)) < filled) / size**0.5


def hermitian(size):
    return (A := random_matrix(size)) + A.conj().T


LOWER = np.diag(np.sqrt(np.arange(1, 18.0)), 1)
CASES = {
    "decay": (sk.ising(3).toarray(), literal_open.decay(3, 0.2)),
    "complex": (MODELS["complex4"].toarray(), [random_matrix(16, 0.1), 1j * hermitian(16) / 3]),
    "degenerate": (chain(3, XX=1, YY=1, ZZ=1).toarray(), [sum(literal_open.decay(3, 0.3))]),
    "overdamped": (
        chain(2, X=0.1).toarray(),
        literal_open.dephasing(2, 30) + literal_open.decay(2, 9),
    ),
    "no hamiltonian": (np.zeros((5, 5)), [random_matrix(5)]),
    "no jumps": (hermitian(3), []),
    "nothing": (np.eye(2), []),
    "cavity": (LOWER + LOWER.T + 0.3 * LOWER.T @ LOWER, [0.7 * LOWER]),
}
ISING = sk.Lindblad(sk.ising(3), decay=0.2)


@pytest.mark.parametrize("method", METHODS)
def test_references(method):
    C = sk.autocorrelation(ISING, "Z0", [1, 5], method)
    assert C.value == pytest.approx([0.3248951308, 0.16421512463], abs=1e-10)
    found = sk.observability(ISING, "Z0", 6, 4, method=method)
    assert found.value == pytest.approx(2.14372107399, abs=1e-10) and found.error == 0


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("name", CASES)
def test_evolution_follows_the_definition(name, method):
    (H, jumps), times = CASES[name], np.array([0.7, 0, 2.5, 2.5001])
    O, G = hermitian(len(H)), sk.Lindblad(H, jumps)
    expected = np.array([literal_open.evolve(H, jumps, O, t) for t in times])
    assert sk.evolve(G, O, times, method) == pytest.approx(expected, abs=1e-11)
    C = np.einsum("ij,tji", O, expected).real / np.vdot(O, O).real
    assert sk.autocorrelation(G, O, times, method).value == pytest.approx(C, abs=1e-11)


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("scale", [1e-20, 1e9])
def test_units_do_not_matter(scale, method):
    H, jumps = CASES["complex"]
    G = sk.Lindblad(scale * (H + 50 * np.eye(16)), [scale**0.5 * J for J in jumps], scale * 0.1)
    expected = sk.evolve(sk.Lindblad(H, jumps, 0.1), "Y1", 2)
    assert sk.evolve(G, "Y1", 2 / scale, method) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("method", ["chebyshev", "sparse"])
def test_agrees_with_mesolve(method):
    a = qutip.tensor(qutip.qeye(2), qutip.qeye(2), qutip.destroy(17))
    s = qutip.tensor(qutip.sigmam(), qutip.qeye(2), qutip.qeye(17))
    y = qutip.tensor(qutip.qeye(2), qutip.sigmay(), qutip.qeye(17))
    H, jumps = (
        0.1 * a.dag() * a + (a.dag() * s + s.dag() * a) * (1 + y) / 3,
        [0.3 * a, 0.4 * s, 0 * y],
    )
    rho, O = qutip.rand_dm([2, 2, 17], seed=1), a + a.dag() + y
    options = {"rtol": 1e-11, "atol": 1e-13}
    expected = qutip.mesolve(H, rho, [0, 1, 3], jumps, e_ops=[O], options=options).expect[0]
    found = sk.evolve(sk.Lindblad(H, jumps), O, [0, 1, 3], method)
    assert np.einsum("tij,ji", found, rho.full()) == pytest.approx(expected, abs=1e-9)


def test_threads_give_the_same(monkeypatch):
    from sparsekrylov.kernels import lindblad, runtime

    G = sk.Lindblad(chain(6, XY=1, Z=0.4), dephasing=0.1, decay=0.2)
    expected = sk.evolve(G, "X2", 0.3, "chebyshev")
    monkeypatch.setattr(lindblad, "_THREADED_FROM", 0)
    monkeypatch.setattr(runtime, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(runtime, "usable_threads", lambda: 3)
    assert np.array_equal(sk.evolve(G, "X2", 0.3, "chebyshev"), expected)


def test_every_way_to_give_jumps_means_the_same():
    H, expected = sk.ising(2), None
    lower = literal_open.decay(2, 0.36)[1]
    for options in (
        {"decay": [0, 0.36], "dephasing": [1, 0]},
        {"jumps": ["Z0", {"X1": 0.3, "Y1": -0.3j}]},
        {"jumps": iter([1j * lower, literal.pauli(2, "Z0")])},
        {"jumps": qutip.tensor(qutip.qeye(2), 0.6 * qutip.sigmam()), "dephasing": [1, 0]},
    ):
        found = sk.evolve(pickle.loads(pickle.dumps(sk.System(sk.Lindblad(H, **options)))), "Y1", 2)
        expected = found if expected is None else expected
        assert found == pytest.approx(expected, abs=1e-12)


def test_long_and_stiff_evolutions_take_the_whole_superoperator():
    H, jumps = sk.ising(2).toarray(), literal_open.decay(2, 1e5)
    G = sk.Lindblad(H, jumps)
    assert sk.plan(sk.evolve, G, "X0", 100).method == "dense"
    expected = literal_open.evolve(H, jumps, literal.pauli(2, "X0"), 100)
    assert sk.evolve(G, "X0", 100) == pytest.approx(expected, abs=1e-8)


def test_a_correlation_may_exceed_one():
    G = sk.Lindblad(np.zeros((2, 2)), decay=1)
    assert sk.autocorrelation(G, np.diag([0.4, 1]), 50).value == pytest.approx(1.4 / 1.16)


def test_many_times_cost_one_evolution():
    times = np.linspace(0, 60, 700)
    expected = [
        literal_open.evolve(*CASES["decay"], literal.pauli(3, "Z0"), t) for t in times[::99]
    ]
    C = np.einsum("ij,tji", literal.pauli(3, "Z0"), expected).real / 8
    assert sk.autocorrelation(ISING, "Z0", times, "chebyshev")[::99] == pytest.approx(C, abs=1e-11)


@pytest.mark.parametrize("name", ["decay", "degenerate", "overdamped"])
def test_observability_takes_each_overlap_as_it_is(name):
    H, jumps = CASES[name]
    n, T, V = len(H).bit_length() - 1, [0, 0.5, 4], [1, 2, 3]
    found = sk.observability(sk.Lindblad(H, jumps), ["Z0", "Y1"], T, V)
    counts = sk.krylov_dimensions(sk.Lindblad(H, jumps), ["Z0", "Y1"], max_dimension=3).lower
    for share, O, M in zip(found.per_observable, ["Z0", "Y1"], counts, strict=True):
        O = literal.pauli(n, O)
        plain = [[literal_open.observability(H, jumps, O, t, min(v, M)) for v in V] for t in T]
        assert share == pytest.approx(np.array(plain), abs=1e-8 + found.error.max())


def test_an_operator_that_fades_into_rounding_has_an_error():
    turn = np.linalg.qr(random_matrix(2))[0]
    X, Z = (turn @ literal.PAULI[p] @ turn.conj().T for p in "XZ")
    exact = sk.observability(sk.Lindblad(literal.PAULI["Z"], dephasing=1), "X0", 61, 2)
    assert exact.value == pytest.approx(2 - abs(np.cos(61))) and exact.error == 0
    found = sk.observability(sk.Lindblad(Z, [Z]), X, 61, 2)
    assert abs(found.value - exact.value) <= found.error
    with pytest.raises(ValueError, match="decays to nothing"):
        sk.observability(sk.Lindblad(literal.PAULI["Z"], dephasing=1), "X0", 4000, 2)


def exact_grade(H, jumps, O):
    """For whole entries, by elimination modulo a large prime."""
    G, rows, p = 2 * literal_open.generator(H, jumps).conj().T, {}, literal.PRIME
    real = np.rint(np.block([[G.real, -G.imag], [G.imag, G.real]])).astype(int)
    x = np.append(O.real, O.imag).astype(int)
    while True:
        for pivot, row in rows.items():
            x = (x - x[pivot] * row) % p
        if not x.any():
            return len(rows)
        pivot = np.flatnonzero(x)[0]
        rows[pivot] = x * pow(int(x[pivot]), -1, p) % p
        x = real @ rows[pivot] % p


@pytest.mark.parametrize("O", ["Z0", "X0", "Y0 Z1"])
@pytest.mark.parametrize("jumps", [literal_open.decay(3, 1), literal_open.dephasing(3, 1)[:1]])
@pytest.mark.parametrize("H", [chain(3, XX=1, YY=1), chain(3, ZZ=1, X=2, Z=1), chain(3, Z=1)])
def test_grades(H, jumps, O):
    H = H.toarray()
    expected, G = (
        exact_grade(H, jumps, literal.pauli(3, O)),
        sk.Lindblad(0.37 * H, [0.37**0.5 * J for J in jumps]),
    )
    found = sk.krylov_grade(G, O)
    assert found.exact and found.value == expected
    rough = sk.krylov_grade(G, O, "chebyshev")
    assert rough.lower <= expected <= rough.upper


def test_what_commutes_with_H_may_decay():
    G = sk.Lindblad(chain(2, Z=1), decay=[0.1, 0.7])
    for method in ("auto", "chebyshev"):
        assert sk.krylov_dimensions(G, ["Z0", "Z1", "Z0"], method).value.tolist() == [2, 1, 0]
    G = sk.Lindblad(chain(2, Z=1), [literal_open.kron(np.eye(2, k=-1), np.eye(2, k=1))])
    assert sk.krylov_dimensions(G, ["X0", "Z0"]).value.tolist()[1] == 2


@pytest.mark.parametrize("method", ["modular", "chebyshev", "sparse", "dense"])
def test_dimensions_are_those_of_generic_times(method):
    H, jumps, names = (
        chain(2, X=1, ZZ=0.7).toarray(),
        literal_open.decay(2, 0.1),
        ["Z0", "Y0", "X1"],
    )
    rows, counts = [], [0, 0, 0]
    for t in [0, *np.cumsum(rng.uniform(0.5, 1.5, 16))]:
        for k, O in enumerate(names):
            x = literal_open.evolve(H, jumps, literal.pauli(2, O), t).ravel()
            if np.linalg.matrix_rank([*rows, x], 1e-9) > len(rows):
                rows, counts[k] = [*rows, x], counts[k] + 1
    found = sk.krylov_dimensions(sk.Lindblad(H, jumps), names, method)
    assert found.exact and found.value.tolist() == counts


def test_square_roots_leave_the_count_to_floating_point():
    a = LOWER[:4, :4]
    G = sk.Lindblad(a.T @ a, [0.5 * a])
    assert sk.krylov_grade(G, a + a.T).value == 2 and sk.krylov_grade(G, a + a.T).exact
    with pytest.raises(ArithmeticError, match="square roots"):
        sk.krylov_grade(G, a + a.T, "modular")


@pytest.mark.parametrize("method", METHODS)
def test_bases(method):
    H, jumps = CASES["decay"]
    G = literal_open.generator(H, jumps).conj().T
    W = sk.krylov_basis(ISING, "Z0", max_dimension=4, method=method).reshape(4, -1)
    hessenberg = [
        [-0.2, -1.35870693033, 0.00299617807],
        [1.38753503131, -0.19584470297, -1.88348049285],
        [0.0, 1.88434423409, -0.28959763738],
        [0.0, 0.0, 1.85009284099],
    ]
    assert W.conj() @ G @ W[:3].T == pytest.approx(np.array(hessenberg), abs=1e-10)
    small = sk.Lindblad(chain(2, XX=1, YY=1), dephasing=0.3)
    W = sk.krylov_basis(small, ["Z0", "X0"], "snapshots", method=method).reshape(-1, 16)
    assert W @ W.conj().T == pytest.approx(np.eye(len(W)), abs=1e-12)
    assert len(W) == sum(sk.krylov_dimensions(small, ["Z0", "X0"]))
    x = sk.evolve(small, {"Z0": 1, "X0": 2}, 1.3).ravel()
    assert W.T @ (W.conj() @ x) == pytest.approx(x, abs=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sk.Lindblad(sk.ising(2), decay=-0.1), "decay must be a rate that is not negative"),
        (lambda: sk.Lindblad(sk.ising(2), dephasing=[1, 2, 3]), "each of the 2 sites"),
        (lambda: sk.Lindblad(np.eye(3), decay=1), "needs qubits"),
        (lambda: sk.Lindblad(sk.ising(2), [np.eye(2)]), r"jumps\[0\] has shape"),
        (lambda: sk.Lindblad(np.eye(2), [np.nan * np.eye(2)]), "finite"),
        (lambda: sk.Lindblad(np.eye(2), [qutip.spre(qutip.sigmax())]), "superoperator"),
        (lambda: sk.Lindblad(sk.Floquet(np.eye(2))), "needs a Hamiltonian"),
        (lambda: sk.evolve(ISING, "Z0", -1), "cannot be undone"),
        (lambda: sk.autocorrelation(ISING, "Z0", [1, -1]), "cannot be undone"),
        (lambda: sk.autocorrelation(ISING, "Z0", 1, samples=5), "Lindblad"),
        (lambda: sk.evolve(ISING, "Z0", 1, "spectral"), "must be one of"),
        (lambda: sk.lanczos_coefficients(ISING, "Z0"), "Lindblad"),
        (lambda: sk.spread_complexity(ISING, np.eye(8)[0], [1]), "Lindblad"),
        (lambda: sk.zeno_time(ISING, "Z0"), "Lindblad"),
        (lambda: sk.heisenberg_time(ISING), "Lindblad"),
        (lambda: sk.Propagator(ISING, 1), "Lindblad"),
        (lambda: sk.evolve(sk.Lindblad(sk.ising(17, matrix_free=True)), "Z0", 1), "memory"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call()
