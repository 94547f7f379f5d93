"""Real numbers as residues modulo a prime, and the order of a linear recurrence among residues."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparsekrylov import kernels, progress
from sparsekrylov.linalg.storage import EPS

_ROUNDINGS = 4  # within which two numbers are equal
_MOST_NUMBERS = 400  # distinct ones among which relations are sought, since the work is cubic
_DENOMINATORS = np.arange(1, 101)  # of the ratios that count as relations: two typed decimals
_LARGEST_NUMERATOR = 1e6  # up to which a ratio is a fraction by chance less than once in 10^8
_NEGLIGIBLE = 1e-9  # of a sum: a smaller term could be added to either side, and is no evidence
_DECIMALS, _BY_CHANCE = 10, 1e-5  # the most digits that count as typed, and the chance of a fit
_LARGEST_DECIMAL = 1e290  # for which those digits can be shifted without overflow
_CONFIRMATIONS = 4  # terms that must obey a recurrence after those that made it


@dataclass(frozen=True)
class Residues:
    """Random residues in place of some numbers, with the linear relations seen among those.

    They stand for a generic point among all with these relations. The numbers themselves are
    `generic` unless they also show a relation that is not linear, as square roots and sines do.
    With one `free` parameter they are whole multiples of one number, and are exact.
    """

    values: np.ndarray
    generic: bool
    free: int


def generic_residues(numbers: np.ndarray, error: float, prime: int, seed: int) -> Residues:
    """For non-zero `numbers` that are known to a few roundings, and to an absolute `error`.

    Short decimals are taken exactly. Otherwise the relations are equal sizes, simple ratios, and
    equal sums or differences of two sizes.
    """
    order = np.argsort(np.abs(numbers))
    ordered = np.abs(numbers)[order]
    new = np.diff(ordered, prepend=-np.inf) > error + _ROUNDINGS * EPS * ordered
    sizes, which = ordered[new], (np.cumsum(new) - 1)[np.argsort(order)]
    rng, signs = np.random.default_rng(seed), np.sign(numbers).astype(np.int64)
    precision = _ROUNDINGS * EPS + error / sizes
    if (whole := _typed_decimals(sizes, precision)) is not None and (whole % prime).all():
        return Residues(signs * (whole % prime)[which], True, 1)
    if len(sizes) <= _MOST_NUMBERS:
        linear = np.concatenate([_ratios(sizes, precision), _equal_sums(sizes, precision)])
        x, free = _random_solution(linear, len(sizes), prime, rng)
        if x.all():
            generic = free == 1 or _keeps_other_relations(sizes, precision, x, prime)
            return Residues(signs * x[which], generic, free)
    return Residues(signs * rng.integers(1, prime, len(sizes))[which], False, len(sizes))


def _typed_decimals(sizes: np.ndarray, precision: np.ndarray) -> np.ndarray | None:
    """The sizes as whole multiples of a power of ten, if they all have few decimals."""
    if not 1 / _LARGEST_DECIMAL < sizes[-1] < _LARGEST_DECIMAL:
        return None
    places = np.arange(_DECIMALS) - np.floor(np.log10(sizes[-1]))
    shifted = np.outer(10**places, sizes)
    allowed = shifted * precision
    fits = ((np.abs(shifted - np.rint(shifted)) <= allowed) & (allowed < _BY_CHANCE)).all(axis=1)
    return np.rint(shifted[fits.argmax()]).astype(np.int64) if fits.any() else None


# A relation is four indices and four whole factors: sum factor x[index] = 0.


def _ratios(sizes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    small, large = np.triu_indices(len(sizes), 1)
    near = sizes[large] < _LARGEST_NUMERATOR * sizes[small]
    small, large = small[near], large[near]
    p = np.outer(sizes[large] / sizes[small], _DENOMINATORS)
    allowed = p * (precision[small] + precision[large])[:, None]
    fits = (np.abs(p - np.rint(p)) <= allowed) & (allowed < _NEGLIGIBLE)
    rows = np.flatnonzero(fits.any(axis=1))
    first, none = fits[rows].argmax(axis=1), np.zeros(len(rows))
    indices = [small[rows], large[rows], none, none]
    factors = [np.rint(p[rows, first]), -_DENOMINATORS[first], none, none]
    return np.transpose([indices, factors], (2, 0, 1)).astype(np.int64)


def _equal_sums(sizes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """a +- b = c +- d, where b or d may be absent, and may be a or c again."""
    small, large = np.triu_indices(len(sizes))
    added = sizes[small] > _NEGLIGIBLE * sizes[large]
    subtracted = added & (sizes[large] - sizes[small] > _NEGLIGIBLE * sizes[large])
    kinds = [(added, 1), (subtracted, -1), (small == large, 0)]
    pairs = np.hstack([[large[kept], small[kept]] for kept, _ in kinds]).T
    factors = np.vstack([np.tile([1, sign], (kept.sum(), 1)) for kept, sign in kinds])
    terms = sizes[pairs] * factors
    left, right = _coincidences(terms.sum(axis=1), np.abs(terms * precision[pairs]).sum(axis=1))
    indices = np.hstack([pairs[left], pairs[right]])
    return np.stack([indices, np.hstack([factors[left], -factors[right]])], axis=1)


def _coincidences(values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of neighbours that are equal within their errors."""
    order = np.argsort(values)
    equal = np.diff(values[order]) <= errors[order[1:]] + errors[order[:-1]]
    return order[:-1][equal], order[1:][equal]


