"""Any unitary, converted and checked: a matrix, a circuit or a propagator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isfunction
from typing import Any

import numpy as np

from sparsekrylov.circuits import from_pennylane, from_qiskit
from sparsekrylov.circuits.batch import batched_states
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.from_pennylane import DECLARE_WIRES
from sparsekrylov.circuits.gates import checked_rounding
from sparsekrylov.costs import Cost
from sparsekrylov.fixed import Fixed
from sparsekrylov.linalg.storage import dense, entries
from sparsekrylov.operators.convert import (
    as_array,
    as_state,
    double,
    precision_of,
)
from sparsekrylov.operators.optional import is_instance

# A phase this near to +-pi counts as -pi: a floor for the eigensolver's own error, a multiple of
# the rounding of U, and a cap so that single precision does not move phases that it resolves.
_NARROWEST_BRANCH, _BRANCH_ROUNDINGS, WIDEST_BRANCH = 1e-12, 30, 1e-5
_CHECKED_ROWS, _FEWEST_BATCHED = 4, 32  # of fewer samples, the checks would take most of the gain
_SAME_STATE = 1e-11  # the rounding of some thousand gates


class Exponential(Fixed, ABC):
    """A unitary that is kept as its generator, and finds its own eigenphases."""

    dimension: int
    rounding: float
    """Of the entries of its matrix."""
    phase_rounding: float
    """The error of its eigenphases."""

    @abstractmethod
    def matrix(self) -> np.ndarray: ...

    @abstractmethod
    def eigenphases(self) -> np.ndarray: ...

    @abstractmethod
    def eigenphases_cost(self) -> Cost: ...


@dataclass(frozen=True)
class Matrices:
    """A checked unitary, dense or CSR, or a dense stack, and the rounding of its entries."""

    array: Any
    rounding: float

    @property
    def dimension(self) -> int:
        return self.array.shape[-1]

    def matrix(self) -> Any:
        return self.array


Unitary = Matrices | Circuit | Exponential


def is_circuit_or_propagator(value: Any) -> bool:
    """Told without running or converting it."""
    return (
        isinstance(value, Unitary)
        or is_instance(value, "qiskit.circuit", "QuantumCircuit", "Instruction")
        or is_instance(value, "qiskit.quantum_info", "Clifford")
        or is_instance(value, "pennylane", "QNode")
        or is_instance(value, "pennylane.tape", "QuantumScript")
        or is_instance(value, "pennylane.operation", "Operation")
    )


def as_circuit(value: Any, name: str) -> Circuit | None:
    """None if `value` is no kind of circuit."""
    if isinstance(value, np.ndarray):
        return None
    if is_instance(value, "pennylane", "QNode") or isfunction(value):
        value = call(value)
    if isinstance(value, Circuit):
        return value
    return from_qiskit.read_circuit(value, name) or from_pennylane.read_circuit(value, name)


def call(function: Any, *values: Any) -> Any:
    """What a function of parameters, or a Qiskit circuit with free ones, gives at the `values`."""
    if is_instance(function, "qiskit", "QuantumCircuit"):
        return from_qiskit.bind(function, values)
    if not callable(function):
        raise TypeError(f"expected a function that returns a circuit, got {function!r}")
    return from_pennylane.record(function, *values)


def as_unitary(value: Any, name: str, stack: bool = False) -> Unitary:
    if isinstance(value, Unitary):
        return value
    if circuit := as_circuit(value, name):
        return circuit
    array = as_array(value, name)
    if array.ndim < 2 or not array.shape[-2] == array.shape[-1] > 0 or array.ndim > 2 > stack + 1:
        kinds = "a square matrix or a stack of them" if stack else "a square matrix"
        raise ValueError(f"{name} must be {kinds}, got shape {array.shape}")
    array, precision = double(array), precision_of(entries(array))
    return Matrices(array, checked_rounding(array, precision, lambda at: f"{name}{at or ''}"))


def prepared_state(value: Any, name: str) -> np.ndarray:
    """U|0...0> for any unitary. A vector stands for itself."""
    if not isinstance(value, Unitary):
        value = as_circuit(value, name) or as_array(value, name)
    if isinstance(value, Circuit):
        return value.state()
    if isinstance(value, np.ndarray) and value.size == len(np.atleast_1d(value)):
        return as_state(value, value.size)[0]
    return dense(as_unitary(value, name).matrix()[:, [0]]).ravel().astype(complex)


class ParametrisedCircuit:
    """A function of parameters, whose results must all lie on the same sites."""

    def __init__(self, function: Any) -> None:
        self._function, self._batches = function, True
        self._circuit: tuple[Circuit, str] | None = None
        self._size: tuple[int, str] | None = None

    def unitary(self, value: Any, name: str) -> Unitary:
        U = as_unitary(self._call(value, name), name)
        self._check_size(U.dimension, name)
        return U

    def state(self, value: Any, name: str) -> np.ndarray:
        state = prepared_state(self._call(value, name), name)
        self._check_size(len(state), name)
        return state

    def states(self, values: np.ndarray, name: Callable[[int], str]) -> np.ndarray:
        """The state for each row of `values`, up to a phase. Row k is called name(k).

        They are found all at once if the function allows, and if some rows agree with that.
        """
        count = len(values)
        if self._batches and count >= _FEWEST_BATCHED:
            rows = np.linspace(0, count - 1, _CHECKED_ROWS).astype(int)
            alone = np.array([self.state(values[k].copy(), name(k)) for k in rows])
            found = batched_states(self._function, values)
            if found is not None and same_states(found[rows], alone):
                return found
            self._batches = False
        return np.array([self.state(values[k].copy(), name(k)) for k in range(count)])

    def _call(self, value: Any, name: str) -> Any:
        made = call(self._function, value)
        if (circuit := as_circuit(made, name)) is None:
            return made
        first, its_name = self._circuit = self._circuit or (circuit, name)
        check_wires(first, circuit, its_name, name)
        return circuit

    def _check_size(self, size: int, name: str) -> None:
        first, its_name = self._size = self._size or (size, name)
        if size != first:
            raise ValueError(
                f"the function must keep one dimension, but {its_name} has {first} "
                f"and {name} has {size}"
            )


def same_states(first: np.ndarray, second: np.ndarray) -> bool:
    """Row by row, up to a phase."""
    if first.shape != second.shape:
        return False
    misses = second - np.vecdot(first, second)[:, None] * first
    return bool(np.linalg.norm(misses, axis=1).max() < _SAME_STATE)


def check_wires(first: Any, second: Any, *names: str) -> None:
    """Circuits that number their sites by the wires in use compare only if those are the same."""
    if not (isinstance(first, Circuit) and isinstance(second, Circuit)):
        return
    if first.used_wires or second.used_wires:
        ours, theirs = (list(c.used_wires or range(c.qubits)) for c in (first, second))
        if ours != theirs:
            raise ValueError(
                f"{names[0]} is on the wires {ours}, but {names[1]} on {theirs}; {DECLARE_WIRES}"
            )


def phase_rounding(U: Unitary) -> float:
    """The error of U's eigenphases."""
    return U.phase_rounding if isinstance(U, Exponential) else U.rounding


def branch_width(rounding: Any) -> Any:
    """How near to +-pi a phase is -pi, if it has errors of the size `rounding`."""
    return np.minimum(_NARROWEST_BRANCH + _BRANCH_ROUNDINGS * rounding, WIDEST_BRANCH)
