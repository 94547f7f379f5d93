"""Temperature, operators that are not Hermitian, and states."""

import warnings

import literal
import long_arithmetic
import numpy as np
import pytest
from numpy.testing import assert_allclose
from quspin.basis import spin_basis_1d, spinless_fermion_basis_1d
from quspin.operators import hamiltonian
from scipy import linalg, sparse

import sparsekrylov as sk
from sparsekrylov.studies.values import axis

CHAIN = sk.mixed_field_ising(4)
RAISING = {"X1": 0.5, "Y1": 0.5j}


def matrix(n, terms):
    return sum(c * literal.pauli(n, string) for string, c in terms.items())


def overlap(H, A, B, beta, inner):
    root = linalg.expm(-beta * H / 2)
    if inner == "wightman":
        return np.trace(root @ A.conj().T @ root @ B)
    return np.trace(root @ root @ (A.conj().T @ B + B @ A.conj().T)) / 2


def literal_correlation(H, A, B, times, beta=0, inner="wightman"):
    norms = np.sqrt(overlap(H, A, A, beta, inner) * overlap(H, B, B, beta, inner)).real
    return np.array([overlap(H, A, literal.evolve(H, B, t), beta, inner) for t in times]) / norms


def lines(H, O, beta, inner):
    energies, V = np.linalg.eigh(H)
    p = np.exp(-beta * (energies - energies[0]))
    thermal = np.sqrt(np.outer(p, p)) if inner == "wightman" else np.add.outer(p, p)
    weights = np.abs(V.conj().T @ O @ V) ** 2 * thermal
    return np.subtract.outer(energies, energies).ravel(), weights.ravel() / weights.sum()


def fourier_mode(n, letter):
    return {f"{letter}{j}": np.exp(2j * np.pi * j / n) for j in range(n)}


WIGHTMAN = [1.7496465607, 1.96646476586, 2.51607337968, 2.81126363482, 3.15947285408, 3.61866196218]
STANDARD = [2.1, 2.18368108343, 2.87220878272, 3.10402386083, 3.66792350062, 4.15777106046]
OF_RAISING = (
    [1.0, 0.78392944635, 1.11483911333, 0.7902232887, 0.54757443994, 0.55305739677],
    [3.19452656899, 3.47892921726, 4.13653558076, 4.10665931583, 4.68519363096, 5.2148965276],
)
OF_NEEL = (
    [-3.0, 0.0, 0.76784677887, 1.65894346787, -0.12503056973, -0.29683101855],
    [2.1, 2.93513202429, 3.21386864399, 2.93226270823, 3.1326820548, 1.36151275444],
)


@pytest.mark.parametrize(
    ("seed", "options", "a", "b"),
    [
        ("Z0", {"beta": 1}, [0] * 6, WIGHTMAN),
        ("Z0", {"beta": 1, "inner": "standard"}, [0] * 6, STANDARD),
        (RAISING, {}, *OF_RAISING),
        ("X1 + 1j Y1", {"method": "sparse"}, *OF_RAISING),
        (matrix(4, RAISING), {}, *OF_RAISING),
        (sparse.csr_array(matrix(4, RAISING)), {}, *OF_RAISING),
        (np.eye(16)[5], {}, *OF_NEEL),
        (np.eye(16)[:, [5]].tolist(), {}, *OF_NEEL),
        ("0101", {"method": "sparse"}, *OF_NEEL),
    ],
)
def test_reference_coefficients(seed, options, a, b):
    found = sk.lanczos_coefficients(CHAIN, seed, 6, **options)
    assert_allclose(found.value, b, atol=1e-9)
    assert_allclose(found.a, a, atol=1e-9)
    assert not found.error.any()


def test_thirty_wightman_coefficients_of_a_cold_chain():
    H = sk.mixed_field_ising(6).toarray()
    exact = long_arithmetic.thermal_lanczos(H, literal.pauli(6, "Z0").real, 30, 20, "wightman")[1]
    b = sk.lanczos_coefficients(H, "Z0", 30, beta=20)
    assert_allclose(b.value, exact, rtol=1e-9)
    assert b.error.max() < 1e-6


