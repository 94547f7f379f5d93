"""The ratio of level spacings, against sectors that are built by hand."""

import warnings
from functools import reduce
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from quspin.basis import spin_basis_1d, spinful_fermion_basis_1d
from quspin.operators import hamiltonian
from references import chain
from scipy.linalg import block_diag

import sparsekrylov as sk
from sparsekrylov.dynamics.symmetry_probes import of_rotations
from sparsekrylov.linalg.storage import dense
from sparsekrylov.operators.from_quspin import QUIET


def ratios(levels):
    s = np.diff(np.sort(levels))
    return np.minimum(s[1:], s[:-1]) / np.maximum(s[1:], s[:-1])


def energies(H):
    return np.linalg.eigvalsh(H.toarray())


def by_hand(*parts):
    return np.concatenate([ratios(energies(H)) for H in parts]).mean()


def goe(size, seed=0):
    A = np.random.default_rng(seed).standard_normal((size, size))
    return A + A.T


def test_random_matrices_and_a_list_of_levels():
    A, B = goe(200), goe(150, 1)
    r = sk.level_spacing_ratio(block_diag(A, B))
    assert_allclose(r.ratios, np.concatenate([ratios(np.linalg.eigvalsh(x)) for x in (A, B)]))
    assert abs(r.value - 0.5307) < 3 * r.error < 0.06
    levels = np.sort(np.random.default_rng(0).random(1000))
    r = sk.level_spacing_ratio(np.diag(levels), fraction=0.5)
    assert r.value == pytest.approx(ratios(levels[250:750]).mean())
    assert_allclose(r.levels[0], levels)


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_the_unit_of_energy_makes_no_sectors(scale):
    H = goe(60)
    expected = ratios(np.linalg.eigvalsh(H))
    assert_allclose(sk.level_spacing_ratio(scale * H).ratios, expected)


def test_the_error_is_the_scatter_between_matrices():
    found = [sk.level_spacing_ratio(goe(60, seed)) for seed in range(100)]
    scatter = np.std([r.value for r in found])
    assert np.mean([r.error for r in found]) == pytest.approx(scatter, rel=0.2)


def test_reflection_and_spin_flip_are_resolved_within_a_sector():
    parts = [
        sk.xxz(10, 0.7, sector={"magnetisation": 0, "reflection": p, "spin_flip": z})
        for p, z in product([1, -1], repeat=2)
    ]
    r = sk.level_spacing_ratio(sk.xxz(10, 0.7, sector={"magnetisation": 0}))
    assert r.value == pytest.approx(by_hand(*parts))


def test_momenta_are_resolved_and_opposite_ones_count_once():
    sectors = [{"momentum": k} for k in (1, 2, 3, 4)]
    sectors += [{"momentum": 0, "reflection": p} for p in (1, -1)]
    parts = [sk.mixed_field_ising(9, periodic=True, sector=sector) for sector in sectors]
    r = sk.level_spacing_ratio(sk.mixed_field_ising(9, periodic=True))
    assert r.value == pytest.approx(by_hand(*parts))


def test_a_pauli_string_that_is_conserved_is_resolved():
    rng = np.random.default_rng(0)
    terms = {f"Z{i} Z{j}": rng.random() for i in range(7) for j in range(i)}
    terms |= {f"X{i}": 1.0 for i in range(7)}
    parts = [sk.hamiltonian(7, terms, sector={"spin_flip": z}) for z in (1, -1)]
    assert sk.level_spacing_ratio(sk.hamiltonian(7, terms)).value == pytest.approx(by_hand(*parts))


def test_the_total_spin_is_resolved():
    rng = np.random.default_rng(0)
    bonds = {(i, i + d): rng.random() for d in (1, 2) for i in range(8 - d)}
    terms = {f"{p}{i} {p}{j}": J for (i, j), J in bonds.items() for p in "XYZ"}
    H = sk.hamiltonian(8, terms, sector={"magnetisation": 0})
    r = sk.level_spacing_ratio(H)
    assert sorted(map(len, r.levels)) == [14, 20, 28]
    assert sk.level_spacing_ratio(H.tocsr()).value == pytest.approx(r.value)
    whole = sk.hamiltonian(8, terms).toarray()
    for ups in (3, 5):  # plain matrices of other sectors, with the states in either order
        own = np.flatnonzero(np.bitwise_count(np.arange(256)) == ups)
        r = sk.level_spacing_ratio(whole[np.ix_(own, own)])
        assert sorted(map(len, r.levels)) == [20, 28]


