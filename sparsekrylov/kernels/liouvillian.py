"""The sparse-times-dense product inside the Liouvillian, on any transposed views."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparsekrylov.kernels.runtime import kernel, split

_WIDTH = 32  # columns in a panel: its sums stay in registers, and the panel in the L2 cache
_HEIGHT = 32  # rows that are transposed together, within the L1 cache


def add_product(
    out: np.ndarray, flip_out: bool, A: Any, X: np.ndarray, flip_in: bool, factor: float
) -> None:
    """out += factor A X for a CSR matrix A. A flip reads `X`, or writes `out`, transposed."""
    columns = X.shape[0] if flip_in else X.shape[1]
    operands = out, flip_out, A.indptr, A.indices, A.data, X, flip_in, factor
    split(_add_product, -(-columns // _WIDTH), len(A.data) * columns / 4, *operands)


@intrinsic
def _row_product(typing: Any, out: Any, panel: Any, indices: Any, data: Any) -> Any:
    """out[:] = sum_p data[p] panel[indices[p], :], as one wide vector that LLVM keeps in registers.

    The same loop in plain numba stores the sums after every entry.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, panel, indices, data = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        vector = ir.VectorType(ir.DoubleType(), _WIDTH)
        rows = builder.bitcast(panel.data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, vector(None))
        first = ir.VectorType(ir.IntType(32), _WIDTH)(None)
        with cgutils.for_range(builder, data.nitems) as loop:
            index = builder.load(builder.gep(indices.data, [loop.index]))
            entry = builder.load(builder.gep(data.data, [loop.index]))
            entry = builder.insert_element(vector(None), entry, ir.IntType(32)(0))
            row = builder.load(builder.gep(rows, [index]), align=8)
            term = builder.fmul(
                builder.shuffle_vector(entry, entry, first), row, flags=["contract"]
            )
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), builder.bitcast(out.data, vector.as_pointer()), align=8)

    return types.void(out, panel, indices, data), generate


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
    storage = np.zeros(size * _WIDTH + 8)
    skip = -(storage.ctypes.data // 8) % 8  # rows start on cache lines
    panel = storage[np.intp(skip) :][: size * _WIDTH].reshape(size, _WIDTH)
    sums = np.empty((_HEIGHT, _WIDTH))
    for left in range(start * _WIDTH, stop * _WIDTH, _WIDTH):
        width = min(_WIDTH, columns - left)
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
                begin, end = indptr[top + i], indptr[top + i + 1]
                _row_product(sums[i], panel, indices[begin:end], data[begin:end])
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