@pytest.mark.parametrize("inner", ["wightman", "standard"])
@pytest.mark.parametrize("beta", [3, 150])
@pytest.mark.parametrize(
    ("H", "terms"),
    [
        (sk.mixed_field_ising(4, 1.5, 0), {"Z0": 1}),  # a hidden parity forbids <0|Z|0>
        (sk.xxz(4, 0.5), RAISING),
        (sk.mixed_field_ising(3), {"X0": 1, "Z1": 2j}),
    ],
)
def test_low_temperature_agrees_with_long_arithmetic(H, terms, beta, inner):
    H, O = H.toarray(), matrix(H.toarray().shape[0].bit_length() - 1, terms)
    a, b = long_arithmetic.thermal_lanczos(H, O, 7, beta, inner, 2000)
    found = sk.lanczos_coefficients(H, O, 7, beta=beta, inner=inner)
    assert (np.abs(found.value - b) <= found.error + 1e-9 * b).all()
    assert (np.abs(found.a - a) <= found.error + 1e-9).all() and not found.error[:2].any()
    mu = sk.moments(H, O, 2, beta, inner)
    assert_allclose(mu.value, [1, a[0], a[0] ** 2 + b[0] ** 2], atol=1e-9)
    C = sk.autocorrelation(H, O, 1e-3, beta=beta, inner=inner)
    assert 1 - C.value.real == pytest.approx(mu.value[2] * 1e-6 / 2, rel=1e-4, abs=1e-15)


@pytest.mark.parametrize("method", ["auto", "spectral", "sparse"])
@pytest.mark.parametrize("H", [sk.xxz(5, disorder=2), sk.mixed_field_ising(5, 0.05, 0)])
def test_errors_cover_the_miss_of_a_raising_operator(H, method):
    a, b = long_arithmetic.thermal_lanczos(H.toarray(), matrix(5, RAISING).real, 20, 0, "standard")
    with warnings.catch_warnings(action="ignore", category=sk.InexactWarning):
        found = sk.lanczos_coefficients(H, RAISING, 20, method)
    count = len(found)
    assert count > 5 and (np.abs(found.value - b[:count]) <= found.error + 1e-9).all()
    assert (np.abs(found.a - a[: len(found.a)])[:count] <= found.error + 1e-9).all()


def test_weights_that_underflow_show_in_the_error():
    H, O = np.diag([0.0, 1, 3, 7]), np.ones((4, 4))
    b = sk.lanczos_coefficients(H, O, 6, beta=400)
    exact = long_arithmetic.thermal_lanczos(H, O, 6, 400, "wightman", 12000)[1]
    assert (np.abs(b.value - exact) <= b.error + 1e-9 * exact).all() and b.value[0] < 1e-40


def test_the_ground_state():
    cold, ground = (
        sk.lanczos_coefficients(CHAIN, "X1", 8, beta=x, inner="standard") for x in (200, np.inf)
    )
    assert_allclose(ground.value, cold.value, rtol=1e-9)
    assert ground.grade.value == 31
    with pytest.raises(ValueError, match="no norm"):
        sk.autocorrelation(sk.mixed_field_ising(4, 1.5, 0), "Z0", 1, beta=np.inf)


@pytest.mark.parametrize("inner", ["wightman", "standard"])
@pytest.mark.parametrize(
    ("H", "n"),
    [
        (CHAIN, 4),
        (sk.xxz(7, disorder=1), 7),
        (sk.hamiltonian(3, {"X0 Y1": 1, "Y1 Z2": 0.7, "X1": 0.4, "Z0": 0.3}), 3),
    ],
)
def test_correlations_at_a_temperature(H, n, inner):
    times, dense = np.array([0.7, -1.3, 0, 4]), H.toarray()
    operators = [{"X0": 1, "Z1": 1}, {"Y1": 1}, RAISING, fourier_mode(n, "Z")]
    for k, l in [(0, 0), (2, 2), (3, 3), (0, 1), (0, 2), (3, 0)]:
        A, B = operators[k], operators[l]
        expected = literal_correlation(dense, matrix(n, A), matrix(n, B), times, 0.8, inner)
        options = {"beta": 0.8, "inner": inner}
        C = (
            sk.autocorrelation(H, A, times, **options)
            if k == l
            else sk.correlation(H, A, B, times, **options)
        )
        assert_allclose(C.value, expected, atol=1e-11)
        assert np.iscomplexobj(C.value) == (max(k, l) > 1)


