"""The grade of any Pauli sum, from its moments modulo a prime.

The couplings are replaced by random residues that keep their linear relations. A grade can only
fall where couplings take special values, so that count is an upper bound. It is the grade itself
if the couplings show no other relation, and the observable's coefficients have simple ratios.
"""

from dataclasses import dataclass

import numpy as np

from sparsekrylov.engines.strings.exact import PRIMES, moments
from sparsekrylov.linalg.residues import generic_residues, grade_from_moments
from sparsekrylov.operators.pauli import Strings


@dataclass(frozen=True)
class GenericGrade:
    """The `count` at generic couplings is whole if `closed`, and holds for ours if `generic`.

    That is `presumed` unless they are all whole multiples of one number.
    """

    count: int
    closed: bool
    generic: bool
    presumed: bool


def generic_grade(H: Strings, O: Strings, cap: int, seconds: float) -> GenericGrade:
    """It stops past `cap`, when memory ends, or after work that takes about so many `seconds`.

    A prime undercounts about once in 2^31 / M, so the larger count of two holds.
    """
    found = []
    for seed, prime in enumerate(PRIMES):
        couplings, generic, free = residues(H, prime, seed)
        weights, _, ratios = residues(O, prime, seed)
        sequence = moments(couplings, weights, prime, summed=O.summed, seconds=seconds)
        count, closed = grade_from_moments(sequence, prime, cap)
        found.append(GenericGrade(max(count, 1), closed, generic and ratios == 1, free > 1))
        if not closed:
            break
    return max(found, key=lambda each: each.count)


def residues(operator: Strings, prime: int, seed: int) -> tuple[dict, bool, int]:
    """Its terms modulo the prime, whether they are generic, and their free parameters."""
    if not operator.terms:
        return {}, True, 1
    found = generic_residues(np.array([*operator.terms.values()]), operator.error, prime, seed)
    return dict(zip(operator.terms, found.values.tolist(), strict=True)), found.generic, found.free
