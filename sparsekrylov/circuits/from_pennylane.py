"""PennyLane's circuits become a `Circuit`, gate by gate and with their global phase."""

import sys
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.gates import Gate
from sparsekrylov.circuits.layers import (
    WIDEST_MATRIX,
    Step,
    global_phase,
    joined,
    layered,
    matrix_gate,
)
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.optional import is_instance

DECLARE_WIRES = "name all wires, with qml.Identity(wires) at the start or in a QNode's device"
_SINGLE = float(np.finfo(np.float32).eps)


def read_circuit(value: Any, name: str) -> Circuit | None:
    """None if `value` is no tape or operation of PennyLane."""
    if is_instance(value, "pennylane.tape", "QuantumScript"):
        return _convert(value, None, name)
    if is_instance(value, "pennylane.operation", "Operator"):
        return _convert(sys.modules["pennylane"].tape.QuantumScript([value]), None, name)
    return None


def record(function: Any, *values: Any) -> Any:
    """The gates that a QNode or a quantum function applies, or else the function's result."""
    if (qml := sys.modules.get("pennylane")) is None:
        return function(*values)
    if isinstance(function, qml.QNode):
        tape = qml.workflow.construct_tape(function)(*values)
        return _convert(tape, function.device.wires, "the QNode")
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


def _convert(tape: Any, wires: Any, name: str) -> Circuit:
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
        return matrix_gate(op.matrix, sites(op.wires), _SINGLE if single else EPS)

    def steps(operations: Iterable[Any]) -> Iterator[Step]:
        for op in operations:
            core, wide = _core(op), len(op.wires) > WIDEST_MATRIX
            template = isinstance(core, qml.ops.Prod) or ".templates." in type(core).__module__
            if isinstance(op, qml.Barrier):
                yield None
            elif isinstance(op, qml.GlobalPhase):
                yield global_phase(-op.data[0])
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
                yield joined(steps(op.decomposition()))
            else:
                yield [whole(op)]

    sites(tape.wires)
    with qml.QueuingManager.stop_recording():
        result = layered(len(place), steps(tape.operations), name)
    result.used_wires = None if declared else tuple(wires)
    return result


def _core(op: Any) -> Any:
    """The operation under adjoints and repetitions. A fractional power has other parts."""
    ops = sys.modules["pennylane"].ops
    while isinstance(op, ops.Adjoint) or (
        isinstance(op, ops.Pow) and isinstance(op.z, int) and op.z > 0
    ):
        op = op.base
    return op


def _controlled(gate: Gate, controls: list[int], values: Iterable[Any]) -> Gate:
    job = f"a gate with {len(controls)} controls"
    memory.require(4 * gate.blocks.nbytes * 2.0 ** min(len(controls), 99), job)
    blocks = np.tile(np.eye(gate.blocks.shape[1], dtype=complex), (2 ** len(controls), 1, 1))
    blocks[int("".join(str(int(value)) for value in values), 2)] = gate.blocks[0]
    return Gate.of(blocks, [*controls, *gate.sites], gate.precision)
