"""Lower bounds on Krylov dimensions from a few evolving states.

<r(s)| O(t) |r'(s)> = <r(s + t)| O |r'(s + t)> is a linear image of the snapshot O(t). On an even
grid of s and t these images form a Hankel matrix of one signal, and rows that are independent
there prove that the snapshots are. No operator is evolved, and no statistics enter.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from sparsekrylov import costs, kernels, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import chebyshev
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.algorithm_one import Bracket, most_vectors, span_snapshots
from sparsekrylov.linalg.gram_schmidt import Basis
from sparsekrylov.operators.operator import Operator, random_states

_TOLERANCE = 1e-14  # of the Chebyshev series, since a rank needs all the digits
_STEPS = (0.5731, 4.627)  # in Zeno times; the longer, dearer one parts closer frequencies
_SLOWEST = 1 / 30  # of the spectral radius: steps for a slower observable would take too long
_PROBE_AMPLITUDES, _MOST_PROBES = 4096, 32  # random states that give a norm to a few percent


def rms_frequency(system: HamiltonianSystem, O: Operator) -> float:
    """Roughly ||[H, O]|| / ||O||, which is one over the Zeno time."""
    H, size = system.generator, system.dimension
    r = random_states(
        np.random.default_rng(0), max(1, min(_MOST_PROBES, _PROBE_AMPLITUDES // size)), size
    )
    Or = O.apply(r, scale=1 / O.norm)
    commutator = O.apply(H.apply(r), H.apply(Or), -1 / O.norm, keep=1)
    return float(np.linalg.norm(commutator) / np.sqrt(len(r)))


def dimensions(
    system: HamiltonianSystem, observables: Sequence[Operator], caps: np.ndarray, total: int
) -> Bracket:
    """Algorithm 1 on the images of the snapshots. Only one observable's space is ever closed."""
    (states, shifts, size), lower = _shape(caps, total), np.zeros_like(caps)
    pace = max(min(rms_frequency(system, O) for O in observables), _SLOWEST * system.enclosure[1])
    for step in _STEPS:
        rows = _hankel_rows(system, observables, states, shifts, step / pace)
        found = span_snapshots(Basis(shifts * states**2, size), rows, caps, total)
        closed = len(caps) == 1 and found.upper == found.lower >= lower
        if closed and not system.has_small_parameter(rounding.SNAPSHOT_FAINTEST):
            return found
        lower = np.maximum(lower, found.lower)
        if (lower >= caps).all():
            break
    return Bracket.within(lower, total)


def cost(system: HamiltonianSystem, caps: np.ndarray, total: int) -> Cost:
    states, shifts, size = _shape(caps, total)
    products = states * (shifts + size / len(caps)) * 20
    held = chebyshev.peak_bytes(16.0 * states * system.dimension)
    stored = Basis.bytes(shifts * states**2, size)
    advice = "a smaller max_dimension or V needs less"
    return Cost(
        products * system.product_seconds + costs.GRAM_SCHMIDT * size * stored,
        system.generator.action_bytes(held + stored),
        True,
        advice,
    )


def _shape(caps: np.ndarray, total: int) -> tuple[int, int, int]:
    """The numbers of states, of shifts s, and of snapshots that may be kept."""
    states, size = math.isqrt(len(caps) - 1) + 1, most_vectors(caps, total)
    return states, (size + size // 10 + 10) // states**2 + 1, size


def _hankel_rows(
    system: HamiltonianSystem, observables: Sequence[Operator], count: int, shifts: int, step: float
) -> Iterator[tuple[np.ndarray, float]]:
    start = random_states(np.random.default_rng(0), count, system.dimension)
    times = (step * j for j in itertools.count())
    window: deque[np.ndarray] = deque(maxlen=shifts)
    given = max(O.rounding for O in observables) * np.sqrt(system.dimension)
    trajectory = chebyshev.trajectory(system, start, times, _TOLERANCE)
    for j, states in enumerate(progress.track(trajectory, "snapshots")):
        images = (O.apply(states, scale=1 / O.norm) for O in observables)
        seen = np.array([[[kernels.overlap(a, b) for b in Or] for a in states] for Or in images])
        window.append((seen.real + seen.imag).reshape(len(observables), -1))
        if len(window) == shifts:
            rows = np.hstack(window)
            # Entries are near 1, unless a trace lifts them; either way errors are relative to that.
            rows /= max(np.sqrt(rows.shape[1]), np.linalg.norm(rows, axis=1).max())
            yield rows, rounding.gathered(system, given, j * step) + 10 * j * _TOLERANCE
