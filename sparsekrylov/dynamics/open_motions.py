"""Three ways to apply exp(tG) for a Lindbladian G, each with its cost."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import linalg

from sparsekrylov import costs, kernels, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.exponential import WORK_VECTORS, count_products, exponential
from sparsekrylov.dynamics.lindbladian import Lindbladian
from sparsekrylov.dynamics.whole_motion import Readers, WholeMotion
from sparsekrylov.linalg.ellipse import Ellipse
from sparsekrylov.linalg.storage import EPS

_PRODUCT_VECTORS = 7  # that the product of a Lindbladian holds, with its result
_PADE_PRODUCTS, _PADE_NORM, _PADE_MATRICES = 24, 5.4, 11  # `expm`'s time before its squarings
_TIMES_AT_ONCE = 256  # whose series are held together
SAME_STEP = 64 * EPS  # a relative difference that the rounding of the times explains
_FIRST_TERM = np.array([0.0, 1.0])


class OpenMotion(WholeMotion):
    """Under G at the input u. H + u drive has energies within a `width`, where that is given."""

    def __init__(self, G: Lindbladian, u: float = 0.0, width: float | None = None) -> None:
        super().__init__(G.size)
        self.G, self.u, self._width = G, u, width

    def apply(self, x: np.ndarray, factor: float = 1.0) -> np.ndarray:
        """factor G x."""
        c = np.array([factor * self.G.dissipator.centre, 1.0])
        return self.G.on_observables.series(x, c, factor, self.u)[0]

    def cost(self, stops: float, time: float, count: int = 1) -> Cost:
        """Of moving `count` vectors for a `time`, with so many `stops` on the way."""
        raise NotImplementedError

    def _ellipse(self, closely: bool = True) -> Ellipse:
        H, width = self.G.hamiltonian, self._width
        return self.G.dissipator.ellipse(
            width if width is not None else H.width if closely else H.width_bound
        )


class SparseMotion(OpenMotion):
    """By `expm_multiply`, which sees only the matrix-free product."""

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        return self._exponential(self.G.on_observables, self.G.on_states, x, time)

    def advance_state(self, x: np.ndarray, time: float) -> np.ndarray:
        return self._exponential(self.G.on_states, self.G.on_observables, x, time)

    def cost(self, stops: float, time: float, count: int = 1) -> Cost:
        product = 3 * costs.CALL + self.G.product_seconds + self.length * costs.EXPM_ENTRY
        products = count * count_products(stops, time * self.G.one_norm)
        return Cost(products * product, 8.0 * (WORK_VECTORS + 2 * _PRODUCT_VECTORS) * self.length)

    def _exponential(self, G: Any, transposed: Any, x: np.ndarray, time: float) -> np.ndarray:
        def scaled(product: Any) -> Any:
            return lambda y, factor: product.series(y, _FIRST_TERM, factor, self.u)[0]

        norm, centre = self.G.one_norm, self.G.dissipator.centre
        return exponential(scaled(G), scaled(transposed), norm, x, time, centre)[0]


class DenseMotion(OpenMotion):
    """By the exponential of the whole superoperator, whose cost hardly grows with the time."""

    _latest: tuple[float, np.ndarray] | None = None

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        return x @ self._propagator(time).T if time else x

    advance_all = advance

    def advance_state(self, x: np.ndarray, time: float) -> np.ndarray:
        return x @ self._propagator(time) if time else x

    def cost(self, stops: float, time: float, count: int = 1) -> Cost:
        norm = time / max(stops, 1) * self._ellipse(closely=False).focus
        products = _PADE_PRODUCTS + math.log2(max(norm / _PADE_NORM, 1))
        one = 20 * costs.CALL + 2 * self.length**2 * (products * self.length + count) / costs.FLOPS
        return Cost(stops * one, 8.0 * _PADE_MATRICES * self.length**2)

    def _propagator(self, time: float) -> np.ndarray:
        """Steps that differ only by the rounding of the times share one."""
        if self._latest is None or abs(self._latest[0] - time) > SAME_STEP * time:
            with kernels.one_thread_if_small(self.length):
                self._latest = time, linalg.expm(time * self.G.matrix(self.u).toarray())
        return self._latest[1]


class ChebyshevMotion(OpenMotion):
    """By Chebyshev series, with about one product for each radian of the fastest frequency."""

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        return self._exponential(self.G.on_observables, x, time)

    def advance_state(self, x: np.ndarray, time: float) -> np.ndarray:
        return self._exponential(self.G.on_states, x, time)

    def advance_all(self, x: np.ndarray, time: float) -> np.ndarray:
        dense = DenseMotion(self.G, self.u, self._width)
        ours, theirs = (motion.cost(1, time, len(x)) for motion in (self, dense))
        if theirs.seconds < ours.seconds and memory.fits(theirs.bytes):
            return dense.advance(x, time)
        return super().advance_all(x, time)

    def sample(
        self, x: np.ndarray, times: np.ndarray, readers: Readers
    ) -> tuple[np.ndarray, np.ndarray]:
        """The state never stops at the times: their values follow from those of the polynomials."""
        ellipse, product = self._ellipse(), self.G.on_states
        steps = ellipse.steps(times[-1]) if len(times) else 0
        if not steps:
            return super().sample(x, times, readers)
        step, rows = times[-1] / steps, product.readers(readers.rows)
        if steps == 1 and len(times) <= _TIMES_AT_ONCE:  # as in most cycles of a reservoir
            weights = _series(ellipse, *times.tolist())
            x, moments = product.series(x, weights[-1], 1 / ellipse.focus, self.u, rows)
            return x, (weights @ moments).T
        c, values = _series(ellipse, step)[0], np.empty((len(readers.matrices), len(times)))
        ends = [0, *np.searchsorted(times, step * np.arange(1, steps)), len(times)]
        for i in progress.track(range(steps), "evolving"):
            x, moments = product.series(x, c, 1 / ellipse.focus, self.u, rows)
            for first in range(ends[i], ends[i + 1], _TIMES_AT_ONCE):
                own = slice(first, min(first + _TIMES_AT_ONCE, ends[i + 1]))
                weights = _series(ellipse, *(times[own] - i * step).tolist())[:, : len(c)]
                values[:, own] = (weights @ moments[: weights.shape[1]]).T
        return x, values

    def cost(self, stops: float, time: float, count: int = 1) -> Cost:
        ellipse = self._ellipse(closely=False)
        steps = max(ellipse.steps(time), stops, 1)
        series = costs.CALL / 2 + ellipse.degree(time / steps) * self.G.product_seconds
        return Cost(count * steps * series, 8.0 * (_PRODUCT_VECTORS + 3 * count) * self.length)

    def _exponential(self, product: Any, x: np.ndarray, time: float) -> np.ndarray:
        ellipse = self._ellipse()
        steps = ellipse.steps(time)
        for _ in range(steps):
            x = product.series(x, _series(ellipse, time / steps)[0], 1 / ellipse.focus, self.u)[0]
        return x


@lru_cache(maxsize=128)
def _series(ellipse: Ellipse, *times: float) -> np.ndarray:
    """A reservoir asks for the same few at every step."""
    return ellipse.series(np.array(times))
