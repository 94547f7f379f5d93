"""Measures on Pauli strings: long chains, infinite lattices, and each coefficient's best method."""

import literal
import long_arithmetic as long
import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from quspin.basis import spin_basis_1d, spinful_fermion_basis_1d
from quspin.operators import hamiltonian
from scipy.special import j0, lambertw
from scipy.stats import unitary_group

import sparsekrylov as sk

QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}
CHAIN = sk.Lattice({"Z0 Z1": 1, "X0": -1.05, "Z0": 0.5})
SQUARE = sk.Lattice({"X0,0 X1,0": 1, "X0,0 X0,1": 1, "Z0,0": 1})


@pytest.mark.parametrize(
    ("H", "O", "expected"),
    [
        (CHAIN, "Z0", {1: 2.1, 4: 4.58982328173, 10: 7.6514688684}),
        (CHAIN, sk.Lattice({"Z0": 1}), {4: 4.9828523753, 10: 7.85720872579, 25: 13.132248886955}),
        (sk.mixed_field_ising(np.inf), "sum Z7", {20: 11.552567702937}),
        (sk.mixed_field_ising(100), "Z50", {10: 7.6514688684}),
        (SQUARE, sk.Lattice({"Z0,0": 1}), {2: 6.32455532034, 7: 9.80142545471}),
        (
            sk.mixed_field_ising(10),
            "Z0",
            {25: 10.87056521364, 27: 11.19597082781, 40: 15.23319383695},
        ),
    ],
)
def test_reference_coefficients_by_default(H, O, expected):
    b = sk.lanczos_coefficients(H, O, max(expected))
    assert (b.method, b.error.max()) == ("strings", 0)
    np.testing.assert_allclose([b[n - 1] for n in expected], [*expected.values()], rtol=1e-9)


@pytest.mark.parametrize("scale", [1, 1e-20])
@pytest.mark.parametrize("seed", range(4))
def test_every_form_of_a_pauli_sum_gives_the_same_chain(seed, scale):
    terms = literal.random_terms(np.random.default_rng(seed), 4, 9)
    H = literal.pauli(4, terms)
    expected = scale * sk.lanczos_coefficients(H, "Z1", 12, "spectral").value
    scaled = {string: scale * c for string, c in terms.items()}
    qiskit = [(x[::3], [*map(int, x[1::3])], c) for x, c in scaled.items()]
    for form, O in [
        (scale * H, literal.pauli(4, "Z1")),
        (sk.hamiltonian(4, scaled), "Z1"),
        (sk.PauliSum(4, scaled), sk.PauliSum(4, "Z1")),
        (sk.PauliSum(70, scaled), {"Z1": 3}),
        (SparsePauliOp.from_sparse_list(qiskit, 4), "Z1"),
        (SparsePauliOp.from_sparse_list(qiskit, 70), SparsePauliOp("I" * 68 + "ZI")),
    ]:
        b = sk.lanczos_coefficients(form, O, 12, "strings")
        np.testing.assert_allclose(b.value, expected, rtol=1e-9)


def test_a_pauli_sum_goes_wherever_a_matrix_does():
    terms = {"X0 Y1": 0.3, "Z1 Z2": 1.0, "X2": 0.7, "Z0": 0.4}
    H, matrix = sk.PauliSum(3, terms), literal.pauli(3, terms)
    np.testing.assert_allclose((np.float64(2) * H - H).toarray(), matrix)
    assert H.terms == terms
    np.testing.assert_allclose(sk.evolve(H, H + H, 1), 2 * matrix, atol=1e-12)
    features = [sk.Reservoir(each, "Z1", 2, 3).run([0.3, -1]) for each in (H, matrix)]
    np.testing.assert_allclose(*features, atol=1e-12)


