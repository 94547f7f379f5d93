"""Objects of other libraries mean what they mean at home."""

import zipfile

import literal
import numpy as np
import pennylane as qml
import pytest
import qutip
from qiskit import QuantumCircuit, transpile
from qiskit import quantum_info as info
from qiskit.circuit.library import CXGate
from qiskit.circuit.random import random_circuit
from quspin.basis import boson_basis_1d, spin_basis_1d
from quspin.operators import hamiltonian

import sparsekrylov as sk

CAVITY = qutip.tensor(qutip.sigmax(), qutip.position(4)) + qutip.tensor(
    qutip.sigmaz(), qutip.num(4)
)


def test_qutip_factors_must_be_those_of_h():
    O, state = qutip.tensor(qutip.sigmaz(), qutip.qeye(4)), qutip.basis([2, 4], [1, 0])
    np.testing.assert_allclose(
        sk.evolve(CAVITY, O, 1), literal.evolve(CAVITY.full(), O.full(), 1), atol=1e-12
    )
    assert (
        sk.spread_complexity(CAVITY, state, 1).value
        == sk.spread_complexity(CAVITY, state.full(), 1).value
    )
    for call in [
        lambda: sk.evolve(CAVITY, O.permute([1, 0]), 1),
        lambda: sk.evolve(sk.Floquet((1j * CAVITY).expm()), O.permute([1, 0]), 1),
        lambda: sk.evolve(CAVITY, info.Pauli("ZII"), 1),
        lambda: sk.evolve(sk.ising(3), O, 1),
        lambda: sk.fidelity(CAVITY, O.permute([1, 0])),
        lambda: sk.spread_complexity(CAVITY, state.permute([1, 0]), 1),
        lambda: sk.transition_entropy(state, qutip.basis([4, 2], [2, 0])),
        lambda: sk.Reservoir(sk.ising(3), "Z0", T=1, V=2, initial_state=state),
    ]:
        with pytest.raises(ValueError, match="dimensions"):
            call()
    with pytest.raises(ValueError, match="to itself"):
        sk.System(qutip.Qobj(np.eye(8), dims=[[2, 4], [4, 2]]))


def test_quspin_and_qutip_agree_on_spins_but_not_on_bosons():
    quiet = {"check_herm": False, "check_symm": False, "check_pcon": False}
    spins = hamiltonian([["z", [[1, 0]]]], [], basis=spin_basis_1d(2, S="1"), **quiet)
    assert sk.fidelity(spins, qutip.tensor(qutip.jmat(1, "z"), qutip.qeye(3))) == pytest.approx(1)
    bosons = hamiltonian([["n", [[1, 0]]]], [], basis=boson_basis_1d(2, sps=3), **quiet)
    with pytest.raises(ValueError, match="same sites"):
        sk.fidelity(bosons, qutip.tensor(qutip.num(3), qutip.qeye(3)))


def test_a_space_with_limited_excitations_has_no_qubits():
    a = qutip.enr_destroy([2, 2, 2], 1)
    H, O = a[0].dag() * a[1] + a[1].dag() * a[0], a[0].dag() * a[0]
    np.testing.assert_allclose(
        sk.evolve(H, O, 1), literal.evolve(H.full(), O.full(), 1), atol=1e-12
    )
    state = qutip.enr_fock([2, 2, 2], 1, [1, 0, 0])
    for call in (lambda: sk.evolve(H, "Z0", 1), lambda: sk.partial_trace(state, [0])):
        with pytest.raises(ValueError, match="limited excitations"):
            call()


def test_an_operator_ket_is_its_operator():
    rho = qutip.rand_dm([2, 2], seed=0)
    stacked = qutip.operator_to_vector(rho)
    assert sk.von_neumann_entropy(stacked) == pytest.approx(qutip.entropy_vn(rho))
    np.testing.assert_allclose(sk.partial_trace(stacked, [1]), rho.ptrace(1).full(), atol=1e-14)


def test_qiskit_gates_keep_their_qubits_and_channels_are_no_operators():
    expected = sk.Circuit(2, [[("CNOT", [0, 1])]]).matrix()
    np.testing.assert_allclose(sk.evolve(sk.ising(2), CXGate(), 0), expected, atol=1e-14)
    with pytest.raises(TypeError, match="channel"):
        sk.System(info.SuperOp(np.eye(4)))


@pytest.mark.parametrize("qubits", [4, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_transpiled_circuit_is_the_unitary_that_was_transpiled(seed, qubits):
    circuit = random_circuit(4, 5, max_operands=2, seed=seed)
    line = [[i, i + 1] for i in range(qubits - 1)]
    options = {"initial_layout": [2, 0, 3, 1], "optimization_level": seed, "seed_transpiler": 1}
    routed = transpile(circuit, basis_gates=["cx", "u"], coupling_map=line, **options)
    expected = np.kron(info.Operator(circuit).reverse_qargs().data, np.eye(2 ** (qubits - 4)))
    np.testing.assert_allclose(sk.Floquet(routed).unitary.matrix.toarray(), expected, atol=1e-9)


def test_bit_strings_and_wire_order_are_as_the_manual_says():
    assert spin_basis_1d(3).index("100") == int("011", 2)
    assert sk.partial_trace(info.Statevector.from_label("001"), [0])[1, 1] == 1
    tape = qml.tape.QuantumScript([qml.X(1), qml.Z(0)])
    ours = sk.Floquet(tape).unitary.matrix.toarray()
    np.testing.assert_allclose(ours, qml.matrix(tape, wire_order=[0, 1]))
    assert list(tape.wires) == [1, 0]


@pytest.mark.parametrize(
    "U",
    [
        QuantumCircuit(2),
        CXGate(),
        qml.CNOT([0, 1]),
        qml.tape.QuantumScript([qml.X(0)]),
        sk.Circuit(2),
        lambda: qml.X(0),
        sk.Propagator(np.eye(2), 1),
        np.diag([1, 1j]),
    ],
)
def test_a_unitary_given_as_h_is_pointed_to_floquet(U):
    with pytest.raises((TypeError, ValueError), match=r"Floquet\(U\)"):
        sk.krylov_grade(U, "Z0")


def test_intact_files_of_other_formats_are_not_called_damaged(tmp_path):
    np.savetxt(tmp_path / "H.csv", np.eye(2))
    np.savetxt(tmp_path / "H.npy", np.eye(2))
    with zipfile.ZipFile(tmp_path / "H.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    remedies = {
        "csv": "loadtxt",
        "xlsx": "read_excel",
        "npy": "text",
    }
    for suffix, remedy in remedies.items():
        with pytest.raises(ValueError, match=remedy) as error:
            sk.load_matrix(tmp_path / f"H.{suffix}")
        assert "is damaged" not in str(error.value)


def test_other_forms_of_dynamics_are_named():
    from quspin.operators import exp_op

    with pytest.raises(ValueError, match="time-dependent"):
        sk.System([qutip.sigmaz(), [qutip.sigmax(), "cos(t)"]])
    with pytest.raises(TypeError, match=r"Propagator\(H, t\)"):
        sk.Floquet(exp_op(sk.ising(2), a=-1j))
