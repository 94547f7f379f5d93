"""Qiskit and PennyLane circuits become a `Circuit`, gate by gate and with their global phase."""

import sys
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.operators.circuit import Circuit
from sparsekrylov.operators.convert import is_instance
from sparsekrylov.operators.gates import Gate

_WIDEST = 3  # an operation on more qubits is taken apart, if it can be
_EXACT_ONLY_WHOLE = ("unitary", "PauliEvolution")  # their parts are a synthesis, or Trotter steps
Step = tuple[list[int], list[Gate]] | None  # an operation's sites and gates; None is a barrier


def foreign_circuit(value: Any, name: str) -> Circuit | None:
    """None if `value` is no circuit of Qiskit or PennyLane."""
    if is_instance(value, "qiskit", "QuantumCircuit"):
        return _from_qiskit(value, name)
    if is_instance(value, "qiskit.circuit", "Instruction"):
        circuit = sys.modules["qiskit"].QuantumCircuit(value.num_qubits, value.num_clbits)
        circuit.append(value, circuit.qubits, circuit.clbits)
        return _from_qiskit(circuit, name)
    if is_instance(value, "pennylane.tape", "QuantumScript"):
        return _from_pennylane(value, None, name)
    if is_instance(value, "pennylane.operation", "Operator"):
        return _from_pennylane(sys.modules["pennylane"].tape.QuantumScript([value]), None, name)
    return None


def call(function: Any, *values: Any) -> Any:
    """What a function of parameters stands for. QNodes and quantum functions are recorded."""
    if is_instance(function, "qiskit", "QuantumCircuit"):
        if (given := np.size(values)) != function.num_parameters:
            raise ValueError(f"the circuit has {function.num_parameters} parameters, got {given}")
        return function.assign_parameters(np.ravel(values))
    if not callable(function):
        raise TypeError(f"expected a function that returns a circuit, got {function!r}")
    if (qml := sys.modules.get("pennylane")) is None:
        return function(*values)
    if isinstance(function, qml.QNode):
        tape = qml.workflow.construct_tape(function)(*values)
        return _from_pennylane(tape, function.device.wires, "the QNode")
    with qml.queuing.AnnotatedQueue() as queue:
        result = function(*values)
    last = result[-1] if isinstance(result, list | tuple) and result else result
    queued = qml.operation.Operator, qml.measurements.MeasurementProcess, type(None)
    if len(queue) and isinstance(last, queued):
        return qml.tape.QuantumScript.from_queue(queue)
    return result


def _layered(qubits: int, steps: Iterable[Step], name: str) -> Circuit:
    """Barriers end the layers. Without any, each operation joins the earliest layer it can."""
    if not qubits:
        raise ValueError(f"{name} is a circuit without qubits")
    steps = list(steps)
    barriers, depth, floor = None in steps, [0] * qubits, 0
    layers: dict[int, list[Gate]] = {}
    for step in steps:
        if step is None:
            floor += 1
            continue
        sites, gates = step
        level = floor if barriers else max((depth[site] for site in sites), default=0)
        layers.setdefault(level, []).extend(gates)
        for site in sites:
            depth[site] = level + 1
    return Circuit(qubits, [layers[level] for level in sorted(layers)])


def _matrix_gate(matrix: Callable[[], Any], sites: list[int]) -> Gate:
    memory.require(64 * 4.0 ** min(len(sites), 99), f"a gate on {len(sites)} qubits")
    gate = Gate.of(matrix(), sites)
    if gate.blocks.shape != (1, 2 ** len(sites), 2 ** len(sites)):
        raise ValueError("a circuit takes one value for each parameter, got a batch of them")
    return gate


def _phase(angle: Any) -> list[Gate]:
    return [Gate.of(np.exp(1j * float(angle)), [])] if angle else []


def _from_qiskit(circuit: Any, name: str) -> Circuit:
    from qiskit import QiskitError
    from qiskit.quantum_info import Operator

    def steps(circuit: Any, outer: Any) -> Iterator[Step]:
        place = dict(zip(circuit.qubits, outer, strict=True))
        for item in circuit.data:
            sites = [place[qubit] for qubit in item.qubits]
            yield None if item.name == "barrier" else (sites, gates(item, sites))

    def gates(item: Any, sites: list[int]) -> list[Gate]:
        # Qiskit's first qubit is the rightmost factor.
        if item.is_standard_gate():
            return [Gate.of(item.matrix, sites[::-1])]
        operation = item.operation
        whole = len(sites) <= _WIDEST or item.name in _EXACT_ONLY_WHOLE
        if whole or (inner := getattr(operation, "definition", None)) is None:
            return [_matrix_gate(lambda: Operator(operation).data, sites[::-1])]
        parts = [gate for step in steps(inner, sites) if step for gate in step[1]]
        return parts + _phase(inner.global_phase)

    try:
        if circuit.num_parameters:
            raise TypeError("it has free parameters; bind them with assign_parameters")
        qubits = circuit.num_qubits
        result = _layered(qubits, steps(circuit, range(qubits)), name)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"{name} must be a circuit of bound, unitary gates: {error}") from None
    result.phase = float(circuit.global_phase)
    return result


def _from_pennylane(tape: Any, wires: Any, name: str) -> Circuit:
    """The sites are the device's wires, or else the tape's, sorted if they are numbers."""
    import pennylane as qml

    if wires is None:
        numbered = all(isinstance(wire, Integral) for wire in tape.wires)
        wires = sorted(tape.wires) if numbered else tape.wires
    place = {wire: site for site, wire in enumerate(wires)}
    if missing := [wire for wire in tape.wires if wire not in place]:
        raise ValueError(f"{name} uses the wires {missing}, which its device lacks")

    def gates(op: Any) -> list[Gate]:
        if isinstance(op, qml.GlobalPhase):
            return _phase(-op.data[0])
        if isinstance(op, qml.Barrier | qml.Snapshot | qml.Identity):
            return []
        whole = len(op.wires) <= _WIDEST or isinstance(op, qml.QubitUnitary | qml.ops.Exp)
        if not isinstance(op, qml.ops.Conditional):
            if op.has_matrix and (whole or not op.has_decomposition):
                return [_matrix_gate(op.matrix, [place[wire] for wire in op.wires])]
            if op.has_decomposition:
                return [gate for part in op.decomposition() for gate in gates(part)]
        raise ValueError(f"{name} must be a circuit of unitary gates, but it holds {op.name}")

    def step(op: Any) -> Step:
        return None if isinstance(op, qml.Barrier) else ([place[w] for w in op.wires], gates(op))

    # A global phase makes no layer of its own.
    phases = [op for op in tape.operations if isinstance(op, qml.GlobalPhase)]
    others = [op for op in tape.operations if not isinstance(op, qml.GlobalPhase)]
    with qml.QueuingManager.stop_recording():
        result = _layered(len(place), map(step, others), name)
    result.phase = -sum(float(op.data[0]) for op in phases)
    return result
