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

from sparsekrylov import kernels, progress
from sparsekrylov.engines import chebyshev, gram_schmidt, noise
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.gram_schmidt import Basis, Bracket
from sparsekrylov.engines.system import System
from sparsekrylov.operators.operator import Operator, random_states

_TOLERANCE = 1e-14
_STEPS = (0.5731, 4.627)  # in Zeno times; the longer, dearer one parts closer frequencies


def rate(system: System, O: Operator) -> float:
    """Roughly ||[H, O]|| / ||O||."""
    H, size = system.generator, system.dimension
    r = random_states(np.random.default_rng(0), max(1, min(32, 4096 // size)), size)
    Or = O.apply(r, scale=1 / O.norm)
    commutator = O.apply(H.apply(r), H.apply(Or), -1 / O.norm, keep=1)
    return float(np.linalg.norm(commutator) / np.sqrt(len(r)))


def dimensions(
    system: System, observables: Sequence[Operator], caps: np.ndarray, total: int
) -> Bracket:
    """Algorithm 1 on the images of the snapshots. Only one observable's space is ever closed."""
    (states, shifts, size), lower = _shape(caps, total), np.zeros_like(caps)
    pace = max(min(rate(system, O) for O in observables), system.enclosure[1] / 30)
    for step in _STEPS:
        rows = _hankel_rows(system, observables, states, shifts, step / pace)
        found = gram_schmidt.span_snapshots(Basis(shifts * states**2, size), rows, caps, total)
        closed = len(caps) == 1 and found.upper == found.lower >= lower
        if closed and not noise.has_small_parameter(system, noise.SNAPSHOT_FAINTEST):
            return found
        lower = np.maximum(lower, found.lower)
        if (lower >= caps).all():
            break
    return Bracket.within(lower, total)


def cost(system: System, caps: np.ndarray, total: int) -> Cost:
    states, shifts, size = _shape(caps, total)
    products = states * (shifts + size / len(caps)) * 20
    held = chebyshev.peak_bytes(16.0 * states * system.dimension)
    stored = Basis.bytes(shifts * states**2, size)
    advice = "a smaller max_dimension or V needs less"
    return Cost(
        products * system.product_seconds + 1e-10 * size * stored, held + stored, True, advice
    )


def _shape(caps: np.ndarray, total: int) -> tuple[int, int, int]:
    """The numbers of states, of shifts s, and of snapshots that may be kept."""
    states, size = math.isqrt(len(caps) - 1) + 1, gram_schmidt.capacity(caps, total)
    return states, (size + size // 10 + 10) // states**2 + 1, size


def _hankel_rows(
    system: System, observables: Sequence[Operator], count: int, shifts: int, step: float
) -> Iterator[tuple[np.ndarray, float]]:
    start = random_states(np.random.default_rng(0), count, system.dimension)
    times = (step * j for j in itertools.count())
    window: deque[np.ndarray] = deque(maxlen=shifts)
    rounding = 100 * max(O.rounding for O in observables) * np.sqrt(system.dimension)
    moving = chebyshev.trajectory(system, start, times, _TOLERANCE)
    for j, states in enumerate(progress.track(moving, "snapshots")):
        images = (O.apply(states, scale=1 / O.norm) for O in observables)
        seen = np.array([[[kernels.overlap(a, b) for b in Or] for a in states] for Or in images])
        window.append((seen.real + seen.imag).reshape(len(observables), -1))
        if len(window) == shifts:
            rows = np.hstack(window)
            # Entries are near 1, unless a trace lifts them; either way errors are relative to that.
            rows /= max(np.sqrt(rows.shape[1]), np.linalg.norm(rows, axis=1).max())
            yield rows, rounding + j * (10 * _TOLERANCE + step * system.resolution() / 2)
