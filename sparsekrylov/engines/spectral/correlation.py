"""Correlations in the eigenbasis: Tr(A† B(t)) = sum_mn conj(A_mn) B_mn exp(i (E_m - E_n) t).

For a few times that sum is a matrix product. For many times an autocorrelation is faster from its
weights gathered in frequency bins, each with its Taylor moments. Very many times are interpolated.
"""

from collections.abc import Sequence

import numpy as np

from sparsekrylov import costs, kernels
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.linalg.interpolation import Panels
from sparsekrylov.linalg.storage import product

Tiles = dict[Pair, np.ndarray]
_PHASES_AT_ONCE, _LEAST_TIMES = 2**18, 256  # a batch fits the cache, but is wide enough for BLAS
_MOST_BINS = 2**18  # beyond which the bins leave the cache


def evaluate(
    system: ClosedSystem, A: Tiles, B: Tiles, times: np.ndarray, hermitian: bool = True
) -> np.ndarray:
    """Tr(A† B(t)) at `times` >= 0. Operators that are not `hermitian` come with all their tiles."""
    panels = Panels.for_bandwidth(times.max(initial=0), system.spectrum.width)
    if 2 * panels.size >= len(times):
        values = _sum(system, A, B, times, hermitian)
        return values.real if hermitian else values
    values = _sum(system, A, B, panels.nodes, hermitian)
    real = panels.interpolate(values.real, times)
    return real if hermitian else real + 1j * panels.interpolate(values.imag, times)


def cost(system: ClosedSystem, pairs: Sequence[Pair], count: int, longest: float) -> Cost:
    nodes = Panels.for_bandwidth(longest, system.width_bound).size
    bins = system.width_bound * longest + 2
    direct, binned = _seconds(system, pairs, nodes if 2 * nodes < count else count, bins)
    if binned < direct:
        return Cost(binned, 500.0 * bins)
    return Cost(direct, 64.0 * min(count, _LEAST_TIMES) * system.dimension)


def _sum(
    system: ClosedSystem, A: Tiles, B: Tiles, times: np.ndarray, hermitian: bool
) -> np.ndarray:
    """For `hermitian` operators only its real part has a meaning."""
    width = system.spectrum.width
    longest = times.max(initial=0) or 1 / (width or 1)
    shift = 0 if hermitian else int(width * longest) + 1  # which makes every frequency positive
    bins = int(width * longest) + 2 + shift
    direct, binned = _seconds(system, list(A), len(times), bins)
    if A is not B or direct <= binned:
        return _by_products(system, A, B, times, hermitian)
    scaled, spans = system.spectrum.energies * longest, system.blocks.tiles
    moments = sum(
        kernels.bin_moments(
            tile, scaled[spans[a]] + shift, scaled[spans[b]], hermitian and a == b, bins
        )
        for (a, b), tile in A.items()
    )
    values = kernels.sum_harmonics(moments, times / longest)
    return values if hermitian else values * np.exp(-1j * shift * times / longest) / 2


def _by_products(
    system: ClosedSystem, A: Tiles, B: Tiles, times: np.ndarray, hermitian: bool
) -> np.ndarray:
    """The conjugate of e(t)† W e(t), with e_m = exp(iE_m t) and W_mn = A_mn conj(B_mn)."""
    energies, spans = system.spectrum.energies, system.blocks.tiles
    total, step = np.zeros(len(times), complex), max(_LEAST_TIMES, _PHASES_AT_ONCE // len(energies))
    for a, b in (pair for pair in A if pair in B):
        weights = np.abs(A[a, b]) ** 2 if A is B else A[a, b] * B[a, b].conj()
        for start in range(0, len(times), step):
            t = times[start : start + step]
            left = np.exp(1j * np.outer(energies[spans[a]], t))
            right = left if a == b else np.exp(1j * np.outer(energies[spans[b]], t))
            image = product(weights, right)
            parts = np.einsum("mt,mt->t", left, np.conjugate(image, out=image))
            total[start : start + step] += parts * (2 if hermitian and a != b else 1)
    return total


def _seconds(
    system: ClosedSystem, pairs: Sequence[Pair], count: int, bins: float
) -> tuple[float, float]:
    """By matrix products, and by frequency bins."""
    entries = system.blocks.entries(pairs)
    direct = count * (4 * entries / costs.FLOPS + costs.COMPLEX_EXPONENTIAL * system.dimension)
    binned = costs.CALL + costs.BINNING * entries
    binned += bins * (costs.HARMONIC * count + costs.BIN * len(pairs))
    return direct, binned if bins < _MOST_BINS else np.inf
