"""The field's models against their definitions, in and out of symmetry sectors."""

from functools import reduce
from itertools import combinations, product
from math import comb, factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov import memory

X, Y, Z = np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])


def on(n, factors):
    return reduce(np.kron, [factors.get(i, np.eye(2)) for i in range(n)])


def jordan_wigner(n, site, matrix):
    return on(n, dict.fromkeys(range(site), Z) | {site: matrix})


def levels(H):
    return np.linalg.eigvalsh(H.toarray())


@pytest.mark.parametrize("q", [2, 4, 6])
def test_syk_is_its_sum_of_majorana_products(q):
    chi = [jordan_wigner(4, k // 2, (X, Y)[k % 2]) / 2**0.5 for k in range(8)]
    assert_allclose([sk.majorana(4, k).toarray() for k in range(8)], chi)
    couplings = np.random.default_rng(3).standard_normal(comb(8, q))
    couplings *= 2 * (factorial(q - 1) / 8 ** (q - 1)) ** 0.5
    products = [reduce(np.matmul, each) for each in combinations(chi, q)]
    H = 1j ** (q // 2) * np.tensordot(couplings, products, 1)
    assert_allclose(sk.syk(4, q, J=2, seed=3).toarray(), H, atol=1e-14)
    assert_allclose(sk.syk(4, q, J=2, seed=3, matrix_free=True).dot(H[0]), H @ H[0], atol=1e-14)


@pytest.mark.parametrize("n", [62, 63, 70])
def test_majorana_strings_longer_than_a_machine_word(n):
    terms, middle = sk.syk(n, 2).terms, " ".join(f"Z{i}" for i in range(1, n - 1))
    couplings = np.random.default_rng(0).standard_normal(comb(2 * n, 2)) / (8 * n) ** 0.5
    assert len(terms) == len(couplings) and terms["Z0"] == pytest.approx(-couplings[0])
    assert terms[f"Y0 {middle} Y{n - 1}"] == pytest.approx(couplings[2 * n - 2])


def test_a_sector_whose_terms_are_summed_in_several_rounds_is_quspins_own():
    from quspin.operators import hamiltonian

    H = sk.xxz(16, periodic=True, sector={"magnetisation": 0, "reflection": -1})
    static = [
        [p + p, [[c, i, (i + 1) % 16] for i in range(16)]]
        for p, c in zip("xyz", [1, 1, 0.5], strict=True)
    ]
    quiet = {"check_herm": False, "check_symm": False, "check_pcon": False}
    assert abs(H.tocsr() - hamiltonian(static, [], basis=H.basis, **quiet).tocsr()).max() < 1e-13


def test_complex_syk_is_its_sum_of_fermion_products_and_conserves_the_charge_exactly():
    n, pairs = 5, list(combinations(range(5), 2))
    c = [jordan_wigner(n, i, (X + 1j * Y) / 2) for i in range(n)]
    G = np.random.default_rng(1).standard_normal((10, 10, 2)) @ [1, 1j]
    J = (G + G.conj().T) / 2
    H = -0.3 * sum(x.T @ x for x in c)
    for (p, (i, j)), (r, (k, l)) in product(enumerate(pairs), repeat=2):
        H += 4 * (2 * n) ** -1.5 * J[p, r] * c[i].T @ c[j].T @ c[k] @ c[l]
    ours, charge = sk.complex_syk(n, mu=0.3, seed=1).toarray(), np.bitwise_count(np.arange(32))
    assert_allclose(ours, H, atol=1e-14)
    assert not ours[charge[:, None] != charge].any()
    for Q in range(n + 1):
        part = sk.complex_syk(n, mu=0.3, seed=1, sector={"magnetisation": n - 2 * Q})
        assert_allclose(part.toarray(), H[charge == Q][:, charge == Q], atol=1e-14)


@pytest.mark.parametrize(("n", "periodic"), list(product([1, 2, 3, 6], [False, True])))
def test_pxp_on_all_states_and_under_the_blockade(n, periodic):
    P, H, allowed = np.diag([1, 0]), 0, np.ones(2**n, bool)
    for i in range(n):
        near = {j % n for j in (i - 1, i + 1) if periodic or 0 <= j < n} - {i}
        H = H + 0.7 * on(n, dict.fromkeys(near, P) | {i: X}) - 0.2 * on(n, {i: np.diag([0, 1])})
        for j in near:
            allowed &= on(n, dict.fromkeys((i, j), np.diag([0, 1]))).diagonal() == 0
    assert_allclose(sk.pxp(n, 0.7, 0.2, periodic=periodic, blockade=False).toarray(), H, atol=1e-15)
    model, kept = sk.pxp(n, 0.7, 0.2, periodic=periodic), np.ix_(allowed, allowed)
    assert_allclose(model.toarray(), H[kept], atol=1e-15)
    O = (on(n, {0: Z}) + 0.5 * on(n, {n - 1: Y}))[kept]
    assert_allclose(sk.evolve(model, f"Z0 + 0.5 Y{n - 1}", 0), O, atol=1e-14)


def test_the_infinite_pxp_chain_starts_as_a_ring_does():
    ring = sk.pxp(9, detuning=0.3, periodic=True, blockade=False)
    chain = sk.pxp(np.inf, detuning=0.3, blockade=False)
    assert_allclose(*(sk.lanczos_coefficients(H, "Z0", 3).value for H in (ring, chain)))


def test_kicked_ising_is_its_two_exponentials():
    ising = sk.mixed_field_ising(4, 0, 0.9, J=0.7, periodic=True, disorder=0.2, seed=5).toarray()
    U = expm(-0.9j * sum(on(4, {i: X}) for i in range(4))) @ expm(-1j * ising)
    model = sk.kicked_ising(4, periodic=True, disorder=0.2, seed=5)
    assert_allclose(model.unitary.array, U, atol=1e-14)


def test_the_sectors_of_kicked_ising_add_up():
    O, parts = "Z0 + Z4", [sk.kicked_ising(5, sector={"reflection": p}) for p in (1, -1)]
    whole = sk.evolve(sk.kicked_ising(5), O, 3) @ sk.evolve(sk.kicked_ising(5), O, 0)
    traces = [np.trace(sk.evolve(U, O, 3) @ sk.evolve(U, O, 0)) for U in parts]
    assert sum(traces) == pytest.approx(np.trace(whole))


def test_ising_with_disorder_and_a_range():
    rng = np.random.default_rng(2)
    J, h = rng.uniform(-1, 1, 6), 0.5 + 3 * rng.uniform(-1, 1, 4)
    pairs = zip(combinations(range(4), 2), J, strict=True)
    H = sum(x * on(4, {i: X, j: X}) for (i, j), x in pairs if j - i < 3)
    H += sum(x * on(4, {i: Z}) for i, x in enumerate(h))
    model = sk.ising(4, seed=2, J_min=-1, J_max=1, max_distance=2, disorder=3)
    assert_allclose(model.toarray(), H, atol=1e-14)


@pytest.mark.parametrize(
    ("model", "options", "sectors"),
    [
        (sk.xxz, {"disorder": 1}, {"magnetisation": range(-6, 7, 2)}),
        (sk.xxz, {}, {"spin_flip": (1, -1), "reflection": (1, -1)}),
        (sk.mixed_field_ising, {"periodic": True}, {"momentum": range(6)}),
        (sk.ising, {}, {"parity": (1, -1)}),
        (sk.syk, {"q": 2}, {"parity": (1, -1)}),
        (sk.pxp, {"periodic": True}, {"momentum": range(6)}),
        (sk.pxp, {"detuning": 0.4}, {"reflection": (1, -1)}),
    ],
)
def test_the_sectors_make_up_the_spectrum(model, options, sectors):
    every = [dict(zip(sectors, x, strict=True)) for x in product(*sectors.values())]
    parts = np.concatenate([levels(model(6, **options, sector=sector)) for sector in every])
    assert_allclose(np.sort(parts), levels(model(6, **options)), atol=1e-12)


def test_a_sector_has_the_states_that_it_names():
    H = sk.xxz(7, sector={"magnetisation": 3})
    assert_allclose(
        sk.evolve(H, " + ".join(f"Z{i}" for i in range(7)), 0), 3 * np.eye(21), 0, 1e-13
    )
    H = sk.ising(3, sector={"parity": -1})
    assert_allclose(sk.evolve(H, "Z0 Z1 Z2", 0), -np.eye(4), atol=1e-13)
    assert sk.pxp(12, periodic=True, sector={"momentum": 0, "reflection": 1}).Ns == 26


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: sk.mixed_field_ising(4, sector={"magnetisation": 0}), ValueError, "conserve"),
        (lambda: sk.xxz(4, sector={"momentum": 0}), ValueError, "conserve"),
        (lambda: sk.xxz(4, disorder=1, sector={"reflection": 1}), ValueError, "conserve"),
        (lambda: sk.xxz(5, sector={"magnetisation": 0}), ValueError, "no states"),
        (lambda: sk.xxz(4, sector={"magnetisation": 4, "reflection": -1}), ValueError, "no states"),
        (lambda: sk.xxz(4, sector={"magnetisation": 2, "spin_flip": 1}), ValueError, "spin flip"),
        (lambda: sk.xxz(6, sector={"momentum": 1, "reflection": 1}), ValueError, "momenta 0"),
        (lambda: sk.xxz(4, sector={"Nup": 2}), ValueError, "magnetisation"),
        (lambda: sk.xxz(4, sector={"parity": 0}), ValueError, "1 or -1"),
        (lambda: sk.xxz(4, sector=0), TypeError, "sector must map"),
        (lambda: sk.xxz(np.inf, sector={"parity": 1}), ValueError, "no sectors"),
        (lambda: sk.xxz(4, sector={"parity": 1}, matrix_free=True), ValueError, "matrix_free"),
        (lambda: sk.xxz(40, sector={"magnetisation": 0}), MemoryError, "too many states"),
        (lambda: sk.pxp(4, sector={"momentum": 0}), ValueError, "periodic"),
        (lambda: sk.pxp(5000), MemoryError, "too many states"),
        (lambda: sk.pxp(np.inf), ValueError, "blockade=False"),
        (lambda: sk.zeno_time(sk.pxp(6, sector={"reflection": 1}), "Z0"), ValueError, "conserve"),
        (lambda: sk.syk(4, q=3), ValueError, "even"),
        (lambda: sk.syk(1000), MemoryError, "too many terms"),
        (lambda: sk.complex_syk(26), MemoryError, "qubits"),
        (lambda: sk.majorana(2, 4), ValueError, "4 Majorana"),
        (lambda: sk.kicked_ising(50), MemoryError, "limit"),
        (lambda: sk.ising(3, J_min=1), ValueError, "J_max"),
        (lambda: sk.pauli_strings(100, 5), MemoryError, "limit"),
        (lambda: sk.pauli_strings(3, 1, "XX"), ValueError, "letters"),
    ],
)
def test_bad_models_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Z0 + 0.5 X1", {"Z0": 1, "X1": 0.5}),
        ("-z0*z1-2e-1*Y2+.5I", {"Z0 Z1": -1, "Y2": -0.2, "I": 0.5}),
        ("X0 + X0 - 3 X0 X1", {"X0": 2, "X0 X1": -3}),
    ],
)
def test_a_sum_may_be_written_out(text, terms):
    assert sk.PauliSum(3, text).terms == terms
    assert sk.Lattice(text).terms == sk.Lattice(terms).terms
    assert sk.zeno_time(sk.ising(3), text) == sk.zeno_time(sk.ising(3), terms)


