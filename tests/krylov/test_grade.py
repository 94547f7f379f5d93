import literal
import numpy as np
import pytest
from references import GRADES, MODELS, chain
from scipy.stats import unitary_group

import sparsekrylov as sk

RESOLVED = [case for case in GRADES if case[0] != "ferromagnet8"]


def ising_grade(n):
    return 4**n // 2 - 2**n + 1


@pytest.mark.parametrize(
    ("model", "O", "grade", "method"),
    [(*case, method) for case in GRADES for method in ("auto", "modular")]
    + [(*case, "spectral") for case in RESOLVED],
)
def test_reference_grades_are_exact(model, O, grade, method):
    result = sk.krylov_grade(MODELS[model], O, method)
    assert (result.lower, result.upper, result.exact) == (grade, grade, True)


@pytest.mark.parametrize(("model", "O", "grade"), [c for c in GRADES if MODELS[c[0]].Ns <= 32])
def test_sparse_brackets_hold_the_reference_grades(model, O, grade):
    result = sk.krylov_grade(MODELS[model], O, "sparse")
    assert result.method == "sparse"
    assert 0.9 * grade <= result.lower <= grade <= result.upper


@pytest.mark.parametrize(
    ("n", "method"), [*((n, "auto") for n in range(2, 11)), *((n, "sparse") for n in range(2, 6))]
)
def test_ising_fills_its_parity_blocks(n, method):
    result = sk.krylov_grade(sk.ising(n, seed=n), "Z0", method)
    assert result.lower == result.upper == ising_grade(n)


def test_ising_at_12_qubits():
    result = sk.krylov_grade(sk.ising(12), "Z0")
    assert result.lower <= 8_384_513 <= result.upper < 1.0001 * result.lower


def test_free_chain_at_12_qubits():
    result = sk.krylov_grade(chain(12, XX=2, Z=1), "Z0")
    assert result.lower == result.upper == 265


@pytest.mark.parametrize("seed", range(60))
def test_brackets_hold_the_exact_grade(seed):
    rng = np.random.default_rng(seed)
    n = 2 + seed % 3
    H = literal.pauli(n, literal.random_terms(rng, n, rng.integers(2, 4 * n), 10 ** (seed % 4)))
    O = literal.pauli(n, literal.random_terms(rng, n, 2))
    grade = literal.exact_grade(H, O)
    for method in ["spectral", "sparse"] if seed < 15 else ["spectral"]:
        result = sk.krylov_grade(H, O, method)
        assert result.lower <= grade <= result.upper
        assert result.exact or seed % 4 > 0 or method == "sparse"  # no small parameter, no doubt
    result = sk.krylov_grade(np.pi * H + np.eye(2**n) / 7, O / 3)
    assert (result.lower, result.upper, result.method) == (grade, grade, "modular")


@pytest.mark.parametrize("method", ["spectral", "sparse"])
@pytest.mark.parametrize(
    ("n", "couplings", "O"),
    [
        (4, {"ZZ": 20, "X": 2, "Z": 10}, "Z0"),
        (4, {"X": 2, "Z": 300, "XY": 2}, "Z1 X2"),
        (4, {"ZZ": 300, "X": 1, "Z": 300}, "Z3"),
        (3, {"X": 1, "Z": 300, "XY": 1}, "Y2"),
        (4, {"XX": 10_000, "Z": 1}, "Z0"),
    ],
)
def test_a_small_parameter_widens_the_bracket(n, couplings, O, method):
    H = chain(n, **couplings).toarray()
    result = sk.krylov_grade(H, O, method)
    grade = literal.exact_grade(H, literal.pauli(n, O))
    assert (0.6 if method == "spectral" else 0.1) * grade <= result.lower <= grade <= result.upper
    assert result.upper <= 4**n - 2**n + 1


def test_the_ferromagnets_doublets_are_not_taken_for_degenerate():
    result = sk.krylov_grade(MODELS["ferromagnet8"], "Z0", "spectral")
    assert 90 <= result.lower <= 113 <= result.upper


@pytest.mark.parametrize(("n", "h"), [(5, 3e-4), (6, 1e-4), (7, 1e-3), (8, 1e-3), (8, 3e-3)])
def test_a_weak_field_still_splits_the_parity_doublets(n, h):
    result = sk.krylov_grade(sk.ising(n, h), "Z0")
    assert 0.4 * result.upper <= result.lower <= result.upper == ising_grade(n)


