"""The Lanczos recurrence (Lanczos, J. Res. Natl. Bur. Stand. 45, 255 (1950))."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov import progress
from sparsekrylov.linalg.gram_schmidt import inner, length, orthogonalise, room_for
from sparsekrylov.linalg.jacobi import Chain

Product = Callable[[Any], Any]


def lanczos(
    apply: Product, start: Any, count: int, stored: int, closed: float = 0.0
) -> tuple[Chain, Any]:
    """Up to `count` steps for a Hermitian or real antisymmetric product, and the last vectors.

    A vector is a NumPy array or any `Vector`. Each new one is orthogonalised against the last
    `stored` ones. A coefficient of `closed` or less ends the chain.
    """
    vectors = room_for(min(stored, count + 1), start)
    vectors[0] = start * (1 / length(start))
    a, b = [], []
    for n in progress.track(range(count + 1), "Lanczos"):
        w = apply(vectors[n % len(vectors)])
        a.append(inner(vectors[n % len(vectors)], w).real)
        if n == count:
            break
        w = orthogonalise(w, vectors[: n + 1])
        if (residual := length(w)) <= closed:
            break
        b.append(residual)
        vectors[(n + 1) % len(vectors)] = w * (1 / residual)
    return Chain(np.array(a), np.array(b)), vectors[: len(a)]
