"""The inner loops of the Lindbladian's product, on strips of STRIP doubles in flat arrays."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

STRIP = 16  # doubles that are summed as one vector, which stays in registers
_SQUARE = 4  # the side of a square that is transposed within registers
_FUSED = ["contract"]


def _generator(emit: Callable[..., None]) -> Callable[..., None]:
    """`emit` gets the builder, each array as its pointer, and each whole number as an index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def plain(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            whole = isinstance(kind, types.Integer)
            return context.cast(builder, value, kind, types.intp) if whole else value

        emit(builder, *map(plain, signature.args, values))

    return generate


def _pointer(builder: Any, array: Any, at: Any, width: int = STRIP) -> Any:
    vector = ir.VectorType(ir.DoubleType(), width)
    return builder.bitcast(builder.gep(array, [at]), vector.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _times(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector.type(None), number, ir.IntType(32)(0))
    spread = _shuffle(builder, first, first, [0] * vector.type.count)
    return builder.fmul(spread, vector, flags=_FUSED)


def _put(builder: Any, pointer: Any, value: Any, add: bool) -> None:
    if add:
        value = builder.fadd(builder.load(pointer, align=8), value, flags=_FUSED)
    builder.store(value, pointer, align=8)


@intrinsic(prefer_literal=True)
def sum_rows(
    typing: Any, add: Any, out: Any, at: Any, x: Any, column: Any, rows: Any, row: Any, factor: Any
) -> Any:
    """out[at:] = factor sum_p weights[p] x[offsets[p] + column:], or += if `add` is True.

    `rows` is (starts, offsets, weights), and p runs from starts[row] to starts[row + 1].
    """
    adds = add.literal_value

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts = zip(rows.types, cgutils.unpack_tuple(builder, values[5]), strict=True)
        arrays = [context.make_array(kind)(context, builder, part).data for kind, part in parts]

        def emit(b: Any, _: Any, out: Any, at: Any, x: Any, column: Any, *rest: Any) -> None:
            (starts, offsets, weights), (_, row, factor) = arrays, rest
            begin, end = (b.load(b.gep(starts, [b.add(row, row.type(i))])) for i in (0, 1))
            total = cgutils.alloca_once_value(b, ir.VectorType(ir.DoubleType(), STRIP)(None))
            with cgutils.for_range(b, end, start=begin) as loop:
                offset, weight = (b.load(b.gep(each, [loop.index])) for each in (offsets, weights))
                strip = b.load(_pointer(b, x, b.add(offset, column)), align=8)
                _put(b, total, _times(b, weight, strip), True)
            _put(b, _pointer(b, out, at), _times(b, factor, b.load(total)), adds)

        _generator(emit)(context, builder, signature, values)

    return types.void(add, out, at, x, column, rows, row, factor), generate


@intrinsic
def multiply_add(
    typing: Any, out: Any, at: Any, x: Any, x_at: Any, y: Any, y_at: Any, factor: Any
) -> Any:
    """out[at:] += factor x[x_at:] y[y_at:]."""

    def emit(b: Any, out: Any, at: Any, x: Any, x_at: Any, y: Any, y_at: Any, factor: Any) -> None:
        left, right = (b.load(_pointer(b, *each), align=8) for each in ((x, x_at), (y, y_at)))
        _put(b, _pointer(b, out, at), b.fmul(_times(b, factor, left), right, flags=_FUSED), True)

    return types.void(out, at, x, x_at, y, y_at, factor), _generator(emit)


@intrinsic(prefer_literal=True)
def transpose(
    typing: Any, add: Any, out: Any, at: Any, out_stride: Any, x: Any, x_at: Any, stride: Any
) -> Any:
    """The STRIP x STRIP square at out[at:] becomes, or gains, the transpose of that at x[x_at:]."""
    adds = add.literal_value

    def emit(
        b: Any, _: Any, out: Any, at: Any, out_stride: Any, x: Any, x_at: Any, stride: Any
    ) -> None:
        def corner(array: Any, at: Any, stride: Any, row: int, column: int) -> Any:
            offset = b.add(b.mul(stride, at.type(row)), at.type(column))
            return _pointer(b, array, b.add(at, offset), _SQUARE)

        for j in range(0, STRIP, _SQUARE):
            for i in range(0, STRIP, _SQUARE):
                r = [b.load(corner(x, x_at, stride, i + k, j), align=8) for k in range(_SQUARE)]
                evens, odds = (
                    [_shuffle(b, r[k], r[k + 1], lanes) for k in (0, 2)]
                    for lanes in ([0, 4, 2, 6], [1, 5, 3, 7])
                )
                for k, (top, bottom) in enumerate([evens, odds] * 2):
                    column = _shuffle(b, top, bottom, [0, 1, 4, 5] if k < 2 else [2, 3, 6, 7])
                    _put(b, corner(out, at, out_stride, j + k, i), column, adds)

    return types.void(add, out, at, out_stride, x, x_at, stride), _generator(emit)