def test_a_minus_sign_may_belong_to_a_coordinate():
    terms = {"Z0,0 Z0,-1": 1, "X-1,0": -2}
    assert sk.Lattice("Z0,0 Z0, -1 -2 X-1,0").terms == sk.Lattice(terms).terms


@pytest.mark.parametrize(
    "text", ["", "Z0 +", "Z0 + + X1", "2", "Z0 0.5", "Z0 + 1 2 X1", "1e999 Z0"]
)
def test_a_broken_sum_is_refused(text):
    with pytest.raises(ValueError, match=r"Pauli string|finite"):
        sk.PauliSum(3, text)


def test_all_pauli_strings_are_a_basis():
    strings = sk.pauli_strings(3, 7)
    vectors = np.array([sk.PauliSum(3, x).toarray().ravel() for x in ["I", *strings]])
    assert_allclose(vectors @ vectors.conj().T, 8 * np.eye(64))
    assert sk.pauli_strings([4, 1], 2, "Z") == ["Z1", "Z4", "Z1 Z4"]


def test_many_strings_with_few_entries_fit_where_their_matrix_does():
    """All 8008 products of six Z, as in a p-spin glass, and two terms that flip a spin."""
    n, rng = 16, np.random.default_rng(0)
    sites = np.array([*combinations(range(n), 6)])
    couplings = rng.normal(size=len(sites))
    terms = {" ".join(f"Z{i}" for i in s): c for s, c in zip(sites, couplings, strict=True)}
    with memory.within(5e7):
        H = sk.PauliSum(n, terms | {"X0": 2, "Y15": 3}).tocsr()
    for state in rng.integers(2**n, size=5):
        spins = 1 - 2 * (state >> np.arange(n)[::-1] & 1)
        assert_allclose(H[state, state], couplings @ spins[sites].prod(axis=1), atol=1e-10)
        assert (H[state ^ 2**15, state], H[state ^ 1, state]) == (2, 3j * spins[15])
