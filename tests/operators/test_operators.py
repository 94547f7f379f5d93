import literal
import numpy as np
import pytest
import qutip
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from quspin.basis import spin_basis_1d, spin_basis_general
from quspin.operators import hamiltonian, quantum_LinearOperator
from references import ISING4_TERMS
from scipy import sparse

import sparsekrylov as sk

QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}
TERMS = {"X0 Y1": 0.7, "Z0": 1.1, "Y2": -0.4, "Z1 X2": 0.3}
MATRIX = literal.pauli(3, TERMS)


def ring(basis, n=6):
    bonds = [[1.0, i, (i + 1) % n] for i in range(n)]
    return hamiltonian([["+-", bonds], ["-+", bonds], ["zz", bonds]], [], basis=basis, **QUIET)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("scale", [1, 1e-20])
def test_pauli_sums(seed, scale):
    terms = {
        s: scale * c for s, c in literal.random_terms(np.random.default_rng(seed), 4, 9).items()
    }
    H = sk.hamiltonian(4, terms)
    assert isinstance(H, hamiltonian)
    np.testing.assert_allclose(H.toarray(), literal.pauli(4, terms), atol=1e-15 * scale)


def test_strings_as_people_type_them():
    for text in ["x0 y1", " Y1  X0 ", "X0Y1", "X_0*Y_1", "X0 Y1 I2"]:
        assert (sk.hamiltonian(3, {text: 1}).toarray() == literal.pauli(3, "X0 Y1")).all()


def test_models():
    np.testing.assert_allclose(sk.ising(4).toarray(), literal.pauli(4, ISING4_TERMS), atol=1e-15)
    bonds = ["{0}0 {0}1", "{0}1 {0}2", "{0}0 {0}2"]
    xxz = {b.format(p): c for b in bonds for p, c in {"X": 2, "Y": 2, "Z": 0.6}.items()}
    np.testing.assert_allclose(sk.xxz(3, 0.3, J=2, periodic=True).toarray(), literal.pauli(3, xxz))
    hz = 0.5 + 2 * np.random.default_rng(7).uniform(-1, 1, 2)
    mixed = {"Z0 Z1": 1, "X0": -1.05, "X1": -1.05, "Z0": hz[0], "Z1": hz[1]}
    H = sk.mixed_field_ising(2, disorder=2, seed=7)
    np.testing.assert_allclose(H.toarray(), literal.pauli(2, mixed))


def quspin_form():
    static = [["xy", [[0.7, 0, 1]]], ["z", [[1.1, 0]]], ["y", [[-0.4, 2]]], ["zx", [[0.3, 1, 2]]]]
    return hamiltonian(static, [], N=3, **QUIET)


def qiskit_form():
    terms = [("XY", [0, 1], 0.7), ("Z", [0], 1.1), ("Y", [2], -0.4), ("ZX", [1, 2], 0.3)]
    return SparsePauliOp.from_sparse_list(terms, 3)


FORMS = {
    "list": MATRIX.tolist,
    "fortran": lambda: np.asfortranarray(MATRIX),
    "coo_matrix": lambda: sparse.coo_matrix(MATRIX),
    "dok_array": lambda: sparse.dok_array(MATRIX),
    "matrix-free": lambda: sk.hamiltonian(3, TERMS, matrix_free=True),
    "csc_array": lambda: sparse.csc_array(MATRIX),
    "quspin": quspin_form,
    "quspin from a matrix": lambda: hamiltonian([MATRIX], [], basis=spin_basis_1d(3)),
    "qutip": lambda: qutip.Qobj(MATRIX, dims=[[2] * 3] * 2),
    "qiskit": qiskit_form,
    "qiskit operator": lambda: Operator(qiskit_form()),
}


@pytest.mark.parametrize("form", FORMS)
def test_foreign_operators_go_in_as_they_are(form):
    Z = literal.pauli(3, "Z0")
    np.testing.assert_allclose(
        sk.evolve(FORMS[form](), "Z0", 1), literal.evolve(MATRIX, Z, 1), atol=1e-13
    )
    np.testing.assert_allclose(
        sk.evolve(Z, FORMS[form](), 1), literal.evolve(Z, MATRIX, 1), atol=1e-13
    )
    assert len(sk.krylov_dimensions(Z, FORMS[form]())) == 1


