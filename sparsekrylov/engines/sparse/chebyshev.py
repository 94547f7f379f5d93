"""Whole operators under a Hamiltonian, by Chebyshev series in the matrix-free Liouvillian.

A series takes about one product for each radian of the fastest frequency, and serves many times at
once. So at short times it is faster than a diagonalisation, and its memory is a few operators.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import costs, kernels, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.liouvillian import Liouvillian, product_cost
from sparsekrylov.engines.sparse.motion import WholeOperators
from sparsekrylov.linalg.bessel import LONGEST_STEP, real_series, series_degree, sum_moments
from sparsekrylov.linalg.interpolation import Panels
from sparsekrylov.linalg.storage import frobenius

_MOST_OUTPUTS, _OUTPUT_BYTES = 32, 2**27  # of the times that share one series
_WORTH_BLAS = 4  # outputs, from which the terms are gathered and added by a matrix product
_STRIP = 2**11  # entries of each vector in that product, whose result stays in the cache
_NORM_DRIFT = 1e-9  # far over rounding; more means that a frequency lay outside the width
_BOUND_EXCESS = 0.25  # the usual share of the terms that a closer width than `width_bound` saves
_ENCLOSURE_PRODUCTS = 150  # of H with a state, which take as long as finding that width


class Chebyshev(WholeOperators[HamiltonianSystem]):
    method = "chebyshev"

    @cached_property
    def motion(self) -> Liouvillian:
        return self.system.motion(self.observables)

    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        self.system.add_series_seconds(self.evolve_cost(times).seconds)
        return super().evolve(times, out)

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.system.add_series_seconds(
            self._overlaps_cost(len(times), times.max(initial=0)).seconds
        )
        return super().correlation(k, l, times)

    def evolve_cost(self, times: np.ndarray) -> Cost:
        outputs, width = min(self._outputs, max(len(times), 1)), self._likely_width
        ends = np.append(0, times[outputs - 1 :: outputs])[: -(-len(times) // outputs)]
        reach = np.abs(times - np.repeat(ends, outputs)[: len(times)])
        series, time = len(ends), float(reach.max(initial=0))
        if outputs > 1 and width * time > LONGEST_STEP:  # such times share no series
            series, time = len(times), float(np.abs(np.diff(times, prepend=0)).mean())
        parts = width * time // LONGEST_STEP + 1
        terms = series * parts * series_degree(width * time / parts)
        adding = 2 * outputs * self.entries * terms / costs.FLOPS
        writing = len(times) * (5 * costs.CALL * len(self.pairs) + costs.EXPM_ENTRY * self.entries)
        held = 6 + outputs * (3 if outputs >= _WORTH_BLAS else 2)
        return self._products_cost(terms) + Cost(adding + writing, 8.0 * held * self.entries)

    def _overlaps_cost(self, count: int, longest: float) -> Cost:
        width, pair = self._likely_width, len(self.observables) > 1
        terms, nodes = series_degree(width * longest), Panels.for_bandwidth(longest, width).size
        summing = costs.COMPLEX_EXPONENTIAL * terms * min(count, 2 * nodes)
        copies = max(O.dtype.itemsize * (1.5 if O.is_sparse else 4.5) for O in self.observables)
        rest = Cost(summing, (8 * (1 + pair) + max(copies, 20)) * self.entries + 200.0 * terms)
        # An autocorrelation takes half of the products, and the cost of a pair is counted twice.
        return self._products_cost(terms / 2 if len(self.observables) <= 2 else terms) + rest

    def _products_cost(self, count: float) -> Cost:
        """A diagonalisation would serve later calls too, so it gains what series have taken."""
        system, one = self.system, product_cost(self.system.generator, self.entries)
        spent = system.series_seconds
        risk = spent and min(spent, system.diagonalisation_cost().seconds)
        return Cost(30 * costs.CALL + count * one.seconds, one.bytes, risk=risk)

    @property
    def _likely_width(self) -> float:
        """A close one if that is quick beside one product, since a few levels may lie far out.
        Otherwise that of D levels drawn from a Gaussian, which needs no work on H."""
        system, H = self.system, self.system.generator
        if _ENCLOSURE_PRODUCTS * system.product_seconds < product_cost(H, self.entries).seconds:
            return min(system.width_bound, 2 * system.enclosure[1])
        return min(system.width_bound, 2 * H.rms * math.sqrt(2 * math.log(system.dimension)))

    @property
    def _outputs(self) -> int:
        return int(np.clip(_OUTPUT_BYTES // (8 * self.entries), 1, _MOST_OUTPUTS))

    def _width(self, time: float) -> float:
        """Above every frequency. A close one is found if it saves time in so long an evolution."""
        system = self.system
        saved = _BOUND_EXCESS * system.width_bound * time
        seconds = saved * product_cost(system.generator, self.entries).seconds
        if seconds < _ENCLOSURE_PRODUCTS * system.product_seconds:
            return system.width_bound or 1 / (1 + time)  # with no frequencies, a short series
        return 2 * system.enclosure[1]

    def _trajectory(self, start: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        """Each series starts where the last one ended or, if that is nearer, at 0."""
        width = self._width(float(np.abs(np.diff(times, prepend=0)).sum()))
        x, now, outputs = start, 0.0, self._outputs
        for first in progress.track(range(0, len(times), outputs), "evolving"):
            batch = times[first : first + outputs]
            while len(batch):
                if abs(batch[0]) < abs(batch[0] - now):
                    x, now = start, 0.0
                near = int(np.append(np.abs(batch - now) * width <= LONGEST_STEP, False).argmin())
                ahead = [now + math.copysign(LONGEST_STEP / width, batch[0] - now)]
                targets = batch[:near] if near else np.array(ahead)
                moved = self._moved(x, targets - now, width)
                yield from moved[:near]
                x, now, batch = moved[-1].copy(), targets[-1], batch[near:]
                del moved

    def _moved(self, x: np.ndarray, steps: np.ndarray, width: float) -> np.ndarray:
        series, terms = real_series(width * steps), self.motion.chebyshev(x, width)
        sums = np.zeros((len(steps), len(x)))
        if len(steps) < _WORTH_BLAS:
            for weights, term in zip(series.T.copy(), terms, strict=False):
                kernels.accumulate(sums, weights, term)
        else:
            gathered = np.empty_like(sums)
            for first in range(0, series.shape[1], len(gathered)):
                weights = series[:, first : first + len(gathered)]
                for row, term in zip(gathered[: weights.shape[1]], terms, strict=False):
                    row[:] = term
                for left in range(0, len(x), _STRIP):
                    strip = slice(left, left + _STRIP)
                    sums[:, strip] += weights @ gathered[: weights.shape[1], strip]
        furthest = sums[np.abs(steps).argmax()]
        _require_enclosed(2 * abs(frobenius(furthest) / frobenius(x) - 1))
        return sums

    def _overlaps(
        self, motion: Any, fixed: np.ndarray, start: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        """From the Chebyshev moments. Those of an autocorrelation come two for each product, by
        T_2n = 2 T_n^2 - 1, and the odd ones vanish."""
        longest = times.max(initial=0)
        width = self._width(longest / 2 if fixed is start else longest)
        moments, step = np.zeros(series_degree(width * longest) + 1), 1 + (fixed is start)
        terms, unit = motion.chebyshev(start, width), kernels.overlap(start, start)
        for n in progress.track(range(0, len(moments), step), "evolving"):
            x = next(terms)
            if fixed is start:
                moments[n] = (2 * kernels.overlap(x, x) - unit) * (-1) ** (n // 2)
            else:
                moments[n] = kernels.overlap(fixed, x)
        _require_enclosed(kernels.overlap(x, x) / unit - 1)  # |T_n| <= 1 only within the width
        panels = Panels.for_bandwidth(longest, width)
        if 2 * panels.size < len(times):
            values = panels.interpolate(sum_moments(moments, width * panels.nodes), times)
        else:
            values = sum_moments(moments, width * times)
        return np.where(times > 0, values, moments[0])


def _require_enclosed(growth: float) -> None:
    if not growth < _NORM_DRIFT:
        raise ArithmeticError(
            "the Chebyshev series lost the operator's norm; use method='spectral'"
        )