@pytest.mark.parametrize(
    ("terms", "O"),
    [
        ({"Z1": 2, "Z2": -10, "Y1": 2, "X1 Y2": -1, "X1 Z2": -300, "Y0 Y1": -10}, "X1"),
        ({"Y0 Y2": -1, "Y0": -300, "Y1": 1, "Y0 Z1": 10, "X0": 2}, "Z0"),
    ],
)
def test_snapshots_do_not_overlook_slow_frequencies(terms, O):
    H = literal.pauli(3, terms)
    result = sk.krylov_grade(H, O, "sparse")
    assert result.lower <= literal.exact_grade(H, literal.pauli(3, O)) <= result.upper


def test_modular_takes_decimals_and_refuses_what_is_not_rational():
    result = sk.krylov_grade(sk.mixed_field_ising(5), "Z2")  # chaotic5, divided by 20
    assert (result.value, result.method, result.resolution) == (513, "modular", 0)
    assert sk.krylov_grade(sk.mixed_field_ising(9), "Z0").method == "spectral"
    bound = sk.krylov_grade(sk.mixed_field_ising(7), "Z0", "modular", max_dimension=50)
    assert bound.lower == 50 < bound.upper
    for H in (sk.ising(3), sk.hamiltonian(2, {"Z0": 1, "X0 X1": 1e-20})):
        with pytest.raises(ValueError, match="rational"):
            sk.krylov_grade(H, "Z0", "modular")


def test_modular_states_a_resolution_when_it_had_to_round():
    result = sk.krylov_grade(np.diag([0, 1, 2 + 5e-7]) + 1e9 * np.eye(3), np.ones((3, 3)))
    assert result.resolution > 5e-7


def test_elements_that_sink_into_the_noise_widen_the_bracket():
    result = sk.krylov_grade(sk.mixed_field_ising(9, disorder=0.3), "Z0")
    assert 0.9 * result.upper < result.lower < result.upper == 512**2 - 512 + 1


@pytest.mark.parametrize(("model", "O", "grade"), [c for c in RESOLVED if MODELS[c[0]].Ns <= 256])
def test_scale_shift_and_basis_change_no_grade(model, O, grade):
    H = MODELS[model].toarray()
    O = literal.pauli(len(H).bit_length() - 1, O)
    U = unitary_group.rvs(len(H), random_state=0)
    variants = [
        (1e-20 * H, 1e9 * O),
        (1e9 * H, 1e-20 * O),
        (H + 31.7 * np.eye(len(H)), O),
        (U @ H @ U.conj().T, U @ O @ U.conj().T),
    ]
    for method in (
        ["auto", "spectral", "sparse"] if grade < 30 and len(H) < 32 else ["auto", "spectral"]
    ):
        results = [sk.krylov_grade(*variant, method) for variant in variants]
        assert [(each.lower, each.upper) for each in results] == [(grade, grade)] * 4


def test_a_shift_that_drowns_the_spectrum_gives_a_bracket():
    result = sk.krylov_grade(sk.ising(3).toarray() + 1e16 * np.eye(8), "Z0", "spectral")
    assert result.lower < result.upper


def test_single_precision_is_not_read_as_splitting():
    U = unitary_group.rvs(16, random_state=0)
    H, O = MODELS["heisenberg4"].toarray(), literal.pauli(4, "Z0")
    result = sk.krylov_grade(*((U @ A @ U.conj().T).astype(np.complex64) for A in (H, O)))
    assert result.lower == 23 <= result.upper
    assert sk.krylov_grade(H.astype(np.float32), "Z0", "spectral").exact


@pytest.mark.parametrize("method", ["auto", "spectral", "sparse"])
@pytest.mark.parametrize(
    ("H", "O", "grade"),
    [
        ([[3.0]], [[2.0]], 1),
        (np.zeros((3, 3)), np.ones((3, 3)), 1),
        (5 * np.eye(4), "X0", 1),
        (np.diag([0, 1, 2]), np.ones((3, 3)), 5),
        ([[0, 1], [1, 0]], "I", 1),
    ],
)
def test_edge_cases(H, O, grade, method):
    result = sk.krylov_grade(H, O, method)
    assert result.lower == result.upper == grade


@pytest.mark.parametrize("method", ["spectral", "sparse"])
@pytest.mark.parametrize("n", [4, 9])
def test_max_dimension_gives_a_bound_that_does_not_pass_for_a_count(n, method):
    result = sk.krylov_grade(sk.ising(n), "Z0", method, max_dimension=20)
    assert (result.value, result.upper, result.exact) == (20, ising_grade(n), False)
    assert f"20 to {ising_grade(n)}" in repr(result)
    for convert in (int, float, np.asarray, lambda count: count + 1):
        with pytest.warns(sk.InexactWarning):
            convert(result)
