"""The Lanczos recurrence (Lanczos, J. Res. Natl. Bur. Stand. 45, 255 (1950))."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from sparsekrylov import progress
from sparsekrylov.linalg.gram_schmidt import add_multiple, inner, length, orthogonalise, room_for
from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.linalg.storage import EPS

Product = Callable[[Any], Any]
_SEMIORTHOGONAL = 1e-9  # overlaps under the root of a rounding leave the coefficients as they are
_LOOK_EVERY = 12  # steps, since a test of convergence costs as much as a few of them


def lanczos(
    apply: Product,
    start: Any,
    count: int,
    stored: int,
    closed: float = 0.0,
    partial: bool = False,
    enough: Callable[[list[float], list[float]], bool] | None = None,
    antisymmetric: bool = False,
) -> tuple[Chain, Any]:
    """Up to `count` steps for a Hermitian or real antisymmetric product, and the last vectors.

    A vector is a NumPy array or any `Vector`. Each new one is orthogonalised against the last
    `stored` ones. With `partial`, that is done only where the coefficients need it, and the vectors
    are orthogonal to half the digits. A coefficient of `closed` or less ends the chain, and so does
    `enough(a, b)`, which is asked at each step. A product that is known to be `antisymmetric` has
    a_n = 0, which saves the last product.
    """
    vectors = room_for(min(stored, count + 1), start)
    _store(vectors, 0, start, 1 / length(start))
    a: list[float] = []
    b: list[float] = []
    loss = _LossOfOrthogonality()
    for n in progress.track(range(count + 1), "Lanczos"):
        now, before = vectors[n % len(vectors)], vectors[(n - 1) % len(vectors)]
        if antisymmetric and n == count:
            a.append(0.0)
            break
        w = apply(now)
        if partial and n:  # the overlap with the vector before is +-b_n, by the product's symmetry
            w = add_multiple(w, -inner(before, w), before)
        a.append(0.0 if antisymmetric else inner(now, w).real)
        if n == count:
            break
        if partial and a[-1]:
            w = add_multiple(w, -a[-1], now)
        if not partial or loss.is_too_large(a, [*b, residual := length(w)]):
            w = orthogonalise(w, vectors[: n + 1])
            residual = length(w)
        if residual <= closed or (enough and enough(a, [*b, residual])):
            break
        b.append(residual)
        _store(vectors, (n + 1) % len(vectors), w, 1 / residual)
    return Chain(np.array(a), np.array(b)), vectors[: len(a)]


def _store(vectors: Any, place: int, w: Any, factor: float) -> None:
    if isinstance(vectors, np.ndarray):
        np.multiply(w, factor, out=vectors[place])
    else:
        vectors[place] = w * factor


def extreme_eigenvalues(
    apply: Product, start: np.ndarray, tolerance: float, most: int
) -> tuple[float, float] | None:
    """The lowest and the highest, from one run. None if `most` steps do not converge.

    An end has converged once the residual of its Ritz vector is under `tolerance`. The loss of
    orthogonality only makes copies of converged values
    (Paige, Linear Algebra Appl. 34, 235 (1980)).
    """
    ends: dict[int, float] = {}

    def look(a: Any, b: Any) -> bool:
        for end, k in enumerate([0, len(a) - 1]):
            if end not in ends:
                value, vector = linalg.eigh_tridiagonal(a, b[:-1], select="i", select_range=(k, k))
                if abs(b[-1] * vector[-1, 0]) <= tolerance:
                    ends[end] = float(value[0])
        return len(ends) == 2

    def enough(a: list[float], b: list[float]) -> bool:
        return len(a) >= 4 * _LOOK_EVERY and not len(a) % _LOOK_EVERY and look(a, b)

    chain = lanczos(apply, start, most, 2, tolerance, enough=enough)[0]
    if len(chain.b) < most:  # which, unless both ends are known, means that the space has closed
        look(chain.a, np.append(chain.b, 0))
    return (ends[0], ends[1]) if len(ends) == 2 else None


class _LossOfOrthogonality:
    """Bounds on the overlaps of the newest vector with the older ones, from the coefficients alone.

    This is partial reorthogonalisation (Simon, Math. Comp. 42, 115 (1984)).
    """

    def __init__(self) -> None:
        self._now, self._before, self._again = np.ones(1), np.zeros(0), False

    def is_too_large(self, a: list[float], b: list[float]) -> bool:
        """If so, the caller orthogonalises the new vector, and is told to do the next one too."""
        diagonal, hops, now, n = np.array(a), np.array(b), self._now, len(a) - 1
        new = hops[:n] * now[1:] + (diagonal[:n] - a[-1]) * now[:n] - hops[n - 1] * self._before
        new[1:] += hops[: max(n - 1, 0)] * now[: max(n - 1, 0)]
        rounding = EPS * (hops.max() + np.abs(diagonal).max())
        new = np.append(new + np.copysign(rounding, new), rounding)
        lost = bool(np.abs(new).max() >= _SEMIORTHOGONAL * b[-1])
        due, self._again = lost or self._again, lost and not self._again
        self._before, self._now = now, np.append(np.full(n + 1, EPS) if due else new / b[-1], 1)
        return due
