"""A 2 x 2 complex matrix on pairs of amplitudes, in the processor's vector instructions.

Plain numba leaves these loops scalar, since their runs are short and might overlap.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparsekrylov.kernels.runtime import kernel

_LANES = 4  # complex numbers in the widest vector


def _rotation(lanes: int) -> Any:
    @intrinsic
    def rotate(typing: Any, flat: Any, first: Any, second: Any, matrix: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            data = context.make_array(signature.args[0])(context, builder, values[0]).data
            vector, index = (ir.VectorType(x, 2 * lanes) for x in (ir.DoubleType(), ir.IntType(32)))

            def shuffled(x: Any, places: Any) -> Any:
                return builder.shuffle_vector(x, x, index(list(places)))

            def part(entry: int, which: int) -> Any:
                number = builder.extract_value(values[3], [entry, which])
                first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
                return shuffled(first, [0] * 2 * lanes)

            pair = [
                builder.bitcast(builder.gep(data, [i]), vector.as_pointer()) for i in values[1:3]
            ]
            old = [builder.load(place, align=8) for place in pair]
            swapped = [shuffled(x, (i ^ 1 for i in range(2 * lanes))) for x in old]
            for row, place in enumerate(pair):
                total = None
                for column in range(2):
                    entry = 2 * row + column
                    imaginary = builder.fmul(part(entry, 1), vector([-1.0, 1.0] * lanes))
                    for factors in ((part(entry, 0), old[column]), (imaginary, swapped[column])):
                        term = builder.fmul(*factors, flags=["contract"])
                        total = builder.fadd(total, term, flags=["contract"]) if total else term
                builder.store(total, place, align=8)

        return types.void(flat, types.intp, types.intp, matrix), generate

    return rotate


_rotate_one, _rotate_several = _rotation(1), _rotation(_LANES)


@kernel
def rotate_pairs(
    flat: np.ndarray, mask: int, first: int, second: int, matrix: tuple[complex, ...]
) -> None:
    """Apply matrix = (a, b, c, d) to flat[i + first] and flat[i + second], if i & mask is 0."""
    i = 0
    if (mask | len(flat)) % _LANES:
        while i < len(flat):
            _rotate_one(flat, i + first, i + second, matrix)
            i = ((i | mask) + 1) & ~mask
    while i < len(flat):
        _rotate_several(flat, i + first, i + second, matrix)
        i = ((i | mask) + _LANES) & ~mask
