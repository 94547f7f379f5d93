"""The sparse-times-dense product inside the Liouvillian, on any transposed views."""

from typing import Any

import numpy as np

from sparsekrylov.kernels.runtime import kernel, split
from sparsekrylov.kernels.simd import WIDTH, row_product

_HEIGHT = 32  # rows that are transposed together, within the L1 cache


def add_product(
    out: np.ndarray, flip_out: bool, A: Any, X: np.ndarray, flip_in: bool, factor: float
) -> None:
    """out += factor A X for a CSR matrix A. A flip reads `X`, or writes `out`, transposed."""
    columns = X.shape[0] if flip_in else X.shape[1]
    operands = out, flip_out, A.indptr, A.indices, A.data, X, flip_in, factor
    split(_add_product, -(-columns // WIDTH), len(A.data) * columns / 4, *operands)


@kernel
def _add_product(
    start: int,
    stop: int,
    out: np.ndarray,
    flip_out: bool,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    X: np.ndarray,
    flip_in: bool,
    factor: float,
) -> None:
    size = len(indptr) - 1
    columns = X.shape[0] if flip_in else X.shape[1]
    storage = np.zeros(size * WIDTH + 8)
    skip = -(storage.ctypes.data // 8) % 8  # rows start on cache lines
    panel = storage[np.intp(skip) :][: size * WIDTH].reshape(size, WIDTH)
    sums = np.empty((_HEIGHT, WIDTH))
    for left in range(start * WIDTH, stop * WIDTH, WIDTH):
        width = min(WIDTH, columns - left)
        for top in range(0, size, _HEIGHT):
            height = min(_HEIGHT, size - top)
            if flip_in:
                for j in range(width):
                    source = X[left + j, top:]
                    for i in range(height):
                        panel[np.uintp(top + i), j] = source[i]
            else:
                for i in range(height):
                    source, target = X[top + i, left:], panel[top + i]
                    for j in range(width):
                        target[j] = source[j]
        for top in range(0, size, _HEIGHT):
            height = min(_HEIGHT, size - top)
            for i in range(height):
                row_product(sums[i], panel, indices, data, indptr[top + i], indptr[top + i + 1])
            if flip_out:
                for j in range(width):
                    target = out[left + j, top:]
                    for i in range(height):
                        target[i] += factor * sums[i, j]
            else:
                for i in range(height):
                    target = out[top + i, left:]
                    for j in range(width):
                        target[j] += factor * sums[i, j]