def test_a_symmetry_that_a_dense_change_of_basis_hides_is_named():
    Q = np.linalg.qr(goe(400))[0]
    with pytest.warns(sk.InexactWarning, match="hidden symmetry"):
        sk.level_spacing_ratio(Q @ block_diag(goe(200), goe(200, 1)) @ Q.T)
    with warnings.catch_warnings(action="error"):
        assert sk.level_spacing_ratio(Q @ goe(400, 1) @ Q.T).value > 0.49
        localised = np.diag(np.random.default_rng(0).random(400)) + 1e-4 * goe(400)
        assert sk.level_spacing_ratio(localised).value < 0.47


@pytest.mark.parametrize("filled", [False, True])
def test_the_probe_for_rotations_is_made_of_the_parts_on_each_qubit(filled):
    H = sk.hamiltonian(8, {"X0 Y3": 1, "Z3 Z4": 0.7, "Y7": 0.4, "X1 Z2 X5": 0.2, "I": 3}).toarray()
    H, total = H + filled * goe(256), 0
    system = sk.System(H)
    for i in range(8):
        turns = [sk.PauliSum(8, f"{p}{i}").tocsr() for p in "XYZ"]
        part = (3 * H - sum(P @ H @ P for P in turns)) / 4 / system.width
        total = total + part + (0 if filled else 8**0.5 * part @ part)
    expected = total / abs(total).sum(axis=1).max()
    assert_allclose(dense(of_rotations(system, system.width)), expected, atol=1e-14)


@pytest.mark.parametrize(
    "H",
    [sk.ising(7, h=1, disorder=0.5), sk.xxz(7, disorder=1), sk.kicked_ising(7, disorder=0).unitary],
    ids=["parity", "magnetisation", "reflection"],
)
def test_a_symmetry_is_resolved_along_any_axes(H):
    rng, kicked = np.random.default_rng(0), not hasattr(H, "toarray")
    turns = [np.linalg.qr(rng.normal(size=(2, 2, 2)) @ [1, 1j])[0] for _ in range(7)]
    R, A = reduce(np.kron, turns), (H.matrix if kicked else H).toarray()
    ours, turned = (
        sk.level_spacing_ratio(sk.Floquet(x) if kicked else x) for x in (A, R @ A @ R.conj().T)
    )
    assert turned.value == pytest.approx(ours.value) and len(turned.levels) == len(ours.levels) > 1


def without(levels, *others):
    return levels[np.abs(levels[:, None] - np.concatenate(others)).min(axis=1) > 1e-9]


def test_the_total_spin_of_spins_one_is_resolved():
    J = [[1 + 0.2 * i, i, i + 1] for i in range(5)]
    terms = [["zz", [[2 * c, i, j] for c, i, j in J]], ["+-", J], ["-+", J]]
    H = [
        hamiltonian(terms, [], basis=spin_basis_1d(6, S="1", Nup=6 + m), **QUIET) for m in range(6)
    ]
    E = [energies(each) for each in H]
    expected = np.concatenate([ratios(without(E[S], E[S + 1])) for S in range(5)])
    assert sk.level_spacing_ratio(H[0]).value == pytest.approx(expected.mean(), abs=0.01)
    assert sorted(map(len, sk.level_spacing_ratio(H[0]).levels)) == [15, 15, 29, 36, 40]


