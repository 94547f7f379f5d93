"""Algorithm 1 by Gaussian elimination modulo a prime, on residues that are stored as floats."""

from collections.abc import Iterator

import numpy as np

from sparsekrylov import kernels, progress
from sparsekrylov.engines.algorithm_one import Bracket, most_vectors

PRIMES = (2**20 - 3, 2**20 - 5)  # one undercounts about once in a million, so two are tried


def reduced(x: np.ndarray, prime: int) -> np.ndarray:
    return x - prime * np.rint(x / prime)


def generic_snapshots(powers: np.ndarray, prime: int) -> Iterator[np.ndarray]:
    """From the `powers` G^n x, random polynomials of G on x, which stand for generic times."""
    rng = np.random.default_rng(prime)
    while True:
        factors = rng.integers(-prime // 2, prime // 2, len(powers)).astype(float)
        yield reduced(np.tensordot(factors, powers, 1), prime)


def algorithm_one(
    rounds: Iterator[np.ndarray], caps: np.ndarray, total: int, prime: int
) -> Bracket:
    """At generic times, an observable that once adds nothing will never add anything again."""
    most = most_vectors(caps, total)
    rows, pivots = np.empty((most, total)), np.empty(most, np.intp)
    kept, going, size = np.zeros(len(caps), int), np.ones(len(caps), bool), 0
    for snapshots in progress.track(rounds, "eliminating"):
        for k in np.flatnonzero(going):
            kernels.eliminate(rows[:size], pivots[:size], x := snapshots[k].copy(), prime)
            going[k] = x.any()
            if going[k]:
                pivots[size] = pivot = np.argmax(x != 0)
                rows[size] = reduced(x * pow(int(x[pivot]), -1, prime), prime)
                kept[k], size = kept[k] + 1, size + 1
        if ((kept >= caps) | ~going).all():
            break
    return Bracket(kept, np.where(going, Bracket.within(kept, total).upper, kept))
