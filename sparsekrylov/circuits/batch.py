"""The states of a parametrised circuit for many samples of its parameters at once."""

import inspect
import random
import warnings
from typing import Any

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.circuits import from_pennylane, from_qiskit
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.samples import BatchedGate, Samples
from sparsekrylov.operators.algebra import across_cut
from sparsekrylov.operators.optional import is_instance

_CACHED_AMPLITUDES = 2**14  # 256 kB, which stay in the second-level cache
_NARROWEST = 8  # samples side by side, to fill the processor's vectors
_WIDEST_GATE = 4  # sites; each sample has a matrix of its own


def batched_states(function: Any, values: np.ndarray) -> np.ndarray | None:
    """The state for each row of `values`, up to a phase, or None if it cannot be batched."""
    if (circuit := _batched_circuit(function, values)) is None:
        return None
    count, size, gates = len(values), circuit.dimension, list[Any](circuit.gates)
    places = {tuple(gate.sites.tolist()) for gate in gates if isinstance(gate, BatchedGate)}
    if any(len(sites) > _WIDEST_GATE for sites in places):
        return None
    rows = {sites: across_cut(np.arange(size), [*sites]).T.copy() for sites in places}
    width = min(max(_CACHED_AMPLITUDES // size, _NARROWEST), 2 ** (count - 1).bit_length())
    found = np.empty((count, size), complex)
    for start in range(0, count, width):
        samples = np.minimum(np.arange(start, start + width), count - 1)
        states = np.zeros((size, width), complex)
        states[0] = 1
        for gate in gates:
            if isinstance(gate, BatchedGate):
                factors, mixed = np.exp(0.5j * gate.angles[samples]), rows[*gate.sites.tolist()]
                kernels.apply_batched_gate(states, gate.terms, factors, mixed)
            else:
                kernels.apply_gates([gate], states)
        found[start : start + width] = states.T[: count - start]
    return found


def _batched_circuit(function: Any, values: np.ndarray) -> Circuit | None:
    """One circuit for all samples, unless the function branches, draws numbers or keeps count."""
    refusals, columns = list[bool](), np.empty(values.shape[1], object)
    columns[:] = [Samples(column, refusals) for column in values.T.copy()]
    try:
        if is_instance(function, "qiskit", "QuantumCircuit"):
            return from_qiskit.batched_circuit(function, values)
        before = _surroundings(function)
        with warnings.catch_warnings(action="ignore"):
            circuit = from_pennylane.record(function, columns)
        pure = _surroundings(function) == before
    except Exception:  # a true fault is raised again by the sample that has it
        return None
    return circuit if type(circuit) is Circuit and pure and not refusals else None


def _surroundings(function: Any) -> bytes:
    """What a call could change: the variables that it reaches, and the global random generators."""
    import cloudpickle  # type: ignore[import-untyped]

    reached = inspect.getclosurevars(function)[:2] if inspect.isfunction(function) else ()
    generators = np.random.get_state(), random.getstate()  # noqa: NPY002
    return cloudpickle.dumps((function, reached, generators))
