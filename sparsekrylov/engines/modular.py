"""The exact grade of rational matrices, with no tolerance.

The moments ||L^k O||^2 = sum weight w^(2k) are whole numbers. The order of their shortest linear
recurrence modulo a prime, found by the Berlekamp-Massey algorithm, is the number of distinct w^2.
A prime can only undercount, and does so about once in prime / grade, so two are tried.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse

from sparsekrylov import costs, kernels
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.liouvillian import Liouvillian, one_norm_bound
from sparsekrylov.engines.algorithm_one import Bracket
from sparsekrylov.engines.capabilities import CertifiesGrade, FindsGrade, MatrixEngine
from sparsekrylov.linalg.blocks import Blocks
from sparsekrylov.linalg.residues import generic_residues, grade_from_moments
from sparsekrylov.linalg.storage import EPS, coordinates, entries, shifted
from sparsekrylov.operators.operator import Operator

_PRIMES = (2**31 - 1, 2**31 - 19, 2**26 - 5, 2**26 - 27)
_SMALL_PRIMES = (2**23 - 15, 2**23 - 21)  # for entries that are residues themselves
_EXACT = 2**52  # whole numbers up to this add exactly in double precision
_LARGEST_ENTRY = 2**24  # so that a row of products with the smaller primes stays exact
_ROUNDINGS = 4  # within which an entry is read as a fraction
_CHANCE = 1e-3  # the probability that an arbitrary number passes for one of the fractions allowed
_TOO_LARGE = 2**25  # bytes of tiles, from which even pricing a certificate takes too long

_Problem = tuple[Liouvillian, np.ndarray, int]  # with the observable's vector, and a prime


class Modular(MatrixEngine[HamiltonianSystem], FindsGrade, CertifiesGrade):
    """Wiedemann's method (IEEE Trans. Inf. Theory 32, 54 (1986)), in about 2M products."""

    method = "modular"

    @property
    def resolution(self) -> float:
        """0, unless H's entries as given are too coarse to pin their fractions down."""
        return self._whole_hamiltonian[1]

    def dimensions(self, caps: np.ndarray) -> Bracket:
        if self._problem is None:
            raise ValueError(
                "method='modular' needs the entries of H, and of the observable, to be small "
                "rational multiples of one number; use method='spectral'"
            )
        return self._count(self._problem, min(int(caps[0]), self.allowed))

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        steps = min(int(caps[0]), self.allowed)
        size = (
            32.0 * self.entries + 100.0 * self.system.dimension * self.system.generator.row_entries
        )
        return Cost(self._seconds(steps), size, unasked=False)

    def certify(self, lower: int, upper: int, cap: int, seconds: float) -> Bracket | None:
        """Entries that are not rational still give an upper bound, at generic values of them."""
        if self.least_bytes > _TOO_LARGE or self._seconds(lower) > seconds:
            return None
        budget = lower + 1
        while self._seconds(budget + budget // 4 + 1) < 1.5 * seconds and budget < self.allowed:
            budget += budget // 4 + 1
        if self._problem is not None:
            found = self._count(self._problem, min(budget, cap, self.allowed))
            return found if found.lower[0] >= min(found.upper[0], cap) else None
        if lower >= upper or None not in (self.system.strings, self.observables[0].strings):
            return None  # Pauli strings show their couplings better than a matrix does
        problems = [self._generic_problem(prime) for prime in _SMALL_PRIMES]
        if None in problems:
            return None
        found = self._count([x for x in problems if x], min(budget, cap, upper))
        return Bracket(np.array([1]), found.upper)

    def certifying_seconds(self, grade: int) -> float | None:
        rational = self.least_bytes <= 4 * _TOO_LARGE and self._problem is not None
        return self._seconds(grade) if rational else None

    def _count(self, problems: list[_Problem], cap: int) -> Bracket:
        lower, closed = 1, False
        for liouvillian, start, prime in problems:
            grade, ended = grade_from_moments(_moments(liouvillian, start, prime), prime, cap)
            lower, closed = (grade, ended) if grade >= lower else (lower, closed)
            if lower >= cap and not closed:
                break
        return Bracket.within(np.array([lower]), lower if closed else self.allowed)

    def _seconds(self, steps: float) -> float:
        product = 0.75 * costs.CALL * (1 + len(self.pairs))
        product += self.entries * (
            costs.RESIDUE_ENTRY + costs.RESIDUE_TERM * self.system.generator.row_entries
        )
        return 2 * steps * (product + costs.BERLEKAMP_MASSEY * steps)

    @cached_property
    def _whole_hamiltonian(self) -> tuple[sparse.csr_array | None, float]:
        return _whole_numbers(self.system.generator, shift=True)

    @cached_property
    def _problem(self) -> list[_Problem] | None:
        H = self._whole_hamiltonian[0]
        O = None if H is None else _whole_numbers(self.observables[0], shift=False)[0]
        return None if H is None or O is None else _exact_problems(H, O, _PRIMES)[:2] or None

    def _generic_problem(self, prime: int) -> _Problem | None:
        H, O = (_generic(each, prime) for each in (self.system.generator, self.observables[0]))
        return None if H is None or O is None else next(iter(_exact_problems(H, O, [prime])), None)


def _exact_problems(
    H: sparse.csr_array, O: sparse.csr_array, primes: Sequence[int]
) -> list[_Problem]:
    """For whole entries, and those of the `primes` for which the products are exact."""
    blocks, growth = Blocks(H), one_norm_bound(H)
    liouvillian = Liouvillian(H, blocks, blocks.pairs([O]))
    start = liouvillian.vectorise(O)
    return [(liouvillian, start, prime) for prime in primes if prime * growth < _EXACT]


def _generic(operator: Operator, prime: int) -> sparse.csr_array | None:
    """With a random residue for each distinct size of an entry, if the matrix is sparse."""
    if operator.rounding > EPS or operator.row_entries > operator.dimension / 2:
        return None
    rows, columns, values = coordinates(operator.array)
    parts, whole = values.view(float), np.zeros_like(values)
    if parts.any():
        error = _ROUNDINGS * EPS * np.abs(parts).max()
        residues = generic_residues(parts[parts != 0], error, prime, prime).values
        whole.view(float)[parts != 0] = residues - prime * np.rint(residues / prime)
    return sparse.csr_array((whole, (rows, columns)), operator.array.shape)


def _whole_numbers(operator: Operator, shift: bool) -> tuple[sparse.csr_array | None, float]:
    """The multiple of the operator, less a constant if `shift`, that has whole entries, or None.

    With it comes the tolerance of that reading, if it was more than double precision's own.
    """
    A = operator.array
    tolerance = _ROUNDINGS * operator.rounding * np.abs(entries(A)).max(initial=0)
    A = shifted(A, A.diagonal()[0].real * shift)
    values = entries(A).ravel()
    parts = values.view(float)

    def matrix(whole: np.ndarray) -> sparse.csr_array | None:
        """None if an entry off the diagonal is lost."""
        rows, columns, given = coordinates(A)
        whole = whole if sparse.issparse(A) else whole[values != 0]
        if ((whole == 0) & (rows != columns) & (given != 0)).any():
            return None
        return sparse.csr_array((whole, (rows, columns)), A.shape)

    largest = np.abs(parts).max(initial=0)
    if (parts == np.rint(parts)).all() and largest < _LARGEST_ENTRY:
        return matrix(values), 0.0
    # Any number is this close to a fraction with a large enough denominator, so that is limited.
    limit, denominator = int(np.sqrt(_CHANCE * largest / tolerance)), 1
    while denominator <= limit:
        scaled = parts * (denominator / largest)
        misfit = np.abs(scaled - np.rint(scaled)) > tolerance * denominator / largest
        if not misfit.any():
            whole = np.rint(scaled).view(A.dtype)
            coarse = np.abs(scaled - whole.view(float)).max() > _ROUNDINGS * EPS * denominator
            return matrix(whole), float(tolerance * coarse)
        fraction = Fraction(parts[misfit.argmax()] / largest).limit_denominator(limit)
        if denominator % fraction.denominator == 0:
            break
        denominator = math.lcm(denominator, fraction.denominator)
    return None, 0.0


def _moments(liouvillian: Liouvillian, start: np.ndarray, prime: int) -> Iterator[int]:
    x = start.copy()
    while True:
        yield kernels.reduce_and_square(x, prime)
        x = liouvillian.apply(x)
