"""Brackets and errors hold the truth of long arithmetic, and are not wider than they need be."""

import literal
import long_arithmetic as long
import numpy as np
import pytest
from scipy.stats import unitary_group

import sparsekrylov as sk

pytestmark = pytest.mark.filterwarnings("ignore::sparsekrylov.InexactWarning")


def kicked(n, J, h, kick):
    """Each angle is (k, rest), for k pi / 4 + rest."""
    bonds = [(f"Z{i} Z{i + 1}", *J) for i in range(n - 1)]
    return bonds + [(f"{p}{i}", *angle) for p, angle in (("Z", h), ("X", kick)) for i in range(n)]


@pytest.mark.parametrize("method", ["spectral", "sparse"])
@pytest.mark.parametrize(
    ("n", "angles", "O", "grade"),
    [
        (4, [(1, 0), (0, 0.02), (1, 0)], "X2", 241),
        (3, [(0, 0.61), (0, 0.2137), (0, 1e-4)], "X1", 33),
        (3, [(0, 0.61), (0, 0.2137), (0, 1e-4)], "Z0", 55),
    ],
)
def test_kicked_chains_near_a_solvable_point(n, angles, O, grade, method):
    gates = kicked(n, *angles)
    assert long.rotations_grade(n, gates, O) == grade
    result = sk.krylov_grade(sk.Floquet(long.rotations(n, gates)), O, method)
    assert result.lower <= grade <= result.upper


@pytest.mark.parametrize(
    ("method", "seeds", "least_exact"),
    [
        ("spectral", [*range(150), 272, 352, 503, 629, 795, 1019, 1532, 1686, 2338], 0.6),
        ("sparse", [*range(40), 209], 0.3),
    ],
)
def test_floquet_brackets_hold_the_truth_and_mostly_close(method, seeds, least_exact):
    exact = []
    for seed in seeds:
        n, gates, O = long.hard_circuit(seed)
        grade = long.rotations_grade(n, gates, O)
        result = sk.krylov_grade(sk.Floquet(long.rotations(n, gates)), O, method)
        assert result.lower <= grade <= result.upper, seed
        exact.append(result.exact)
    assert np.mean(exact) > least_exact


@pytest.mark.parametrize(
    ("n", "h", "O"), [(4, 0, "Z0"), (4, 0, "X1"), (6, 0, "X1"), (4, 0.3, "X1"), (5, 0.3, "X2")]
)
def test_a_kicked_chain_with_no_small_parameter_has_an_exact_grade(n, h, O):
    gates = kicked(n, (0, 0.61), (0, h), (0, 0.43))
    result = sk.krylov_grade(sk.Floquet(long.rotations(n, gates)), O)
    assert result.lower == result.upper == long.rotations_grade(n, gates, O)


@pytest.mark.parametrize(("method", "seeds"), [("auto", range(48)), ("sparse", [0, 4, 8])])
def test_rounding_that_an_input_carries_adds_no_dimensions(method, seeds):
    exact = []
    for seed in seeds:
        H, O, grade = long.computed_input(seed)
        result = sk.krylov_grade(H, O, method)
        assert 0.8 * grade <= result.lower <= grade <= result.upper, seed
        exact.append(result.exact)
    assert np.mean(exact) > 0.6


@pytest.mark.parametrize("seed", range(30))
def test_a_basis_does_not_hide_a_small_parameter(seed):
    rng = np.random.default_rng(seed)
    H = literal.pauli(3, literal.random_terms(rng, 3, rng.integers(3, 9), 1000))
    O, U = literal.pauli(3, "Z0"), unitary_group.rvs(8, random_state=seed)
    result = sk.krylov_grade(U @ H @ U.conj().T, U @ O @ U.conj().T)
    assert result.lower <= literal.exact_grade(H, O) <= result.upper


def heisenberg_with_faint_disorder():
    terms = {f"{p}{i} {p}{i + 1}": 1 for i in range(3) for p in "XYZ"}
    return 4, terms | {f"Z{i}": 1e-7 * h for i, h in enumerate([5, -2, -3, 7])}, "Z0"


@pytest.mark.parametrize("method", ["auto", "spectral"])
def test_lanczos_errors_cover_splittings_near_the_resolution(method):
    cases = [heisenberg_with_faint_disorder(), *map(long.faintly_split_chain, range(30))]
    determined = []
    for n, terms, O in cases:
        b = sk.lanczos_coefficients(sk.hamiltonian(n, terms), O, method=method)
        truth = long.lanczos(n, terms, O, len(b))
        assert (abs(b.value - truth) <= 2 * b.error + 1e-7 * truth).all(), terms
        determined.append(np.mean(b.error < 0.01 * truth) if len(b) else 1)
    assert np.mean(determined) > 0.6


@pytest.mark.parametrize("method", ["auto", "sparse"])
@pytest.mark.parametrize("field", [1e-4, 1e-5, 3e-6])
def test_lanczos_errors_cover_the_rounding_of_a_change_of_basis(field, method):
    """Each small b_n amplifies that rounding. A ferromagnet's end spin has the grade 6."""
    terms = {"Z0 Z1": 1, "Z1 Z2": 1, "X0": field, "X1": 1.2 * field, "X2": 0.7 * field}
    W = unitary_group.rvs(8, random_state=1)
    H, O = (
        W @ A @ W.conj().T for A in (sk.hamiltonian(3, terms).toarray(), literal.pauli(3, "Z0"))
    )
    b = sk.lanczos_coefficients(H, O, method=method)
    truth = [2 * field, 2, 2.4 * field, 2, 1.4 * field][: len(b)]
    assert 2 <= len(b) <= 5
    assert b.grade.lower <= 6 <= b.grade.upper
    assert (abs(b.value - truth) <= 2 * b.error + 1e-7 * b.value).all()


@pytest.mark.parametrize("field", [1e-4, 1e-5])
def test_so_do_those_of_an_operator_that_is_not_hermitian(field):
    terms = {"Z0 Z1": 1, "Z1 Z2": 1, "X0": field, "X1": 1.2 * field, "X2": 0.7 * field}
    H, O = (
        sk.hamiltonian(3, terms).toarray(),
        literal.pauli(3, "Z0") + 0.5j * literal.pauli(3, "Z2"),
    )
    W = unitary_group.rvs(8, random_state=1)
    b = sk.lanczos_coefficients(W @ H @ W.conj().T, W @ O @ W.conj().T, 5)
    truth = long.thermal_lanczos(H, O, 5, 0, "wightman")[1][: len(b)]
    assert len(b) >= 2 and (abs(b.value - truth) <= b.error + 1e-8 * b.value).all()


def test_the_error_of_a_cut_chain_covers_a_nearly_conserved_operator():
    H = sk.mixed_field_ising(4, hx=0.01, hz=1)
    K, truth = (sk.krylov_complexity(H, "Z2", 300, method) for method in ("strings", "spectral"))
    assert abs(K.value - truth.value) < K.error < 1e-3


@pytest.mark.parametrize("digits", [8, 10, 12, None])
def test_entries_that_were_saved_with_few_digits_add_no_dimensions(digits):
    Q = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0]
    H, O = (Q @ A @ Q.T for A in (sk.xxz(4, 1).toarray(), literal.pauli(4, "Z0").real))
    saved = np.vectorize(lambda x: float(f"{x:.{digits}g}" if digits else np.float32(x)))
    result = sk.krylov_grade(saved((H + H.T) / 2), saved((O + O.T) / 2))
    assert result.lower == 23 <= result.upper
