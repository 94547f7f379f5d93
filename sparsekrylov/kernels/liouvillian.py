"""The commutator of a sparse H with the real form of an operator, for all its tiles in one call."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split
from sparsekrylov.kernels.simd import BLOCK, WIDTH, move_block, row_product


def into_panels(matrix: np.ndarray, flat: np.ndarray) -> None:
    """A tile is stored in panels of WIDTH columns, each row-major, so that a panel and the square
    pieces of its mirror image are contiguous. Rows of the whole tile would be far apart."""
    for columns, panel in _panels(matrix, flat):
        panel[...] = columns


def out_of_panels(flat: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    matrix = np.empty(shape, flat.dtype)
    for columns, panel in _panels(matrix, flat):
        columns[...] = panel
    return matrix


def _panels(matrix: np.ndarray, flat: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same entries in both: the full panels, and then the narrower last one."""
    height, whole = len(matrix), matrix.shape[1] - matrix.shape[1] % WIDTH
    if whole:
        columns = matrix[:, :whole].reshape(height, -1, WIDTH)
        yield columns, flat[: height * whole].reshape(-1, height, WIDTH).swapaxes(0, 1)
    if whole < matrix.shape[1]:
        yield matrix[:, whole:], flat[height * whole :].reshape(height, -1)


class LiouvillianProduct:
    """[R, M^T] - [J, M] for H = R + iJ, which is block-diagonal in the `order` of its states.

    A row of `tiles` has the places of M_ab and M_ba in the vector, the place of tile a in the
    order, and the shape of M_ab. `within` is the place of each state in its own tile.
    """

    def __init__(self, H: Any, order: np.ndarray, within: np.ndarray, tiles: np.ndarray) -> None:
        parts = 2 if H.dtype == complex else 1  # R and J act on alternate rows of a panel
        values = np.ascontiguousarray(H.data).view(float)
        indices = parts * within.astype(np.int32)[H.indices, None] + np.arange(
            parts, dtype=np.int32
        )
        kept = values != 0
        indptr = np.append(0, np.cumsum(kept))[parts * H.indptr.astype(np.intp)]
        counts = -(-tiles[:, 4] // WIDTH)
        lefts = WIDTH * (np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))
        panels = np.column_stack([np.repeat(tiles, counts, axis=0), lefts])
        self._panels = len(panels)
        self._tables = panels, parts, order, indptr, indices.ravel()[kept], values[kept]
        self._work = float(tiles[:, 3] @ tiles[:, 4]) * (2 + indptr[-1] / len(order) / 4)

    def __call__(self, x: np.ndarray, factor: float, out: np.ndarray, add: bool) -> None:
        """Set `out` to `factor` times the product with x, or `add` that to it."""
        for from_the_left in (True, False):  # in turn, since threads would meet in `out`
            operands = x, float(factor), out, add, from_the_left, *self._tables
            split(_multiply, self._panels, self._work, *operands)


@kernel
def _multiply(
    start: int,
    stop: int,
    x: np.ndarray,
    factor: float,
    out: np.ndarray,
    add: bool,
    from_the_left: bool,
    panels: np.ndarray,
    parts: int,
    order: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    """R M^T - J M from the left, or else -(R M + J M^T)^T, for panels of WIDTH columns of M."""
    size = panels[start:stop, 3].max() * parts * WIDTH
    storage = np.zeros(size + WIDTH**2 + BLOCK)
    storage = storage[np.intp(-(storage.ctypes.data // 8) % BLOCK) :]  # rows start on cache lines
    panel, sums, stride = storage[:size], storage[size : size + WIDTH**2], parts * WIDTH
    rows = sums.reshape(WIDTH, WIDTH)
    for task in range(start, stop):
        own, mirror, first, height, columns, left = panels[task]
        width, own = min(WIDTH, columns - left), own + left * height
        for part in range(parts):
            sign = -1.0 if part and from_the_left else 1.0
            if from_the_left == (part == 1):
                _move(panel, part * WIDTH, stride, x, own, width, height, width, sign, False, False)
                continue
            for top in range(0, height, WIDTH):
                count, to = min(WIDTH, height - top), top * stride + part * WIDTH
                at = mirror + top * columns + left * count
                _move(panel, to, stride, x, at, count, width, count, sign, True, False)
        for top in range(0, height, WIDTH):
            count = min(WIDTH, height - top)
            for i in range(count):
                row = order[first + top + i]
                row_product(rows[i], panel, indices, data, indptr[row], indptr[row + 1])
            if from_the_left:
                to = own + top * width
                _move(out, to, width, sums, 0, WIDTH, count, width, factor, False, add)
            else:
                to = mirror + top * columns + left * count
                _move(out, to, count, sums, 0, WIDTH, count, width, -factor, True, True)


@kernel
def _move(
    target: np.ndarray,
    to: int,
    target_stride: int,
    source: np.ndarray,
    at: int,
    stride: int,
    rows: int,
    columns: int,
    factor: float,
    flip: bool,
    add: bool,
) -> None:
    """As `move_block`, for any number of `rows` and `columns` of the source."""
    down, across = (1, target_stride) if flip else (target_stride, 1)
    whole_rows, whole_columns = rows - rows % BLOCK, columns - columns % BLOCK
    for i in range(0, whole_rows, BLOCK):
        for j in range(0, whole_columns, BLOCK):
            here, there = at + i * stride + j, to + i * down + j * across
            move_block(target, there, target_stride, source, here, stride, factor, flip, add)
    for i in range(rows):
        for j in range(whole_columns if i < whole_rows else 0, columns):
            place, value = to + i * down + j * across, factor * source[at + i * stride + j]
            target[place] = target[place] + value if add else value
