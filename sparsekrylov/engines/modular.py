"""The exact grade of rational matrices, with no tolerance.

The moments ||L^k O||^2 = sum weight w^(2k) are whole numbers. The order of their shortest linear
recurrence modulo a prime, found by the Berlekamp-Massey algorithm, is the number of distinct w^2.
A prime can only undercount, and does so about once in prime / grade, so two are tried.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse

from sparsekrylov import costs, kernels, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.liouvillian import Liouvillian, one_norm_bound
from sparsekrylov.engines.algorithm_one import Bracket
from sparsekrylov.engines.capabilities import CertifiesGrade, FindsGrade, MatrixEngine
from sparsekrylov.linalg.storage import EPS, coordinates, entries, shifted
from sparsekrylov.operators.operator import Operator

_PRIMES = (2**31 - 1, 2**31 - 19, 2**26 - 5, 2**26 - 27)
_EXACT = 2**52  # whole numbers up to this add exactly in double precision
_LARGEST_ENTRY = 2**24  # so that a row of products with the smaller primes stays exact
_CONFIRMATIONS = 4  # terms that must obey a recurrence after those that made it
_ROUNDINGS = 4  # within which an entry is read as a fraction
_CHANCE = 1e-3  # the probability that an arbitrary number passes for one of the fractions allowed
_TOO_LARGE = 2**25  # bytes of tiles, from which even pricing a certificate takes too long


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
        liouvillian, start, primes = self._problem
        cap, lower, closed = min(int(caps[0]), self.allowed), 1, False
        for prime in primes:
            grade, ended = _grade(_moments(liouvillian, start, prime), prime, cap)
            lower, closed = (grade, ended) if grade >= lower else (lower, closed)
            if lower >= cap and not closed:
                break
        return Bracket.within(np.array([lower]), lower if closed else self.allowed)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        steps = min(int(caps[0]), self.allowed)
        size = (
            32.0 * self.entries + 100.0 * self.system.dimension * self.system.generator.row_entries
        )
        return Cost(self._seconds(steps), size, unasked=False)

    def certify(self, estimate: int, cap: int, seconds: float) -> Bracket | None:
        if self.least_bytes > _TOO_LARGE:
            return None
        if self._seconds(estimate) > seconds or self._problem is None:
            return None
        budget = estimate + 1
        while self._seconds(budget + budget // 4 + 1) < 1.5 * seconds and budget < self.allowed:
            budget += budget // 4 + 1
        found = self.dimensions(np.array([min(budget, cap)]))
        return found if found.lower[0] >= min(found.upper[0], cap) else None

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
    def _problem(self) -> tuple[Liouvillian, np.ndarray, list[int]] | None:
        """The whole-number Liouvillian, the observable, and primes for which products are exact."""
        H = self._whole_hamiltonian[0]
        O = None if H is None else _whole_numbers(self.observables[0], shift=False)[0]
        if H is None or O is None:
            return None
        system = HamiltonianSystem(Operator(H))
        growth = one_norm_bound(system.centred)
        primes = [prime for prime in _PRIMES if prime * growth < _EXACT][:2]
        liouvillian = Liouvillian(system.centred, system.blocks, system.blocks.pairs([O]))
        return (liouvillian, liouvillian.vectorise(O), primes) if primes else None


def _whole_numbers(operator: Operator, shift: bool) -> tuple[sparse.csr_array | None, float]:
    """The multiple of the operator, less a constant if `shift`, that has whole entries, or None.

    With it comes the tolerance of that reading, if it was more than double precision's own.
    """
    A = operator.array
    tolerance = _ROUNDINGS * operator.rounding * np.abs(entries(A)).max(initial=0)
    rows, columns, values = coordinates(shifted(A, A.diagonal()[0].real * shift))
    parts = values.view(float)

    def matrix(whole: np.ndarray) -> sparse.csr_array:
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
            lost = (whole == 0) & (rows != columns)
            coarse = np.abs(scaled - whole.view(float)).max() > _ROUNDINGS * EPS * denominator
            return None if lost.any() else matrix(whole), float(tolerance * coarse)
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


def _grade(moments: Iterator[int], prime: int, cap: int) -> tuple[int, bool]:
    """The grade and True, or a lower bound of at least `cap` and False."""
    terms = np.zeros(256, np.int64)  # the latest first, filled from the end
    recurrence, previous = np.ones(1, np.int64), np.ones(1, np.int64)
    gap, inverse = 1, 1
    for count, moment in enumerate(progress.track(moments, "moments"), 1):
        if count > len(terms):
            terms = np.append(np.zeros_like(terms), terms)
        terms[-count], order = moment, len(recurrence) - 1
        miss = kernels.discrepancy(recurrence, terms[-count:], prime)
        if miss:
            old, grows = recurrence, 2 * order < count
            if grows:
                recurrence = np.concatenate([old, np.zeros(count - 2 * order, np.int64)])
            kernels.add_multiple(recurrence[gap:], previous, -miss * inverse % prime, prime)
            if grows:
                previous, inverse, gap = old, pow(miss, -1, prime), 0
        gap, order = gap + 1, len(recurrence) - 1
        if count >= 2 * order + _CONFIRMATIONS:
            # w^2 = 0 is one frequency, and each other root two.
            return 2 * order - int(recurrence[-1] == 0), True
        if 2 * order - 1 > cap:
            break
    return 2 * order - 1, False
