"""A layered circuit of unitary gates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np

from sparsekrylov import arguments, kernels, memory
from sparsekrylov.circuits.gates import Gate, as_gate, checked_rounding
from sparsekrylov.fixed import Fixed
from sparsekrylov.linalg.storage import EPS

MOST_QUBITS = 30  # one state of these takes 16 GiB


class Circuit(Fixed):
    """U = exp(i phase) U_L ... U_1. A layer is a list of gates, which act in the order given.

    A gate is (name, sites), (name, sites, angle) or (matrix, sites). The names are I, X, Y, Z, H,
    S, T, SWAP, P = diag(1, exp(ia)), and R with Pauli letters, as in RZZ = exp(-ia ZZ/2). Each C
    in front adds a control, whose site comes first.

    >>> bell = Circuit(2, [[("H", 0)], [("CNOT", [0, 1])]])
    >>> bell.state().real.round(4)
    array([0.7071, 0.    , 0.    , 0.7071])
    """

    used_wires: tuple[Any, ...] | None = None  # the sites' names, if only the gates told them
    _assignable = ("phase", "used_wires")

    def __init__(self, qubits: int, layers: Iterable[Iterable[Any]] = (), phase: float = 0) -> None:
        self.qubits = arguments.integer(qubits, "qubits")
        self.phase = arguments.real(phase, "phase")
        self._layers = tuple(tuple(map(as_gate, layer, repeat(self.qubits))) for layer in layers)
        self.rounding = _rounding(self.gates) * max(len(self.gates), 1) ** 0.5

    def __repr__(self) -> str:
        return f"Circuit(qubits={self.qubits}, layers={len(self.layers)}, gates={len(self.gates)})"

    @property
    def layers(self) -> tuple[tuple[Gate, ...], ...]:
        return self._layers

    @property
    def gates(self) -> list[Gate]:
        return list(chain.from_iterable(self.layers))

    @property
    def dimension(self) -> int:
        """2^qubits. A circuit with too many qubits for one state vector is refused here."""
        return dimension_of(self.qubits, "the circuit")

    def matrix(self) -> np.ndarray:
        """U, with site 0 as the leftmost Kronecker factor."""
        size = self.dimension
        memory.require(kernels.multiply_bytes(size), f"the matrix of {self.qubits} qubits")
        phase = [Gate.of(np.exp(1j * self.phase), [])] if self.phase else []
        return kernels.multiply_gates(self.gates + phase, size)

    def state(self) -> np.ndarray:
        """U|0...0>."""
        *_, state = self.walk()
        return state

    def walk(self) -> Iterator[np.ndarray]:
        """The state before the first layer and after each. It is one array, changed in place."""
        memory.require(self.state_bytes(), f"a state of {self.qubits} qubits")
        state = np.zeros(self.dimension, complex)
        state[0] = np.exp(1j * self.phase)
        yield state
        for layer in self.layers:
            kernels.apply_gates(layer, state)
            yield state

    def state_bytes(self) -> float:
        return 16.0 * self.dimension + 1e4


def dimension_of(qubits: int, subject: str, advice: str = "") -> int:
    if qubits > MOST_QUBITS:
        size = memory.format_size(16 * 2.0**qubits) if qubits < 46 else f"2^{qubits + 4} bytes"
        raise MemoryError(
            f"{subject} has {qubits} qubits, and the limit is {MOST_QUBITS}: "
            f"one state would need {size} of memory{advice and '; '}{advice}"
        )
    return 2**qubits


def _rounding(gates: list[Gate]) -> float:
    """That of the worst gate. Gates of one shape are checked together."""
    groups = defaultdict(list)
    for gate in gates:
        if isinstance(gate, Gate):  # a batched gate is a named one, and so unitary
            groups[gate.blocks.shape, gate.precision].append(gate)

    def check(group: list[Gate]) -> float:
        return checked_rounding(
            np.array([gate.blocks for gate in group]),
            group[0].precision,
            lambda index: f"the gate on sites {group[index[0]].sites.tolist()}",
        )

    return max(map(check, groups.values()), default=EPS)
