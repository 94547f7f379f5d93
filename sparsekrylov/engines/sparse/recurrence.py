"""The Lanczos recurrence, guarded against rounding.

Rounding leaks out of the Krylov space, and the recurrence amplifies it, even with full
reorthogonalisation. So it runs twice, the second time with other errors added at every step. Where
the two part, the recurrence is confined to the span of snapshots, in which errors are not fed back.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekrylov.engines.coefficients import SAFETY, Coefficients, drift
from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.linalg.lanczos import Product, lanczos

# Roundings of each entry in the perturbed run. The error of a coefficient grows with the square of
# the rounding, so many more would overstate it.
_EXAGGERATION = 2
_SHIFTS = 4096  # of one array of random errors, which stand for a new array at each step
_CLOSED = 500  # roundings of ||H||: a smaller coefficient ends the chain
_TRUSTED = 1e-12  # a drift up to which no rounding has been amplified, and no snapshots are needed
# At a larger drift both runs may have left the Krylov space. Far from its end, the drift goes on to
# measure the error, since the leak then only changes the faintest weights.
_LOST, _LOST_FAR_FROM_THE_END = 1e-5, 0.1
_RECENT, _AHEAD = 12, 1  # steps over which the drift is taken there, since it passes through 0
# Snapshots span any space that fits in the first dimension (five qubits). Of a larger one they
# try the second, which is enough to find a free or highly symmetric operator.
_ALWAYS_SPANNED, _TRIED = 1100, 300


@dataclass(frozen=True)
class Span:
    """Bounds on a Krylov dimension and, if they meet, real orthonormal rows that span the space."""

    lower: int
    upper: int
    vectors: np.ndarray | None = None


@dataclass(frozen=True)
class Recurrence:
    """For a product with a spectrum within `width`, and a Krylov dimension up to `allowed`.

    H as given has at most the `norm`, and entries of a relative `precision`. Each new vector is
    orthogonalised against the last `stored`: in full if the vectors are the `basis` that is wanted.
    """

    apply: Product
    start: np.ndarray
    stored: int
    width: float
    norm: float
    precision: float
    allowed: int
    basis: bool = False
    carried: float = 1.0
    """How many roundings each entry of H may have gathered before it was given."""
    antisymmetric: bool = False

    def guarded(self, count: int, span: Callable[[int], Span]) -> tuple[Coefficients, np.ndarray]:
        """The coefficients with their errors, and the vectors. `span(cap)` counts snapshots."""
        count = min(count, self.allowed - 1)
        found, vectors = self.twice(count)
        change = drift(found.chain, *found.perturbed)
        if found.determined is None and change.max(initial=0) < _TRUSTED:
            return found, vectors
        small = self.allowed <= _ALWAYS_SPANNED
        space = span(self.allowed if small else min(self.allowed, max(2 * count, _TRIED)))
        if space.upper < found.lower:  # the snapshots missed a weight that the recurrence resolved
            return found, vectors
        if space.vectors is not None:
            del vectors
            found, vectors = self.twice(min(count, space.lower - 1), space.vectors)
            return replace(found, lower=space.lower, upper=space.upper), vectors
        lower = max(space.lower, found.lower)
        found = replace(found, lower=lower, upper=max(min(space.upper, found.upper), lower))
        return found if self.basis else far_from_the_end(found, lower), vectors

    def twice(self, steps: int, span: np.ndarray | None = None) -> tuple[Coefficients, np.ndarray]:
        """The run and the perturbed run, confined to the orthonormal rows of `span` if given."""
        other = self._run(self._perturbed(), steps, span)[0]
        chain, vectors = self._run(self.apply, steps, span)
        determined = int((drift(chain, other) < _LOST).sum())
        if not determined == len(chain.b) == len(other.b):
            bounds = determined + 1, self.allowed
            return Coefficients(chain, [other], self.width, *bounds, determined), vectors
        upper = len(chain.a) if determined < steps else self.allowed
        return Coefficients(chain, [other], self.width, len(chain.a), upper), vectors

    def _run(self, apply: Product, steps: int, span: np.ndarray | None) -> tuple[Chain, np.ndarray]:
        def confined(x: np.ndarray) -> np.ndarray:
            w = apply(x)
            return w if span is None else (span @ w.view(float) @ span).view(w.dtype)

        closed, partial = _CLOSED * self.precision * self.norm, span is None and not self.basis
        limits = steps, self.stored, closed, partial
        return lanczos(confined, self.start, *limits, antisymmetric=self.antisymmetric)

    def _perturbed(self) -> Product:
        """The product with fresh errors at each step. Exact zeros, which symmetry keeps, stay.

        In a rotated basis they go in before the product, whose terms cancel there. They then
        count in full, like the rounding that H and the start came with.
        """
        size, rng = len(self.start), np.random.default_rng(0)
        shifted = max(self.norm / (self.width or np.inf), 1)  # which rounds H's diagonal more
        error = _EXAGGERATION * self.carried * self.precision * shifted
        factors = 1 + error * rng.uniform(-1, 1, size + _SHIFTS)

        def apply(x: np.ndarray) -> np.ndarray:
            shift = rng.integers(_SHIFTS)
            if self.carried > 1:
                return self.apply(x * factors[shift : shift + size])
            w = self.apply(x)
            w *= factors[shift : shift + size]
            return w

        return apply


def far_from_the_end(found: Coefficients, dimension: int) -> Coefficients:
    """With closer errors, if the Krylov space is twice as long as the run.

    Rounding then only adds faint weights at the extreme frequencies. Those disturb the coefficients
    over a range of n, after which both runs return to the truth.
    """
    count, other = len(found.chain.b), found.perturbed[0]
    if dimension < 2 * count or found.determined is None or len(other.b) != count:
        return found
    known = int((drift(found.chain, other) < _LOST_FAR_FROM_THE_END).sum())
    change = np.abs(found.chain.b - other.b) + np.abs(found.chain.a - other.a)[:count]
    recent = sliding_window_view(np.pad(change, (_RECENT, _AHEAD)), _RECENT + _AHEAD + 1)
    errors = SAFETY * recent.max(axis=1)[:known]
    return replace(found, determined=known if known < count else None, errors=errors)
