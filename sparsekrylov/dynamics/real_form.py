"""A Hermitian operator O as the real matrix M = Re O + Im O.

Re O is symmetric and Im O antisymmetric, so M holds both in half the memory, and Tr(AB) is the dot
product of the two matrices.
"""

import numpy as np


def pack(O: np.ndarray) -> np.ndarray:
    """The real form of a Hermitian matrix, or of a stack of them."""
    return O.real + O.imag


def unpack(packed: np.ndarray, mirror: np.ndarray) -> np.ndarray:
    """Tile (a, b) of a Hermitian matrix, from tiles (a, b) and (b, a) of its form Re + Im."""
    out = np.empty(packed.shape, complex)
    out.real = out.imag = packed
    flipped = np.ascontiguousarray(mirror.swapaxes(-1, -2))
    out.real += flipped
    out.imag -= flipped
    out.view(float)[...] *= 0.5
    return out


def conjugated(M: np.ndarray, K: np.ndarray) -> np.ndarray:
    """The real form of K† O K, from that of O or of a stack of them. K need not be square.

    With K = A + iB it is A^T (M A + M^T B) + B^T (M B - M^T A). Gauss's trick makes that five real
    products, where complex arithmetic takes eight.
    """
    if K.dtype.kind != "c":
        return K.T @ (M @ K)
    A, B = K.real.copy(), K.imag.copy()
    both = (M + M.mT) @ A
    out = A.T @ (both - M.mT @ (A - B))
    A += B  # in place from here on, to take no more memory than complex arithmetic
    both -= M @ A
    out -= B.T @ both
    return out