def test_an_infinite_chain_moves_like_a_ring_that_the_operator_has_not_filled():
    ring, t = sk.System(sk.mixed_field_ising(9, periodic=True)), [0, 0.2, -0.5]
    for measure in sk.autocorrelation, sk.krylov_complexity:
        found = measure(CHAIN, "Z0", t)
        np.testing.assert_allclose(found.value, measure(ring, "Z0", t, "spectral").value, atol=1e-7)
        assert (found.method, found.error.max() < 1e-7) == ("strings", True)
    seen = sk.observability(CHAIN, "Z0", T=[1, 3], V=[6, 12])
    np.testing.assert_allclose(seen.value, sk.observability(ring, "Z0", [1, 3], [6, 12]), atol=1e-6)
    assert sk.zeno_time(CHAIN, "Z0") == pytest.approx(1 / 2.1)
    assert sk.zeno_time(CHAIN, CHAIN) == np.inf
    assert sk.krylov_grade(CHAIN, CHAIN) == 1


def test_the_free_chain_has_its_bessel_function_at_late_times():
    t = np.array([0.3, 7, 20])
    np.testing.assert_allclose(
        sk.autocorrelation(sk.xxz(np.inf, 0), "Z0", t), j0(4 * t) ** 2, atol=1e-8
    )


def test_a_revival_of_the_first_sites_is_not_taken_for_convergence():
    free = sk.xxz(np.inf, 0)
    assert sk.autocorrelation(free, "Z0", 4 * np.pi).value == pytest.approx(j0(16 * np.pi) ** 2)
    t = 16 * np.pi / 6
    alone, among = (sk.krylov_complexity(free, "Z0", x).value for x in ([t], [t, t + 0.3]))
    assert alone[0] == pytest.approx(among[0])


@pytest.mark.parametrize("measure", [sk.autocorrelation, sk.krylov_complexity])
@pytest.mark.parametrize("weak", [1e-5, 1e-7])
def test_a_nearly_conserved_operator_decays_in_the_end(measure, weak):
    terms = {"X0": weak, "Z0 Z1": 1, "X1": 1, "Z1 Z2": 1e-6}
    found, expected = (measure(sk.PauliSum(n, terms), "Z0", 1 / weak).value for n in (50, 3))
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("disorder", [0, 3])
def test_the_autocorrelation_outlasts_orthogonality(disorder):
    fields, t = disorder * np.random.default_rng(0).uniform(-1, 1, 8), np.array([3, 12, 25])
    energies, modes = np.linalg.eigh(2 * (np.eye(8, k=1) + np.eye(8, k=-1) + np.diag(fields)))
    expected = abs(np.exp(-1j * np.outer(t, energies)) @ modes[4] ** 2) ** 2
    found = sk.autocorrelation(hopping([1] * 7, fields), "Z4", t)
    assert (abs(found.value - expected) <= found.error + 1e-10).all()
    assert found.error.max() < 1e-7


@pytest.mark.parametrize("measure", [sk.autocorrelation, sk.krylov_complexity])
def test_a_time_out_of_reach_names_one_that_can_be_had(measure):
    system = sk.System(CHAIN, memory_limit="60MB")
    with pytest.raises(ArithmeticError, match="longest time that can be had is") as refusal:
        measure(system, "Z0", [0, 30])
    longest = float(str(refusal.value).split()[-1])
    found = measure(system, "Z0", longest)
    assert 0.5 < longest < 3
    assert abs(found.value - measure(sk.mixed_field_ising(40), "Z20", longest).value) < 1e-4


@pytest.mark.parametrize("n", [6, 50])
@pytest.mark.parametrize("disorder", [0.1, 20, 1e5])
def test_an_anderson_chain_has_every_single_particle_frequency(n, disorder):
    grade = sk.krylov_grade(sk.xxz(n, 0, disorder=disorder), "Z0")
    assert grade.lower == grade.upper == n**2 - n + 1


