"""The other measures of a circuit that the pseudo-entropy paper compares with its own."""

from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.circuits.batch import batched_states
from sparsekrylov.circuits.unitary import (
    ParametrisedCircuit,
    as_unitary,
    phase_rounding,
    same_states,
)
from sparsekrylov.linalg.eigenphases import cayley, matrix_phases, widest_gap
from sparsekrylov.linalg.storage import dense
from sparsekrylov.operators.observables import as_observable

_DEGENERATE = 1e-8  # nearer eigenphases have no eigenvectors of their own
_GAP_MARGIN = 1e3  # times the rounding: across a smaller gap, eigenvectors keep under three digits
_SERIES_MISS = 1e-11  # of the observable's size: the rounding of a sum of some hundred terms
_ZERO_COEFFICIENT = 1e-12  # of the observable's size: below it, a coefficient is rounding
_OFF_GRID = np.array([0.1234567, 0.7071068, 1.3819660])  # periods; the last tests the period itself
_FIRST_GRID, _SMALL_STATE = 16, 2**12  # such states cost less than building their circuit again
_HELD_AMPLITUDES = 2**19  # of states that are found together: 8 MB


def fourier_spectrum(
    circuit_of_x: Any, observable: Any = "Z0", period: float = 2 * np.pi, max_degree: int = 256
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies w and coefficients c with <0|U(x)† O U(x)|0> = sum c exp(iwx), for one number x.

    This is the expressivity of Schuld, Sweke and Meyer (2021). The grid is refined until the series
    also holds off it, so nothing is aliased. The series ends at its last coefficient above 1e-12.

    >>> from sparsekrylov import Circuit
    >>> w, c = fourier_spectrum(lambda x: Circuit(1, [[("RX", 0, x)]]))
    >>> w, abs(c).round(12)
    (array([-1.,  0.,  1.]), array([0.5, 0. , 0.5]))
    """
    period, most = arguments.real(period, "period"), arguments.integer(max_degree, "max_degree")
    if period <= 0:
        raise ValueError(f"period must be positive, got {period:g}")

    family = ParametrisedCircuit(circuit_of_x)

    def state(turns: float) -> np.ndarray:
        return family.state(x := float(turns * period), f"the circuit at x = {x:g}")

    last = state(_OFF_GRID[-1])
    O = as_observable(observable, len(last), None)
    scale = max(abs(O.centre + end) for end in O.interval)

    def output(points: np.ndarray) -> np.ndarray:
        """From one circuit for all the points, if that also gives the state that is known."""
        x = period * np.append(points, _OFF_GRID[-1])
        states = batched_states(circuit_of_x, x) if len(x) * len(last) <= _HELD_AMPLITUDES else None
        if states is None or not same_states(states[-1:], last[None]):
            return np.array([np.vdot(v, O.apply(v[None])).real for v in map(state, points)])
        return np.vecdot(states, O.apply(states)).real[:-1]

    count = _FIRST_GRID if most >= _FIRST_GRID // 4 and len(last) <= _SMALL_STATE else 4
    found = output(np.append(np.arange(count) / count, _OFF_GRID[:-1]))
    values, checks = (
        found[:count],
        np.append(found[count:], np.vdot(last, O.apply(last[None])).real),
    )
    while True:
        half = len(values) // 2
        degrees = np.arange(1 - half, half)
        series = np.fft.fft(values, norm="forward")[degrees]
        miss = np.abs(np.exp(2j * np.pi * np.outer(_OFF_GRID, degrees)) @ series - checks).max()
        if miss <= _SERIES_MISS * scale:
            kept = np.abs(degrees) <= degrees[np.abs(series) > _ZERO_COEFFICIENT * scale].max(
                initial=0
            )
            return 2 * np.pi / period * degrees[kept], series[kept]
        if half > most:
            raise ValueError(
                f"the circuit's output is no Fourier series of period {period:g} and degree up to "
                f"{most}; give its period, or a larger max_degree"
            )
        between = output((np.arange(len(values)) + 0.5) / len(values))
        values = np.column_stack([values, between]).ravel()


@memory.capped
def eigenvector_entries(U: Any) -> np.ndarray:
    """The moduli |V_jk| in U = V diag(exp(ia)) V†, whose distribution is the paper's Section III.3.

    An eigenvector's phase is arbitrary, and so is the basis of a degenerate eigenspace. So only
    moduli are given, and within an eigenspace their root mean square. Columns are in the order of
    rising phase around the circle, from the widest gap.

    >>> eigenvector_entries([[0, 1], [1, 0]]).round(4)
    array([[0.7071, 0.7071],
           [0.7071, 0.7071]])
    """
    unitary = as_unitary(U, "U")
    memory.require(100.0 * unitary.dimension**2, f"eigenvectors of dimension {unitary.dimension}")
    matrix = dense(unitary.matrix())
    tangents, V = np.linalg.eigh(cayley(matrix[None], widest_gap(matrix_phases(matrix))[None])[0])
    gaps = np.diff(2 * np.arctan(tangents), prepend=-np.inf)
    starts = np.flatnonzero(gaps > max(_DEGENERATE, _GAP_MARGIN * phase_rounding(unitary)))
    sizes = np.diff(starts, append=len(V))
    return np.repeat(
        np.sqrt(np.add.reduceat(np.abs(V) ** 2, starts, axis=1) / sizes), sizes, axis=1
    )
