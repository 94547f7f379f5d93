"""The diagonal blocks of a matrix, found as the connected components of its non-zero entries.

A *tile* is a group of neighbouring blocks: one large block, or many small ones. With tiles,
thousands of blocks still make only a few dozen array operations. Another matrix is stored as the
pairs of tiles on which it has entries.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy import sparse

from sparsekrylov import kernels
from sparsekrylov.linalg.storage import SMALL, Matrix, coordinates, dense, entries

Pair = tuple[int, int]
_MOST_TILES = 32  # enough to skip most zeros, and few enough for a Python loop over their pairs
# Up to so many blocks, or states in each of a few tiles, SciPy takes longer to set up a sparse
# matrix than NumPy takes to work on the dense one.
_FEW_BLOCKS, _NARROW_TILE, _FEW_STATES = 256, 200, 512


def least_tile_bytes(dimension: int) -> float:
    """What two block-diagonal matrices take at the least, known without a look at H."""
    return 16 * dimension**2 / _MOST_TILES


class Blocks:
    """An `order` of the basis that makes H block-diagonal, with the largest blocks first."""

    def __init__(self, H: Matrix) -> None:
        self.dimension = H.shape[0]
        components = _components(H)
        sizes = np.bincount(components)
        self.sizes = sizes[(ranking := (-sizes).argsort(kind="stable"))]
        self._block_of = ranking.argsort()[components]
        self.order = np.argsort(self._block_of, kind="stable")
        self.labels = self._block_of[self.order]
        """The block of each state, in the new order."""
        edges, ends = [0], np.cumsum(self.sizes)
        while edges[-1] < self.dimension:
            wanted = min(edges[-1] + max(SMALL, self.dimension // _MOST_TILES), self.dimension)
            edges.append(int(ends[np.searchsorted(ends, wanted)]))
        self.tiles = [slice(*span) for span in pairwise(edges)]
        self.widths = [span.stop - span.start for span in self.tiles]

    @cached_property
    def tile_of(self) -> np.ndarray:
        """The tile of each state, in the user's order."""
        return np.repeat(np.arange(len(self.tiles)), self.widths)[self._places]

    @cached_property
    def within(self) -> np.ndarray:
        """The place of each state in its tile."""
        return self._places - np.array([span.start for span in self.tiles])[self.tile_of]

    @cached_property
    def _places(self) -> np.ndarray:
        return np.argsort(self.order)

    def pairs(self, matrices: Sequence[Matrix] | None, hermitian: bool = True) -> list[Pair]:
        """The pairs of tiles a <= b on which any of the matrices has entries; all for None.

        Unless the matrices are `hermitian`, those with a > b count too.
        """
        if matrices is None or len(self.tiles) == 1:
            return list(combinations_with_replacement(range(len(self.tiles)), 2))
        touched = sum(dense(self._joined(matrix, self.tile_of)) for matrix in matrices)
        return [(a, b) for a, b in np.argwhere(touched).tolist() if a <= b or not hermitian]

    def entries(self, pairs: Sequence[Pair]) -> int:
        """The number of real numbers in a Hermitian matrix that fills these pairs of tiles."""
        return sum(self.widths[a] * self.widths[b] * (1 if a == b else 2) for a, b in pairs)

    def cut(self, matrix: Matrix, hermitian: bool = True) -> dict[Pair, Matrix]:
        """The non-zero tiles of a matrix: of a `hermitian` one, only those with a <= b.

        Those of a sparse matrix are dense if they are narrow and few.
        """
        if len(self.sizes) == 1:
            ordered = matrix
        elif sparse.issparse(matrix) and self._is_small:
            rows, columns, values = coordinates(matrix)
            ordered = np.zeros(matrix.shape, matrix.dtype)
            ordered[self._places[rows], self._places[columns]] = values
        elif sparse.issparse(matrix):
            ordered = matrix[self.order][:, self.order]
        else:
            ordered = matrix[self.order].take(self.order, 1)
        if len(self.tiles) == 1:
            return {(0, 0): ordered}
        pairs = self.pairs([matrix], hermitian)
        return {(a, b): ordered[self.tiles[a], self.tiles[b]] for a, b in pairs}

    @property
    def _is_small(self) -> bool:
        return self.dimension <= _FEW_STATES and max(self.widths) <= _NARROW_TILE

    def place(self, pair: Pair, tiles: np.ndarray, out: np.ndarray) -> None:
        """Write a stack of tiles a <= b into a stack of matrices, in the user's basis.

        A tile on the diagonal may be real, and is then the form Re + Im.
        """
        rows, columns = (self.order[self.tiles[a]] for a in pair)
        kernels.place_tile(np.ascontiguousarray(tiles), rows, columns, pair[0] != pair[1], out)

    def dimension_bound(self, matrices: Sequence[Matrix], levels: np.ndarray | None = None) -> int:
        """The largest dimension that the block structure allows the matrices' joint Krylov space.

        `levels` tightens it by naming the eigenstates that share an energy.
        """
        joins = [self.joined_by(matrix) for matrix in matrices]
        joined = sum(joins[1:], joins[0]).astype(float)  # for BLAS; the counts stay exact
        if levels is None or levels.max() == len(levels) - 1:
            conserved = self.sizes @ joined.diagonal()
            sources = sum(bool(each.diagonal().any()) for each in joins)
            return int(self.sizes @ joined @ self.sizes - conserved + min(conserved, sources))
        if self.dimension <= _FEW_BLOCKS:
            members = np.zeros((len(self.sizes), levels.max() + 1))
            np.add.at(members, (self.labels, levels), 1)
        else:
            members = sparse.csr_array((np.ones(len(levels)), (self.labels, levels)))
            joined = sparse.csr_array(joined)
        elements = members.T @ joined @ members
        conserved, most = elements.diagonal(), len(matrices)
        oscillating = np.minimum(entries(elements), most).sum() - np.minimum(conserved, most).sum()
        return int(oscillating + min(conserved.sum(), most))

    def joined_by(self, matrix: Matrix) -> Matrix:
        """Which pairs of blocks the matrix joins."""
        joined = self._joined(matrix, self._block_of)
        return dense(joined) if len(self.sizes) <= _FEW_BLOCKS else sparse.csr_array(joined)

    def _joined(self, matrix: Matrix, label: np.ndarray) -> Matrix:
        """Which pairs of labels the matrix joins. The labels must ascend in the new order."""
        count = int(label[self.order[-1]]) + 1
        if count == 1:
            return np.ones((1, 1), bool)
        if sparse.issparse(matrix):
            rows, columns, _ = coordinates(matrix)
            if count > _FEW_BLOCKS:
                ends = label[rows], label[columns]
                return sparse.csr_array((np.ones(len(rows), bool), ends), shape=(count, count))
            joined = np.zeros((count, count), bool)
            joined[label[rows], label[columns]] = True
            return joined
        starts = np.searchsorted(label[self.order], np.arange(count))
        joined = matrix != 0
        if joined.all():
            return np.ones((count, count), bool)
        for _ in range(2):
            joined = np.logical_or.reduceat(joined[self.order], starts).T
        return joined


