"""exp(tG) x by SciPy's `expm_multiply`, for a real map G that is known only by its products.

The method is that of Al-Mohy and Higham, SIAM J. Sci. Comput. 33, 488 (2011).
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, expm_multiply

# Beyond a 1-norm of 63, `expm_multiply` spends hundreds of products on the norms of powers.
_LONGEST_STEP = 60
_PRODUCTS_PER_STOP, _PRODUCTS_PER_NORM = 50, 4  # in a call, and for each unit of the 1-norm
WORK_VECTORS = 15  # at the peak of `expm_multiply`'s norm estimate
_generator_lock = threading.Lock()
Scaled = Callable[[np.ndarray, float], np.ndarray]  # x, factor -> factor G x


def exponential(
    G: Scaled, transposed: Scaled, one_norm: float, x: np.ndarray, time: float, shift: float = 0.0
) -> tuple[np.ndarray, int]:
    """exp(time (G + shift)) x, and the number of calls that it took."""
    if steps := math.ceil(abs(time) * one_norm / _LONGEST_STEP):
        generator = _Generator(G, transposed, len(x), time / steps)
        with _private_global_generator():
            for _ in range(steps):
                # Only this one-time form is safe: the grid form is wrong on late or backward grids.
                x = expm_multiply(generator, x, traceA=0)
                x = x * math.exp(shift * time / steps) if shift else x
    return x, steps


def count_products(stops: float, norm: float) -> float:
    """In an evolution with so many `stops`, where `norm` is its time times G's 1-norm."""
    return _PRODUCTS_PER_STOP * stops + _PRODUCTS_PER_NORM * norm


class _Generator(LinearOperator):
    def __init__(self, G: Scaled, transposed: Scaled, length: int, time: float) -> None:
        super().__init__(float, (length, length))
        self._G, self._transposed, self._time = G, transposed, time

    def _matvec(self, x: np.ndarray) -> np.ndarray:
        return self._G(x, self._time)

    def _matmat(self, columns: np.ndarray) -> np.ndarray:
        return np.array([self._matvec(x) for x in columns.T]).T

    def _adjoint(self) -> "_Generator":
        return _Generator(self._transposed, self._G, self.shape[0], self._time)

    def __sub__(self, other: LinearOperator) -> LinearOperator:
        # `expm_multiply` subtracts trace / n times the identity: two idle passes in every product.
        operands: Any = getattr(other, "args", ())
        return self if len(operands) == 2 and operands[1] == 0 else super().__sub__(other)


@contextmanager
def _private_global_generator() -> Iterator[None]:
    """`expm_multiply` draws from NumPy's global generator, so that is swapped out meanwhile."""
    legacy: Any = np.random
    with _generator_lock:
        users, state = legacy.get_bit_generator(), legacy.get_state(legacy=False)
        legacy.set_bit_generator(np.random.PCG64(0))
        try:
            yield
        finally:
            legacy.set_bit_generator(users)
            legacy.set_state(state)
