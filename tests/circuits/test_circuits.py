"""Our own circuits, and those of Qiskit and PennyLane."""

from itertools import chain

import literal
import literal_entropy as plain
import numpy as np
import pennylane as qml
import pytest
from literal_entropy import close
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, library
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, SparsePauliOp
from scipy import linalg
from scipy.stats import ortho_group, unitary_group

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


@pytest.mark.parametrize("count", [3, 5])
def test_matrix_of_a_circuit_that_starts_with_diagonal_gates(count):
    rng = np.random.default_rng(0)
    gates = [(np.diag(np.exp(1j * rng.random(2 ** len(x)))), x) for x in ([7, 0], [3], [1, 6, 2])]
    gates = [*gates, (unitary_group.rvs(4, random_state=0), [0, 3]), gates[0]][:count]
    close(sk.Circuit(8, [gates], phase=0.4).matrix(), np.exp(0.4j) * product(8, gates))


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


@pytest.mark.parametrize("n", [2, 4])
def test_templates_count_as_their_gates(n):
    x, weights = np.linspace(0.2, 0.9, n), np.linspace(0.1, 2, 6 * n).reshape(2, n, 3)
    flat, wrapped = library.zz_feature_map(n).assign_parameters(x), QuantumCircuit(n)
    flat.global_phase = 0.3
    wrapped.append(flat.to_gate(), range(n))
    pairs = [(wrapped, flat)]
    for op in (qml.IQPEmbedding(x, range(n), 2), qml.StronglyEntanglingLayers(weights, range(n))):
        for each in (op, qml.adjoint(op)):
            pairs.append((each, qml.tape.QuantumScript(each.decomposition())))
        pairs.append((qml.tape.QuantumScript([qml.Identity(range(n)), op]), pairs[-2][1]))
    for template, gates in pairs:
        expected = sk.layer_entropies(gates)
        assert len(expected) > 3 and expected.any()
        close(sk.layer_entropies(template), expected)
        close(sk.pseudo_entropy(template), sk.pseudo_entropy(gates))


@pytest.mark.parametrize(
    "make",
    [
        lambda: qml.MultiControlledX(range(5), work_wires=[5, 6], work_wire_type="zeroed"),
        lambda: qml.MultiControlledX([4, 0, 2, 1], [1, 0, 0], work_wires=[8, 9]),
        lambda: qml.ctrl(qml.IsingXY(0.3, [5, 1]), [3, 0], [0, 1], work_wires=[8]),
        lambda: qml.pow(qml.MultiRZ(7.0, range(4)), 0.5),
        lambda: qml.adjoint(qml.PauliRot(0.3, "XIYZ", range(4))),
        lambda: qml.GroverOperator(range(5), work_wires=[5, 6]),
        lambda: qml.prod(qml.RX(0.3, 0), qml.CNOT([0, 1]), qml.CRY(0.2, [2, 3])),
    ],
)
def test_wide_operations_keep_their_matrices(make):
    tape = qml.tape.QuantumScript([*(qml.RY(0.3, i) for i in range(7)), make()])
    U = qml.matrix(tape, wire_order=range(7))
    close(sk.pseudo_entropy(tape), plain.pseudo_entropy(U), 1e-9)
    close(sk.Floquet(tape).unitary.matrix.toarray(), U)


def test_a_real_factor_whose_eigenvalue_one_is_turned_to_minus_one():
    for V in ortho_group.rvs(32, 5, random_state=0):
        gate = V * np.repeat([1, -1], 16) @ V.T, range(5)
        for circuit in (sk.Circuit(6, [[gate, ("Z", 5)]]), sk.Circuit(6, [[gate]], np.pi)):
            close(sk.pseudo_entropy(circuit), -4j * np.pi)


def test_wide_operations_need_no_matrix():
    flip = qml.MultiControlledX(range(16), work_wires=[16, 17])
    close(sk.pseudo_entropy(flip), -1j * np.pi / 2**8)
    close(sk.pseudo_entropy(qml.MultiRZ(1.0, range(16))), 2**7 * np.sin(0.5), 1e-9)