def test_the_users_operator_is_neither_changed_nor_followed():
    H = sk.ising(3)
    before, system = H.toarray(), sk.System(H)
    sk.evolve(H, H, 1, "sparse")
    assert (H.toarray() == before).all()
    H.static.data[:] = 0
    assert sk.krylov_grade(system, "Z0").value == 25


SHIFT = (np.arange(6) + 1) % 6


@pytest.mark.parametrize(
    "basis",
    [
        spin_basis_1d(6, Nup=3),
        spin_basis_1d(6, Nup=3, kblock=None, pblock=1),
        spin_basis_1d(6, Nup=2, kblock=1),
        spin_basis_1d(6, Nup=3, kblock=0, pblock=1, zblock=1),
        spin_basis_1d(6, kblock=2, pblock=-1),
        spin_basis_general(6, Nup=3, k=(SHIFT, 1)),
    ],
)
def test_strings_in_a_symmetry_sector(basis):
    pairs = [(i, (i + 2) % 6) for i in range(6)]
    H, O = ring(basis), hamiltonian([["zz", [[1, *p] for p in pairs]]], [], basis=basis, **QUIET)
    expected = literal.evolve(H.toarray(), O.toarray(), 0.3)
    for form in (O, {f"Z{i} Z{j}": 1 for i, j in pairs}):
        np.testing.assert_allclose(sk.evolve(H, form, 0.3), expected, atol=1e-12)


def test_a_small_sector_of_many_sites():
    H = ring(spin_basis_1d(30, Nup=1), 30)
    assert np.trace(sk.evolve(H, "Z7", 1)) == pytest.approx(-28)


@pytest.mark.parametrize(
    ("blocks", "O"), [({"Nup": 3}, "X0"), ({"kblock": 0}, "Z0"), ({"Nup": 3}, "X0 X1")]
)
def test_strings_that_leave_the_sector_are_refused(blocks, O):
    with pytest.raises(ValueError, match="leaves the symmetry sector"):
        sk.krylov_grade(ring(spin_basis_1d(6, **blocks)), O)


def test_operators_from_another_sector_or_other_sites_are_refused():
    with pytest.raises(ValueError, match="another QuSpin basis"):
        sk.krylov_grade(ring(spin_basis_1d(6, Nup=2)), ring(spin_basis_1d(6, Nup=4)))
    with pytest.raises(ValueError, match="spin-1/2"):
        sk.krylov_grade(ring(spin_basis_1d(2, S="3/2"), 2), "Z0")


def test_quspin_operators_that_leave_the_sector_are_refused():
    basis = spin_basis_1d(6, kblock=0)
    with pytest.raises(ValueError, match="leaves the symmetry sector"):
        sk.krylov_grade(ring(basis), hamiltonian([["z", [[1, 0]]]], [], basis=basis, **QUIET))
    with pytest.raises(ValueError, match="leaves the symmetry sector"):
        sk.krylov_grade(
            ring(basis), quantum_LinearOperator([["z", [[1, 0]]]], basis=basis, **QUIET)
        )
    basis = spin_basis_1d(6, Nup=3)
    xx, yy = (hamiltonian([[p, [[1, 0, 1]]]], [], basis=basis, **QUIET) for p in ("xx", "yy"))
    assert sk.zeno_time(ring(basis), xx + yy) == pytest.approx(
        sk.zeno_time(ring(basis), {"X0 X1": 1, "Y0 Y1": 1})
    )


def test_sites_that_are_not_qubits_are_never_taken_for_qubits():
    cavity = qutip.tensor(qutip.num(4), qutip.sigmax())
    with pytest.raises(ValueError, match="spin-1/2"):
        sk.krylov_grade(cavity, "X0")
    by_name, by_matrix = (sk.evolve(cavity, O, 1) for O in ("Y1", qutip.qeye(4) & qutip.sigmay()))
    assert by_name == pytest.approx(by_matrix)
    for state in (cavity, ring(spin_basis_1d(6, zblock=1))):
        with pytest.raises(ValueError, match="needs qubits"):
            sk.partial_trace(state, [0])