def test_the_spin_and_the_eta_pairing_of_a_hubbard_ladder_are_resolved():
    bonds = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
    hops = [[1 + 0.1 * k, *ends] for k, bond in enumerate(bonds) for ends in (bond, bond[::-1])]
    terms = [["+-|", hops], ["|+-", hops], ["z|z", [[3, i, i] for i in range(6)]]]

    def H(*numbers):
        return hamiltonian(terms, [], basis=spinful_fermion_basis_1d(6, Nf=numbers), **QUIET)

    singlets = without(*(energies(H(*numbers)) for numbers in [(3, 3), (4, 2), (2, 2)]))
    r = sk.level_spacing_ratio(H(3, 3))
    assert any(len(x) == len(singlets) and np.allclose(x, singlets) for x in r.levels)


@pytest.mark.parametrize(
    ("n", "expected", "sizes"), [(6, 0.674, 16), (7, 0.600, 64), (8, 0.531, 128)]
)
def test_syk_has_all_three_ensembles(n, expected, sizes):
    r = sk.level_spacing_ratio(sk.syk(n, sector={"parity": 1}))
    assert [len(x) for x in r.levels] == [sizes] and abs(r.value - expected) < 3 * r.error


def test_the_zero_modes_of_pxp_join_no_sectors():
    expected = []
    for p in (1, -1):
        E = np.linalg.eigvalsh(sk.pxp(12, sector={"reflection": p}).toarray())
        expected += [*ratios(E[E < -1e-9]), *ratios(E[E > 1e-9])]
    assert sk.level_spacing_ratio(sk.pxp(12)).value == pytest.approx(np.mean(expected))


def test_quasi_energies_lie_on_a_circle():
    expected = []
    for p in (1, -1):
        U = sk.kicked_ising(7, sector={"reflection": p}).unitary.matrix.toarray()
        phases = np.sort(np.angle(np.linalg.eigvals(U)))
        expected += list(ratios(np.append(phases, phases[:2] + 2 * np.pi)))
    assert sk.level_spacing_ratio(sk.kicked_ising(7)).value == pytest.approx(np.mean(expected))


def test_strong_disorder_is_not_taken_for_a_symmetry():
    H = sk.xxz(10, disorder=100, sector={"magnetisation": 0})
    assert sk.level_spacing_ratio(H).value == pytest.approx(by_hand(H))


@pytest.mark.parametrize(
    "H",
    [
        chain(8, XY=1, ZZ=0.7, X=0.5, Z=0.3),
        chain(8, XZ=0.1, X=0.2) + sk.hamiltonian(8, {f"Z{i}": 5 * 1.4**i for i in range(8)}),
        sk.hamiltonian(
            8, {f"{p}{i} {q}{(i + 1) % 8}": 1 for i in range(8) for p, q in ("XZ", "ZZ")}
        )
        + chain(8, X=0.6),
        sk.hamiltonian(8, {f"X{i}": 1 + i**0.5 for i in range(8)}) + chain(8, ZZ=2, XXX=0.4),
    ],
    ids=["complex", "localised", "translation", "flip"],
)
def test_a_few_eigenvectors_find_the_sectors_that_all_do(H):
    phases = np.random.default_rng(0).choice([-1, 1], 256)  # which hide a flip from the solver
    system = sk.System(phases[:, None] * H.toarray() * phases)
    few = sk.level_spacing_ratio(system)
    assert not system.is_diagonalised and system.spectrum
    for ours, expected in zip(few.levels, sk.level_spacing_ratio(system).levels, strict=True):
        assert_allclose(ours, expected, atol=1e-11)


def test_what_cannot_be_sorted_is_refused():
    for H, words in [
        (sk.hamiltonian(6, {f"X{i}": 1 for i in range(6)}), "degenerate"),
        (sk.xxz(8, 0, periodic=True), "degenerate"),
        (sk.mixed_field_ising(9).toarray().astype("f4"), "double precision"),
        (np.eye(5), "degenerate"),
        (np.zeros((2, 2)), "degenerate"),
    ]:
        with pytest.raises(ValueError, match=words):
            sk.level_spacing_ratio(H)
    with pytest.raises(ValueError, match="circle"):
        sk.level_spacing_ratio(sk.kicked_ising(4), 0.5)
    with pytest.raises(TypeError, match="Lindblad"):
        sk.level_spacing_ratio(sk.Lindblad(sk.ising(2), decay=1))
