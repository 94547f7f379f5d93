"""Pauli strings as bits, and the machine instructions on them that numba lacks.

A string's key has two bits for each site (I, X, Y, Z are 0, 1, 2, 3), in as many unsigned words as
it needs, lowest site first. The key of a product of strings is the XOR of their keys. A row is a
key followed by the bits of two floats: the coefficient, and that of the perturbed run.

Kernels take the number of words as `n_words`, which is None for one. numba compiles that case
apart, without the loops over words.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparsekrylov.kernels.runtime import kernel

ZERO, ONE, LETTER = np.uint64(0), np.uint64(1), np.uint64(3)
LOW_BITS = np.uint64(0x5555555555555555)  # the lower bit of each site
_PAIRS, _NIBBLES = np.uint64(0x3333333333333333), np.uint64(0x0F0F0F0F0F0F0F0F)
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing


def _instruction(result: Any, argument: Any, build: Any) -> Any:
    @intrinsic
    def instruction(typing: Any, value: Any) -> Any:
        return result(argument), lambda context, builder, signature, values: build(builder, *values)

    return instruction


_FALSE = ir.IntType(1)(0)
count_bits = _instruction(types.int64, types.uint64, lambda b, x: b.ctpop(x))
trailing_zeros = _instruction(types.int64, types.uint64, lambda b, x: b.cttz(x, _FALSE))
as_float = _instruction(types.float64, types.uint64, lambda b, x: b.bitcast(x, ir.DoubleType()))
as_word = _instruction(types.uint64, types.float64, lambda b, x: b.bitcast(x, ir.IntType(64)))
_reverse_bytes = _instruction(types.uint64, types.uint64, lambda b, x: b.bswap(x))


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load array.flat[index] into the cache, to be written soon."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, int32(1), int32(3), int32(1)])

    return types.void(array, types.intp), generate


@kernel
def occupied(word: np.uint64) -> np.uint64:
    """The lower bit of each site that holds X, Y or Z."""
    return (word | word >> 1) & LOW_BITS


@kernel
def reverse_sites(word: np.uint64) -> np.uint64:
    word = _reverse_bytes(word)
    word = (word & _NIBBLES) << 4 | (word >> 4) & _NIBBLES
    return (word & _PAIRS) << 2 | (word >> 2) & _PAIRS


@kernel
def straddle(low: np.uint64, high: np.uint64, shift: int) -> np.uint64:
    """The 64 bits that start at bit `shift` (0 to 63) of two words."""
    return low >> shift | (high << 1) << (63 - shift)


@kernel
def product_phases(left: np.uint64, right: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The sites on which the letters anticommute, and those of them where left right has -i."""
    anticommuting = (left & right >> 1 ^ left >> 1 & right) & LOW_BITS
    high = left >> 1 & LOW_BITS
    following = high | (left & LOW_BITS ^ high) << 1  # X to Y, Y to Z and Z to X
    return anticommuting, anticommuting & occupied(following ^ right)


@kernel
def scramble(word: np.uint64) -> np.uint64:
    """A hash whose high bits depend on every bit of the word."""
    word *= GOLDEN
    return (word ^ word >> 32) * GOLDEN


@kernel
def random_number(seed: int, index: int) -> float:
    """Uniform between -1 and 1, and the same whichever thread asks."""
    return np.int64(scramble(np.uint64(seed) * GOLDEN + np.uint64(index))) * 2.0**-63


@kernel
def times(factor: float, value: float, prime: int) -> float:
    """The product, modulo the prime unless that is 0."""
    return float(int(factor) * int(value) % prime) if prime else factor * value
