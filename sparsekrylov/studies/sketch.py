"""A few numbers that identify a Hamiltonian, and allow for another machine's rounding."""

from typing import Any

import numpy as np

from sparsekrylov.dynamics.system import System
from sparsekrylov.operators.operator import Operator

_SAME_SPACE = 1e-14  # the first number is a sum of positive terms, good to a few roundings
_SAME_ENTRIES = 1e-13  # of the norm: the rounding of a long sum whose terms cancel


def sketch_of(system: System) -> list[float]:
    """Four numbers that tell two systems apart unless they agree to rounding."""
    checksums = _checksums(system.generator)
    # What a Pauli string means depends on the sector's states, which H's matrix does not show.
    states = np.asarray(getattr(system.basis, "states", [])).astype(float)
    sector = np.sqrt(states).sum() if len(states) and states[0] + 1 != len(states) else 0
    return [system.dimension + system.period + float(sector), *checksums]


def same_sketch(a: Any, b: Any) -> bool:
    same_space = abs(a[0] - b[0]) <= _SAME_SPACE * a[0]
    return same_space and np.abs(np.subtract(a, b)[1:]).max() <= _SAME_ENTRIES * a[1]


def _checksums(H: Operator) -> list[float]:
    """The norm, and the sum of the entries under irregular phases."""
    if H.paulis:
        rows, columns, entries = H.paulis.flips, H.paulis.signs, H.paulis.coefficients
    else:
        stored = H.matrix.tocoo()
        rows, columns, entries = stored.row, stored.col, stored.data
    total = (entries * np.exp(1j * np.sqrt(2.0 * rows + 3) * np.sqrt(5.0 * columns + 7))).sum()
    return [H.norm / H.dimension**0.5 if H.paulis else H.norm, float(total.real), float(total.imag)]
