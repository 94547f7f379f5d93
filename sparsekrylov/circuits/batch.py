"""The states of a parametrised circuit for many samples of its parameters at once."""

import inspect
import random
import warnings
from itertools import groupby
from typing import Any

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.circuits import from_pennylane, from_qiskit
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.samples import BatchedGate, Samples
from sparsekrylov.operators.optional import is_instance

_CACHED_AMPLITUDES = 2**14  # 256 kB, which stay in the second-level cache


def batched_states(function: Any, values: np.ndarray) -> np.ndarray | None:
    """The state for each row of `values`, up to a phase, or None if it cannot be batched.

    If `values` is a vector, the function takes one number.
    """
    if (circuit := _batched_circuit(function, values)) is None:
        return None
    found, gates = np.zeros((len(values), circuit.dimension), complex), list[Any](circuit.gates)
    found[:, 0], step = 1, max(_CACHED_AMPLITUDES // circuit.dimension, 1)
    runs = [(kind, list(run)) for kind, run in groupby(gates, type)]
    for start in range(0, len(found), step):
        states = found[start : start + step]
        for kind, run in runs:
            if kind is not BatchedGate:
                kernels.apply_gates(run, states, len(states))
                continue
            for gate in run:
                kernels.apply_batched_gate(states, gate.terms, gate.angles[start:], gate.sites)
    return found


def _batched_circuit(function: Any, values: np.ndarray) -> Circuit | None:
    """One circuit for all samples, unless the function branches, draws numbers or keeps count."""
    table = values[:, None] if values.ndim == 1 else values
    refusals, columns = list[bool](), np.empty(table.shape[1], object)
    columns[:] = [Samples(column, refusals) for column in table.T.copy()]
    try:
        if is_instance(function, "qiskit", "QuantumCircuit"):
            return from_qiskit.batched_circuit(function, table)
        before = _surroundings(function)
        with warnings.catch_warnings(action="ignore"):
            circuit = from_pennylane.record(function, columns[0] if values.ndim == 1 else columns)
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
