"""Many targets fitted at once, and whether each fit is more than chance."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from sparsekrylov import kernels, progress
from sparsekrylov.capacity.of_states.targets import Polynomials

BLOCKS = 32  # stretches of the record, whose scatter gives each target its own threshold
_TARGETS, _SAMPLES = 96, 800  # that are multiplied out at once, within the cache
_GROUP = 4096  # targets that the threads share at a time


@dataclass(frozen=True)
class Fits:
    """Of targets of one degree: the plain R^2, the capacity without bias, and if it counts.

    `influence` is what each block of the record adds to the sum of those that count.
    """

    multisets: np.ndarray
    raw: np.ndarray
    capacity: np.ndarray
    significant: np.ndarray
    influence: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        return self.capacity * self.significant


def fit(
    basis: np.ndarray, polynomials: Polynomials, rows: np.ndarray, first: int, chance: float
) -> Fits:
    """The targets `rows` from step `first`, on an orthonormal basis that ends in the constant."""
    steps, rank = len(basis), basis.shape[1] - 1
    series = polynomials.series.astype(basis.dtype, copy=False)
    edges = np.linspace(0, steps, BLOCKS * -(-steps // (BLOCKS * _SAMPLES)) + 1).astype(int)
    stretches, shares = (
        list(pairwise(edges.tolist())),
        np.diff(edges[:: (len(edges) - 1) // BLOCKS]),
    )
    raw, significant = np.zeros(len(rows)), np.zeros(len(rows), bool)
    blocks, influences = np.split(basis, np.cumsum(shares)[:-1]), dict[int, np.ndarray]()

    @cache
    def grams() -> np.ndarray:
        return np.array([block.T @ block for block in blocks])

    def fit_some(low: int, high: int, offset: int) -> None:
        buffer = np.empty(_TARGETS * (_SAMPLES + 1), basis.dtype)
        for start in range(offset + low, offset + high, _TARGETS):
            own = slice(start, min(start + _TARGETS, offset + high))
            starts = polynomials.starts(rows[own])
            squares = np.zeros((BLOCKS, len(starts)))
            overlaps = np.zeros((*squares.shape, rank + 1))
            for place, (begin, end) in enumerate(stretches):
                values = buffer[: len(starts) * (end - begin)].reshape(len(starts), -1)
                block = place * BLOCKS // len(stretches)
                kernels.fill_targets(series, starts, first + begin, values, squares[block])
                overlaps[block] += values @ basis[begin:end]
            variance = squares.sum(axis=0) - overlaps[..., -1].sum(axis=0) ** 2
            sums = overlaps[..., :-1] / np.sqrt(variance)[:, None]
            whole = sums.sum(axis=0)
            raw[own] = (whole**2).sum(axis=1).clip(0, 1)
            scatter = sums - shares[:, None, None] / steps * whole
            significant[own] = passes = _passes(raw[own], scatter, steps, chance)
            if passes.any():
                influences[start] = _influence(grams(), overlaps[:, passes], squares[:, passes])

    for offset in progress.track(range(0, len(rows) if rank else 0, _GROUP), "targets"):
        count = min(_GROUP, len(rows) - offset)
        with kernels.one_blas_thread():
            kernels.split(fit_some, count, count * steps, offset)
    capacity = 1 - (1 - raw) * (steps - 1) / (steps - 1 - rank)
    influence = sum((influences[start] for start in sorted(influences)), np.zeros(BLOCKS))
    return Fits(rows, raw, capacity, significant, influence)


def _influence(grams: np.ndarray, overlaps: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Of each block on the sum of R^2 = 1 - miss / variance, to first order."""
    w = overlaps.sum(axis=0)
    miss = squares + ((w @ grams - 2 * overlaps) * w).sum(axis=2)
    variance = squares + (w[:, -1] * grams[:, -1:, -1] - 2 * overlaps[..., -1]) * w[:, -1]
    unexplained = miss.sum(axis=0) / variance.sum(axis=0)
    return ((unexplained * variance - miss) / variance.sum(axis=0)).sum(axis=1)


def _passes(raw: np.ndarray, scatter: np.ndarray, steps: int, chance: float) -> np.ndarray:
    """Whether each R^2 is too large for a target of no capacity.

    If states and targets shared no inputs, R^2 would follow a beta law. As they do, the scatter of
    the projection between blocks must also be beaten, by Box's approximation to its law
    (Box, Ann. Math. Statist. 25, 290 (1954)).
    """
    from scipy import special

    rank = scatter.shape[-1]
    passes = raw > special.betainccinv(rank / 2, (steps - 1 - rank) / 2, chance)
    blocks = scatter[:, passes].swapaxes(0, 1)
    gram = blocks @ blocks.mT * BLOCKS / (BLOCKS - 1)
    mean, free = np.trace(gram, axis1=1, axis2=2), BLOCKS - 1
    square = ((gram**2).sum(axis=(1, 2)) - mean**2 / free) * free**2 / ((free + 2) * (free - 1))
    degrees = (mean**2 / np.maximum(square, 1e-300)).clip(1, rank)
    ratio = raw[passes] / np.maximum(mean * (1 - raw[passes]), 1e-300)
    passes[passes] = special.fdtrc(degrees, free * degrees, ratio) < chance
    return passes
