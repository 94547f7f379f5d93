"""What the recurrence on strings will cost, from how the operator grows in its first steps."""

import bisect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sparsekrylov import costs, memory
from sparsekrylov.engines.strings.dense import dense_bytes, dense_seconds, least_products
from sparsekrylov.engines.strings.growth import LONGEST, Growth
from sparsekrylov.engines.strings.matrix import matrix_bytes
from sparsekrylov.engines.strings.sparse import SparseVectors
from sparsekrylov.engines.strings.table import LOAD
from sparsekrylov.engines.strings.terms import Problem, Terms
from sparsekrylov.engines.strings.vectors import MOST_COLUMNS, SLOW_GROWTH

_TRIAL_STEPS, _TRIAL_WORDS = 40, 100_000  # a trial ends at so many steps, or words of products
# For a job that may fit, it goes on for up to this share of the job's time and so many seconds,
# until the doubt in the memory is under this factor.
_TRIAL_SHARE, _LONGEST_TRIAL, _SETTLED = 0.06, 0.4, 1.1
_HOPELESS = 8  # times the memory that is free: a job that may need so much is not begun
_KEPT_BYTES = 3e7  # the most that the allocator keeps of the smaller arrays of earlier steps


def estimate(H: Terms, O: Terms, count: int, *, summed: bool = False) -> costs.Cost:
    """The cost of `count` coefficients, from the first steps and an extrapolation of their strings.

    The bytes are an upper estimate. What is `spare` of them is the doubt in that, and the room that
    hash tables give up when memory is short.
    """
    run, spent = _Trial(H, O, summed, count), 0.0
    while not run.closed:
        growth = run.growth
        cost, least = _price(growth, count, doubts=1), growth.least_bytes(count)
        spent += growth.products * _product_seconds(growth, growth.window.words)
        brief = spent < min(_TRIAL_SHARE * cost.seconds, _LONGEST_TRIAL)
        more = brief and growth.last < min(count, _TRIAL_STEPS)
        if not more or _is_settled(growth, count, cost, least):
            least = cost.bytes if growth.is_free else max(least, cost.bytes / _HOPELESS)
            return replace(cost, spare=max(cost.bytes - least, 0))
        run.step()
    return run.price(count)


def _is_settled(growth: Growth, count: int, cost: costs.Cost, least: float) -> bool:
    """Whether more steps are pointless: the job cannot fit, or it fits and its peak is known."""
    window = growth.window
    dense = least_products(window) < math.inf and cost.bytes >= dense_bytes(window, 0)
    step = 16 * (window.words + 3) * (growth.products + growth.strings[-1]) / LOAD
    if growth.is_free or not memory.fits(max(least / 2, cost.bytes / _HOPELESS**2, step)):
        return True
    known = dense or cost.bytes < _SETTLED * _price(growth, count).bytes
    return known and memory.fits(cost.bytes)


def most_steps(price: Callable[[int], costs.Cost], seconds: float) -> int:
    """The most coefficients that fit in memory and in so many seconds, at a `trial`'s price."""

    def too_dear(count: int) -> bool:
        return (cost := price(count)).seconds > seconds or not memory.fits(cost.bytes)

    beyond = next((2**k for k in range(LONGEST.bit_length()) if too_dear(2**k)), 0)
    return bisect.bisect(range(1, beyond), False, key=too_dear) if beyond else LONGEST


def trial(H: Terms, O: Terms, summed: bool) -> Callable[[int], costs.Cost]:
    """The likely cost of any number of steps, from some milliseconds of them."""
    return _Trial(H, O, summed, _TRIAL_STEPS).price


class _Trial:
    """A run of at most `count` steps, as far as they are quick."""

    def __init__(self, H: Terms, O: Terms, summed: bool, count: int) -> None:
        self._vectors = vectors = SparseVectors(Problem.read(H, O, summed).in_units()[0])
        self.growth, self._earlier, self.closed = Growth(vectors, [len(vectors)]), np.ones(2), False
        while vectors.steps < min(count, _TRIAL_STEPS) and not self.closed:
            if vectors.products * vectors.window.words > _TRIAL_WORDS:
                break
            self.step()

    def step(self) -> None:
        vectors, b = self._vectors, np.sqrt(self._vectors.squares[[0, 0]])
        vectors.step(1 / b, b / self._earlier)
        self._earlier, self.closed = b, not vectors.squares[0]
        if not self.closed:
            self.growth = Growth(vectors, [*self.growth.strings, len(vectors)])

    def price(self, count: int) -> costs.Cost:
        if self.closed:
            return costs.Cost(self._vectors.steps * costs.STRING_STEP, 0.0)
        return _price(self.growth, count)


def _price(growth: Growth, count: int, doubts: float = 0) -> costs.Cost:
    forecast, window = growth.likely(count, doubts), growth.window
    problem, strings, words = window.problem, forecast.strings, forecast.words
    longer = 1 if growth.is_free else (np.arange(len(strings)) + 1) / (growth.last + 1)
    each = growth.products / growth.strings[-1] * longer
    products = strings * np.minimum(each, math.inf if problem.infinite else len(problem.H) / 2)
    seconds = costs.STRING_STEP + products * _product_seconds(growth, words)
    held = forecast.bytes(LOAD, np.append(0, products[:-1]))
    held += np.minimum(held / 4, _KEPT_BYTES)
    gains = np.maximum(np.diff(strings, prepend=0), 0)
    slow = gains < (SLOW_GROWTH - 1) / 2 * strings
    began = np.maximum.accumulate(np.where(slow, 0, np.arange(len(slow))))  # the last fast step
    slow &= strings[began] <= MOST_COLUMNS
    stored = costs.CALL + costs.STRING_ENTRY * products + 2 * costs.STRING_COLUMN * gains
    seconds = np.where(slow, stored, seconds)
    held = np.where(slow, matrix_bytes(2 * strings, 2 * products, words), held)
    dense = np.flatnonzero(products[:-1] > least_products(window))
    if len(dense) and memory.fits(size := dense_bytes(window, strings[dense[0]])):
        seconds[dense[0] :] = dense_seconds(window)
        held[dense[0] + 1 :] = size
    rest = (count + 1 - len(seconds)) * seconds[-1]
    return costs.Cost(float(seconds[:-1].sum() + rest), float(held.max()))


def _product_seconds(growth: Growth, words: Any) -> Any:
    problem = growth.window.problem
    images = len(problem.symmetries) if problem.dimension > 1 else 0
    return costs.STRING_PRODUCT + costs.STRING_WORD * words + costs.STRING_IMAGE * images
