"""Algorithm 1 of the observability paper: how observables share their joint Krylov space.

At each time, each observable in turn offers its snapshot O_k(t), which counts for that observable
if it is independent of all before it. In continuous time the snapshots are taken at generic times
and tested by Gram-Schmidt. Snapshots one application of a unitary apart are too nearly parallel
for that; applying the unitary to the latest orthonormal vector (Arnoldi's process) gives the same
spaces, stably.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekrylov import progress
from sparsekrylov.engines import rounding
from sparsekrylov.linalg.arnoldi import Arnoldi
from sparsekrylov.linalg.gram_schmidt import Basis, length
from sparsekrylov.linalg.lanczos import Product

UNCAPPED = 2**60  # the cap of a dimension that is to be counted whole
MEAN_STEP = 30  # between snapshots, in units of one over the bandwidth: enough to decorrelate them
_PATIENCE = 30  # dependent snapshots in a row, after which an observable has nothing new
_PURE_ROUNDING = 0.2  # of its bound: the most that rounding really makes of a snapshot's distance
# Arnoldi's residual is new beyond the first multiple of its change in the perturbed run, and is
# rounding under the second. The change can be 0 by chance, so the floor is added to both.
_NEW, _DEPENDENT, _FLOOR = 1e4, 3, 1e-14
_BLURRED = 1e-7  # an error of half the digits could hide a real residual


@dataclass(frozen=True)
class Bracket:
    """Bounds on the dimension that each observable contributes."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def within(cls, lower: np.ndarray, total: int) -> "Bracket":
        """Any observable may own what `lower` leaves of a `total` that cannot be exceeded."""
        return cls(lower, lower + max(total - int(lower.sum()), 0))


class _Offer(NamedTuple):
    """A vector of one `observable`, at some `distance` from the span of those before it."""

    observable: int
    distance: float
    error: float
    """A bound on the distance that rounding could make."""
    new: bool
    doubtful: bool
    """It is not new, but it lies further out than rounding explains."""


def span_snapshots(
    basis: Basis, batches: Iterable[tuple[np.ndarray, float]], caps: np.ndarray, total: int
) -> Bracket:
    """The shares of a space of dimension at most `total`, from snapshots that fill the `basis`.

    A batch holds normalised snapshots, time by time and observable by observable, and their error.
    """

    def offers() -> Iterator[_Offer]:
        distances = ((d, error) for batch, error in batches for d in basis.extend(batch, error))
        for step, (d, error) in enumerate(distances):
            yield _Offer(step % len(caps), d, error, d > error, d > _PURE_ROUNDING * error)

    return _shares(offers(), caps, basis.most, total, _PATIENCE)


def span_powers(
    apply: Product,
    starts: Sequence[np.ndarray],
    perturbed_starts: Sequence[np.ndarray],
    step_error: float,
    caps: np.ndarray,
    most: int,
    total: int,
) -> tuple[np.ndarray, Bracket]:
    """Up to `most` orthonormal vectors for the powers of a real map, and the shares of them.

    A perturbed run, which gets a random `step_error` at every step, shows how large a residual
    rounding alone could make.
    """
    rng = np.random.default_rng(0)
    run = Arnoldi(apply, starts, most)
    other = Arnoldi(lambda x: rounding.perturbed(apply(x), step_error, rng), perturbed_starts, most)

    def offers() -> Iterator[_Offer]:
        for _ in progress.track(range(most + len(caps)), "orthogonalising"):
            if run.finished:
                return
            (k, residual), (_, perturbed) = run.candidate(), other.candidate()
            distance, change = length(residual), length(residual - perturbed)
            error = _DEPENDENT * change + _FLOOR
            if new := distance > _NEW * change + _FLOOR:
                run.accept(k, residual)
                other.accept(k, perturbed)
            yield _Offer(k, distance, error, new, distance > error or error > _BLURRED)

    found = _shares(offers(), caps, most, total, patience=1)
    return run.vectors[: found.lower.sum()], found


def most_vectors(caps: np.ndarray, total: int) -> int:
    """The most vectors that Algorithm 1 can keep on its way to `caps`."""
    waiting = _PATIENCE + 1 if len(caps) > 1 else 0
    return int(min(total, len(caps) * (float(caps.max()) + waiting)))


def irregular_times(bandwidth: float) -> Iterator[float]:
    """From 0, in steps long and uneven enough to keep snapshots apart."""
    rng, now = np.random.default_rng(0), 0.0
    while True:
        yield now
        now += rng.uniform(1 / 3, 5 / 3) * MEAN_STEP / bandwidth


def _shares(
    offers: Iterable[_Offer], caps: np.ndarray, most: int, total: int, patience: int
) -> Bracket:
    """Count the new vectors of each observable, until `most` are kept or none needs more.

    An observable needs no more at its cap, or after `patience` dependent vectors in a row.
    """
    kept, skipped = np.zeros((2, len(caps)), int)
    distances: list[float] = []
    before_first_skip: dict[int, np.ndarray] = {}
    doubted = []
    for offer in offers:
        k = offer.observable
        if offer.new:
            if skipped[k]:
                doubted.append(before_first_skip[k])
            kept[k], skipped[k] = kept[k] + 1, 0
            distances.append(offer.distance)
        else:
            first = k not in before_first_skip
            before = before_first_skip.setdefault(k, kept.copy())
            if offer.doubtful or (first and not rounding.ends_cleanly(distances, offer.error)):
                doubted.append(before)
            skipped[k] += 1
        if len(distances) == most or ((kept >= caps) | (skipped >= patience)).all():
            break
    if doubted:  # a wrong skip hands its dimension to another observable
        return Bracket.within(min(doubted, key=np.sum) if len(caps) > 1 else kept, total)
    return Bracket(kept, np.where(skipped >= patience, kept, Bracket.within(kept, total).upper))
