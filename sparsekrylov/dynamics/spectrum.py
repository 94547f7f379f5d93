"""A Hamiltonian diagonalised block by block, and operators moved into and out of its eigenbasis."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sparsekrylov import progress
from sparsekrylov.dynamics import symmetry
from sparsekrylov.dynamics.real_form import conjugated, pack
from sparsekrylov.linalg.blocks import Blocks, Pair, equal_blocks
from sparsekrylov.linalg.storage import DENSE, Matrix, dense, product

Eigensolver = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Spectrum:
    """`energies` in the order of `blocks`, and one matrix of eigenvectors for each tile.

    `groups` has the symmetries of each tile, whose sectors are diagonalised apart.
    """

    def __init__(
        self, H: Matrix, blocks: Blocks, groups: list[np.ndarray], solve: Eigensolver
    ) -> None:
        self.blocks = blocks
        self.energies = np.zeros(blocks.dimension)
        self.vectors = []
        parts = blocks.cut(H)
        for a in progress.track(range(len(blocks.tiles)), "diagonalising"):
            span, width = blocks.tiles[a], blocks.widths[a]
            tile = parts[a, a] if (a, a) in parts else np.zeros((width, width), H.dtype)
            sizes = blocks.sizes[blocks.labels[span]]
            if len(groups[a]) > 1:
                self.energies[span], vectors = _by_sectors(tile, groups[a], solve)
            else:
                self.energies[span], vectors = _by_blocks(tile, sizes, solve)
            self.vectors.append(vectors)
        self.width = float(self.energies.max() - self.energies.min())

    def into_eigenbasis(self, O: Matrix, hermitian: bool = True) -> dict[Pair, np.ndarray]:
        """The tiles of V† O V: for a `hermitian` O, only those with a <= b."""
        return {
            (a, b): _transform(self.vectors[a], tile, self.vectors[b])
            for (a, b), tile in self.blocks.cut(O, hermitian).items()
        }

    def out_of_eigenbasis(self, tiles: dict[Pair, np.ndarray], out: np.ndarray) -> None:
        """Write V X V† into the zeros `out`, for a stack of Hermitian X given by its tiles."""
        for pair, X in tiles.items():
            self.blocks.place(pair, self._restore(pair, X), out)

    def _restore(self, pair: Pair, X: np.ndarray) -> np.ndarray:
        left, right = self.vectors[pair[0]], self.vectors[pair[1]]
        if np.iscomplexobj(left):
            if pair[0] != pair[1]:
                return left @ X @ right.conj().T
            # V X V† is the transpose of K† X^T K with K = V^T, which needs no copy of V†.
            return conjugated(pack(X).mT, left.T).mT
        if pair[0] != pair[1]:
            return left @ X.real.copy() @ right.T + 1j * (left @ X.imag.copy() @ right.T)
        return left @ pack(X) @ right.T


def _by_blocks(
    tile: Matrix, sizes: np.ndarray, solve: Eigensolver
) -> tuple[np.ndarray, np.ndarray]:
    """`sizes` is that of each state's block."""
    if sizes[0] == len(sizes):
        return solve(dense(tile))
    energies, vectors = np.empty(len(sizes)), np.zeros(tile.shape, tile.dtype)
    for states, stack in equal_blocks(dense(tile), sizes):
        energies[states], vectors[states[:, :, None], states[:, None, :]] = solve(stack)
    return energies, vectors


def _by_sectors(
    block: sparse.csr_array, group: np.ndarray, solve: Eigensolver
) -> tuple[np.ndarray, np.ndarray]:
    sectors, matrices = zip(*symmetry.sectors(block, group), strict=True)
    parts = [solve(matrix.toarray()) for matrix in matrices]
    energies = np.concatenate([part[0] for part in parts])
    order, vectors = np.argsort(energies), np.empty(block.shape, block.dtype)
    for start in range(0, len(vectors), 256):
        rows = slice(start, start + 256)
        joined = np.hstack([P[rows] @ part[1] for P, part in zip(sectors, parts, strict=True)])
        joined.take(order, axis=1, out=vectors[rows], mode="clip")
    return energies[order], vectors


def _transform(left: np.ndarray, O: Matrix, right: np.ndarray) -> np.ndarray:
    if not sparse.issparse(O):
        return product(left.conj().T, product(O, right))
    diagonal = O.diagonal().real
    if left is right and np.count_nonzero(diagonal) == O.nnz and not O.data.imag.any():
        # O - min(O) = W†W on fewer rows: a quarter of the arithmetic for a Pauli Z.
        lowest = diagonal.min()
        rows = np.flatnonzero(diagonal > lowest)
        W = right[rows]
        W *= np.sqrt(diagonal[rows] - lowest)[:, None]
        out = W.conj().T @ W
        out.flat[:: len(out) + 1] += lowest
        return out
    if O.nnz > DENSE * O.shape[0] * O.shape[1]:
        return _transform(left, O.toarray(), right)
    rows = np.flatnonzero(np.diff(O.indptr))
    if len(rows) < len(left):
        left, O = left[rows], O[rows]
    return product(left.conj().T, O @ right)
