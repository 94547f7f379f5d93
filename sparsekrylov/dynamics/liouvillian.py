"""The matrix-free Liouvillian, and its exponential by `expm_multiply`."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from sparsekrylov import costs, kernels
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.exponential import WORK_VECTORS, count_products, exponential
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.dynamics.real_form import pack, unpack
from sparsekrylov.linalg.blocks import Blocks, Pair
from sparsekrylov.linalg.storage import Matrix, coordinates, dense, frobenius
from sparsekrylov.operators.operator import Operator

_NORM_DRIFT = 1e-11  # in one step; rounding makes far less, so more means a fault in the step
_SHORT_ROW = 32  # entries in a row of H, up to which a product finds its operands in the cache


class Liouvillian(Motion):
    """dO/dt = G O = i [H, O], on a vector that holds the given pairs of tiles.

    With H = R + iJ, the real form M = Re O + Im O moves by dM/dt = [R, M^T] - [J, M], and G is
    antisymmetric. Its exponential is SciPy's `expm_multiply` (Al-Mohy and Higham, SIAM J. Sci.
    Comput. 33, 488 (2011)).
    """

    def __init__(self, H: sparse.csr_array, blocks: Blocks, pairs: Sequence[Pair]) -> None:
        self._H, self._blocks = H, blocks
        self._layout: dict[Pair, tuple[slice, Pair]] = {}
        self.length = 0
        for a, b in sorted({*pairs, *((b, a) for a, b in pairs)}):
            shape = blocks.widths[a], blocks.widths[b]
            self._layout[a, b] = slice(self.length, self.length + math.prod(shape)), shape
            self.length += math.prod(shape)
        tiles = [
            (span.start, self._layout[b, a][0].start, blocks.tiles[a].start, *shape)
            for (a, b), (span, shape) in self._layout.items()
        ]
        self._product = kernels.LiouvillianProduct(H, blocks.order, blocks.within, np.array(tiles))

    def apply(self, x: np.ndarray, factor: float = 1.0) -> np.ndarray:
        """factor G x."""
        out = np.empty(self.length)
        self._product(np.ascontiguousarray(x, float).ravel(), factor, out, add=False)
        return out

    def chebyshev(self, x: np.ndarray, width: float) -> Iterator[np.ndarray]:
        """The real vectors i^n T_n(G / (i width)) x. Each is overwritten two steps later."""
        yield (before := np.array(x))
        now = self.apply(before, 1 / width)
        while True:
            yield now
            self._product(now, 2 / width, before, add=True)
            now, before = before, now

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        """exp(time G) x."""
        norm = frobenius(x)
        x, steps = exponential(self.apply, lambda y, t: self.apply(y, -t), self._one_norm, x, time)
        if abs(frobenius(x) - norm) > _NORM_DRIFT * (steps + 10) * norm:
            raise ArithmeticError("expm_multiply lost the operator's norm; use method='spectral'")
        return x

    @cached_property
    def _one_norm(self) -> float:
        return one_norm_bound(self._H)

    def vectorise(self, O: Matrix) -> np.ndarray:
        x = np.zeros(self.length)
        for (a, b), tile in self._blocks.cut(O).items():
            tile = dense(tile)
            real = tile.dtype != complex
            kernels.into_panels(tile if real else pack(tile), x[self._layout[a, b][0]])
            if a != b:
                mirror = tile if real else tile.real - tile.imag
                kernels.into_panels(mirror.T, x[self._layout[b, a][0]])
        return x

    def restore(self, x: np.ndarray, out: np.ndarray) -> None:
        """Write the operator x into the zero matrix `out`."""

        def part(a: int, b: int) -> np.ndarray:
            span, shape = self._layout[a, b]
            return kernels.out_of_panels(x[span], shape)

        for a, b in (pair for pair in self._layout if pair[0] <= pair[1]):
            tile = part(a, a) if a == b else unpack(part(a, b), part(b, a))
            self._blocks.place((a, b), tile[None], out[None])

    def positions(self) -> np.ndarray:
        blocks, index = self._blocks, np.empty(self.length, np.intp)
        for (a, b), (span, _) in self._layout.items():
            rows, columns = blocks.order[blocks.tiles[a]], blocks.order[blocks.tiles[b]]
            kernels.into_panels(np.add.outer(rows * blocks.dimension, columns), index[span])
        return index


def evolution_cost(
    H: sparse.csr_array, blocks: Blocks, pairs: Sequence[Pair], stops: float, time: float
) -> Cost:
    """Of evolving an operator on these `pairs` of tiles for a `time`, with so many `stops`."""
    entries = blocks.entries(pairs)
    entry = costs.EXPM_ENTRY + costs.EXPM_TERM * H.nnz / H.shape[0]
    product = 1.5 * costs.CALL * len(pairs) + entries * entry
    products = count_products(stops, time * one_norm_bound(H))
    return Cost(product * products, 8.0 * (WORK_VECTORS + 2) * entries + 60.0 * H.nnz)


def product_cost(H: Operator, entries: int) -> Cost:
    """Of one product with an operator of so many `entries`, without the vectors' memory."""
    entry = costs.COMMUTATOR_ENTRY + costs.COMMUTATOR_TERM * H.row_entries
    entry += costs.COMMUTATOR_LONG_ROW * max(H.row_entries - _SHORT_ROW, 0)
    return Cost(costs.CALL + entries * entry * (1 if H.dtype == float else 1.5), 100.0 * H.stored)


def one_norm_bound(H: sparse.csr_array) -> float:
    """An upper bound on the 1-norm of H's Liouvillian."""
    rows, _, values = coordinates(H)
    return float(2 * np.bincount(rows, abs(values.real) + abs(values.imag), 1).max())