@pytest.mark.parametrize("method", ["spectral", "sparse", "stochastic"])
def test_every_method_correlates_any_operators(method):
    H, times, other = sk.mixed_field_ising(6), np.array([[0.5, -2], [0, 2]]), {"Z1": 1, "X1": 3j}
    for B in (RAISING, other, {"Y1": 2}):
        C = sk.correlation(H, matrix(6, RAISING), B, times, method)
        expected = literal_correlation(H.toarray(), matrix(6, RAISING), matrix(6, B), times.ravel())
        assert (np.abs(C.value - expected.reshape(2, 2)) < 1e-10 + 4 * C.error).all()


def test_circuits_and_open_systems_correlate_any_operators():
    H, S = CHAIN.toarray(), matrix(4, RAISING)
    C = sk.autocorrelation(sk.Floquet(linalg.expm(-1j * H)), RAISING, [-2, 3])
    assert_allclose(C.value, literal_correlation(H, S, S, [-2, 3]), atol=1e-11)
    spin = sk.Lindblad(sk.hamiltonian(1, {"Z0": 1}), decay=0.4)
    C = sk.autocorrelation(spin, [[0, 1], [0, 0]], 1.5)
    assert C.value == pytest.approx(np.exp((2j - 0.2) * 1.5))


@pytest.mark.parametrize("terms", [RAISING, {"X0": 1}])
@pytest.mark.parametrize("H", [sk.xxz(8, disorder=1), sk.mixed_field_ising(8)])
def test_many_times_and_frequencies(H, terms):
    nodes, weights = lines(H.toarray(), matrix(8, terms), 0.5, "standard")
    system, options = sk.System(H), {"beta": 0.5, "inner": "standard"}
    for times in (np.linspace(0, 3, 3001), np.linspace(0, 30, 1001)):
        C = sk.autocorrelation(system, terms, times, **options)
        expected = np.exp(1j * np.outer(times[::250], nodes)) @ weights
        assert_allclose(C.value[::250], expected, atol=1e-11)
    omega = np.linspace(-12, 12, 13)
    for width in (0.003, 0.9):
        gaussians = np.exp(-(np.subtract.outer(omega, nodes) ** 2) / (2 * width**2))
        expected = gaussians @ weights / (width * np.sqrt(2 * np.pi))
        found = sk.spectral_function(system, terms, omega, width, **options)
        assert_allclose(found.value, expected, rtol=1e-8, atol=1e-20)
    mu = sk.moments(system, terms, 7, **options)
    assert_allclose(mu.value, nodes ** np.arange(8)[:, None] @ weights, rtol=1e-9, atol=1e-7)


@pytest.mark.parametrize(("terms", "beta"), [(RAISING, 0), (RAISING, 2), ({"Z0": 1}, 2)])
def test_complexity_is_that_of_the_literal_basis(terms, beta):
    H, O, times = sk.mixed_field_ising(3).toarray(), matrix(3, terms), [-0.2, 0.3]
    basis = []
    for _ in range(25):
        new = H @ basis[-1] - basis[-1] @ H if basis else O
        for W in basis * 2:
            new = new - W * overlap(H, W, new, beta, "wightman")
        basis.append(new / np.sqrt(overlap(H, new, new, beta, "wightman").real))
    moved = [literal.evolve(H, basis[0], t) for t in times]
    betas = np.array(
        [[overlap(H, W, X, beta, "wightman") / 1j**n for n, W in enumerate(basis)] for X in moved]
    )
    K = sk.krylov_complexity(H, terms, times, offset=0, beta=beta)
    assert_allclose(K.value, np.abs(betas) ** 2 @ np.arange(25), atol=1e-10)
    assert_allclose(K.amplitudes[:, :10], betas[:, :10], atol=1e-10)


def test_a_whole_chain_has_the_frequencies_of_its_operator():
    b = sk.lanczos_coefficients(sk.xxz(4, 0), {"X0": 1, "Y0": 1j})  # a free fermion
    assert b.grade.exact and len(b.a) == len(b) + 1 == 4
    expected = 4 * np.cos(np.pi * np.arange(4, 0, -1) / 5)
    assert_allclose(linalg.eigvalsh_tridiagonal(b.a, b.value), expected, atol=1e-12)
    assert sk.lanczos_coefficients(CHAIN, "Z0", beta=5).grade.value == 241