@pytest.mark.parametrize("n", [6, 50])
@pytest.mark.parametrize("field", [1e-3 * np.e, 1.0, 40 * np.pi])
def test_a_free_ising_chain_has_its_exact_grade(n, field):
    H = sk.mixed_field_ising(n, field, 0)
    assert sk.krylov_grade(H, "Z0") == 2 * n
    assert sk.krylov_grade(H, "X0") == 2 * n**2 - 2 * n + 1


def hopping(couplings, fields):
    bonds = {f"{p}{i} {p}{i + 1}": J for i, J in enumerate(couplings) for p in "XY"}
    return sk.PauliSum(50, bonds | {f"Z{i}": h for i, h in enumerate(fields)})


def test_special_couplings_are_not_taken_for_generic_ones():
    sites = np.arange(1, 9)
    transfer = sk.krylov_grade(hopping(np.sqrt(sites * (9 - sites)), []), "Z0")
    assert transfer.lower == 17 <= transfer.upper  # nine equally spaced levels
    # A tilted chain has levels +-e_k about its middle, whatever the slope and the offset.
    assert sk.krylov_grade(hopping([1] * 7, np.e + np.pi * sites), "Z0") == 33


def test_a_relation_among_many_couplings_is_not_overlooked():
    def grade(*J):  # the frequencies are the sums of +-J, of which two are 0
        star = {f"Z0 Z{i}": x for i, x in enumerate([*J, sum(J)], 1)}
        return sk.krylov_grade(sk.PauliSum(50, star), "X0")

    assert grade(0.137, 0.291, 0.577, 0.813) == 31
    field = {"X0": np.e, "Y0": np.pi, "Z0 X1": np.euler_gamma, "Z0 Y1": np.log(2)}
    resonant = sk.PauliSum(50, field | {"X2": np.linalg.norm([*field.values()])})
    found = sk.krylov_grade(resonant, {"Z0 Z1": 1, "Z2": 1})
    assert (found.lower, found.upper) == (2, 4)


@pytest.mark.filterwarnings("ignore::sparsekrylov.InexactWarning")
@pytest.mark.parametrize("seed", [25, 76, 110, 183])
def test_the_strings_errors_cover_long_arithmetic(seed):
    n, terms, O = long.faintly_split_chain(seed)
    b = sk.lanczos_coefficients(sk.PauliSum(n, terms), O, 40, "strings")
    truth = long.lanczos(n, terms, O, len(b))
    assert (abs(b.value - truth) <= b.error + 1e-10 * truth).all()


@pytest.mark.parametrize("seed", range(25))
def test_the_strings_count_is_exact_for_whole_couplings(seed):
    rng = np.random.default_rng(seed)
    H, O = literal.random_terms(rng, 3, rng.integers(2, 9), 5), literal.random_terms(rng, 3, 2)
    grade = literal.exact_grade(literal.pauli(3, H), literal.pauli(3, O))
    assert sk.krylov_grade(np.pi * sk.PauliSum(3, H), O, "strings") == grade


@pytest.mark.parametrize("seed", range(12))
def test_several_observables_share_their_space_as_on_matrices(seed):
    rng = np.random.default_rng(seed)
    H = literal.random_terms(rng, 3, rng.integers(2, 8), 5)
    observables = [literal.random_terms(rng, 3, rng.integers(1, 3), 3) for _ in range(3)]
    observables += [observables[0], H]
    expected = sk.krylov_dimensions(sk.hamiltonian(3, H), observables, "spectral")
    found = sk.krylov_dimensions(sk.PauliSum(50, H), observables)
    assert found.lower.tolist() == found.upper.tolist() == expected.value.tolist()


def test_several_observables_on_an_infinite_chain():
    observables, ring = (
        ["Z0", "Y0", "Z1", {"Z0": 1, "Z1": 2}],
        sk.mixed_field_ising(8, periodic=True),
    )
    found, expected = (sk.observability(H, observables, 2, [4, 8]) for H in (CHAIN, ring))
    np.testing.assert_allclose(found.value, expected.value, atol=1e-5)
    assert found.error.max() < 1e-5
    sums = sk.krylov_dimensions(CHAIN, ["sum Z0", "sum X0", "sum Z0 Z1", "Z0"], max_dimension=6)
    assert sums.lower.tolist() == [6, 6, 1, 6]  # the third is the energy, less the first two


