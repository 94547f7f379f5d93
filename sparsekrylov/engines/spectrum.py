"""A Hamiltonian diagonalised block by block, and operators moved into and out of its eigenbasis."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import progress
from sparsekrylov.engines import symmetry
from sparsekrylov.engines.blocks import Blocks, Pair
from sparsekrylov.operators.storage import Matrix, dense

DENSE = 0.05  # the filling above which BLAS beats a sparse product


class Spectrum:
    """`energies` in the order of `blocks`, and one matrix of eigenvectors for each tile."""

    def __init__(self, H: Matrix, blocks: Blocks, groups: list[np.ndarray], unitary: bool) -> None:
        self.blocks = blocks
        self.energies = np.zeros(blocks.dimension)
        self.vectors = []
        parts, solve = blocks.cut(H), _schur if unitary else _eigh
        for a in progress.track(range(len(blocks.tiles)), "diagonalising"):
            span, width = blocks.tiles[a], blocks.widths[a]
            tile = parts[a, a] if (a, a) in parts else np.zeros((width, width), H.dtype)
            sizes = blocks.sizes[blocks.labels[span]]
            if len(groups[a]) > 1:
                self.energies[span], vectors = _by_sectors(tile, groups[a], solve)
            else:
                self.energies[span], vectors = _diagonalise(dense(tile), sizes, solve)
            self.vectors.append(vectors)
        self.width = float(self.energies.max() - self.energies.min())

    def into_eigenbasis(self, O: Matrix) -> dict[Pair, np.ndarray]:
        """The tiles of V† O V."""
        return {
            (a, b): _transform(self.vectors[a], tile, self.vectors[b])
            for (a, b), tile in self.blocks.cut(O).items()
        }

    def out_of_eigenbasis(self, tiles: dict[Pair, np.ndarray], out: np.ndarray) -> None:
        """Write V X V† into the zeros `out`, for a stack of Hermitian X given by its tiles."""
        for pair, X in tiles.items():
            self.blocks.place(pair, self._restore(pair, X), out)

    def _restore(self, pair: Pair, X: np.ndarray) -> np.ndarray:
        left, right = self.vectors[pair[0]], self.vectors[pair[1]]
        if np.iscomplexobj(left):
            return left @ X @ right.conj().T
        if pair[0] != pair[1]:
            return left @ X.real.copy() @ right.T + 1j * (left @ X.imag.copy() @ right.T)
        return left @ (X.real + X.imag) @ right.T


def unpack(packed: np.ndarray, mirror: np.ndarray) -> np.ndarray:
    """Tile (a, b) of a Hermitian matrix, from tiles (a, b) and (b, a) of its form Re + Im."""
    out = np.empty(packed.shape, complex)
    out.real = out.imag = packed
    flipped = np.ascontiguousarray(mirror.swapaxes(-1, -2))
    out.real += flipped
    out.imag -= flipped
    out.view(float)[...] *= 0.5
    return out


def _diagonalise(
    tile: np.ndarray, sizes: np.ndarray, solve: Callable[..., Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Blocks of one size go to LAPACK as a stack; `sizes` is that of each state's block."""
    if sizes[0] == len(tile):
        return solve(tile)
    energies, vectors = np.empty(len(tile)), np.zeros_like(tile)
    for size in set(sizes.tolist()):
        states = np.flatnonzero(sizes == size).reshape(-1, size)
        index = states[:, :, None], states[:, None, :]
        energies[states], vectors[index] = solve(tile[index])
    return energies, vectors


def _by_sectors(
    block: sparse.csr_array, group: np.ndarray, solve: Callable[..., Any]
) -> tuple[np.ndarray, np.ndarray]:
    sectors = list(symmetry.sectors(group))
    parts = [solve((P.T @ block @ P).toarray()) for P in sectors]
    energies = np.concatenate([part[0] for part in parts])
    order, vectors = np.argsort(energies), np.empty(block.shape, block.dtype)
    for start in range(0, len(vectors), 256):
        rows = slice(start, start + 256)
        joined = np.hstack([P[rows] @ part[1] for P, part in zip(sectors, parts, strict=True)])
        joined.take(order, axis=1, out=vectors[rows], mode="clip")
    return energies[order], vectors


def _eigh(H: np.ndarray) -> Any:
    """With the workspace that it asks for, LAPACK's complex solver takes twice as long."""
    size = H.shape[-1]
    if H.dtype != complex or H.ndim > 2 or not 512 < size < 2**15:  # SciPy's indices have 32 bits
        return np.linalg.eigh(H)
    energies, vectors, failed = linalg.lapack.zheevd(H, lower=1, lwork=size * (size + 140))
    if failed:
        raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return energies, np.ascontiguousarray(vectors)


def _schur(U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minus the eigenphases, and eigenvectors that are orthonormal even where those coincide."""
    if U.ndim == 3:
        energies, vectors = zip(*map(_schur, U), strict=True)
        return np.array(energies), np.array(vectors)
    triangle, vectors = linalg.schur(U, check_finite=False)
    return -np.angle(triangle.diagonal()), np.ascontiguousarray(vectors)


def _transform(left: np.ndarray, O: Matrix, right: np.ndarray) -> np.ndarray:
    if not sparse.issparse(O):
        return product(left.conj().T, product(O, right))
    diagonal = O.diagonal().real
    if left is right and np.count_nonzero(diagonal) == O.nnz:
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


def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A @ B, in real arithmetic when A is real."""
    return A @ B if np.iscomplexobj(A) else (A @ B.view(float)).view(B.dtype)
