"""Arithmetic modulo a prime under 2^31."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def reduce_and_square(x: np.ndarray, prime: int) -> int:
    """Reduce the whole numbers x in place to about [-prime/2, prime/2]; return x . x mod prime."""
    high = low = 0
    inverse, modulus = 1 / prime, float(prime)
    for i in range(len(x)):
        x[i] -= modulus * np.rint(x[i] * inverse)
        square = int(x[i]) * int(x[i])
        high, low = high + (square >> 31), low + (square & 0x7FFFFFFF)
    return ((high % prime << 31) + low) % prime


@kernel
def discrepancy(recurrence: np.ndarray, terms: np.ndarray, prime: int) -> int:
    """recurrence . terms mod prime."""
    high = low = 0
    for i in range(len(recurrence)):
        product = recurrence[i] * terms[i]
        high, low = high + (product >> 31), low + (product & 0x7FFFFFFF)
    return ((high % prime << 31) + low) % prime


@kernel
def add_multiple(target: np.ndarray, source: np.ndarray, factor: int, prime: int) -> None:
    """target += factor source mod prime, with the quotient estimated in floating point."""
    ratio = factor / prime
    for i in range(len(source)):
        value = target[i] + factor * source[i] - prime * np.int64(ratio * source[i] + 0.5)
        value += prime if value < 0 else 0
        target[i] = value - prime if value >= prime else value
