"""The Lanczos recurrence, guarded against rounding.

Rounding leaks out of the Krylov space, and the recurrence amplifies it, even with full
reorthogonalisation. So it runs twice, the second time with larger errors added at every step. Where
the two part, the recurrence is confined to the span of snapshots, in which errors are not fed back.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparsekrylov.engines.coefficients import Coefficients, drift, relative_error
from sparsekrylov.engines.rounding import perturbed
from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.linalg.lanczos import Product, lanczos

_EXAGGERATION = 50  # of the rounding, in the perturbed run
_CLOSED = 10  # a coefficient under so many of those exaggerated errors ends the chain
_LOST = 1e-4  # a larger drift means that both runs have left the Krylov space
# Snapshots span any space that fits in the first dimension (five qubits). Of a larger one they
# try the second, which is enough to find a free or highly symmetric operator.
_ALWAYS_SPANNED, _TRIED = 1100, 300


@dataclass(frozen=True)
class Span:
    """Bounds on a Krylov dimension and, if they meet, real orthonormal rows that span the space."""

    lower: int
    upper: int
    vectors: np.ndarray | None = None


def guarded_lanczos(
    apply: Product,
    start: np.ndarray,
    count: int,
    stored: int,
    width: float,
    rounding: float,
    allowed: int,
    span: Callable[[int], Span],
) -> tuple[Coefficients, np.ndarray]:
    """The coefficients with their errors, and the vectors. `span(cap)` counts snapshots to a cap.

    `rounding` is that of one product, and the Krylov dimension is at most `allowed`.
    """

    def twice(steps: int, basis: np.ndarray | None = None) -> tuple[Coefficients, np.ndarray]:
        def run(error: float) -> tuple[Chain, np.ndarray]:
            def product(x: np.ndarray) -> np.ndarray:
                w = perturbed(apply(x), error, rng) if error else apply(x)
                return w if basis is None else (basis @ w.view(float) @ basis).view(w.dtype)

            return lanczos(product, start, steps, stored, closed)

        rng = np.random.default_rng(0)
        other = run(_EXAGGERATION * rounding)[0]
        chain, vectors = run(0)
        determined = int((drift(chain, other) < _LOST).sum())
        if not determined == len(chain.b) == len(other.b):
            return Coefficients(chain, [other], width, determined + 1, allowed, determined), vectors
        upper = len(chain.a) if determined < steps else allowed
        return Coefficients(chain, [other], width, len(chain.a), upper), vectors

    count, closed = min(count, allowed - 1), _CLOSED * _EXAGGERATION * rounding
    found, vectors = twice(count)
    if found.determined is None and not relative_error(drift(found.chain, *found.perturbed)).any():
        return found, vectors
    space = span(min(allowed, max(2 * count, allowed if allowed <= _ALWAYS_SPANNED else _TRIED)))
    if space.upper < found.lower:  # the snapshots missed a weight that the recurrence resolved
        return found, vectors
    if space.vectors is None:
        lower = max(space.lower, found.lower)
        return replace(found, lower=lower, upper=max(min(space.upper, found.upper), lower)), vectors
    del vectors
    found, vectors = twice(min(count, space.lower - 1), space.vectors)
    return replace(found, lower=space.lower, upper=space.upper), vectors
