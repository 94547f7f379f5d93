"""The inner loops that the sparse products share."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 32  # doubles in a row of a panel, whose sums stay in registers
BLOCK = 8  # doubles in a cache line


@intrinsic
def row_product(
    typing: Any, out: Any, panel: Any, indices: Any, data: Any, begin: Any, end: Any
) -> Any:
    """out[:] = the sum of data[p] panel[indices[p], :] for p from `begin` to `end`.

    The sum is one wide vector that stays in registers; plain numba stores it after every entry.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, panel, indices, data = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], values[:4], strict=True)
        )
        begin, end = (
            context.cast(builder, values[i], signature.args[i], types.intp) for i in (4, 5)
        )
        vector = ir.VectorType(ir.DoubleType(), WIDTH)
        rows = builder.bitcast(panel.data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, vector(None))
        first = ir.VectorType(ir.IntType(32), WIDTH)(None)
        with cgutils.for_range(builder, end, start=begin) as loop:
            index = builder.load(builder.gep(indices.data, [loop.index]))
            entry = builder.load(builder.gep(data.data, [loop.index]))
            entry = builder.insert_element(vector(None), entry, ir.IntType(32)(0))
            row = builder.load(builder.gep(rows, [index]), align=8)
            term = builder.fmul(
                builder.shuffle_vector(entry, entry, first), row, flags=["contract"]
            )
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), builder.bitcast(out.data, vector.as_pointer()), align=8)

    return types.void(out, panel, indices, data, begin, end), generate


@intrinsic
def move_block(
    typing: Any,
    target: Any,
    to: Any,
    target_stride: Any,
    source: Any,
    at: Any,
    source_stride: Any,
    factor: Any,
    flip: Any,
    add: Any,
) -> Any:
    """Set a BLOCK x BLOCK part of `target` to `factor` times one of `source`, or `add` that to it.

    The parts start at the places `to` and `at` of flat arrays, and their rows are a stride apart.
    With `flip` the block is transposed in the registers; plain numba moves entry after entry.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), BLOCK)
        lanes = ir.VectorType(ir.IntType(32), BLOCK)

        def rows(first: int) -> list[Any]:
            array = context.make_array(signature.args[first])(context, builder, values[first])
            start, stride = values[first + 1 : first + 3]
            places = (builder.add(start, builder.mul(stride, stride.type(i))) for i in range(BLOCK))
            return [
                builder.bitcast(builder.gep(array.data, [x]), vector.as_pointer()) for x in places
            ]

        factors = builder.insert_element(vector(None), values[6], ir.IntType(32)(0))
        factors = builder.shuffle_vector(factors, factors, lanes(None))
        plain = [builder.fmul(builder.load(row, align=8), factors) for row in rows(3)]
        turned, half = plain, BLOCK // 2
        halves = [
            lanes([start + k // 2 + k % 2 * BLOCK for k in range(BLOCK)]) for start in (0, half)
        ]
        for _ in range(BLOCK.bit_length() - 1):  # so many perfect shuffles make a transposition
            pairs = zip(turned[:half], turned[half:], strict=True)
            turned = [builder.shuffle_vector(x, y, each) for x, y in pairs for each in halves]
        block = [builder.select(values[7], x, y) for x, y in zip(turned, plain, strict=True)]
        targets = rows(0)
        with builder.if_else(values[8]) as (adding, setting):
            with adding:
                for row, x in zip(targets, block, strict=True):
                    builder.store(builder.fadd(builder.load(row, align=8), x), row, align=8)
            with setting:
                for row, x in zip(targets, block, strict=True):
                    builder.store(x, row, align=8)

    index, flag = types.intp, types.boolean
    return types.void(
        target, index, index, source, index, index, types.float64, flag, flag
    ), generate
