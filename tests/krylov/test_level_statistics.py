"""The ratio of level spacings, against sectors that are built by hand."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

import sparsekrylov as sk


def ratios(levels):
    s = np.diff(np.sort(levels))
    return np.minimum(s[1:], s[:-1]) / np.maximum(s[1:], s[:-1])


def by_hand(*parts):
    return np.concatenate([ratios(np.linalg.eigvalsh(H.toarray())) for H in parts]).mean()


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
    r = sk.level_spacing_ratio(sk.hamiltonian(8, terms, sector={"magnetisation": 0}))
    assert sorted(map(len, r.levels)) == [14, 20, 28]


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


def test_what_cannot_be_sorted_is_refused():
    along_x = {f"{p}{i} {p}{i + 1}": 1 + i + (p == "X") for p in "XYZ" for i in range(5)}
    for H, words in [
        (sk.hamiltonian(6, along_x), "axis"),
        (sk.hamiltonian(6, {f"X{i}": 1 for i in range(6)}), "axis|degenerate"),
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
