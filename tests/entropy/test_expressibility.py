"""Expressibility, entangling capability, and circuits evaluated for all samples at once."""

import math

import numpy as np
import pytest
from literal_entropy import close
from scipy.stats import entropy

import sparsekrylov as sk
from sparsekrylov.circuits.batch import batched_states
from sparsekrylov.circuits.unitary import ParametrisedCircuit

VALUES = np.random.default_rng(0).uniform(0, 2 * np.pi, (70, 3))


def haar_state(theta):
    """Box and Muller's normal numbers, from uniform ones."""
    size, phase = theta.reshape(2, -1)
    return np.sqrt(-np.log(size / (2 * np.pi))) * np.exp(1j * phase)


def circuit(a, b=0.3, c=0.5):
    gates = [("H", 0), ("RY", 2, a), ("CRX", [2, 1], b), ("RZY", [1, 0], c), ("CNOT", [2, 0])]
    return sk.Circuit(3, [gates, [("CP", [0, 1], a), ("RX", 1, c)]])


def singly(function):
    return np.array([ParametrisedCircuit(function).state(row.copy(), "") for row in VALUES])


def same_states(found, expected):
    close(found * np.vecdot(found, expected)[:, None], expected)


def caught(x):
    try:
        return circuit(x[0] if x[0] > 6.1 else 0.0)
    except Exception:
        return circuit(0.0)


def test_errors_cover_the_truth():
    for bins, samples in [(75, 500), (1000, 100)]:
        found = sk.expressibility(haar_state, 8, samples, bins)
        assert 0 < found.value < 2 * found.error < 4 * found.value
    edges = np.linspace(0, 1, 11)  # H then RZ has the arcsine law
    truth = entropy(np.diff(np.arcsin(edges**0.5)), np.ones(10))
    found = sk.expressibility(lambda t: sk.Circuit(1, [[("H", 0), ("RZ", 0, t[0])]]), 1, bins=10)
    assert abs(found - truth) < 3 * found.error < truth / 3
    Q = sk.entangling_capability(haar_state, 16, 500)
    assert abs(Q - 6 / 9) < 3 * Q.error < 0.03  # (D - 2) / (D + 1)


def test_meyer_wallach_of_known_states():
    W = np.eye(8)[[1, 2, 4]].sum(axis=0)
    for state, expected in [(W, 8 / 9), ([1, 0, 0, 1j], 1), ([1, 1j, 1, 1j], 0)]:
        close(sk.entangling_capability(lambda _, state=state: state, 0, 2), expected)


def test_both_measures_of_a_data_set():
    X = VALUES / 7
    row = sk.compare_feature_maps(X, maps="iqp", scale="unit").iloc[0]
    pairs = sk.fidelity_kernel(X, "iqp", "unit")[np.triu_indices(70, 1)]
    counts, edges = np.histogram(pairs, 75, (0, 1))
    close(row.expressibility, entropy(counts, -np.diff((1 - edges) ** 7)))
    Q = [sk.entangling_capability(lambda _, x=x: sk.encode(x, "iqp", "unit"), 0, 2) for x in X]
    close(row.meyer_wallach, np.mean([q.value for q in Q]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: circuit(*x),
        lambda x: circuit(*(x - x.mean())),
        lambda x: circuit(*(np.tri(3) @ np.sin(x))),
        lambda x: circuit(np.linalg.norm(x), 2 ** -x[1], np.float64(3) / x[2] % 1),
        lambda x: circuit(2 * np.arcsin((x[0] / 7) ** 0.5), (np.pi - x).prod(), abs(1 - x[2])),
    ],
)
def test_arithmetic_is_batched(function):
    same_states(batched_states(function, VALUES), singly(function))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: circuit(x[0] if x[1] > 6.1 else 0.0),
        lambda x: circuit(*np.sort(x)),
        lambda x: circuit(*(x / x.max())),
        lambda x: circuit(math.sin(x[0])),
        lambda x: circuit(x[0] if isinstance(x[0], float) else 0.0),
        lambda x: circuit(*x).state(),
        lambda x: circuit(*x).matrix(),
        lambda x: sk.Circuit(1, [[(np.diag([1, np.exp(1j * x[0])]), 0)]]),
        caught,
    ],
)
def test_other_functions_go_one_sample_at_a_time(function):
    same_states(ParametrisedCircuit(function).states(VALUES, str), singly(function))


def test_a_function_that_draws_numbers_is_not_batched():
    rng = np.random.default_rng(0)
    assert batched_states(lambda x: circuit(x[0] + (rng.random() < 1e-3)), VALUES) is None


def test_a_bad_sample_is_an_error():
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="finite"):
        ParametrisedCircuit(lambda x: circuit(np.arcsin(x[0] / 6.1))).states(VALUES, str)


def test_qiskit_parameters_are_batched():
    from qiskit import QuantumCircuit, transpile
    from qiskit.circuit import ParameterVector
    from qiskit.circuit.library import PauliEvolutionGate, zz_feature_map
    from qiskit.quantum_info import SparsePauliOp

    a, b, c = ParameterVector("t", 3)
    qc = QuantumCircuit(3, global_phase=a)
    qc.h([0, 1])
    qc.u(a, 0.4, b * c, 2)
    qc.rzx(a * a, 2, 0)
    qc.cry(b.sin() + abs(c - 3), 1, 2)
    qc.crz(c / 2, 0, 1, ctrl_state=0)
    qc.cu(a, b, c, a - b, 1, 0)
    qc.r(a, b, 1)
    qc.append(zz_feature_map(3).assign_parameters([c, a, b]).to_gate(), [2, 0, 1])
    line = [[0, 1], [1, 2]]
    routed = transpile(
        zz_feature_map(3), basis_gates=["u", "cx"], coupling_map=line, seed_transpiler=0
    )
    for each in (qc, routed):
        same_states(batched_states(each, VALUES), singly(each))
    qc.append(PauliEvolutionGate(SparsePauliOp(["XI", "ZZ"]), a), [0, 1])
    assert batched_states(qc, VALUES) is None


def test_an_idle_circuit_has_no_error():
    assert sk.expressibility(lambda theta: np.eye(2), 1, samples=10).error < 1e-12