def test_a_sector_gets_its_upper_bound_from_the_entries():
    fields = np.random.default_rng(0).uniform(-20, 20, 6)
    bonds = [[1.0, i, i + 1] for i in range(5)]
    terms = [["xx", bonds], ["yy", bonds], ["z", [[h, i] for i, h in enumerate(fields)]]]
    grade = sk.krylov_grade(hamiltonian(terms, [], basis=spin_basis_1d(6, Nup=3), **QUIET), "Z0")
    assert grade.lower == grade.upper == 31


def test_a_wide_bracket_says_what_would_close_it():
    assert "method='strings' would close it in" in repr(sk.krylov_grade(sk.ising(8, 1e-3), "Z0"))
    U = unitary_group.rvs(16, random_state=0)
    H, O = (U @ A @ U.conj().T for A in (sk.ising(4, 1e-5).toarray(), literal.pauli(4, "Z0")))
    assert "rational entries or a Pauli sum" in sk.krylov_grade(H, O).advice
    unbounded = sk.krylov_grade(CHAIN, "Z0", max_dimension=12)
    assert (unbounded.lower, unbounded.upper) == (12, np.inf)


def test_fermions_get_their_early_coefficients_from_the_recurrence():
    hops = [[[sign, i, i + 1] for i in range(5)] for sign in (-1, 1)]
    terms = [[s, hops[k % 2]] for k, s in enumerate(["+-|", "-+|", "|+-", "|-+"])]
    basis = spinful_fermion_basis_1d(6, Nf=(3, 3))
    H = hamiltonian([*terms, ["n|n", [[4, i, i] for i in range(6)]]], [], basis=basis, **QUIET)
    b = sk.lanczos_coefficients(H, hamiltonian([["n|", [[1, 0]]]], [], basis=basis, **QUIET), 40)
    exact = {
        10: 4.462164404693,
        20: 7.03655111552,
        30: 7.652074823644,
        35: 9.078235322177,
        40: 8.807455774393,
    }  # from exact integer moments
    places = np.array([*exact]) - 1
    miss, errors = abs(b.value[places] - [*exact.values()]), b.error[places]
    assert (miss <= errors + 1e-9).all()
    assert (errors <= np.maximum(100 * miss, 1e-8)).all()
    assert (miss < 1e-5).all()


@pytest.mark.filterwarnings("ignore::sparsekrylov.InexactWarning")
@pytest.mark.parametrize("seed", range(8))
def test_the_sparse_errors_cover_long_arithmetic(seed):
    n, terms, O = long.faintly_split_chain(seed)
    b = sk.lanczos_coefficients(sk.hamiltonian(n, terms), O, 40, "sparse")
    truth = long.lanczos(n, terms, O, len(b))
    assert (abs(b.value - truth) <= 2 * b.error + 1e-7 * truth).all()


def test_auto_joins_the_methods_and_a_rough_coefficient_warns():
    H = sk.System(sk.mixed_field_ising(9))
    whole, alone = (sk.lanczos_coefficients(H, "Z0", 400, x) for x in ("auto", "spectral"))
    assert whole.method.startswith("strings+")
    assert not whole.error[:90].any() and (whole.error <= alone.error).all()
    assert (abs(whole.value - alone.value) <= alone.error + 1e-9).all()
    assert alone[:10].shape == (10,)
    for use in np.asarray, list, lambda b: b[-1]:
        with pytest.warns(sk.InexactWarning, match="passes 10%"):
            use(alone)


