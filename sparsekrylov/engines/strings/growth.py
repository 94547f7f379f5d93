"""How many Pauli strings later Lanczos vectors will have, from those of the first.

The strings are connected clusters of terms, so they number about exp(rate n) n^power, as lattice
animals do. On a square or cubic lattice the power is negative: the ratio of one step to the last
still rises. On a chain it falls, and on a finite system the strings run out.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov.engines.strings.dense import dense_bytes, least_products
from sparsekrylov.engines.strings.sparse import BATCH_BYTES, SPARE, SparseVectors
from sparsekrylov.engines.strings.table import TIGHT_LOAD
from sparsekrylov.engines.strings.window import SITES_PER_WORD, WINDOW_GROWTH

LONGEST = 100_000  # steps, past which each is taken to be like the last
_FREE_POWER = 2.5  # the strings of a free-fermion chain number n^2 at most
_COUNTLESS = 1e30  # strings, past which nothing is extrapolated
_FEWEST_STEPS = 4  # from which a rate and a power can be told apart
# The relative error of an extrapolated logarithm is the first number over the root of the strings
# so far, and at least the second. Twenty chains and lattices stayed within that.
_DOUBT, _LEAST_DOUBT = 4.0, 0.01
_TABLE_DOUBT = 0.08  # the relative error of a hash table's size, for a known number of strings
_LEAST_FILLED = 1 / 4  # of the strings that a finite system allows; a parity may exclude the rest


@dataclass(frozen=True)
class Forecast:
    """For each Lanczos vector: its strings, those that its hash table is made for, and the words
    of a key when it is commuted with H."""

    strings: np.ndarray
    expected: np.ndarray
    words: np.ndarray

    def bytes(self, load: float, products: Any = math.inf) -> np.ndarray:
        """The peak of the step that gives each vector, as `SparseVectors` allocates it."""
        words, before = np.append(self.words[0], self.words[:-1]), np.append(0, self.strings[:-1])
        held = 8 * (words + 3) * (before + self.expected / load) + 8 * (words + 2) * self.expected
        return held + np.minimum(16 * (words + 2) * products, 2 * BATCH_BYTES)


class Growth:
    """What a run lets one expect, from its latest `vectors` and the `strings` of each so far."""

    def __init__(self, vectors: SparseVectors, strings: list[int]) -> None:
        self.products, self.window = vectors.products, vectors.window
        self.strings, self.last = strings, len(strings) - 1
        self._support = vectors.support.bit_count() / 2
        self._summed = max(vectors.summed / strings[-1], 1)  # a string may cancel in the table

    @property
    def is_free(self) -> bool:
        """Whether the strings grow as slowly as those of free fermions."""
        return self.last >= 2 and self._mean_power < _FREE_POWER

    def likely(self, count: int, doubts: float = 0) -> Forecast:
        """Up to vector `count`, with so many times its error added to the growth."""
        n, last = np.arange(max(min(count, LONGEST), self.last) + 1), self.last
        if self.is_free:  # they have crossed a chain, and gain no more, after two steps a site
            n = np.minimum(n, max(2 * self._sites, last))
            gain = self._mean_power * np.log((n + 1) / (last + 1))
            gain += math.log(max(self.strings[-2:]) / self.strings[-1])
        else:
            rate, power = self._fit()
            gain = rate * (n - last) + power * np.log((n + 1) / (last + 1))
            gain[last:] = np.maximum.accumulate(gain[last:]) * (1 + doubts * self._doubt)
        strings = self._strings(gain, self._most_strings)
        longer = np.maximum((n + 1) / (last + 1), 1)
        # A table is sized by the step before last, in which fewer products met in one string.
        spare = SPARE * (n + 2) / np.maximum(n, 1) * (1 + (self._summed - 1) * longer**0.5)
        ahead = WINDOW_GROWTH if doubts and self.window.problem.dimension == 1 else 1
        words = np.ceil(np.minimum(ahead * self._span(n), self._sites) / SITES_PER_WORD)
        spare *= 1 + doubts * _TABLE_DOUBT
        forecast = strings, spare * strings, np.maximum(words, self.window.words)
        return Forecast(*(x[: count + 1] for x in forecast))

    def least_bytes(self, count: int) -> float:
        """Memory without which a run will not reach vector `count`, unless its space closes."""
        if self.last < _FEWEST_STEPS or self.is_free or count <= self.last:
            return 0.0
        rate, power = self._fit()
        ahead, n = np.arange(min(count, LONGEST) - self.last + 1), self.last + 1
        # A ratio that rises stays as it is, and one that falls goes on falling in a straight line.
        rates = rate + power / n - 2 * max(power, 0) / n**2 * ahead
        gain = np.append(0, np.maximum(rates[1:], 0).cumsum()) * max(1 - 2 * self._doubt, 0)
        room = math.log(_LEAST_FILLED * self._most_strings / self.strings[-1])
        if self._sites < math.inf:  # the boundary slows the growth, at most as in Gompertz's law
            gain = -room * np.expm1(-gain / room) if room > 0 else 0 * gain
        strings = self.strings[-1] * np.exp(np.minimum(gain, math.log(_COUNTLESS)))
        sites = np.sqrt(self._span(self.last + ahead) * self._span(np.array(self.last)))
        words = np.maximum(sites // SITES_PER_WORD, self.window.words)
        least = Forecast(strings, SPARE * self._summed * strings, words).bytes(TIGHT_LOAD, 0)[-1]
        can_be_dense = least_products(self.window) < math.inf
        return min(least, dense_bytes(self.window, 0)) if can_be_dense else least

    def _fit(self) -> tuple[float, float]:
        """The rate and the power, through three means of an even and an odd step."""
        logarithms = np.log(self.strings)
        if self.last < 2:  # take every other product for a new string
            return math.log(max(self.products / (2 * self.strings[-1]), 1)), 0.0
        if self.last < _FEWEST_STEPS:
            return max(logarithms[-1] - logarithms[-3], 0) / 2, 0.0
        n = self.last - np.arange(3) * (2 * max(self.last // 12, 1) if self.last >= 8 else 1)
        means = (logarithms[n] + logarithms[n - 1]) / 2
        _, rate, power = np.linalg.solve(np.column_stack([n**0, n, np.log(n + 0.5)]), means)
        return (rate, power) if rate > 0 else (0.0, self._mean_power)

    @property
    def _mean_power(self) -> float:
        first = self.last - 2 * (self.last // 8 + 1)  # even and odd steps differ
        gain = math.log(max(self.strings[-1] / self.strings[first], 1))
        return gain / math.log((self.last + 1) / (first + 1))

    @property
    def _doubt(self) -> float:
        return min(max(_DOUBT / math.sqrt(self.strings[-1]), _LEAST_DOUBT), 1)

    def _strings(self, gain: np.ndarray, most: float) -> np.ndarray:
        strings = np.exp(np.minimum(math.log(self.strings[-1]) + gain, math.log(most)))
        strings[: self.last + 1] = self.strings
        return strings

    def _span(self, n: np.ndarray) -> np.ndarray:
        """The sites that a key needs at step n."""
        problem, last = self.window.problem, self.last
        # Numbered sites may form a plane, where a window's edge is longer than a chain's two ends.
        edge = self.window.edge.bit_count() / 2
        plane = not problem.infinite and edge**2 > 2 * len(self.window.sites)
        if problem.dimension > 1 or plane:
            span = len(self.window.sites) * ((n + 2) / (last + 2)) ** max(problem.dimension, 2)
        else:  # a window is a little ahead of the strings
            span = self._support * (n + 6) / (last + 2)
        return np.minimum(span, self._sites)

    @property
    def _sites(self) -> float:
        """Those that the operator can reach."""
        if not self.window.edge:
            return len(self.window.sites)
        return math.inf if self.window.problem.infinite else len(self.window.problem.sites)

    @property
    def _most_strings(self) -> float:
        """Every string is one of O times a product of terms, and is stored once for its images."""
        window, problem = self.window, self.window.problem
        free = 2.0 * self._sites
        if not window.edge and len(window.sites) <= SITES_PER_WORD:
            free = min(free, window.independent_terms + math.log2(len(problem.O)))
            free -= window.y_parity is not None
        most = 2 ** min(free, math.log2(_COUNTLESS)) / len(problem.symmetries)
        return max(most, *self.strings)