def equal_blocks(A: Matrix, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The blocks of each size, as their states and as one dense stack for LAPACK.

    A is block-diagonal in the order of `Blocks`, and `sizes` is that of each state's block.
    """
    for size in np.unique(sizes)[::-1].tolist():
        states = np.flatnonzero(sizes == size).reshape(-1, size)
        if size == A.shape[0]:
            yield states, dense(A)[None]
        elif sparse.issparse(A):
            rows = A[states[0, 0] : states[-1, -1] + 1]
            inside = rows.data, (rows.indices - states[0, 0]) % size, rows.indptr
            yield (
                states,
                sparse.csr_array(inside, (states.size, size)).toarray().reshape(-1, size, size),
            )
        else:
            yield states, A[states[:, :, None], states[:, None, :]]


def _components(H: Matrix) -> np.ndarray:
    """A number for each state, counting the components in the order of their first states."""
    if sparse.issparse(H):
        pattern = sparse.csr_array((np.ones(H.nnz), H.indices, H.indptr), shape=H.shape)
    elif H[0, 1:].all():
        return np.zeros(len(H), np.intp)
    elif len(H) > SMALL:
        pattern = sparse.csr_array(H != 0)
    else:
        linked = ((H != 0) | (H.T != 0)) + np.eye(len(H))
        for _ in range((len(H) - 1).bit_length()):
            linked = linked @ linked  # at most 128^64, which is a float
        first = (linked > 0).argmax(axis=1)
        return (first == np.arange(len(H))).cumsum()[first] - 1
    from scipy.sparse import csgraph

    return csgraph.connected_components(pattern, directed=False)[1]