def test_the_growth_rate():
    n = np.arange(1, 31)
    assert sk.growth_rate(0.4 * n + 2).value == pytest.approx(0.4)
    bent = sk.growth_rate(0.9 * n / lambertw(n).real + 1, (5, 30), logarithmic=True)
    assert (bent.value, bent.error) == pytest.approx((0.9, 0), abs=1e-12)
    b = sk.lanczos_coefficients(sk.mixed_field_ising(10), "Z0", 30)
    (slope, _), covariance = np.polyfit(n[9:], b.value[9:], 1, cov=True)
    rate = sk.growth_rate(b, (10, 30))
    assert (rate.value, rate.error) == pytest.approx((slope, covariance[0, 0] ** 0.5))
    rough = sk.growth_rate(sk.lanczos_coefficients(sk.mixed_field_ising(10), "Z0", 30, "spectral"))
    assert abs(rough.value - sk.growth_rate(b).value) < rough.error


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: sk.Lattice({"X0 X0,1": 1}), ValueError, "same number of coordinates"),
        (lambda: sk.Lattice({"X0 Z0": 1}), ValueError, "site twice"),
        (lambda: sk.Lattice({"X0": 1j}), ValueError, "not Hermitian"),
        (lambda: sk.PauliSum(50, "Z50"), ValueError, "out of range"),
        (lambda: sk.PauliSum(3, "Z0") + sk.PauliSum(4, "Z0"), ValueError, "same qubits"),
        (lambda: sk.PauliSum(60, "Z0").toarray(), MemoryError, "dense matrix"),
        (lambda: sk.ising(np.inf), ValueError, "only for a chain"),
        (lambda: sk.xxz(np.inf, disorder=1), ValueError, "no disorder"),
        (lambda: sk.zeno_time(SQUARE, "Z0"), ValueError, "2 coordinates"),
        (lambda: sk.zeno_time(sk.xxz(4), CHAIN), TypeError, "infinite"),
        (lambda: sk.zeno_time(sk.xxz(50), sk.PauliSum(49, "Z0")), ValueError, "49 qubits"),
        (lambda: sk.lanczos_coefficients(CHAIN, "Z0"), ValueError, "give a count"),
        (lambda: sk.lanczos_coefficients(CHAIN, "Z0", 90), MemoryError, "a smaller count"),
        (lambda: sk.krylov_grade(np.ones((3, 3)), np.eye(3), "strings"), ValueError, "Pauli str"),
        (
            lambda: sk.krylov_dimensions(CHAIN, ["Z0", {"X0": np.e, "Y0": 1}]),
            ArithmeticError,
            "one at a time",
        ),
        (lambda: sk.evolve(CHAIN, "Z0", 1), MemoryError, "needs H as a matrix"),
        (lambda: sk.growth_rate(np.arange(9.0), (5, 12)), ValueError, "of the 9 coefficients"),
    ],
)
def test_errors(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_the_command_and_a_study_reach_the_infinite_chain(run):
    found = run("lanczos --model mixed-field-ising --qubits inf --count 10 --window 3:10 --json")
    assert found["b"][-1] == pytest.approx(7.6514688684)
    assert found["growth_rate"] == pytest.approx(np.polyfit(range(8), found["b"][2:], 1)[0])
    assert 0.3 < found["times"][-1] < 1
    study = {"model": "mixed_field_ising", "measures": {"lanczos": {"count": 10}}}
    sk.run_study(study | {"qubits": [4, 100]}, "growth.nc")
    sk.run_study(study | {"qubits": [4, 100, np.inf]}, "growth.nc")
    last = sk.load_study("growth.nc").lanczos.sel(n=10, qubits=np.inf)
    assert last.item() == pytest.approx(7.6514688684)
    own = {"model": lambda n: sk.xxz(n, 0), "qubits": [45, np.inf], "measures": ["zeno_time"]}
    own["observables"] = [lambda n: sk.Lattice("X0") if n == np.inf else sk.PauliSum(n, "Z0")]
    for _ in range(2):
        assert sk.run_study(own, "own.nc").zeno_time.sel(qubits=45).item() == pytest.approx(8**-0.5)
