"""The commutators of Pauli strings modulo a prime, where nothing is rounded."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

import numpy as np

from sparsekrylov import costs
from sparsekrylov.engines.strings.sparse import SparseVectors
from sparsekrylov.engines.strings.terms import Problem, String, Terms
from sparsekrylov.engines.strings.vectors import Vectors

Stored = TypeVar("Stored", Vectors, SparseVectors)
PRIMES = (2**31 - 1, 2**31 - 19)  # for which twice the product of two residues fits in 64 bits
_BUSY_TERMS = 10  # that act on one string of a free chain, or at least on one of any other


def moments(
    H: Terms, O: Terms, prime: int, *, summed: bool = False, seconds: float = math.inf
) -> Iterator[int]:
    """||L^k O||^2 modulo the prime, for k = 0, 1, 2 and so on, with L = [H, .].

    The coefficients are whole numbers, and each string has norm 1 (for each site, if `summed`).

    >>> from itertools import islice
    >>> list(islice(moments({((0, "X"),): 3}, {((0, "Z"),): 1}, PRIMES[0]), 4))
    [1, 36, 1296, 46656]
    """
    vectors = Vectors(Problem.read(H, O, summed, prime), None)
    return (int(each.squares[0]) for each in powers(vectors, len(H), seconds))


def powers(vectors: Stored, terms: int, seconds: float) -> Iterator[Stored]:
    """O, i [H, O] and so on, until memory ends or the work has taken about so many `seconds`."""
    most = 0
    while True:
        yield vectors
        gained, most = max(len(vectors) - most, 0), max(len(vectors), most)
        seconds -= step_seconds(len(vectors), terms) + costs.NEW_STRING * gained
        if seconds <= 0:
            return
        try:
            vectors.step(np.ones(2), np.zeros(2))
        except MemoryError:
            return


def step_seconds(strings: float, terms: int) -> float:
    """Of one moment, once the commutators of the strings are stored."""
    return 3 * costs.CALL + costs.STRING_ENTRY * strings * min(terms, _BUSY_TERMS)


class ExactRecurrence:
    """The Lanczos recurrence modulo a prime, on the coefficients as their decimals are printed.

    It sees a Krylov space close where the recurrence in floats has lost orthogonality. It gives up
    past `most_strings`, or if a norm is 0 by chance, which is once in 2^31 steps.
    """

    def __init__(self, problem: Problem, most_strings: int, memory_limit: float | None) -> None:
        exact = replace(problem, H=_residues(problem.H), O=_residues(problem.O))
        self._vectors = Vectors(replace(exact, prime=PRIMES[1]), memory_limit)
        self._most_strings, self._last_square = most_strings, 1

    def vanishes(self, n: int) -> bool:
        """Whether Lanczos vector n is known to be zero."""
        vectors, prime = self._vectors, PRIMES[1]
        while vectors.steps < n and vectors.squares[0] and len(vectors) <= self._most_strings:
            square = int(vectors.squares[0])
            ratio = square * pow(self._last_square, -1, prime) % prime
            vectors.step(np.ones(2), np.array([ratio, 0.0]))
            self._last_square = square
        return not len(vectors)


def _residues(terms: dict[String, float]) -> dict[String, float]:
    fractions = ((string, Fraction(repr(value))) for string, value in terms.items())
    prime = PRIMES[1]
    return {s: x.numerator * pow(x.denominator, -1, prime) % prime for s, x in fractions}
