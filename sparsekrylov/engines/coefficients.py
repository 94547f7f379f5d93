"""Lanczos coefficients with their errors, which a second, perturbed run measures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.result import Count

SAFETY = 3  # one perturbed run is one sample of the error, and may be on the small side
_UNKNOWN = 1  # a coefficient that changes by its own size says nothing of the true one
_NEGLIGIBLE = 1e-10  # a relative error under this is rounding, and is reported as 0
_RESIDUE = 100 * EPS  # of the width: a smaller a_n is what rounding left of 0


@dataclass(frozen=True)
class Coefficients:
    """A `chain`, and `perturbed` ones, computed with everything that rounding leaves open changed.

    Past `determined` coefficients, if that is set, their difference no longer measures the error.
    The Krylov dimension lies in [lower, upper], and no coefficient exceeds `width`. If exact
    arithmetic gave that dimension, it is also in `certified`.
    """

    chain: Chain
    perturbed: Sequence[Chain]
    width: float
    lower: int
    upper: int
    determined: int | None = None
    certified: Count | None = None
    errors: np.ndarray | None = None
    """Those of the chain's b_n, where the method knows better than the perturbed chains show."""
    cut_short: bool = False
    """Whether the chain was cut where more seemed not to matter, and `perturbed` a bit sooner."""

    def with_grade(self, grade: Count | None) -> "Coefficients":
        if grade is None:
            return self
        return replace(
            self,
            lower=grade.lower,
            upper=max(min(grade.upper, self.upper), grade.lower),
            certified=grade,
        )

    def values(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `count` b_n that certainly exist, and their errors."""
        count = min(count, self.lower - 1)
        later = self.perturbed[0].b[len(self.chain.b) :]
        b = np.concatenate([self.chain.b, later, np.zeros(count)])[:count]
        errors, known = np.full(count, self.width), self._known_errors[:count]
        errors[: len(known)] = np.where(known > _NEGLIGIBLE * b[: len(known)], known, 0)
        return b, errors

    def diagonal(self, count: int, centre: float = 0.0) -> np.ndarray:
        """The first `count` a_n that certainly exist, plus a `centre` that H was shifted by."""
        count, later = min(count, self.lower), self.perturbed[0].a[len(self.chain.a) :]
        a = np.concatenate([self.chain.a, later, np.zeros(count)])[:count] + centre
        return np.where(np.abs(a) > _RESIDUE * self.width, a, 0)

    def first_imprecise(self, count: int, accuracy: float) -> int | None:
        """The place of the first of `count` coefficients with a larger relative error."""
        known = self._known_errors[:count]
        precise = np.append(known <= accuracy * self.chain.b[: len(known)], False).argmin()
        return int(precise) if precise < min(count, self.upper - 1) else None

    def combined(self, other: "Coefficients") -> "Coefficients":
        """Each coefficient from the one that knows it best."""
        lower = max(self.lower, other.lower)
        upper = max(min(self.upper, other.upper), lower)
        short, long = sorted([self, other], key=lambda x: (len(x.chain.b), x.determined is None))
        size = min(len(long.chain.b), upper - 1)
        ours, theirs = (_padded(each._known_errors, size, np.inf) for each in (long, short))
        taken = np.flatnonzero(theirs < ours)
        taken = taken[taken < min(len(x.b) for x in short.perturbed)]

        def spliced(chain: Chain, better: Chain) -> Chain:
            b = chain.b[:size].copy()
            a, places = chain.a[: len(b) + 1].copy(), taken[taken < len(b)]
            a[places], b[places] = better.a[places], better.b[places]
            return Chain(a, b)

        errors = np.minimum(ours, theirs)
        known = int(np.isfinite(np.append(errors, np.inf)).argmin())
        determined = None if long.determined is None else max(known, long.determined)
        perturbed = [spliced(chain, short.perturbed[0]) for chain in long.perturbed]
        certified = other.certified if self.certified is None else self.certified
        width, chain = max(self.width, other.width), spliced(long.chain, short.chain)
        return Coefficients(
            chain, perturbed, width, lower, upper, determined, certified, errors[:known]
        )

    @cached_property
    def _known_errors(self) -> np.ndarray:
        """Those of the leading coefficients, as far as they are known at all."""
        if self.errors is not None:
            return self.errors
        change = drift(self.chain, *self.perturbed)[: self.determined]
        b = self.chain.b[: len(change)]
        change = np.maximum(change, EPS * self.width / b)
        known = np.count_nonzero(np.maximum.accumulate(change) < _UNKNOWN)
        return np.minimum(SAFETY * change * b, self.width)[:known]


def _padded(values: np.ndarray, size: int, fill: float) -> np.ndarray:
    return np.append(values, np.full(size, fill))[:size]


def drift(chain: Chain, *others: Chain) -> np.ndarray:
    """The largest relative difference of the coefficients that all have. It never shrinks again."""
    n = min(len(each.b) for each in (chain, *others))
    changes = [np.abs(chain.b[:n] - x.b[:n]) + np.abs(chain.a[:n] - x.a[:n]) for x in others]
    return np.maximum.accumulate(np.max(changes, axis=0) / chain.b[:n])


def graded_errors(chain: Chain, others: Sequence[Chain], width: float) -> np.ndarray:
    """Those of the leading b_n, from a method in which a tiny b_n keeps its relative accuracy.

    At a low temperature b_1 can be far under a rounding of H, and says nothing against the rest.
    """
    n = min(len(each.b) for each in (chain, *others))
    b = chain.b[:n]
    hops = np.max([np.abs(x.b[:n] - b) for x in others], axis=0)
    sites = np.max([np.abs(x.a[:n] - chain.a[:n]) for x in others], axis=0)
    change = np.maximum.accumulate(hops / b + sites / (width or 1)).clip(EPS)
    errors = SAFETY * np.maximum(change * b, sites * (SAFETY * sites > _NEGLIGIBLE * width))
    return np.minimum(errors, width)[: np.count_nonzero(change < _UNKNOWN)]


def relative_error(change: np.ndarray) -> np.ndarray:
    """The error that a relative change in the perturbed run stands for."""
    return np.where(SAFETY * change > _NEGLIGIBLE, SAFETY * change, 0)


def lanczos_phases(operators: np.ndarray) -> np.ndarray:
    """Turn the Hermitian Lanczos vectors of i [H, .] into those of [H, .], in place."""
    operators *= (-1j) ** (np.arange(len(operators)) % 4)[:, None, None]
    return operators
