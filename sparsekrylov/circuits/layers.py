"""What the conversions of other libraries' circuits share: gates from matrices, and layers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.gates import Gate
from sparsekrylov.linalg.storage import EPS

WIDEST_MATRIX = 3  # qubits; a wider gate is cheaper as its parts than as one matrix
Step = list[Gate] | None  # the gates of one operation; None is a barrier


def layered(qubits: int, steps: Iterable[Step], name: str) -> Circuit:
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


def joined(steps: Iterable[Step]) -> list[Gate]:
    return [gate for step in steps for gate in step or ()]


def matrix_gate(matrix: Callable[[], Any], sites: list[int], precision: float = EPS) -> Gate:
    memory.require(64 * 4.0 ** min(len(sites), 99), f"a gate on {len(sites)} qubits")
    gate = Gate.of(matrix(), sites, precision)
    if gate.blocks.shape != (1, 2 ** len(sites), 2 ** len(sites)):
        raise ValueError("a circuit takes one value for each parameter, got a batch of them")
    return gate


def global_phase(angle: Any) -> list[Gate]:
    return [Gate.of(np.exp(1j * float(angle)), [])] if angle else []
