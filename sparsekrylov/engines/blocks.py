"""Symmetry blocks, found as the connected components of a Hamiltonian's pattern."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from sparsekrylov import kernels
from sparsekrylov.operators.storage import SMALL, Matrix, coordinates, dense, entries

Pair = tuple[int, int]
_MOST_TILES = 32


def least_tile_bytes(dimension: int) -> float:
    """What two block-diagonal matrices take at the least, known without a look at H."""
    return 16 * dimension**2 / _MOST_TILES


class Blocks:
    """An ordering of the basis that makes H block-diagonal.

    Small blocks are gathered into tiles, so that thousands of blocks still make a few dozen array
    operations. An operator is stored as the pairs of tiles on which it has entries.
    """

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
            wanted = min(edges[-1] + max(64, self.dimension // _MOST_TILES), self.dimension)
            edges.append(int(ends[np.searchsorted(ends, wanted)]))
        self.tiles = [slice(*span) for span in pairwise(edges)]
        self.widths = [span.stop - span.start for span in self.tiles]

    def pairs(self, matrices: Sequence[Matrix]) -> list[Pair]:
        """The pairs of tiles a <= b on which any of the matrices has entries."""
        if len(self.tiles) == 1:
            return [(0, 0)]
        tile_of = np.repeat(np.arange(len(self.tiles)), self.widths)[np.argsort(self.order)]
        touched = sum(dense(self._joined(matrix, tile_of)) for matrix in matrices)
        return [(a, b) for a, b in np.argwhere(touched).tolist() if a <= b]

    def cut(self, matrix: Matrix) -> dict[Pair, Matrix]:
        """The non-zero tiles a <= b of a Hermitian matrix."""
        if len(self.sizes) == 1:
            ordered = matrix
        elif sparse.issparse(matrix):
            ordered = matrix[self.order][:, self.order]
        else:
            ordered = matrix[self.order].take(self.order, 1)
        if len(self.tiles) == 1:
            return {(0, 0): ordered}
        return {(a, b): ordered[self.tiles[a], self.tiles[b]] for a, b in self.pairs([matrix])}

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
        reaches = [self.reach(matrix) for matrix in matrices]
        reach = sum(reaches[1:], reaches[0]).astype(np.int64)
        if levels is None or levels.max() == len(levels) - 1:
            conserved = self.sizes @ reach.diagonal()
            sources = sum(bool(each.diagonal().any()) for each in reaches)
            return int(self.sizes @ reach @ self.sizes - conserved + min(conserved, sources))
        if self.dimension <= SMALL:
            members = np.zeros((len(self.sizes), levels.max() + 1), np.int64)
            np.add.at(members, (self.labels, levels), 1)
        else:
            members = sparse.csr_array((np.ones(len(levels), np.int64), (self.labels, levels)))
            reach = sparse.csr_array(reach)
        elements = members.T @ reach @ members
        conserved, most = elements.diagonal(), len(matrices)
        moving = np.minimum(entries(elements), most).sum() - np.minimum(conserved, most).sum()
        return int(moving + min(conserved.sum(), most))

    def reach(self, matrix: Matrix) -> Matrix:
        """Which pairs of blocks the matrix joins."""
        joined = self._joined(matrix, self._block_of)
        return dense(joined) if len(self.sizes) <= SMALL else sparse.csr_array(joined)

    def _joined(self, matrix: Matrix, label: np.ndarray) -> Matrix:
        """Which pairs of labels the matrix joins. The labels must ascend in the new order."""
        count = int(label[self.order[-1]]) + 1
        if count == 1:
            return np.ones((1, 1), bool)
        if sparse.issparse(matrix):
            rows, columns, _ = coordinates(matrix)
            if count > SMALL:
                ends = label[rows], label[columns]
                return sparse.csr_array((np.ones(len(rows), bool), ends), shape=(count, count))
            joined = np.zeros((count, count), bool)
            joined[label[rows], label[columns]] = True
            return joined
        starts = np.searchsorted(label[self.order], np.arange(count))
        joined = matrix != 0
        for _ in range(2):
            joined = np.logical_or.reduceat(joined[self.order], starts).T
        return joined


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
