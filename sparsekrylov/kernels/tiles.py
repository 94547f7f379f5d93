"""Dense matrices and their tiles, in single passes that stay within the cache."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split

_STRIP = 32


def place_tile(
    tile: np.ndarray, rows: np.ndarray, columns: np.ndarray, mirrored: bool, out: np.ndarray
) -> None:
    """Write a stack of tiles into those rows and columns of `out`, and if asked their adjoints.

    A real tile is the form Re + Im of a Hermitian one.
    """
    strips, place = -(-len(rows) // _STRIP), _place if tile.dtype == complex else _place_packed
    split(place, len(tile) * strips, 5.0 * tile.size, tile, rows, columns, mirrored, out)


@kernel
def _place(
    start: int,
    stop: int,
    tile: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    mirrored: bool,
    out: np.ndarray,
) -> None:
    strips = -(-len(rows) // _STRIP)
    for task in range(start, stop):
        source, target, first = tile[task // strips], out[task // strips], task % strips * _STRIP
        last = min(first + _STRIP, len(rows))
        for i in range(first, last):
            for j in range(len(columns)):
                target[rows[i], columns[j]] = source[i, j]
        for j in range(len(columns) if mirrored else 0):
            for i in range(first, last):
                target[columns[j], rows[i]] = np.conj(source[i, j])


@kernel
def _place_packed(
    start: int,
    stop: int,
    tile: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    mirrored: bool,
    out: np.ndarray,
) -> None:
    strips = -(-len(rows) // _STRIP)
    for task in range(start, stop):
        source, target, first = tile[task // strips], out[task // strips], task % strips * _STRIP
        for left in range(0, len(columns), 8):
            for i in range(first, min(first + _STRIP, len(rows))):
                for j in range(left, min(left + 8, len(columns))):
                    x, y = source[i, j], source[j, i]
                    target[rows[i], columns[j]] = complex((x + y) / 2, (x - y) / 2)
