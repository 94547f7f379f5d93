"""How several observables share their joint Krylov space on Pauli strings, modulo a prime.

The nested commutators have too many strings to keep. So each is reduced to a short random sketch,
a linear map that keeps them independent (Kane and Nelson, J. ACM 61, 4 (2014)). Polynomials of the
commutator stand for snapshots. Those of a limited degree can only be less independent than the
snapshots are, so they give lower bounds, and exact counts once the Krylov space has closed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from sparsekrylov import memory, progress
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.capabilities import FallsShort
from sparsekrylov.engines.elimination import PRIMES, algorithm_one, generic_snapshots, reduced
from sparsekrylov.engines.strings.exact import powers
from sparsekrylov.engines.strings.grade import residues
from sparsekrylov.engines.strings.sparse import SparseVectors
from sparsekrylov.engines.strings.terms import Problem
from sparsekrylov.operators.pauli import Strings

MOST_SNAPSHOTS = 3000  # in all, whose elimination takes some seconds
_MOST_POWERS = 6000  # of all observables together, whose sketches take some hundred megabytes
_FIRST_DEGREE = 32  # that is tried for a larger cap, since the space may close early
_COPIES = 6  # places of a sketch to which each string adds, so that few strings never collide
_SPARE, _MORE = 1.25, 64  # places for each snapshot, and besides


def ceilings(H: Strings, observables: Sequence[Strings]) -> np.ndarray:
    """0 for a combination of earlier observables, and 1 if it differs by a conserved quantity."""
    count, prime = len(observables), PRIMES[0]
    sketches = _sketches(H, observables, 2, count, [np.inf] * count, prime)
    new, evolving = (_shares(x[None], np.ones(count, int), prime) for x in sketches)
    return np.where(new, np.where(evolving, UNCAPPED, 1), 0)


def dimensions(
    H: Strings, observables: Sequence[Strings], caps: np.ndarray, seconds: Sequence[float]
) -> Bracket:
    """With each observable's commutators for at most about its `seconds` at each degree tried."""
    count = len(observables)
    caps = np.minimum(caps, max(MOST_SNAPSHOTS // count, 1))
    degree, lower = min(int(caps.max()), _FIRST_DEGREE), np.ones(count, int)
    highest = min(2 * count * caps.max(), _MOST_POWERS // count)
    while True:
        tries, wanted = [], np.minimum(caps, degree)
        for prime in PRIMES:
            sketches = _sketches(H, observables, degree, count * wanted.max(), seconds, prime)
            found, closed = _count(sketches, wanted, prime)
            tries.append(found)
            if not closed:
                break
        found = max(tries, key=lambda each: each.lower.sum())
        lower = np.maximum(lower, found.lower)
        finished = ((lower >= caps) | (lower >= found.upper)).all()
        if finished or len(sketches) < degree or degree >= highest:
            return Bracket(lower, np.maximum(found.upper, lower))
        degree += (degree + 1) // 2


def sketches_bytes(caps: np.ndarray) -> float:
    """The most that `dimensions` takes beside the strings."""
    count = len(caps)
    snapshots = min(count * float(caps.max()), MOST_SNAPSHOTS)
    return _bytes(count, min(2 * snapshots, _MOST_POWERS / count), _SPARE * snapshots + _MORE)


def _bytes(count: int, degree: float, width: float) -> float:
    return 8.0 * width * (2 * degree * count + width)


def _count(sketches: np.ndarray, caps: np.ndarray, prime: int) -> tuple[Bracket, bool]:
    """And whether the space has closed. The `sketches` are [power, observable, place]."""
    _, count, width = sketches.shape
    mixture = np.random.default_rng(0).integers(1, prime // 2, count).astype(float)
    closed = _grade(reduced(mixture @ sketches, prime), prime) < UNCAPPED
    grades = np.array([_grade(sketches[:, k], prime) for k in range(count)])
    rounds = chain(sketches[:1], generic_snapshots(sketches, prime))
    kept = algorithm_one(rounds, caps, width, prime).lower
    stopped = kept < caps
    # Where an observable stops for want of a higher degree, the others get what is not theirs.
    doubtful = stopped & (kept < grades) & (not closed)
    lower = np.minimum(kept, kept[doubtful].min(initial=UNCAPPED))
    return Bracket(lower, np.where(stopped & closed, kept, grades)), closed


def _grade(sketches: np.ndarray, prime: int) -> int:
    """That of one observable if these powers close, or else UNCAPPED."""
    found = int(_shares(sketches[:, None], np.array([len(sketches)]), prime)[0])
    return found if found < len(sketches) else UNCAPPED


def _shares(rounds: np.ndarray, caps: np.ndarray, prime: int) -> np.ndarray:
    return algorithm_one(iter(rounds), caps, rounds.shape[-1], prime).lower


def _sketches(
    H: Strings,
    observables: Sequence[Strings],
    degree: int,
    snapshots: int,
    seconds: Sequence[float],
    prime: int,
) -> np.ndarray:
    """Of so many powers, or of those that all can afford, wide enough for so many `snapshots`."""
    width = int(_SPARE * max(snapshots, degree)) + _MORE
    job = f"sketches of {degree} commutators of {len(observables)} observables"
    memory.require(_bytes(len(observables), degree, width), job)
    couplings, generic, _ = residues(H, prime, 0)
    sketch, found = _Sketch(width, prime), np.zeros((degree, len(observables), width))
    for k, O in enumerate(progress.track(observables, "observables")):
        weights, _, ratios = residues(O, prime, 0)
        if not generic or ratios > 1:
            raise FallsShort(
                "several observables on Pauli strings need couplings with no square roots or sines "
                "among them, and coefficients in simple ratios; pass them one at a time"
            )
        problem = replace(Problem.read(couplings, weights, O.summed, prime), symmetric=False)
        run = powers(SparseVectors(problem), len(couplings), seconds[k])
        rows = [sketch(vectors) for vectors in islice(run, len(found))]
        found = found[: len(rows)]
        found[:, k] = rows
    return found


class _Sketch:
    """A random linear map of the strings, which is the same in any window of sites."""

    def __init__(self, width: int, prime: int) -> None:
        rng = np.random.default_rng(0)
        self._width, self._prime = width, prime
        self._letters: dict = defaultdict(lambda: rng.integers(2**64, size=3, dtype=np.uint64))
        self._factors = rng.integers(2**64, size=_COPIES, dtype=np.uint64) | np.uint64(1)

    def __call__(self, vectors: SparseVectors) -> np.ndarray:
        rows, sketch = vectors.current, np.zeros(self._width)
        hashed, values = self._hashes(vectors), rows[:, -2].view(float)
        for factor in self._factors:
            mixed = (hashed ^ hashed >> np.uint64(29)) * factor
            places = (mixed >> np.uint64(40)).astype(np.intp) * self._width >> 24
            weights = (mixed >> np.uint64(20) & np.uint64(2**20 - 1)) * values
            sketch += np.bincount(places, reduced(weights, self._prime), self._width)
        return reduced(sketch, self._prime)

    def _hashes(self, vectors: SparseVectors) -> np.ndarray:
        """The sum of a random number for each letter on each site, four sites to a byte."""
        keys = np.ascontiguousarray(vectors.current[:, :-2]).astype("<u8", copy=False)
        sites, summed = vectors.window.sites, vectors.problem.summed
        hashed, byte = np.ones(len(keys), np.uint64), np.arange(256)
        for place in np.flatnonzero(np.bitwise_or.reduce(keys).view(np.uint8)):
            table = np.zeros(256, np.uint64)
            for i, site in enumerate(sites[4 * place : 4 * place + 4]):
                table += np.insert(self._letters[summed, site], 0, 0)[byte >> 2 * i & 3]
            hashed += table[keys.view(np.uint8)[:, place]]
        return hashed
