"""Symmetry blocks, found as the connected components of a Hamiltonian's pattern."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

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

    def __init__(self, H: sparse.csr_array) -> None:
        self.dimension = H.shape[0]
        pattern = sparse.csr_array((np.ones(H.nnz), H.indices, H.indptr), shape=H.shape)
        components = csgraph.connected_components(pattern, directed=False)[1]
        sizes = np.bincount(components)
        self.sizes = np.sort(sizes)[::-1]
        self._block_of = np.argsort(np.argsort(-sizes, kind="stable"))[components]
        self.order = np.argsort(self._block_of, kind="stable")
        self.labels = self._block_of[self.order]
        """The block of each state, in the new order."""
        edges, ends = [0], np.cumsum(self.sizes)
        while edges[-1] < self.dimension:
            wanted = min(edges[-1] + max(64, self.dimension // _MOST_TILES), self.dimension)
            edges.append(int(ends[np.searchsorted(ends, wanted)]))
        self.tiles = [slice(*span) for span in pairwise(edges)]
        self.widths = np.diff(edges).tolist()

    @cached_property
    def _tile_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.tiles)), self.widths)[np.argsort(self.order)]

    def pairs(self, matrices: Sequence[sparse.csr_array]) -> list[Pair]:
        """The pairs of tiles a <= b on which any of the matrices has entries."""
        touched = np.zeros((len(self.tiles),) * 2, bool)
        for matrix in matrices:
            touched[self._ends(matrix, self._tile_of)] = True
        return [(a, b) for a, b in np.argwhere(touched).tolist() if a <= b]

    def cut(self, matrix: sparse.csr_array) -> dict[Pair, sparse.csr_array]:
        """The non-zero tiles a <= b of a Hermitian matrix."""
        ordered = matrix[self.order][:, self.order] if len(self.sizes) > 1 else matrix
        if len(self.tiles) == 1:
            return {(0, 0): ordered}
        return {(a, b): ordered[self.tiles[a], self.tiles[b]] for a, b in self.pairs([matrix])}

    def join(self, tiles: dict[Pair, np.ndarray], out: np.ndarray) -> None:
        """Write stacks of tiles a <= b into a stack of zero matrices, in the user's basis."""
        for (a, b), tile in tiles.items():
            rows, columns = self.order[self.tiles[a]], self.order[self.tiles[b]]
            if len(self.sizes) == 1:
                out[...] = tile
                continue
            out[:, rows[:, None], columns] = tile
            if a != b:
                out[:, columns[:, None], rows] = tile.conj().swapaxes(1, 2)

    def dimension_bound(
        self, matrices: Sequence[sparse.csr_array], levels: np.ndarray | None = None
    ) -> int:
        """The largest dimension that the block structure allows the matrices' joint Krylov space.

        `levels` tightens it by naming the eigenstates that share an energy.
        """
        reaches = [self.reach(matrix) for matrix in matrices]
        reach = sum(reaches[1:], reaches[0]).astype(np.int64)
        if levels is None or levels.max() == len(levels) - 1:
            conserved = self.sizes @ reach.diagonal()
            sources = sum(bool(each.diagonal().any()) for each in reaches)
            return int(self.sizes @ reach @ self.sizes - conserved + min(conserved, sources))
        members = sparse.csr_array((np.ones(len(levels), np.int64), (self.labels, levels)))
        elements = members.T @ reach @ members
        conserved, most = elements.diagonal(), len(matrices)
        moving = np.minimum(elements.data, most).sum() - np.minimum(conserved, most).sum()
        return int(moving + min(conserved.sum(), most))

    def reach(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Which pairs of blocks the matrix joins."""
        entries = np.ones(matrix.nnz, bool), self._ends(matrix, self._block_of)
        return sparse.csr_array(entries, shape=(len(self.sizes),) * 2)

    @staticmethod
    def _ends(matrix: sparse.csr_array, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        label = label.astype(np.int32)
        return np.repeat(label, np.diff(matrix.indptr)), label[matrix.indices]