def test_a_cold_thermofield_double_of_a_thousand_levels():
    energies, times = np.random.default_rng(0).uniform(-4, 4, 1000), np.array([5.0, 30, 70])
    a, b = long_arithmetic.thermofield_lanczos(energies, 20, 400)
    levels, vectors = linalg.eigh_tridiagonal(a, b[:-1])
    packets = vectors @ (np.exp(-1j * np.outer(levels, times)) * vectors[0, :, None])
    expected = np.arange(400) @ np.abs(packets) ** 2
    H = sk.System(np.diag(energies))
    for C in (
        sk.spread_complexity(H, np.exp(-10 * energies), times),
        sk.spread_complexity(H, "thermofield", times, beta=20),
    ):
        assert_allclose(C.value, expected, rtol=1e-9)
        assert (C.error < 1e-6).all()


def test_the_thermofield_double_is_a_state_of_two_copies():
    H = sk.xxz(3).toarray() + 5 * np.eye(8)
    double = sk.spread_complexity(np.kron(H, np.eye(8)), linalg.expm(-0.3 * H).ravel(), [1, 3])
    C = sk.spread_complexity(H, "thermofield", [1, 3], beta=0.6)
    assert_allclose(C.amplitudes, double.amplitudes, atol=1e-10)


def test_residues_in_a_computed_state_stay_rounding():
    energies, V = np.linalg.eigh(CHAIN.toarray())
    b = sk.lanczos_coefficients(np.diag(energies), V[0])  # even under reflection
    assert b.grade.value == 10 and b.grade.exact


def built(terms, basis):
    return hamiltonian(terms, [], basis=basis, check_herm=False, check_symm=False, check_pcon=False)


def ring(**sector):
    bonds = [[1, j, (j + 1) % 6] for j in range(6)]
    return built(
        [["xx", bonds], ["yy", bonds], ["zz", [[0.6, *x[1:]] for x in bonds]]],
        spin_basis_1d(6, **sector),
    )


def fermions(**sector):
    hops = [[1 + j / 7, j, j + 1] for j in range(5)]
    terms = [["+-", hops], ["-+", [[-c, *at] for c, *at in hops]], ["nn", hops]]
    return built(terms, spinless_fermion_basis_1d(6, **sector))


@pytest.mark.parametrize(
    ("model", "O", "source", "targets"),
    [
        (ring, RAISING, {"Nup": 3}, [{"Nup": 4}]),
        (ring, {"X0": 1}, {"Nup": 2}, [{"Nup": 1}, {"Nup": 3}]),
        (
            ring,
            fourier_mode(6, "Z"),
            {"Nup": 3, "kblock": 0},
            [{"Nup": 3, "kblock": k} for k in (1, 5)],
        ),
        (fermions, built([["-", [[1, 2]]]], spinless_fermion_basis_1d(6)), {"Nf": 3}, [{"Nf": 2}]),
    ],
)
def test_an_operator_between_sectors(model, O, source, targets):
    pair = sk.between_sectors(O, model(**source), *(model(**each) for each in targets))
    P = model(**source).basis.get_proj(np.complex128).toarray()
    H, whole = (
        model().toarray(),
        (matrix(6, O) if isinstance(O, dict) else O.toarray()) @ P @ P.conj().T,
    )
    C = sk.autocorrelation(*pair, [0.4, 3], beta=0.7, inner="standard")
    assert_allclose(
        C.value, literal_correlation(H, whole, whole, [0.4, 3], 0.7, "standard"), atol=1e-11
    )
    nodes, weights = lines(H, whole, 0, "wightman")
    assert_allclose(sk.moments(*pair, 4).value, nodes ** np.arange(5)[:, None] @ weights, atol=1e-9)


