"""Qiskit and PennyLane circuits become a `Circuit`, gate by gate and with their global phase."""

import sys
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.gates import Gate
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.convert import is_instance

DECLARE_WIRES = "name all wires, with qml.Identity(wires) at the start or in a QNode's device"
_WIDEST = 3  # a gate on more qubits is spared its matrix, if it can be
_EXACT_ONLY_WHOLE = ("unitary", "PauliEvolution")  # their parts are a synthesis, or Trotter steps
_SINGLE = float(np.finfo(np.float32).eps)
Step = list[Gate] | None  # the gates of one operation; None is a barrier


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
    if result is None:
        raise ValueError(
            f"the function gave neither a circuit nor a gate; return one or, in PennyLane, "
            f"{DECLARE_WIRES}"
        )
    return result


def _layered(qubits: int, steps: Iterable[Step], name: str) -> Circuit:
    """Barriers end the layers. Without any, each operation joins the earliest layer it can."""
    if not qubits:
        raise ValueError(f"{name} is a circuit without qubits")
    steps = list(steps)
    barriers, depth, floor, phase = None in steps, [0] * qubits, 0, 0.0
    layers: dict[int, list[Gate]] = {}
    for step in steps:
        if step is None:
            floor += 1
        elif sites := {site for gate in step for site in gate.sites.tolist()}:
            level = floor if barriers else max(depth[site] for site in sites)
            layers.setdefault(level, []).extend(step)
            for site in sites:
                depth[site] = level + 1
        else:  # a global phase makes no layer of its own
            phase += sum(np.angle(gate.blocks.item()) for gate in step)
    return Circuit(qubits, [layers[level] for level in sorted(layers)], phase)


def _joined(steps: Iterable[Step]) -> list[Gate]:
    return [gate for step in steps for gate in step or ()]


def _matrix_gate(matrix: Callable[[], Any], sites: list[int], precision: float = EPS) -> Gate:
    memory.require(64 * 4.0 ** min(len(sites), 99), f"a gate on {len(sites)} qubits")
    gate = Gate.of(matrix(), sites, precision)
    if gate.blocks.shape != (1, 2 ** len(sites), 2 ** len(sites)):
        raise ValueError("a circuit takes one value for each parameter, got a batch of them")
    return gate


def _controlled(gate: Gate, controls: list[int], values: Iterable[Any]) -> Gate:
    job = f"a gate with {len(controls)} controls"
    memory.require(4 * gate.blocks.nbytes * 2.0 ** min(len(controls), 99), job)
    blocks = np.tile(np.eye(gate.blocks.shape[1], dtype=complex), (2 ** len(controls), 1, 1))
    blocks[int("".join(str(int(value)) for value in values), 2)] = gate.blocks[0]
    return Gate.of(blocks, [*controls, *gate.sites], gate.precision)


def _phase(angle: Any) -> list[Gate]:
    return [Gate.of(np.exp(1j * float(angle)), [])] if angle else []


def _from_qiskit(circuit: Any, name: str) -> Circuit:
    from qiskit import QiskitError
    from qiskit.quantum_info import Operator

    def steps(circuit: Any, outer: Any) -> Iterator[Step]:
        place = dict(zip(circuit.qubits, outer, strict=True))
        yield _phase(circuit.global_phase)
        for item in circuit.data:
            sites = [place[qubit] for qubit in item.qubits]
            if item.name == "barrier":
                yield None
            elif item.is_standard_gate():  # Qiskit's first qubit is the rightmost factor
                yield [Gate.of(item.matrix, sites[::-1])]
            else:
                yield from unwrapped(item.operation, sites)

    def unwrapped(operation: Any, sites: list[int]) -> Iterator[Step]:
        core = getattr(operation, "base_gate", operation)
        one_gate = hasattr(core, "__array__") and not core.name.startswith("qft")
        whole = (one_gate and len(sites) <= _WIDEST) or operation.name in _EXACT_ONLY_WHOLE
        if whole or (inner := getattr(operation, "definition", None)) is None:
            yield [_matrix_gate(lambda: Operator(operation).data, sites[::-1])]
        elif one_gate:
            yield _joined(steps(inner, sites))
        else:
            yield from steps(inner, sites)

    try:
        if circuit.num_parameters:
            raise TypeError("it has free parameters; bind them with assign_parameters")
        return _layered(circuit.num_qubits, steps(circuit, range(circuit.num_qubits)), name)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"{name} must be a circuit of bound, unitary gates: {error}") from None


def _from_pennylane(tape: Any, wires: Any, name: str) -> Circuit:
    """The sites are the device's wires, or else the tape's, sorted if they are numbers."""
    import pennylane as qml

    if not (declared := wires is not None):
        numbered = all(isinstance(wire, Integral) for wire in tape.wires)
        wires = sorted(tape.wires) if numbered else tape.wires
    place = {wire: site for site, wire in enumerate(wires)}

    def sites(wires: Any) -> list[int]:
        if missing := [wire for wire in wires if wire not in place]:
            raise ValueError(
                f"{name} uses the wires {missing}, which are not its own; {DECLARE_WIRES}"
            )
        return [place[wire] for wire in wires]

    def whole(op: Any) -> Gate:
        single = any(qml.math.get_dtype_name(p) in ("float32", "complex64") for p in op.data)
        return _matrix_gate(op.matrix, sites(op.wires), _SINGLE if single else EPS)

    def steps(operations: Iterable[Any]) -> Iterator[Step]:
        for op in operations:
            core, wide = _pennylane_core(op), len(op.wires) > _WIDEST
            template = isinstance(core, qml.ops.Prod) or ".templates." in type(core).__module__
            if isinstance(op, qml.Barrier):
                yield None
            elif isinstance(op, qml.GlobalPhase):
                yield _phase(-op.data[0])
            elif isinstance(op, qml.Snapshot | qml.Identity):
                continue
            elif isinstance(op, qml.ops.Conditional) or not (op.has_matrix or op.has_decomposition):
                raise ValueError(
                    f"{name} must be a circuit of unitary gates, but it holds {op.name}"
                )
            elif not op.has_matrix or (template and op.has_decomposition):
                yield from steps(op.decomposition())
            elif wide and isinstance(op, qml.ops.Controlled) and op.base.wires:
                yield [_controlled(whole(op.base), sites(op.control_wires), op.control_values)]
            elif wide and isinstance(core, qml.MultiRZ | qml.PauliRot):
                yield _joined(steps(op.decomposition()))
            else:
                yield [whole(op)]

    sites(tape.wires)
    with qml.QueuingManager.stop_recording():
        result = _layered(len(place), steps(tape.operations), name)
    result.used_wires = None if declared else tuple(wires)
    return result


def _pennylane_core(op: Any) -> Any:
    """The operation under adjoints and repetitions. A fractional power has other parts."""
    ops = sys.modules["pennylane"].ops
    while isinstance(op, ops.Adjoint) or (
        isinstance(op, ops.Pow) and isinstance(op.z, int) and op.z > 0
    ):
        op = op.base
    return op
