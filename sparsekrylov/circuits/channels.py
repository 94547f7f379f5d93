"""Quantum channels of any library, as lists of Kraus operators that act in turn."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.circuits.gates import probe
from sparsekrylov.circuits.unitary import Unitary, as_circuit, as_unitary
from sparsekrylov.linalg.storage import EPS, dense
from sparsekrylov.operators.algebra import across_cut
from sparsekrylov.operators.convert import as_array, basis_of
from sparsekrylov.operators.observables import each_observable
from sparsekrylov.operators.optional import is_instance

_EXACT = 20 * EPS  # on a random state, a smaller miss of sum K†K = 1 is rounding
_TRACE_ERROR = 1e-6  # of sum K†K, which operators typed to seven digits meet
_QISKIT_CHANNELS = ("SuperOp", "Choi", "Chi", "PTM", "Kraus", "Stinespring")
_ON_ONE_QUBIT = {  # a measurement whose outcome nobody looks at removes the coherences
    "reset": [[[1, 0], [0, 0]], [[0, 1], [0, 0]]],
    "measure": [[[1, 0], [0, 0]], [[0, 0], [0, 1]]],
}
Stages = list[np.ndarray]  # each is K[operator, row, column], for rho -> sum K rho K†


def as_channel(value: Any, name: str) -> tuple[Stages, Any]:
    """A unitary, a circuit, Kraus operators, or a channel of Qiskit or QuTiP; and its basis."""
    if is_instance(value, "qiskit", "QuantumCircuit"):
        return list(_circuit_stages(value, name)), (2,) * value.num_qubits
    if isinstance(value, Unitary) or (circuit := as_circuit(value, name)):
        return [_unitary(value if isinstance(value, Unitary) else circuit, name)], basis_of(value)
    operators = _kraus_operators(value, name)
    return [_checked(operators, name)], basis_of(operators[0])


def _unitary(value: Any, name: str) -> np.ndarray:
    return dense(as_unitary(value, name).matrix()).astype(complex)[None]


def _kraus_operators(value: Any, name: str) -> list[Any]:
    if is_instance(value, "qiskit.quantum_info", *_QISKIT_CHANNELS):
        from qiskit.quantum_info import Kraus, Operator

        _require_positive(value.is_cp(), name)
        return [Operator(K, value.input_dims(), value.output_dims()) for K in Kraus(value).data]
    if is_instance(value, "qutip", "Qobj") and value.issuper:
        _require_positive(value.iscp, name)
        return sys.modules["qutip"].to_kraus(value, tol=1e-14)
    return list(each_observable(value).values())


def _require_positive(positive: bool, name: str) -> None:
    if not positive:
        raise ValueError(f"{name} is not completely positive, so it is no quantum channel")


def _checked(operators: list[Any], name: str) -> np.ndarray:
    """Rescaled so that they keep the trace to rounding."""
    arrays = [dense(as_array(K, name)) for K in operators]
    if {K.shape for K in arrays} != {arrays[0].shape[:1] * 2} or not arrays[0].ndim:
        raise ValueError(
            f"{name} must be a circuit, a unitary, or square Kraus operators of one size, "
            f"got the shapes {[K.shape for K in arrays]}"
        )
    K = np.array([each for each in arrays if each.any()] or arrays, complex)
    x = probe(K.shape[1])
    image = ((K @ x).conj()[:, None] @ K).sum(axis=(0, 1)).conj()
    if np.linalg.norm(image - x) <= _EXACT * np.linalg.norm(x):  # spares two matrix products
        return K
    excess = (K.conj().mT @ K).sum(axis=0) - np.eye(K.shape[1])
    if np.abs(excess).max() > _TRACE_ERROR:
        raise ValueError(
            f"{name} is not trace preserving: the sum of K†K over its operators misses the "
            f"identity by {np.abs(excess).max():.2g}"
        )
    return K - K @ excess / 2


def _circuit_stages(circuit: Any, name: str) -> Iterator[np.ndarray]:
    """Each stretch of gates becomes one unitary. Qubit i is site i."""
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import Kraus

    items, qubits = list(_instructions(circuit, range(circuit.num_qubits))), circuit.num_qubits
    cuts = [i for i, (each, _) in enumerate(items) if each.name in (*_ON_ONE_QUBIT, "kraus")]
    if not cuts:
        yield _unitary(circuit, name)
        return
    if circuit.layout is not None:
        raise ValueError(f"{name} is transpiled and not unitary; pass it as it was before")
    memory.require(48.0 * (len(cuts) + 2) * 4**qubits, f"the matrices of {name}")
    for start, stop in zip([0, *(i + 1 for i in cuts)], [*cuts, len(items)], strict=True):
        gates = QuantumCircuit(qubits)
        for operation, sites in items[start:stop]:
            if operation.num_clbits:
                raise ValueError(f"{name} must not act on outcomes, but has {operation.name!r}")
            gates.append(operation, sites, copy=False)
        if start < stop:
            yield _unitary(gates, name)
        for operation, sites in items[stop : stop + 1]:
            local = _ON_ONE_QUBIT.get(operation.name) or _kraus_operators(Kraus(operation), name)
            layout = across_cut(np.arange(2**qubits), sites).T
            K = np.zeros((len(small := _checked(local, name)), 2**qubits, 2**qubits), complex)
            K[:, layout[:, :, None], layout[:, None]] = small[:, None]
            yield K


def _instructions(circuit: Any, outer: Any) -> Iterator[tuple[Any, list[int]]]:
    """With their sites. Those that may hold a reset, such as `initialize`, are opened."""
    place = dict(zip(circuit.qubits, outer, strict=True))
    for item in circuit.data:
        operation, sites = item.operation, [place[qubit] for qubit in item.qubits]
        is_gate = is_instance(operation, "qiskit.circuit", "Gate")
        if not is_gate and getattr(operation, "definition", None) is not None:
            yield from _instructions(operation.definition, sites)
        else:
            yield operation, sites