@pytest.mark.parametrize("change", ["none", "transpose", "diagonal"])
@pytest.mark.parametrize("options", [{"pauli": 1}, {"pauli": 0}, {"pauli": -1}, {"Nup": 2}])
def test_quspins_matrix_free_operators_mean_what_they_do(options, change):
    static = [
        ["+-", [[1 + 2j, 0, 3]]],
        ["-+", [[1 - 2j, 0, 3]]],
        ["zz", [[0.3, 1, 2]]],
        ["z", [[1, 4]]],
    ]
    H = quantum_LinearOperator(static, basis=spin_basis_1d(5, **options), **QUIET)
    if change == "transpose":
        H = H.T
    if change == "diagonal":
        H.set_diagonal(np.arange(H.Ns, dtype=complex))
    system = sk.System(H)
    np.testing.assert_allclose(system.generator.matrix.toarray(), H.dot(np.eye(H.Ns)), atol=1e-13)
    assert bool(system.generator.paulis) == (change == "none" and "pauli" in options)


@pytest.mark.parametrize("scale", [1, 3e-15, 1e-20])
def test_matrix_free_operators_keep_couplings_that_quspin_drops(scale):
    diagonal = scale * np.array([1, 2, 4, 9], complex)
    H = quantum_LinearOperator([["x", [[scale, 0]]]], N=2, diagonal=diagonal, **QUIET)
    assert sk.krylov_grade(H, "Z0") == 5
    hops = [[string, [[scale, 0, 1], [scale / 2, 1, 2]]] for string in ("+-", "-+")]
    H = quantum_LinearOperator(hops, basis=spin_basis_1d(3, Nup=1), **QUIET)
    expected = 4 * np.array([[0, 1, 0], [1, 0, 0.5], [0, 0.5, 0]])
    np.testing.assert_allclose(sk.System(H).generator.matrix.toarray() / scale, expected)


@pytest.mark.parametrize("scale", [1e-200, 1e-160, 1e200])
def test_fidelity_where_products_of_entries_leave_the_range_of_a_double(scale):
    A, B = scale * np.eye(20), scale * np.diag([1.0, 0] * 10)
    assert sk.fidelity(A, B) == pytest.approx(0.5**0.5)


def test_fidelity():
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(2, 8, 8)) + 1j * rng.normal(size=(2, 8, 8))
    expected = literal.fidelity(A, B)
    for a, b in [
        (A, B),
        (1e-200 * A, 1e200 * B),
        (sparse.csr_array(A), 3 * B),
        (A, sparse.coo_array(B)),
        (sparse.csr_matrix(A), sparse.csc_array(B)),
    ]:
        assert sk.fidelity(a, b) == pytest.approx(expected)
    assert sk.fidelity("Y1", A.real) == pytest.approx(
        literal.fidelity(literal.pauli(3, "Y1"), A.real)
    )
    assert sk.fidelity(np.ones((1500, 1500)), np.eye(1500)) == pytest.approx(1500**-0.5)


@pytest.mark.parametrize("keep", [[], [0], [3], [1, 3], [2, 0], [0, 1, 2, 3]])
def test_partial_trace(keep):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(16, 16)) + 1j * rng.normal(size=(16, 16))
    for form in (matrix, sparse.csr_array(matrix), qutip.Qobj(matrix)):
        np.testing.assert_allclose(
            sk.partial_trace(form, keep), literal.partial_trace(matrix, keep)
        )
    psi = matrix[0]
    expected = literal.partial_trace(np.outer(psi, psi.conj()), keep)
    for form in (psi, qutip.Qobj(psi), Statevector(psi).reverse_qargs()):
        np.testing.assert_allclose(sk.partial_trace(form, keep), expected, atol=1e-13)
