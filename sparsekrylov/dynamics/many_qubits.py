"""Hamiltonians on too many qubits for any state vector, or on an infinite lattice."""

import math
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.dynamics.system import System
from sparsekrylov.operators import from_pennylane
from sparsekrylov.operators.convert import as_pauli_sum, is_pauli_text
from sparsekrylov.operators.pauli import Strings, parse_terms
from sparsekrylov.operators.pauli_sum import Lattice, lattice_strings

MOST_STATE_QUBITS = 40  # one state vector of more takes over 16 terabytes


class ManyQubitSystem(System):
    """H and its observables are Pauli strings, and nothing else can be built of them."""

    description = "a system that has only Pauli strings"
    lacks = "a Hamiltonian that fits in a matrix"
    engines = ("strings",)
    has_matrices = False

    @staticmethod
    def takes(H: Any) -> bool:
        qubits = getattr(H, "qubits", None) or getattr(H, "num_qubits", None)
        qubits = len(H.wires) if from_pennylane.is_operator(H) else qubits
        many = isinstance(qubits, int) and qubits > MOST_STATE_QUBITS
        return isinstance(H, Lattice) or (many and as_pauli_sum(H, "H") is not None)

    def _read(self, H: Any) -> None:
        source = as_pauli_sum(H, "H") or H
        self._strings, self._qubits = source.strings, getattr(source, "qubits", math.inf)

    def __repr__(self) -> str:
        return f"System({self.size}, {len(self.strings.terms)} terms)"

    @property
    def generator(self) -> Any:  # type: ignore[override]
        raise MemoryError(
            f"this needs H as a matrix, but H has {self.size}; on Pauli strings there are Lanczos "
            "coefficients, Krylov complexity, autocorrelation, observability, the Zeno time and "
            "the grade"
        )

    @property
    def qubits(self) -> float:
        return self._qubits

    @property
    def size(self) -> str:
        return f"{self.qubits} qubits" if self.qubits < math.inf else "infinitely many qubits"

    @property
    def strings(self) -> Strings:
        return self._strings

    @property
    def width_bound(self) -> float:
        total = sum(abs(value) for string, value in self.strings.terms.items() if string)
        return 2 * total if self.qubits < math.inf else math.inf

    def times(self, values: Any, name: str) -> np.ndarray:
        return arguments.reals(values, name)

    def observable(self, O: Any, name: str = "observable") -> Any:
        strings = self._on_lattice(O, name) if self.qubits == math.inf else self._on_qubits(O, name)
        if not strings.terms:
            raise ValueError(f"{name} is zero, so it cannot be normalised")
        return strings

    def _on_qubits(self, O: Any, name: str) -> Strings:
        O = from_pennylane.as_terms(O, name)
        if is_pauli_text(O):
            return Strings.from_factors(parse_terms(int(self.qubits), O, name))
        if (given := as_pauli_sum(O, name)) is None:
            raise TypeError(
                f"on {self.size}, {name} must be Pauli strings or a PauliSum, got {O!r}"
            )
        if given.qubits != self.qubits:
            raise ValueError(f"{name} has {given.qubits} qubits, but H has {self.size}")
        return given.strings

    def _on_lattice(self, O: Any, name: str) -> Strings:
        if isinstance(O, str) and O.strip().lower().startswith("sum "):
            O = Lattice(O.strip()[4:])
        if not (is_pauli_text(O) or isinstance(O, Lattice)):
            raise TypeError(f"on a Lattice, {name} must be Pauli strings or a Lattice, got {O!r}")
        strings = O.strings if isinstance(O, Lattice) else lattice_strings(O, name)
        ours, theirs = self.strings.dimensions, strings.dimensions
        if ours and theirs and ours != theirs:
            raise ValueError(
                f"the sites of H have {ours} coordinates, but those of {name} {theirs}"
            )
        return strings
