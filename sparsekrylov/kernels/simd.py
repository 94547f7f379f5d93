"""The inner loop that the sparse products share."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 32  # doubles in a row of a panel, whose sums stay in registers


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
