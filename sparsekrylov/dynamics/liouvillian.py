"""The matrix-free Liouvillian, and its exponential by `expm_multiply`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sparsekrylov import costs, kernels
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.exponential import WORK_VECTORS, count_products, exponential
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.dynamics.real_form import unpack
from sparsekrylov.linalg.blocks import Blocks, Pair
from sparsekrylov.linalg.storage import Matrix, dense

_NORM_DRIFT = 1e-11  # in one step; rounding makes far less, so more means a fault in the step


@dataclass(frozen=True)
class _Term:
    """target += sign A source, where either part of the vector may be taken transposed."""

    target: Pair
    flip_target: bool
    A: sparse.csr_array
    source: Pair
    flip_source: bool
    sign: int


class Liouvillian(Motion):
    """dO/dt = G O = i [H, O], on a vector that holds the given pairs of tiles, each row-major.

    With H = R + iJ, the real form M = Re O + Im O moves by dM/dt = [R, M^T] - [J, M], and G is
    antisymmetric. Its exponential is SciPy's `expm_multiply` (Al-Mohy and Higham, SIAM J. Sci.
    Comput. 33, 488 (2011)).
    """

    def __init__(self, H: sparse.csr_array, blocks: Blocks, pairs: Sequence[Pair]) -> None:
        self._H, self._blocks = H, blocks
        parts = {a: _real_parts(tile) for (a, _), tile in blocks.cut(H).items()}
        self._layout: dict[Pair, tuple[slice, Pair]] = {}
        self.length, terms = 0, []
        for a, b in sorted({*pairs, *((b, a) for a, b in pairs)}):
            shape = blocks.widths[a], blocks.widths[b]
            self._layout[a, b] = slice(self.length, self.length + math.prod(shape)), shape
            self.length += math.prod(shape)
            if a in parts:
                terms.append(_Term((a, b), False, parts[a][0], (b, a), True, 1))
                terms.append(_Term((a, b), False, parts[a][1], (a, b), False, -1))
            if b in parts:
                terms.append(_Term((a, b), True, parts[b][0], (b, a), False, -1))
                terms.append(_Term((a, b), True, parts[b][1], (a, b), True, -1))
        self._terms = [term for term in terms if term.A.nnz]

    def parts(self, x: np.ndarray) -> dict[Pair, np.ndarray]:
        """Views of the matrices in x."""
        return {name: x[span].reshape(shape) for name, (span, shape) in self._layout.items()}

    def apply(self, x: np.ndarray, factor: float = 1.0) -> np.ndarray:
        """factor G x."""
        out = np.zeros(self.length)
        sources, targets = self.parts(np.ascontiguousarray(x).ravel()), self.parts(out)
        for term in self._terms:
            target, source = targets[term.target], sources[term.source]
            kernels.add_product(
                target, term.flip_target, term.A, source, term.flip_source, term.sign * factor
            )
        return out

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        """exp(time G) x."""
        norm = np.linalg.norm(x)
        x, steps = exponential(self.apply, lambda y, t: self.apply(y, -t), self._one_norm, x, time)
        if abs(np.linalg.norm(x) - norm) > _NORM_DRIFT * (steps + 10) * norm:
            raise ArithmeticError("expm_multiply lost the operator's norm; use method='spectral'")
        return x

    @cached_property
    def _one_norm(self) -> float:
        return one_norm_bound(self._H)

    def vectorise(self, O: Matrix) -> np.ndarray:
        x = np.zeros(self.length)
        parts = self.parts(x)
        for (a, b), tile in self._blocks.cut(O).items():
            tile = dense(tile)
            imag = tile.imag if tile.dtype == complex else 0
            np.add(tile.real, imag, out=parts[a, b])
            if a != b:
                np.subtract(tile.real, imag, out=parts[b, a].T)
        return x

    def restore(self, x: np.ndarray, out: np.ndarray) -> None:
        """Write the operator x into the zero matrix `out`."""
        parts = self.parts(np.ascontiguousarray(x))
        for a, b in (pair for pair in parts if pair[0] <= pair[1]):
            tile = parts[a, a] if a == b else unpack(parts[a, b], parts[b, a])
            self._blocks.place((a, b), tile[None], out[None])

    def positions(self) -> np.ndarray:
        blocks, index = self._blocks, np.empty(self.length, np.intp)
        for (a, b), part in self.parts(index).items():
            rows, columns = blocks.order[blocks.tiles[a]], blocks.order[blocks.tiles[b]]
            np.add.outer(rows * blocks.dimension, columns, out=part)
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


def one_norm_bound(H: sparse.csr_array) -> float:
    """An upper bound on the 1-norm of H's Liouvillian."""
    sizes = sparse.csr_array((abs(H.data.real) + abs(H.data.imag), H.indices, H.indptr), H.shape)
    return float(2 * sizes.sum(axis=1).max())


def _real_parts(A: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Re A and Im A, with contiguous data and no stored zeros."""
    parts = A.real.copy(), A.imag.copy()
    for part in parts:
        part.eliminate_zeros()
    return parts