def test_bits_in_a_sector():
    inside, whole = (sk.spread_complexity(H, "001011", [1, 4]) for H in (ring(Nup=3), ring()))
    assert_allclose(inside.value, whole.value, rtol=1e-10)
    assert sk.lanczos_coefficients(ring(Nup=5), "000001").a[0] == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sk.autocorrelation(CHAIN, "Z0", 1, beta=-1), "beta must be at least 0"),
        (lambda: sk.autocorrelation(CHAIN, "Z0", 1, beta=np.nan), "beta must be finite"),
        (lambda: sk.autocorrelation(CHAIN, "Z0", 1, inner="kubo"), "inner must be one of"),
        (lambda: sk.autocorrelation(CHAIN, "Z0", 1, "sparse", beta=1), "method must be"),
        (lambda: sk.autocorrelation(CHAIN, "Z0", 1, samples=4, beta=1), "needs beta = 0"),
        (lambda: sk.lanczos_coefficients(CHAIN, RAISING, 3, "sparse", 1), "method must be"),
        (lambda: sk.autocorrelation(CHAIN, "0101", 1), "got a state"),
        (lambda: sk.autocorrelation(sk.Floquet(np.eye(2)), "Z0", 1, beta=1), "needs a Hamiltonian"),
        (lambda: sk.lanczos_coefficients(sk.xxz(100), "Z0", 3, beta=1), "fits in a matrix"),
        (lambda: sk.lanczos_coefficients(sk.xxz(100), RAISING, 3), "not Hermitian"),
        (lambda: sk.correlation(sk.xxz(100), "Z0", "Z1", 1), "fits in a matrix"),
        (lambda: sk.lanczos_coefficients(CHAIN, "010", 3), "3 bits, but H has 4 sites"),
        (lambda: sk.lanczos_coefficients(CHAIN, "0101", 3, beta=1), "beta is for operators"),
        (
            lambda: sk.lanczos_coefficients(CHAIN, "0101", inner="standard"),
            "inner is for operators",
        ),
        (lambda: sk.lanczos_coefficients(CHAIN, np.triu(np.ones((4, 4)))), r"shape \(4, 4\)"),
        (lambda: sk.lanczos_coefficients(CHAIN, {"X0": 1j, "Y0": np.inf}), "finite"),
        (lambda: sk.spread_complexity(CHAIN, "Neel", 1), "state must be a vector, bits"),
        (lambda: sk.spectral_function(CHAIN, "Z0", 1, 0), "width must be above"),
        (lambda: sk.between_sectors("X0", ring(Nup=3), ring(Nup=4)), "0.5 of its weight outside"),
        (lambda: sk.between_sectors(RAISING, ring(Nup=3)), "at least one target"),
        (lambda: sk.between_sectors("Z0", ring(Nup=3), ring(Nup=3), ring(Nup=3)), "overlap"),
        (lambda: sk.between_sectors(np.ones((2, 3)), np.eye(2), np.eye(3)), r"shape \(3, 2\)"),
        (lambda: sk.spread_complexity(ring(Nup=3), "000110", 1), "does not lie in"),
        (lambda: sk.spread_complexity(ring(Nup=3, kblock=0), "010101", 1), "does not lie in"),
        (lambda: sk.moments(CHAIN, "Z0", 400, beta=1), "overflow"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_bits_under_the_blockade():
    inside, whole = (
        sk.lanczos_coefficients(sk.pxp(7, detuning=0.3, blockade=x), "1001000", 5)
        for x in (True, False)
    )
    assert_allclose([inside.value, inside.a], [whole.value, whole.a], atol=1e-10)


def test_a_study_sweeps_the_temperature(tmp_path):
    measures = {
        "lanczos": {"count": 4, "observables": ["Z0", "X1 + 1j Y1"]},
        "neel": {"measure": "lanczos", "count": 3, "observables": "01", "beta": 0},
        "spectral_function": {"omega": [-1, 0, 2], "width": 0.3, "inner": ["wightman", "standard"]},
        "moments": {"order": 4},
        "correlation": {"A": "Z0", "B": "X1 + 1j Y1"},
        "spread_complexity": {"state": "thermofield"},
    }
    study = {"model": "mixed_field_ising", "qubits": [4], "beta": [0, 1], "times": [1, 2]}
    stored = sk.run_study(study | {"measures": measures}, tmp_path / "study.nc").squeeze()
    warm = stored.sel(beta=1)
    assert warm.lanczos.sel(observable="Z0", n=1) == pytest.approx(1.7496465607)
    assert stored.lanczos_a.sel(beta=0, observable="X1 + 1j Y1")[1] == pytest.approx(0.78392944635)
    assert warm.neel_a[0] == pytest.approx(-3) and warm.moments.sel(k=2) == pytest.approx(
        1.7496465607**2
    )
    expected = sk.spectral_function(CHAIN, "Z0", [-1, 0, 2], 0.3, 1, "standard")
    assert_allclose(warm.spectral_function.sel(inner="standard"), expected.value)
    assert_allclose(warm.correlation, sk.correlation(CHAIN, "Z0", RAISING, [1, 2], beta=1).value)
    assert_allclose(
        warm.spread_complexity, sk.spread_complexity(CHAIN, "thermofield", [1, 2], beta=1).value
    )


def test_a_study_sweeps_beta_down_to_the_ground_state():
    assert axis(["inf", 0, 2], "beta") == [0, 2, np.inf]
    with pytest.raises(ValueError, match="repeated"):
        axis([np.inf, "inf"], "beta")
