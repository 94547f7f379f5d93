"""Incremental Gram-Schmidt, and the paper's Algorithm 1 on top of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

PATIENCE = 30  # dependent snapshots in a row, after which an observable has nothing new
_CLEARANCE = 1e3
_SCALE_STEP = 20
_CHANCE_STEP = 300  # random times alone can make the distances of snapshots drop this far


@dataclass(frozen=True)
class Bracket:
    """Bounds on the dimension that each observable contributes."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def within(cls, lower: np.ndarray, total: int) -> "Bracket":
        """Any observable may own what `lower` leaves of a `total` that cannot be exceeded."""
        return cls(lower, lower + max(total - int(lower.sum()), 0))


def stands_clear(values: np.ndarray, clearance: float) -> bool:
    """Whether nothing real is likely to hide under the noise, beneath these `values` up to 1.

    The nearest value is `clearance` times its noise. That must be a wider step than any between
    the values, or they could be the top of a series such as 1, 1e-7, 1e-14. Nor may many values
    lie on a lower scale than the rest: that shows a small parameter, whose powers can be any size.
    """
    if clearance < _CLEARANCE:
        return False
    steps = _steps(values)
    hierarchy = steps[max(1, len(steps) // 4) : -1].max(initial=1) > _SCALE_STEP
    return bool(steps.max(initial=1) < clearance and not hierarchy)


def ends_cleanly(distances: list[float], noise: float) -> bool:
    """Whether the vectors that were kept at these distances hint at none under the `noise`."""
    clear = min([1, *distances]) > _CLEARANCE * noise
    return clear and _steps(np.array(distances)).max(initial=1) < _CHANCE_STEP


def _steps(values: np.ndarray) -> np.ndarray:
    """The ratio of each value to the next smaller, from the smallest up to 1."""
    ladder = np.append(np.sort(values), 1)
    return ladder[1:] / ladder[:-1]


class Basis:
    """Real orthonormal vectors, grown one at a time.

    Each vector is stored with its expansion in the inputs that were kept. The length of that
    expansion is the factor by which the vector magnifies the inputs' noise.
    """

    def __init__(self, length: int, capacity: int) -> None:
        self._rows = np.zeros((capacity, length + capacity))
        self.length, self.capacity, self.size = length, capacity, 0

    @staticmethod
    def bytes(length: float, capacity: float) -> float:
        return 8.0 * capacity * (length + capacity)

    @property
    def vectors(self) -> np.ndarray:
        return self._rows[: self.size, : self.length]

    def extend(self, batch: np.ndarray, noise: float) -> Iterator[float]:
        """Yield how far each row is from making the inputs dependent; keep those beyond `noise`."""
        old = self.size
        rows = np.zeros((len(batch), self.length + min(old + len(batch), self.capacity)))
        rows[:, : self.length] = batch
        self._project(rows, 0)
        for row in rows:
            if self.size == self.capacity:
                return
            row[self.length + self.size] = 1
            before = np.linalg.norm(row[: self.length])
            self._project(row, old)
            residual = np.linalg.norm(row[: self.length])
            distance = float(residual / np.linalg.norm(row[self.length :]))
            if distance > noise:
                if residual < 0.01 * before:  # cancellation exposed the older vectors again
                    self._project(row, 0)
                self._rows[self.size, : len(row)] = row / np.linalg.norm(row[: self.length])
                self.size += 1
            yield distance

    def _project(self, rows: np.ndarray, start: int) -> None:
        known = self._rows[start : self.size, : rows.shape[-1]]
        for _ in range(2 if len(known) else 0):
            rows -= rows[..., : self.length] @ known[:, : self.length].T @ known


def span_snapshots(
    basis: Basis, batches: Iterable[tuple[np.ndarray, float]], caps: np.ndarray, total: int
) -> Bracket:
    """Algorithm 1: add each observable's snapshot at each time, if it is new.

    A batch holds normalised snapshots, time by time and observable by observable, and their noise.
    Growth ends when every observable has reached its cap or stopped adding, or the basis is full.
    The span's dimension is at most `total`.
    """
    count = len(caps)
    kept, idle = np.zeros(count, int), np.zeros(count, int)
    distances: list[float] = []
    before_skip: dict[int, np.ndarray] = {}
    doubted = []
    steps = ((d, noise) for batch, noise in batches for d in basis.extend(batch, noise))
    for step, (distance, noise) in enumerate(steps):
        k = step % count
        if distance > noise:
            if idle[k]:
                doubted.append(before_skip[k])
            kept[k], idle[k] = kept[k] + 1, 0
            distances.append(distance)
        else:
            if k not in before_skip:
                before_skip[k] = kept.copy()
                if not ends_cleanly(distances, noise):
                    doubted.append(before_skip[k])
            if distance > noise / 5:  # more than rounding makes
                doubted.append(before_skip[k])
            idle[k] += 1
        if basis.size == basis.capacity or ((kept >= caps) | (idle >= PATIENCE)).all():
            break
    if doubted:  # a wrong skip hands its dimension to another observable
        return Bracket.within(min(doubted, key=np.sum) if count > 1 else kept, total)
    return Bracket(kept, np.where(idle >= PATIENCE, kept, Bracket.within(kept, total).upper))


def capacity(caps: np.ndarray, total: int) -> int:
    """The most vectors that `span_snapshots` can keep on its way to `caps`."""
    waiting = PATIENCE + 1 if len(caps) > 1 else 0
    return int(min(total, len(caps) * (float(caps.max()) + waiting)))