def test_single_precision_gates():
    U, x = unitary_group.rvs(2, random_state=0), np.array([0.3, 0.25])
    for make in (
        lambda real, _: qml.RX(real(0.3), 0),
        lambda real, _: qml.AngleEmbedding(x.astype(real), [0, 1]),
        lambda real, _: qml.IQPEmbedding(x.astype(real), [0, 1]),
        lambda _, kind: qml.QubitUnitary(U.astype(kind), 0),
        lambda _, kind: sk.Circuit(7, [[(U.astype(kind), 0), ("H", 1)]]),
        lambda _, kind: sk.Circuit(1, [[((U * [1, -1] @ U.conj().T).astype(kind), 0)]]),
    ):
        single, double = make(np.float32, "c8"), make(np.float64, "c16")
        close(sk.pseudo_entropy(single), sk.pseudo_entropy(double), 1e-5)
    with pytest.raises(ValueError, match=r"sites \[1\] is not unitary"):
        sk.Circuit(2, [[(U.astype("c8"), 0), (U + 1e-7, 1)]])


def test_wires_that_depend_on_the_row():
    def flips(x):
        for i in np.flatnonzero(x > 0.5).tolist():
            qml.X(i)

    def declared(x):
        qml.Identity(range(4))
        flips(x)

    close(sk.fidelity_kernel(np.eye(4), declared), np.eye(4))
    for call in (
        lambda: sk.fidelity_kernel(np.eye(4), flips),
        lambda: sk.feature_entropy(np.tri(4), flips),
        lambda: sk.feature_entropy(np.zeros((1, 4)), flips),
        lambda: sk.compare_feature_maps(np.eye(4), maps=flips),
        lambda: sk.expressibility(lambda t: qml.X(int(t[0])), 1, 20),
        lambda: sk.fourier_spectrum(lambda x: qml.RX(x, int(x > 3))),
        lambda: sk.transition_entropy(qml.H(0), qml.H(1)),
        lambda: sk.pseudo_entropy_distance(qml.S(0), qml.CNOT([0, 1])),
    ):
        with pytest.raises(ValueError, match=r"qml\.Identity"):
            call()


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


def random_gate(rng, sites):
    """Dense, or mixing the basis states in pairs, or cycling them, or diagonal."""
    size = 2 ** len(sites)
    U = np.diag(np.exp(1j * rng.normal(size=size)))
    match rng.integers(4):
        case 0:
            U = np.linalg.qr(rng.normal(size=(size, size)) @ U + 1j)[0]
        case 1:
            pair = rng.permutation(size)[:2]
            U[pair] = [[0.6, 0.8j], [0.8j, 0.6]] @ U[pair]
        case 2:
            U = U[rng.permutation(size)]
    return U, sites


@pytest.mark.parametrize(
    ("n", "groups"), [(1, [[0]]), (5, [range(5)]), (8, [range(4), range(4, 8)])]
)
def test_gates_of_every_pattern_act_as_their_matrices(n, groups):
    rng = np.random.default_rng(n)
    places = [rng.permutation(group)[: rng.integers(1, 4)] for group in groups * 30]
    gates = [(np.diag([1, 1j]), [n - 1]), *(random_gate(rng, sites) for sites in places)]
    U = np.exp(0.3j) * np.eye(2**n).reshape(*[2] * n, -1)
    for matrix, sites in gates:
        moved = np.moveaxis(U, sites, range(len(sites)))
        moved = (matrix @ moved.reshape(len(matrix), -1)).reshape(moved.shape)
        U = np.moveaxis(moved, range(len(sites)), sites)
    circuit = sk.Circuit(n, [gates], 0.3)
    close(circuit.matrix(), U.reshape(2**n, -1))
    close(circuit.state(), U[..., 0].ravel())
