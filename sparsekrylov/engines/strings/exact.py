"""The commutators of Pauli strings modulo a prime, where nothing is rounded."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from sparsekrylov.engines.strings.terms import Problem, String, Terms
from sparsekrylov.engines.strings.vectors import Vectors

LARGEST_PRIME = 2**31 - 1  # for which twice the product of two residues fits in 64 bits
_CHECKING_PRIME = 2**31 - 19


def moments(
    H: Terms, O: Terms, prime: int, *, summed: bool = False, memory_limit: float | None = None
) -> Iterator[int]:
    """||L^k O||^2 modulo the prime, for k = 0, 1, 2 and so on without end, with L = [H, .].

    The coefficients are whole numbers, and each string has norm 1 (for each site, if `summed`).
    A step that would not fit in memory raises MemoryError before it allocates.

    >>> from itertools import islice
    >>> list(islice(moments({((0, "X"),): 3}, {((0, "Z"),): 1}, 101), 4))
    [1, 36, 84, 95]
    """
    if not 3 < prime <= LARGEST_PRIME:
        raise ValueError(f"prime must be from 5 to 2^31 - 1, got {prime}")
    return _moments(Vectors(Problem.read(H, O, summed, prime), memory_limit))


def _moments(vectors: Vectors) -> Iterator[int]:
    while True:
        yield int(vectors.squares[0])
        vectors.step(np.ones(2), np.zeros(2))


class ExactRecurrence:
    """The Lanczos recurrence modulo a prime, on the coefficients as their decimals are printed.

    It sees a Krylov space close where the recurrence in floats has lost orthogonality. It gives up
    past `most_strings`, or if a norm is 0 by chance, which is once in 2^31 steps.
    """

    def __init__(self, problem: Problem, most_strings: int, memory_limit: float | None) -> None:
        exact = replace(problem, H=_residues(problem.H), O=_residues(problem.O))
        self._vectors = Vectors(replace(exact, prime=_CHECKING_PRIME), memory_limit)
        self._most_strings, self._last_square = most_strings, 1

    def vanishes(self, n: int) -> bool:
        """Whether Lanczos vector n is known to be zero."""
        vectors, prime = self._vectors, _CHECKING_PRIME
        while vectors.steps < n and vectors.squares[0] and len(vectors) <= self._most_strings:
            square = int(vectors.squares[0])
            ratio = square * pow(self._last_square, -1, prime) % prime
            vectors.step(np.ones(2), np.array([ratio, 0.0]))
            self._last_square = square
        return not len(vectors)


def _residues(terms: dict[String, float]) -> dict[String, float]:
    fractions = ((string, Fraction(repr(value))) for string, value in terms.items())
    prime = _CHECKING_PRIME
    return {s: x.numerator * pow(x.denominator, -1, prime) % prime for s, x in fractions}
