"""Series in the map G: X -> A X + X A† + sum_B B X B†, with no superoperator ever built.

On the real form M = Re X + Im X of a Hermitian X, and with Z the stack of M on M^T,

    G M = [Re A, Im A] Z + ([-Im A, Re A] Z)^T
          + sum_B ([Re B, Im B] Z) Re B^T + ([Im B, -Re B] Z) Im B^T.

Products from the left sum whole rows. One from the right goes by pieces of B's diagonals, each a
strip long, and all that only scales entries is one table of factors.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.kernels.lindblad_simd import STRIP, multiply_add, sum_rows, transpose
from sparsekrylov.kernels.runtime import kernel, split

_STAGGERED_FROM = 64  # the size from which rows a power of two apart would evict each other
_THREADED_FROM = 512  # the size from which half a product outlasts waking a thread
_NO_ROWS = np.zeros(1, np.intp), np.zeros(0, np.intp), np.zeros(0)


class LindbladProduct:
    """G less `shift`, for CSR matrices. The Hermitian `drive` D adds i u D to A."""

    def __init__(self, A: Any, jumps: Sequence[Any], shift: float, drive: Any = None) -> None:
        self.size = size = A.shape[0]
        self._padded = padded = -(-size // STRIP) * STRIP
        self._stride = stride = padded + STRIP * (padded >= _STAGGERED_FROM)
        damping = A.diagonal().real
        both = self._real_blocks(A - sparse.diags_array(damping))
        both = both if drive is None else both + 1j * self._real_blocks(1j * drive)
        self._starts, self._offsets, self._weights = self._rows(both)
        # A row of zeros lies before and after Z, where a piece of a diagonal may overhang.
        self._stacks = _aligned(2 * (2 * padded + 2) * stride).reshape(2, -1)
        self._total, self._table = (_aligned((padded + 1) * stride) for _ in range(2))
        scaling = [B.diagonal().real for B in jumps if _only_scales(B)]
        ones = np.ones(size)
        left, right = np.array([damping - shift, ones, *scaling]), [ones, damping, *scaling]
        self._matrix(self._table)[...] = left.T @ np.array(right)
        self._jumps = self._jump_tables([B for B in jumps if not _only_scales(B)])
        self._latest_readers: tuple[Any, Any] = None, _NO_ROWS
        self._work = size * (len(self._offsets) + 8.0 * size)

    def readers(self, rows: sparse.csr_array) -> tuple[np.ndarray, ...]:
        """Rows that act on the flattened M, as `series` takes them."""
        if rows is not self._latest_readers[0]:
            row, column = np.divmod(rows.indices.astype(np.intp), self.size)
            places = (row + 1) * self._stride + column
            self._latest_readers = rows, (rows.indptr.astype(np.intp), places, rows.data)
        return self._latest_readers[1]

    def series(
        self, x: np.ndarray, c: np.ndarray, scale: float, u: float = 0.0, readers: Any = _NO_ROWS
    ) -> tuple[np.ndarray, np.ndarray]:
        """sum_k c[k] x_k, and what the `readers` give on each x_k.

        x_0 = x, x_1 = scale G x, and x_(k+1) = 2 scale G x_k + x_(k-1). So x_k is i^k times the
        Chebyshev polynomial T_k(-i scale G) on x.
        """
        self._matrix(self._stacks[0])[...] = x.reshape(self.size, self.size)
        weights = self._weights.real + u * self._weights.imag
        moments = np.empty((len(c), len(readers[0]) - 1))
        vectors = self._stacks, self._total, self._table, self._padded, self._stride
        rest = c, scale, (self._starts, self._offsets, weights), *self._jumps, readers, moments
        strips, last = self._padded // STRIP, 2 * len(c) - 1
        if self.size < _THREADED_FROM:
            _sweep(0, strips, -1, last, *vectors, *rest)
        else:
            for stage in range(-1, last):
                split(_sweep, strips, self._work, stage, stage + 1, *vectors, *rest)
        return self._matrix(self._total).flatten(), moments

    def _matrix(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(-1, self._stride)[1 : self.size + 1, : self.size]

    def _real_blocks(self, A: Any) -> sparse.csr_array:
        A = sparse.csr_array(A, dtype=complex, copy=True)
        A.resize(self._padded, self._padded)
        blocks = sparse.block_array([[A.real, A.imag], [-A.imag, A.real]], format="csr")
        blocks.eliminate_zeros()
        return blocks

    def _rows(self, A: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return A.indptr.astype(np.intp), (A.indices.astype(np.intp) + 1) * self._stride, A.data

    def _jump_tables(self, jumps: list[Any]) -> tuple[Any, Any]:
        """The rows of each left factor, and the pieces of each right one's diagonals."""
        padded, lefts, places, values = self._padded, [], [], []
        for B in jumps:
            blocks = self._real_blocks(B)
            for left, part in ((blocks[:padded], B.real), (-blocks[padded:], B.imag)):
                right = sparse.coo_array(part, copy=True)
                right.eliminate_zeros()
                if right.nnz:
                    target, lane = right.row // STRIP * STRIP, right.row % STRIP
                    ends = np.column_stack([target, right.col - lane])
                    found, piece = np.unique(ends, axis=0, return_inverse=True)
                    values.append(np.zeros((len(found), STRIP)))
                    values[-1][piece.ravel(), lane] = right.data
                    lefts.append(left)
                    places.append(found)
        starts = np.cumsum([0, *map(len, places)])
        where = np.concatenate([np.zeros((0, 2), np.intp), *places])
        pieces = starts, where, np.concatenate([np.zeros((0, STRIP)), *values]).ravel()
        return self._rows(sparse.vstack(lefts, format="csr")) if lefts else _NO_ROWS, pieces


