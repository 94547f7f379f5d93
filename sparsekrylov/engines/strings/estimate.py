"""What the recurrence on strings will cost, from how the operator grows in its first steps."""

import bisect
import math
from collections.abc import Callable

import numpy as np

from sparsekrylov import costs, memory
from sparsekrylov.engines.strings.dense import dense_bytes, dense_seconds, least_products
from sparsekrylov.engines.strings.matrix import matrix_bytes
from sparsekrylov.engines.strings.sparse import BATCH_BYTES, SparseVectors
from sparsekrylov.engines.strings.table import LOAD
from sparsekrylov.engines.strings.terms import Problem, Terms
from sparsekrylov.engines.strings.vectors import MOST_COLUMNS, SLOW_GROWTH
from sparsekrylov.engines.strings.window import SITES_PER_WORD

_TRIAL_STEPS, _TRIAL_WORDS = 40, 100_000  # the trial ends at so many steps, or words of products
_FREE_POWER = 2.5  # the strings of a free-fermion chain number n^2 at most
_LONGEST_SUM = 100_000  # steps, past which each is priced like the last
_SLACK = 1.2  # for spare slots in the table, and for the error of a short extrapolation
_COUNTLESS = 1e30  # strings, past which nothing is extrapolated


def estimate(H: Terms, O: Terms, count: int, *, summed: bool = False) -> costs.Cost:
    """The cost of `count` coefficients, to a factor of a few.

    It runs the first steps, for some milliseconds, and extrapolates the number of strings.
    """
    return trial(H, O, summed, count)(count)


def most_steps(price: Callable[[int], costs.Cost], seconds: float) -> int:
    """The most coefficients that fit in memory and in so many seconds, at a `trial`'s price."""

    def too_dear(count: int) -> bool:
        return (cost := price(count)).seconds > seconds or not memory.fits(cost.bytes)

    beyond = next((2**k for k in range(_LONGEST_SUM.bit_length()) if too_dear(2**k)), 0)
    return bisect.bisect(range(1, beyond), False, key=too_dear) if beyond else _LONGEST_SUM


def trial(
    H: Terms, O: Terms, summed: bool, count: int = _TRIAL_STEPS
) -> Callable[[int], costs.Cost]:
    """The cost of any number of steps, from a run of at most `count`."""
    vectors = SparseVectors(Problem.read(H, O, summed).in_units()[0])
    strings, earlier = [len(vectors)], np.ones(2)
    while vectors.steps < min(count, _TRIAL_STEPS):
        if vectors.products * vectors.window.words > _TRIAL_WORDS:
            break
        b = np.sqrt(vectors.squares[[0, 0]])
        vectors.step(1 / b, b / earlier)
        if not vectors.squares[0]:
            return lambda _: costs.Cost(vectors.steps * costs.STRING_STEP, 0.0)
        strings, earlier = [*strings, len(vectors)], b

    def price(count: int) -> costs.Cost:
        steps = max(min(count, _LONGEST_SUM), vectors.steps)
        sizes, products, words = (x[: count + 1] for x in _extrapolate(vectors, strings, steps))
        return _price(vectors, sizes, products, words, count)

    return price


def _extrapolate(
    vectors: SparseVectors, known: list[int], count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strings, their products and the words of a key, for Lanczos vectors 0 to `count`."""
    problem, last = vectors.problem, vectors.steps
    sites = math.inf if problem.infinite else len(problem.sites)
    rate, power = _growth(known, vectors.products)
    # Free fermions have crossed a chain, and gain no more strings, after two steps for each site.
    n = np.minimum(np.arange(count + 1), math.inf if rate else max(2 * sites, last))
    longer = (n + 1) / (last + 1)
    logarithms = math.log(max(known[-2:])) + rate * (n - last) + power * np.log(longer)
    strings = np.exp(np.minimum(logarithms, min(sites * math.log(4), math.log(_COUNTLESS))))
    strings[: last + 1] = known
    each = vectors.products / known[-1] * (longer if rate else 1)
    products = strings * np.minimum(each, math.inf if problem.infinite else len(problem.H) / 2)
    span = np.minimum(vectors.support.bit_count() / 2 * longer**problem.dimension, sites)
    return strings, products, np.maximum(np.ceil(span / SITES_PER_WORD), vectors.window.words)


def _growth(strings: list[int], products: int) -> tuple[float, float]:
    """The rate and the power of a growth like exp(rate n) n^power. One of them is 0."""
    last = len(strings) - 1
    if last < 2:  # the trial ended at once: take every other product for a new string
        return math.log(max(products / (2 * strings[-1]), 1)), 0.0
    first = last - 2 * (last // 8 + 1)  # even and odd steps differ
    gain = math.log(max(strings[last] / strings[first], 1))
    power = gain / math.log((last + 1) / (first + 1))
    return (0.0, power) if power < _FREE_POWER else (gain / (last - first), 0.0)


def _price(
    vectors: SparseVectors, strings: np.ndarray, products: np.ndarray, words: np.ndarray, count: int
) -> costs.Cost:
    problem, window = vectors.problem, vectors.window
    images = len(problem.symmetries) if problem.dimension > 1 else 0
    each = costs.STRING_PRODUCT + costs.STRING_WORD * words + costs.STRING_IMAGE * images
    seconds = costs.STRING_STEP + products * each
    held = 8 * strings * ((words + 3) / LOAD + 2 * (words + 2))  # the table, and two vectors
    held *= _SLACK
    held += np.minimum(8 * (words + 3) * products, 2 * BATCH_BYTES)
    gains = np.maximum(np.diff(strings, prepend=0), 0)
    slow = gains < (SLOW_GROWTH - 1) / 2 * strings
    slow &= np.logical_or.accumulate(slow & (strings <= MOST_COLUMNS))
    stored = costs.CALL + costs.STRING_ENTRY * products + 2 * costs.STRING_COLUMN * gains
    seconds = np.where(slow, stored, seconds)
    held = np.where(slow, matrix_bytes(2 * strings, 2 * products, words), held)
    dense = np.flatnonzero(products[:-1] > least_products(window))
    if len(dense) and memory.fits(size := dense_bytes(window, strings[dense[0]])):
        seconds[dense[0] :] = dense_seconds(window)
        held[dense[0] + 1 :] = size
    rest = (count + 1 - len(seconds)) * seconds[-1]
    return costs.Cost(float(seconds[:-1].sum() + rest), float(held.max()))
