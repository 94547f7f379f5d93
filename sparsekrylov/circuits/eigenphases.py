"""Eigenphases of a circuit, from what its gates show of its structure."""

from collections import deque
from functools import reduce
from itertools import compress

import numpy as np
from scipy import sparse

from sparsekrylov import costs, kernels, memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.gates import Gate
from sparsekrylov.costs import Cost
from sparsekrylov.linalg.eigenphases import MOST_FILLED, matrix_phases, spectrum_cost
from sparsekrylov.linalg.storage import EPS

_SMALL = 5  # up to this many qubits, the matrix costs less than a look at the gates


def circuit_phases(circuit: Circuit) -> list[np.ndarray]:
    """The spectra of unitaries whose Kronecker product has the circuit's spectrum."""
    if circuit.dimension <= 2**_SMALL:
        return [matrix_phases(circuit.matrix())]
    gates = _without_conjugation(circuit.gates, circuit.qubits)
    phase = circuit.phase + sum(np.angle(g.blocks.item()) for g in gates if not len(g.sites))
    factors = sorted(_factors(gates, circuit.qubits), key=lambda factor: -factor.qubits)
    sharp = len(factors) > 1 or bool(phase)
    return [*(_connected_phases(factor, sharp) for factor in factors), np.array([phase])]


def circuit_phases_cost(circuit: Circuit) -> Cost:
    summing = Cost(costs.EIGENPHASE * circuit.dimension, 0)
    factors = _factors(_without_conjugation(circuit.gates, circuit.qubits), circuit.qubits)
    return reduce(Cost.after, map(_connected_cost, factors), summing)


def _connected_cost(circuit: Circuit) -> Cost:
    """The blocks of the matrix are taken to be like that of the state 0101..."""
    size, gates = circuit.dimension, circuit.gates
    column = costs.GATE_AMPLITUDE * len(gates) * size
    if _permutes(circuit):
        return Cost(column + 10 * costs.ARRAY_PASS * size, _permutation_bytes(circuit))
    matrix = Cost(column * size, kernels.multiply_bytes(size))
    block, filled = size, 1.0
    if memory.fits(matrix.bytes):
        state, reached = np.eye(1, size, size // 3, dtype=complex)[0], [1]
        while len(reached) < 2 or reached[-1] > reached[-2]:
            kernels.apply_gates(gates, state)
            reached.append(int(np.count_nonzero(state)))
        block, filled = max(reached), reached[1] / size
    dtype = complex if any(gate.blocks.imag.any() for gate in gates) else float
    stored = filled * size**2 * (filled <= MOST_FILLED)
    return matrix + spectrum_cost(np.full(size // block, block), stored, dtype)


def _permutes(circuit: Circuit) -> bool:
    return all(np.count_nonzero(gate.blocks) == 2 ** len(gate.sites) for gate in circuit.gates)


def _permutation_bytes(circuit: Circuit) -> float:
    diagonal = all(gate.blocks.diagonal(0, 1, 2).all() for gate in circuit.gates)
    return (30.0 if diagonal else 130.0) * circuit.dimension


def _without_conjugation(gates: list[Gate], qubits: int) -> list[Gate]:
    """V† W V has the spectrum of W, so a first gate and a last one that undoes it are dropped."""
    wires: list[deque[int]] = [deque() for _ in range(qubits)]
    for index, gate in enumerate(gates):
        for site in gate.sites:
            wires[site].append(index)
    dropped, waiting = set(), set(range(qubits))
    while waiting:
        if len(wire := wires[waiting.pop()]) < 2:
            continue
        first, last = wire[0], wire[-1]
        A, B = gates[first], gates[last]
        if (
            A.sites.tolist() == B.sites.tolist()
            and all(wires[site][0] == first and wires[site][-1] == last for site in A.sites)
            and A.blocks.shape == B.blocks.shape
            and np.abs(A.blocks - B.blocks.conj().mT).max() <= 2 * EPS
        ):
            dropped |= {first, last}
            waiting.update(A.sites.tolist())
            for site in A.sites:
                wires[site].popleft()
                wires[site].pop()
    return [gate for index, gate in enumerate(gates) if index not in dropped]


def _factors(gates: list[Gate], qubits: int) -> list[Circuit]:
    """One circuit for each set of sites that gates join."""
    group = np.arange(qubits)
    for gate in gates:
        for site in gate.sites[1:]:
            group[group == group[site]] = group[gate.sites[0]]
    factors = []
    for label in np.unique(group):
        place = np.cumsum(group == label) - 1
        own = [g for g in gates if len(g.sites) and group[g.sites[0]] == label]
        factors.append(Circuit(place[-1] + 1, [[g._replace(sites=place[g.sites]) for g in own]]))
    return factors


def _connected_phases(circuit: Circuit, sharp: bool) -> np.ndarray:
    size = circuit.dimension
    if _permutes(circuit):
        return _permutation_phases(circuit)
    memory.require(
        size * (33.0 * size + 2000), f"the spectrum of {circuit.qubits} entangled qubits"
    )
    return matrix_phases(circuit.matrix(), sharp)


def _permutation_phases(circuit: Circuit) -> np.ndarray:
    """Gates that only move basis states and turn them, such as CNOT and RZZ, need two vectors."""
    size, diagonal = circuit.dimension, [g.blocks.diagonal(0, 1, 2).all() for g in circuit.gates]
    memory.require(_permutation_bytes(circuit), f"the spectrum of {circuit.qubits} qubits")
    turned = np.ones(size, complex)
    kernels.apply_gates(circuit.gates, turned)
    if all(diagonal):
        return np.angle(turned)
    moved, moving = (
        np.arange(size, dtype=complex),
        compress(circuit.gates, np.logical_not(diagonal)),
    )
    kernels.apply_gates([Gate.of(gate.blocks != 0, gate.sites) for gate in moving], moved)
    sources = moved.real.astype(np.int64)
    return matrix_phases(sparse.csr_array((turned, sources, np.arange(size + 1)), (size, size)))
