"""The Lanczos recurrence on any matrix-vector product, and its guard against rounding.

Rounding leaks out of the Krylov space, and the recurrence amplifies it, even with full
reorthogonalisation. So it runs twice, the second time with noise added. Where the two part, the
recurrence is confined to the span of snapshots, in which errors are not fed back.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparsekrylov import progress
from sparsekrylov.engines.chain import Chain, Coefficients, drift, significant

Product = Callable[[np.ndarray], np.ndarray]
_EXAGGERATION = 50  # of the rounding, in the second run
_LOST = 1e-4  # a larger drift means that both runs have left the Krylov space


@dataclass(frozen=True)
class Span:
    """Bounds on a Krylov dimension and, if they meet, real orthonormal rows that span the space."""

    lower: int
    upper: int
    vectors: np.ndarray | None = None


def lanczos(
    apply: Product, start: np.ndarray, count: int, stored: int, closed: float = 0.0
) -> tuple[Chain, np.ndarray]:
    """Up to `count` steps for a Hermitian or real antisymmetric product, and the last vectors.

    Each new vector is orthogonalised twice against the last `stored` ones. A coefficient under
    `closed` ends the chain.
    """
    vectors = np.zeros((min(stored, count + 1), len(start)), start.dtype)
    vectors[0] = start / np.linalg.norm(start)
    a, b = [], []
    for n in progress.track(range(count + 1), "Lanczos"):
        w, known = apply(vectors[n % len(vectors)]), vectors[: n + 1]
        a.append(np.vdot(vectors[n % len(vectors)], w).real)
        for _ in range(2):
            w -= (known @ w.conj()).conj() @ known
        length = float(np.linalg.norm(w))
        if n == count or length <= closed:
            break
        b.append(length)
        vectors[(n + 1) % len(vectors)] = w / length
    return Chain(np.array(a), np.array(b)), vectors[: len(a)]


def lanczos_phases(operators: np.ndarray) -> np.ndarray:
    """Turn the Hermitian Lanczos vectors of i [H, .] into those of [H, .], in place."""
    operators *= (-1j) ** (np.arange(len(operators)) % 4)[:, None, None]
    return operators


def perturbed(x: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """x plus a random vector of about this length. Exact zeros, which symmetry keeps, stay."""
    parts = x.view(float)
    change = (rng.random(parts.shape) - 0.5) * (parts != 0)
    return (parts + change * (noise / (np.linalg.norm(change) or 1))).view(x.dtype)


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
        def run(noise: float) -> tuple[Chain, np.ndarray]:
            def product(x: np.ndarray) -> np.ndarray:
                w = perturbed(apply(x), noise, rng) if noise else apply(x)
                return w if basis is None else (basis @ w.view(float) @ basis).view(w.dtype)

            return lanczos(product, start, steps, stored, closed)

        rng = np.random.default_rng(0)
        twin = run(_EXAGGERATION * rounding)[0]
        chain, vectors = run(0)
        determined = int((drift(chain, twin) < _LOST).sum())
        if not determined == len(chain.b) == len(twin.b):
            return Coefficients(chain, twin, width, determined + 1, allowed, determined), vectors
        upper = len(chain.a) if determined < steps else allowed
        return Coefficients(chain, twin, width, len(chain.a), upper), vectors

    count, closed = min(count, allowed - 1), 10 * _EXAGGERATION * rounding
    found, vectors = twice(count)
    if found.determined is None and not significant(drift(found.chain, found.twin)).any():
        return found, vectors
    space = span(min(allowed, max(2 * count, 1100 if allowed <= 1100 else 300)))
    if space.upper < found.lower:  # the snapshots missed a weight that the recurrence resolved
        return found, vectors
    if space.vectors is None:
        lower = max(space.lower, found.lower)
        return replace(found, lower=lower, upper=max(min(space.upper, found.upper), lower)), vectors
    del vectors
    found, vectors = twice(min(count, space.lower - 1), space.vectors)
    return replace(found, lower=space.lower, upper=space.upper), vectors