def _only_scales(B: sparse.csr_array) -> bool:
    return np.count_nonzero(B.diagonal()) == np.count_nonzero(B.data) and not B.data.imag.any()


def _aligned(length: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    storage = np.zeros(length + 8)
    return storage[-(storage.ctypes.data // 8) % 8 :][:length]


@kernel
def _sweep(
    start: int,
    stop: int,
    first_stage: int,
    last_stage: int,
    stacks: np.ndarray,
    total: np.ndarray,
    table: np.ndarray,
    size: int,
    stride: int,
    c: np.ndarray,
    scale: float,
    rows: Any,
    lefts: Any,
    pieces: Any,
    readers: Any,
    moments: np.ndarray,
) -> None:
    """Stage 2k reads x_k and writes strips of rows of x_(k+1); stage 2k + 1, strips of columns.

    So threads that take different strips never write to the same place. Stage -1 completes x_0.
    """
    square, ones, line = np.zeros(STRIP * STRIP), np.ones(STRIP), np.zeros(size + 2 * STRIP)
    for stage in range(first_stage, last_stage):
        k = stage >> 1
        now, out, factor = stacks[k & 1], stacks[1 - (k & 1)], scale * (2 if k else 1)
        if stage & 1 == 0 and start == 0:
            for o in range(moments.shape[1]):
                reading = 0.0
                for p in range(np.uintp(readers[0][o]), np.uintp(readers[0][o + 1])):
                    reading += readers[2][p] * now[np.uintp(readers[1][p])]
                moments[k, o] = reading
        for left in range(start * STRIP, stop * STRIP if k + 1 < len(c) else 0, STRIP):
            if stage & 1 == 0:
                for top in range(0, size, STRIP):
                    for i in range(STRIP):
                        sum_rows(False, square, i * STRIP, now, left, rows, size + top + i, factor)
                    transpose(True, out, (left + 1) * stride + top, stride, square, 0, STRIP)
                for i in range(left, left + STRIP):
                    for at in range((i + 1) * stride, (i + 1) * stride + size, STRIP):
                        multiply_add(out, at, table, at, now, at, factor)
                _add_jumps(out, now, left, size, stride, factor, lefts, pieces, line)
                continue
            for top in range(0, size, STRIP):
                corner = (top + 1) * stride + left
                for i in range(STRIP):
                    at = corner + i * stride
                    if k < 0:
                        total[at : at + STRIP] = now[at : at + STRIP] = 0
                    else:
                        sum_rows(True, out, at, now, left, rows, top + i, factor)
                    multiply_add(total, at, ones, 0, out, at, c[k + 1])
                transpose(False, out, (size + left + 1) * stride + top, stride, out, corner, stride)


@kernel
def _add_jumps(
    out: np.ndarray,
    now: np.ndarray,
    top: int,
    size: int,
    stride: int,
    factor: float,
    lefts: Any,
    pieces: Any,
    line: np.ndarray,
) -> None:
    """To one strip of rows. A left factor's row with several entries is first summed in `line`."""
    (rows, offsets, weights), (starts, where, values) = lefts, pieces
    for term in range(len(starts) - 1):
        own = range(np.uintp(starts[term]), np.uintp(starts[term + 1]))
        for i in range(top, top + STRIP):
            row, at = term * size + i, (i + 1) * stride
            count = rows[row + 1] - rows[row]
            if count == 1:
                source, weight = offsets[rows[row]], factor * weights[rows[row]]
                for p in own:
                    target, piece = at + where[p, 0], np.intp(p) * STRIP
                    multiply_add(out, target, values, piece, now, source + where[p, 1], weight)
            elif count:
                for column in range(0, size, STRIP):
                    sum_rows(False, line, STRIP + column, now, column, lefts, row, 1.0)
                for p in own:
                    target, piece = at + where[p, 0], np.intp(p) * STRIP
                    multiply_add(out, target, values, piece, line, STRIP + where[p, 1], factor)
