"""Qiskit's circuits become a `Circuit`, gate by gate and with their global phase."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.gates import Gate, as_gate
from sparsekrylov.circuits.layers import (
    WIDEST_MATRIX,
    Step,
    global_phase,
    joined,
    layered,
    matrix_gate,
)
from sparsekrylov.circuits.samples import NotBatched, Samples
from sparsekrylov.operators.optional import is_instance

_EXACT_ONLY_WHOLE = ("unitary", "PauliEvolution")  # their parts are a synthesis, or Trotter steps
_ROTATIONS = {  # as our gates, each with the position of its angle; other gates are made of these
    name: [(name.upper(), 0)]
    for name in ("p", "cp", "rx", "ry", "rz", "crx", "cry", "crz", "rxx", "ryy", "rzz", "rzx")
} | {"u": [("RZ", 2), ("RY", 0), ("RZ", 1)]}


def read_circuit(value: Any, name: str) -> Circuit | None:
    """None if `value` is no circuit or gate of Qiskit."""
    if is_instance(value, "qiskit", "QuantumCircuit"):
        return _convert(value, name)
    if is_instance(value, "qiskit.circuit", "Instruction"):
        circuit = sys.modules["qiskit"].QuantumCircuit(value.num_qubits, value.num_clbits)
        circuit.append(value, circuit.qubits, circuit.clbits)
        return _convert(circuit, name)
    return None


def bind(circuit: Any, values: Any) -> Any:
    if (given := np.size(values)) != circuit.num_parameters:
        raise ValueError(f"the circuit has {circuit.num_parameters} parameters, got {given}")
    return circuit.assign_parameters(np.ravel(values))


def batched_circuit(circuit: Any, values: np.ndarray) -> Circuit:
    """One circuit for all rows of `values`, up to a global phase."""
    return _convert(circuit, "the circuit", dict(zip(circuit.parameters, values.T, strict=True)))


def _angles(expression: Any, columns: dict[Any, np.ndarray]) -> Any:
    """Its value in each sample: by its slopes if it is linear in each parameter, or else singly."""
    if not (free := [*getattr(expression, "parameters", ())]):
        return float(expression)
    if expression in columns:
        return columns[expression]
    if not re.search(r"\w\(|\*\*|/", str(expression)):  # a polynomial, written as products
        slope = expression.gradient(free[0])
        if free[0].name not in str(slope):
            slope, rest = (
                e.assign(free[0], 0) if free[0] in getattr(e, "parameters", ()) else e
                for e in (slope, expression)
            )
            return _angles(rest, columns) + columns[free[0]] * _angles(slope, columns)
    samples = zip(*(columns[parameter].tolist() for parameter in free), strict=True)
    return np.array(
        [float(expression.bind_all(dict(zip(free, row, strict=True)))) for row in samples]
    )


def _convert(circuit: Any, name: str, columns: dict[Any, np.ndarray] | None = None) -> Circuit:
    """With `columns`, the values of each free parameter, its gates are batched."""
    from qiskit import QiskitError
    from qiskit.quantum_info import Operator

    def steps(circuit: Any, outer: Any) -> Iterator[Step]:
        place = dict(zip(circuit.qubits, outer, strict=True))
        yield global_phase(0 if columns else circuit.global_phase)
        for item in circuit.data:
            sites = [place[qubit] for qubit in item.qubits]
            if item.name == "barrier":
                yield None
            elif columns and item.is_parameterized():
                yield from batched(item.operation, sites, columns)
            elif item.is_standard_gate():  # Qiskit's first qubit is the rightmost factor
                yield [Gate.of(item.matrix, sites[::-1])]
            else:
                yield from unwrapped(item.operation, sites)

    def batched(operation: Any, sites: list[int], columns: dict[Any, Any]) -> Iterator[Step]:
        if operation.name in _EXACT_ONLY_WHOLE:
            raise NotBatched
        if operation.base_class.__module__.startswith("qiskit.") and operation.name in _ROTATIONS:
            for kind, k in _ROTATIONS[operation.name]:
                angle = _angles(operation.params[k], columns)
                if not np.isfinite(angle).all():
                    raise NotBatched
                angle = Samples(angle, []) if np.ndim(angle) else angle
                yield [as_gate((kind, sites, angle), circuit.num_qubits)]
        else:
            yield from steps(operation.definition, sites)

    def unwrapped(operation: Any, sites: list[int]) -> Iterator[Step]:
        core = getattr(operation, "base_gate", operation)
        one_gate = hasattr(core, "__array__") and not core.name.startswith("qft")
        whole = (one_gate and len(sites) <= WIDEST_MATRIX) or operation.name in _EXACT_ONLY_WHOLE
        if whole or (inner := getattr(operation, "definition", None)) is None:
            yield [matrix_gate(lambda: Operator(operation).data, sites[::-1])]
        elif one_gate:
            yield joined(steps(inner, sites))
        else:
            yield from steps(inner, sites)

    try:
        if circuit.num_parameters and not columns:
            raise TypeError("it has free parameters; bind them with assign_parameters")
        sites, swaps = _layout(circuit)
        return layered(circuit.num_qubits, [*steps(circuit, sites), swaps], name)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"{name} must be a circuit of bound, unitary gates: {error}") from None


def _layout(circuit: Any) -> tuple[list[int], list[Gate]]:
    """The site of each qubit of a transpiled circuit, and the swaps that undo its routing.

    With them it is the unitary that was transpiled, as in Qiskit's `Operator.from_circuit`.
    """
    if circuit.layout is None:
        return list(range(circuit.num_qubits)), []
    sites = np.argsort(circuit.layout.initial_index_layout(filter_ancillas=False)).tolist()
    places = [sites[qubit] for qubit in circuit.layout.final_index_layout(filter_ancillas=False)]
    swaps = []
    for site in range(len(places)):
        if (place := places[site]) != site:
            swaps.append(as_gate(("SWAP", [site, place]), len(places)))
            places[places.index(site)], places[site] = place, site
    return sites, swaps