def _violations(relations: np.ndarray, x: np.ndarray, prime: int) -> np.ndarray:
    return (x[relations[:, 0]] * relations[:, 1]).sum(axis=1) % prime


def _random_solution(
    relations: np.ndarray, count: int, prime: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """And the dimension of the solutions, by Gaussian elimination of one relation at a time."""
    solutions = np.eye(count, dtype=np.int64)
    while True:
        x = (solutions * rng.integers(1, prime, (len(solutions), 1)) % prime).sum(axis=0) % prime
        relations = relations[_violations(relations, x, prime) != 0]
        if not len(relations):
            return x, len(solutions)
        misses = solutions[:, relations[0, 0]] @ relations[0, 1] % prime
        pivot = np.flatnonzero(misses)[0]
        shares = misses * pow(int(misses[pivot]), -1, prime) % prime
        solutions = np.delete((solutions - np.outer(shares, solutions[pivot])) % prime, pivot, 0)


def _keeps_other_relations(
    sizes: np.ndarray, precision: np.ndarray, x: np.ndarray, prime: int
) -> bool:
    """Whether x also has the sizes' equal products, and the relations among their squares."""
    scaled = sizes / sizes[-1]
    i, j = np.triu_indices(len(sizes))
    products = scaled[i] * scaled[j]
    left, right = _coincidences(products, products * (precision[i] + precision[j]))
    if ((x[i[left]] * x[j[left]] - x[i[right]] * x[j[right]]) % prime).any() or not products.all():
        return False
    squares = scaled**2, 2 * precision
    relations = np.concatenate([_ratios(*squares), _equal_sums(*squares)])
    return not _violations(relations, x**2 % prime, prime).any()


def grade_from_moments(moments: Iterator[int], prime: int, cap: int) -> tuple[int, bool]:
    """The number of frequencies w in moments sum weight w^(2k), and whether that count is whole.

    Otherwise it is a lower bound, which has passed `cap` or used up the moments. The order of their
    shortest linear recurrence is the number of distinct w^2. It is found by the Berlekamp-Massey
    algorithm (Massey, IEEE Trans. Inf. Theory 15, 122 (1969)).
    """
    terms = np.zeros(256, np.int64)  # the latest first, filled from the end
    recurrence, previous = np.ones(1, np.int64), np.ones(1, np.int64)
    gap, inverse, order = 1, 1, 1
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
