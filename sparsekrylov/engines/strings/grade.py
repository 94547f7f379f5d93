"""The grade of any Pauli sum, from its moments modulo a prime.

The couplings are replaced by random residues that keep their linear relations. A grade can only
fall where couplings take special values, so that count is an upper bound. It is the grade itself
if the couplings show no other relation, and the observable's coefficients have simple ratios.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparsekrylov import costs
from sparsekrylov.engines.strings.terms import Problem
from sparsekrylov.engines.strings.vectors import Vectors
from sparsekrylov.linalg.residues import generic_residues, grade_from_moments
from sparsekrylov.operators.pauli import Strings

_PRIMES = (2**31 - 1, 2**31 - 19)  # each undercounts about once in 2^31 / M; the larger count holds
_BUSY_TERMS = 10  # that act on one string of a free chain, or at least on one of any other


@dataclass(frozen=True)
class GenericGrade:
    """The `count` at generic couplings is whole if `closed`, and holds for ours if `generic`."""

    count: int
    closed: bool
    generic: bool


def generic_grade(H: Strings, O: Strings, cap: int, seconds: float) -> GenericGrade:
    """It stops past `cap`, when memory ends, or after work that takes about so many `seconds`."""
    found = []
    for seed, prime in enumerate(_PRIMES):
        (couplings, generic, _), (weights, _, free) = (_residues(x, prime, seed) for x in (H, O))
        vectors = Vectors(Problem.read(couplings, weights, O.summed, prime), None)
        count, closed = grade_from_moments(_moments(vectors, len(H.terms), seconds), prime, cap)
        found.append(GenericGrade(max(count, 1), closed, generic and free == 1))
        if not closed:
            break
    return max(found, key=lambda each: each.count)


def step_seconds(strings: float, terms: int) -> float:
    """Of one moment, once the commutators of the strings are stored."""
    return 3 * costs.CALL + costs.STRING_ENTRY * strings * min(terms, _BUSY_TERMS)


def _residues(operator: Strings, prime: int, seed: int) -> tuple[dict, bool, int]:
    if not operator.terms:
        return {}, True, 1
    found = generic_residues(np.array([*operator.terms.values()]), operator.error, prime, seed)
    return dict(zip(operator.terms, found.values.tolist(), strict=True)), found.generic, found.free


def _moments(vectors: Vectors, terms: int, seconds: float) -> Iterator[int]:
    """||L^k O||^2 for k = 0, 1, 2, ..., as far as time and memory go."""
    most = 0
    while True:
        yield int(vectors.squares[0])
        gained, most = max(len(vectors) - most, 0), max(len(vectors), most)
        seconds -= step_seconds(len(vectors), terms) + costs.NEW_STRING * gained
        if seconds <= 0:
            return
        try:
            vectors.step(np.ones(2), np.zeros(2))
        except MemoryError:
            return
