"""PennyLane's operators and Qiskit's SparseObservable mean what they mean at home."""

import numpy as np
import pytest

import sparsekrylov as sk

qml = pytest.importorskip("pennylane")
info = pytest.importorskip("qiskit.quantum_info")

FIELD = np.array([[0.3, 1 - 2j], [1 + 2j, -1]])


def same_motion(H, O, matrix, observable):
    np.testing.assert_allclose(sk.evolve(H, O, 0.7), sk.evolve(matrix, observable, 0.7), atol=1e-12)


@pytest.mark.parametrize(
    "H",
    [
        qml.Hamiltonian([0.5, -1.2, 0.3], [qml.X(2) @ qml.Y(0), qml.Z(1), qml.Y(1) @ qml.X(0)]),
        qml.X(2) @ qml.X(0) + 0.4 * qml.Z(0) + 0 * qml.Identity(range(3)),
        qml.Hermitian(FIELD, 2) @ qml.X(0) + qml.Projector([1, 0], [1, 0]),
        qml.SparseHamiltonian(sk.ising(3).tocsr(), [2, 0, 1]),
        qml.spin.transverse_ising("chain", [3], coupling=0.5, h=0.3),
    ],
)
def test_wire_i_is_site_i(H):
    matrix = qml.matrix(H, wire_order=range(3))
    for O in (qml.Y(2), qml.Z(0) + 2 * qml.X(1), qml.Hermitian(FIELD, 1)):
        same_motion(H, O, matrix, qml.matrix(O, wire_order=range(3)))


def test_wires_that_cannot_be_placed_are_refused():
    for H, O, cause in [
        (qml.X("a") + qml.Z(0), "Z0", r"wires \['a'\]"),
        (qml.X(0) @ qml.X(2), "Z0", "does not act on wire 1"),
        (qml.X(1) + qml.Z(2), "Z0", "does not act on wire 0"),
        (qml.X(0) + qml.Z(1), qml.Z(2), "site 2 is out of range"),
        (1j * qml.X(0), "Z0", "not Hermitian"),
        (sk.Floquet(qml.CNOT([1, 2])), qml.Z(1), "Pauli string"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            sk.krylov_grade(H, O)


def test_a_sparse_observable_with_projectors():
    terms = [("X0", [0, 2], 0.5), ("rZ", [1, 2], -1.0), ("+", [0], 0.3), ("", [], 2.0)]
    H = info.SparseObservable.from_sparse_list(terms, 4)
    matrix = info.Operator(info.SparsePauliOp.from_sparse_observable(H)).reverse_qargs().data
    same_motion(H, info.SparseObservable.from_sparse_list([("Y", [2], 1)], 4), matrix, "Y2")


def test_long_chains_never_become_matrices():
    n = 50
    ours = sk.PauliSum(n, {f"Z{i} Z{i + 1}": 1 for i in range(n - 1)} | {"X0": 0.5, "X1": 2})
    terms = [("ZZ", [i, i + 1], 1) for i in range(n - 1)] + [("X", [0], 0.5), ("X", [1], 2)]
    bonds = qml.sum(*(qml.Z(i) @ qml.Z(i + 1) for i in range(n - 1)))
    expected = sk.lanczos_coefficients(ours, "Z0", 4).value
    for H, O in [
        (info.SparseObservable.from_sparse_list(terms, n), "Z0"),
        (bonds + 0.5 * qml.X(0) + 2 * qml.X(1), qml.Z(0)),
    ]:
        np.testing.assert_allclose(sk.lanczos_coefficients(H, O, 4).value, expected)


def test_a_jump_from_pennylane_keeps_its_wire_and_need_not_be_hermitian():
    H, lowering = sk.ising(2), 0.5 * qml.X(1) - 0.5j * qml.Y(1)
    expected = sk.evolve(sk.Lindblad(H, decay=[0, 1]), "Z1", 1)
    assert sk.evolve(sk.Lindblad(H, [lowering]), qml.Z(1), 1) == pytest.approx(expected)
    with pytest.raises(ValueError, match="not Hermitian"):
        sk.evolve(H, lowering, 1)
