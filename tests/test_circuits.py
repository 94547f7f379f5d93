"""Our own circuits, and those of Qiskit and PennyLane."""

from itertools import chain

import literal
import literal_entropy as plain
import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, library
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, SparsePauliOp
from scipy import linalg
from scipy.stats import unitary_group
from test_entropy import close

import sparsekrylov as sk


def random_layers(n, rng, widest=3):
    def gate():
        sites = rng.permutation(n)[: rng.integers(1, widest + 1)].tolist()
        return unitary_group.rvs(2 ** len(sites), random_state=rng), sites

    return [[gate() for _ in range(3)] for _ in range(3)]


def product(n, gates):
    U = np.eye(2**n)
    for matrix, sites in gates:
        U = plain.on_sites(matrix, sites, n) @ U
    return U


@pytest.mark.parametrize(("n", "widest"), [(1, 1), (3, 3), (6, 1), (7, 2), (8, 3)])
def test_matrix_state_and_entropies(n, widest):
    layers = random_layers(n, np.random.default_rng(n), widest)
    circuit, U = sk.Circuit(n, layers, phase=0.4), np.exp(0.4j) * product(n, chain(*layers))
    close(circuit.matrix(), U)
    close(circuit.state(), U[:, 0])
    close(sk.pseudo_entropy(circuit), plain.pseudo_entropy(U))
    states = [product(n, chain(*layers[:depth]))[:, 0] for depth in range(4)]
    for keep in (None, [n - 1]):
        sites = keep or list(range(n // 2))
        expected = [plain.transition_entropy(states[k + 1], states[k], sites) for k in range(3)]
        close(sk.layer_entropies(circuit, keep), expected, 1e-8)


def test_named_gates_match_qiskit():
    ours = [("H", 0), ("S", 1), ("T", 2), ("Y", 1), ("SWAP", [0, 2]), ("cnot", [2, 1])]
    ours += [("CCX", [1, 2, 0]), ("CP", [0, 1], 0.3), ("CRY", [2, 0], 0.5), ("RZX", [1, 2], 0.7)]
    theirs = QuantumCircuit(3)
    for name, sites, *angle in ours:
        getattr(theirs, name.lower().replace("not", "x"))(*angle, *np.ravel(sites).tolist())
    close(sk.Circuit(3, [ours]).matrix(), Operator(theirs).reverse_qargs().data)


def test_structure_spares_the_matrix():
    def iqp(x):
        s, n = 2 * np.pi * x, len(x)
        hadamards, c = [("H", i) for i in range(n)], np.pi - s
        pairs = [("RZZ", [i, j], 2 * c[i] * c[j]) for i in range(n) for j in range(i)]
        return sk.Circuit(n, [hadamards, pairs, [("RZ", i, 2 * s[i]) for i in range(n)], hadamards])

    x = np.random.default_rng(0).random(24)
    close(sk.pseudo_entropy(iqp(x[:16])), sk.feature_entropy([x[:16]], "iqp", "unit"), 1e-9)
    turns = sk.Circuit(24, [[("RX", i, 2 * np.arcsin(x[i] ** 0.5)) for i in range(24)]])
    close(sk.pseudo_entropy(turns), sk.feature_entropy([x], "angle", "unit"), 1e-9)
    moves = [("CX", [i, i + 1]) for i in range(6)] + [("T", 3), ("Y", 0), ("RZZ", [1, 5], 0.3)]
    V = random_layers(7, np.random.default_rng(0))[0]
    back = [(matrix.conj().T, sites) for matrix, sites in V[::-1]]
    for layers in ([moves], [V, moves, back], [V, moves, back[::-1]], [V, back], []):
        circuit = sk.Circuit(7, layers)
        close(sk.pseudo_entropy(circuit), plain.pseudo_entropy(circuit.matrix()))


@pytest.mark.parametrize("n", [1, 3, 6])
def test_qiskit_circuits(n):
    circuit = random_circuit(n, 4, seed=n)
    inner = QuantumCircuit(n, global_phase=0.3)
    inner.h(0)
    inner.barrier()
    inner.unitary(unitary_group.rvs(2**n, random_state=0), range(n)[::-1])
    circuit.append(inner.to_instruction(), range(n))
    circuit.append(library.QFTGate(n), range(n))
    circuit.append(library.GlobalPhaseGate(0.2), [])
    circuit.global_phase = 1.1
    U = Operator(circuit).reverse_qargs().data
    close(sk.pseudo_entropy(circuit), plain.pseudo_entropy(U))
    close(sk.Floquet(circuit).unitary.matrix.toarray(), U)
    close(sk.pseudo_entropy(library.SGate()), 1.1107207345396)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")  # Qiskit's own
def test_wide_evolution_gates_are_exact():
    H = SparsePauliOp(["XXXXI", "ZIIIZ", "IIIZI"])
    expected = plain.pseudo_entropy(linalg.expm(-0.8j * H.to_matrix()))
    close(sk.pseudo_entropy(library.PauliEvolutionGate(H, 0.8)), expected)
    terms = qml.prod(*map(qml.X, range(4))) + qml.Z(0) @ qml.Z(4) + qml.Z(3)
    close(sk.pseudo_entropy(qml.evolve(terms, 0.8)), expected)


@pytest.mark.parametrize("n", [3, 6])
def test_pennylane_circuits(n):
    x = np.linspace(0.1, 1, n)

    def function(x):
        qml.CRX(x[0], wires=[2, 0])
        qml.GlobalPhase(0.4)
        qml.IQPEmbedding(x, wires=range(n))
        qml.ctrl(qml.GlobalPhase(0.3), 1)
        qml.adjoint(qml.QFT(range(n)))
        return qml.expval(qml.Z(0))

    tape = qml.tape.make_qscript(function)(x)
    U = qml.matrix(tape, wire_order=range(n))
    close(sk.Floquet(tape).unitary.matrix.toarray(), U)
    close([sk.pseudo_entropy(tape), *sk.feature_entropy([x], function)], plain.pseudo_entropy(U))
    device = qml.device("default.qubit", wires=n + 1)
    wider = plain.pseudo_entropy(np.kron(U, np.eye(2)))
    close(sk.feature_entropy([x], qml.QNode(function, device)), wider)
    close(sk.pseudo_entropy(qml.QNode(lambda: function(x), device)), wider)
    close(sk.pseudo_entropy(qml.CNOT(["b", "a"])), -1.5707963267949j)
    assert sk.krylov_grade(sk.Floquet(qml.RX(0.3, 0)), "Z0").value == 2


def test_foreign_layers():
    gates = [("RY", 0, 0.4), ("RY", 1, 0.9), ("RXX", [0, 1], 0.6), ("RZZ", [0, 1], 1.0)]
    circuit = QuantumCircuit(2)
    for name, sites, angle in gates:
        getattr(circuit, name.lower())(angle, *np.ravel(sites).tolist())
    expected = sk.layer_entropies(sk.Circuit(2, [gates[:2], gates[2:3], gates[3:]]))
    close(sk.layer_entropies(circuit), expected)
    ops = [qml.RY(0.9, 1), qml.RY(0.4, 0), qml.IsingXX(0.6, [0, 1]), qml.IsingZZ(1.0, [0, 1])]
    close(sk.layer_entropies(qml.tape.QuantumScript(ops)), expected)
    barred = qml.tape.QuantumScript([*ops[:3], qml.Barrier([0, 1]), ops[3]])
    close(sk.layer_entropies(barred), [0, expected[2]])


def test_floquet_takes_circuits_and_propagators():
    H = literal.pauli(3, {"X0 X1": 0.6, "X1 X2": 0.9, "Z0": 0.5, "Z1": 0.3, "Z2": 0.2})
    close(sk.Floquet(sk.Propagator(H, 0.7)).unitary.matrix.toarray(), linalg.expm(-0.7j * H))
    assert sk.krylov_grade(sk.Floquet(sk.Propagator(H, 0.7)), "Z0") == sk.krylov_grade(H, "Z0")
    assert sk.krylov_grade(sk.Floquet(sk.Circuit(2, [[("RX", 1, 0.3)]])), "Z1").value == 2


def qiskit_with(action):
    circuit = QuantumCircuit(1, 1)
    action(circuit)
    return circuit


def joined(n):
    return sk.Circuit(n, [[("RXX", [i, i + 1], 0.3) for i in range(n - 1)]])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sk.Circuit(2, [("H", 0)]), TypeError, "a layer is a list of gates"),
        (lambda: sk.Circuit(2, [[("Q", 0)]]), ValueError, "name must be"),
        (lambda: sk.Circuit(2, [[("RX", 0)]]), ValueError, "takes an angle"),
        (lambda: sk.Circuit(2, [[("RX", 0, np.nan)]]), ValueError, "finite"),
        (lambda: sk.Circuit(2, [[("H", 2)]]), ValueError, "range 0 to 1"),
        (lambda: sk.Circuit(2, [[("CZ", [1, 1])]]), ValueError, "twice"),
        (lambda: sk.Circuit(2, [[("CZ", 0)]]), ValueError, "does not fit"),
        (lambda: sk.Circuit(2, [[(np.ones((2, 2)), 1)]]), ValueError, r"\[1\] is not unitary"),
        (lambda: qiskit_with(lambda c: c.measure(0, 0)), ValueError, "measure"),
        (lambda: qiskit_with(lambda c: c.reset(0)), ValueError, "reset"),
        (lambda: qiskit_with(lambda c: c.rx(Parameter("a"), 0)), ValueError, "free parameters"),
        (lambda: qml.BitFlip(0.1, 0), ValueError, "BitFlip"),
        (lambda: qml.RX(np.array([0.1, 0.2]), 0), ValueError, "batch"),
        (lambda: qml.X(0) + qml.Z(0), ValueError, "not unitary"),
        (lambda: lambda: qml.cond(qml.measure(0), qml.X)(1), ValueError, "unitary gates"),
        (lambda: joined(40), MemoryError, "40 qubits"),
        (lambda: joined(22), MemoryError, "22 entangled qubits"),
    ],
)
def test_errors(make, error, message):
    with pytest.raises(error, match=message):
        sk.pseudo_entropy(make())
