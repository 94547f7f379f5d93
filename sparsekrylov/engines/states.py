"""The Lanczos chain of a state under H."""

import itertools
from collections.abc import Iterator

import numpy as np

from sparsekrylov import memory
from sparsekrylov.engines import chebyshev, gram_schmidt, noise
from sparsekrylov.engines.blocks import least_tile_bytes
from sparsekrylov.engines.chain import Coefficients
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.gram_schmidt import Basis
from sparsekrylov.engines.measure import SECONDS_PER_ROTATION, Measure
from sparsekrylov.engines.recurrence import Span, guarded_lanczos
from sparsekrylov.engines.spectral import diagonalisation_cost
from sparsekrylov.engines.system import System

_SLOW_EIGH = 1024  # the dimension above which the recurrence competes on time


class _StateEngine:
    """Energies are those of H less its centre. `state` is complex and normalised."""

    def __init__(self, system: System, state: np.ndarray, rounding: float) -> None:
        self.system, self.state, self.rounding = system, state, rounding


class SpectralState(_StateEngine):
    @property
    def width(self) -> float:
        return self.system.spectrum.width

    @property
    def least_bytes(self) -> float:
        return least_tile_bytes(self.system.dimension)

    def coefficients(self, count: int) -> Coefficients:
        system, spectrum, blocks = self.system, self.system.spectrum, self.system.blocks
        weights, variances = np.empty((2, system.dimension))
        for a, (span, vectors) in enumerate(zip(blocks.tiles, spectrum.vectors, strict=True)):
            part = self.state[blocks.order[span]].conj()
            weights[span] = np.abs(part.real @ vectors + 1j * (part.imag @ vectors)) ** 2
            spread = np.empty((len(vectors), 1))
            noise.spread(system, a, np.arange(len(vectors)), weights[span, None], spread)
            variances[span] = spread[:, 0] * system.generator.rounding**2 + self.rounding**2
        occupied = np.isin(blocks.labels, blocks.labels[self.state[blocks.order] != 0])
        order = np.flatnonzero(occupied)[np.argsort(spectrum.energies[occupied])]
        raw = Measure(spectrum.energies[order], weights[order], False)
        resolution, gaps = noise.resolution(system), np.diff(raw.nodes)
        levels = np.flatnonzero(np.append(True, gaps > resolution))
        total = np.add.reduceat(raw.weights, levels)
        errors = noise.SIGNIFICANCE * np.sqrt(np.add.reduceat(variances[order], levels))
        seen = total > errors**2
        clean, sizes = Measure(raw.nodes[levels][seen], total[seen], False), np.sqrt(total[seen])
        certain = seen.all() or gram_schmidt.stands_clear(sizes, (sizes / errors[seen]).min())
        certain &= len(levels) == len(order) or noise.merges_are_real(system, gaps)
        certain &= seen.sum() == len(order) or not noise.has_small_parameter(system)
        twin, error = (
            (clean, errors[seen] / noise.SIGNIFICANCE) if certain else (raw, self.rounding)
        )
        chains = clean.chain(count), twin.shaken(resolution / 20, error).chain(count)
        return Coefficients(*chains, system.width, len(clean.nodes), len(twin.nodes))

    def coefficients_cost(self, count: int) -> Cost:
        size = self.system.dimension
        seconds = 2 * SECONDS_PER_ROTATION * size * min(count, size)
        return diagonalisation_cost(self.system, 3000.0 * size) + Cost(seconds, 0)


class SparseState(_StateEngine):
    least_bytes = 0

    @property
    def width(self) -> float:
        return 2 * self.system.enclosure[1]

    def coefficients(self, count: int) -> Coefficients:
        system, H = self.system, self.system.generator

        def apply(x: np.ndarray) -> np.ndarray:
            return H.apply(x[None], shift=H.centre)[0]

        rounding = max(H.rounding, self.rounding) * system.norm_bound
        options = system.width_bound, rounding, system.dimension, self._span
        return guarded_lanczos(apply, self.state, count, count + 1, *options)[0]

    def coefficients_cost(self, count: int) -> Cost:
        size = self.system.dimension
        count = min(count, size)
        stored = 16.0 * size * (count + 8)
        seconds = 2 * count * (self.system.product_seconds + 1e-10 * stored)
        seconds += 5e-5 * size  # for the chance that it must be confined to a span
        return Cost(seconds, stored, size <= _SLOW_EIGH, "shorter times need less")

    def _span(self, cap: int) -> Span:
        """The complex span of the snapshots is the real span of psi(t) and i psi(t)."""
        size, caps = 2 * self.system.dimension, np.array([cap, cap])
        if not memory.fits(2 * Basis.bytes(size, 2 * cap), self.system.memory_limit):
            return Span(1, size // 2)
        basis = Basis(size, 2 * cap)
        found = gram_schmidt.span_snapshots(basis, self._snapshots(), caps, size)
        lower, upper = int(found.lower.min()), min(int(found.upper.min()), size // 2)
        return Span(lower, upper, basis.vectors if 2 * upper == basis.size else None)

    def _snapshots(self) -> Iterator[tuple[np.ndarray, float]]:
        times, again = itertools.tee(noise.irregular_times(2 * self.system.enclosure[1]))
        for t, (psi,) in zip(
            again, chebyshev.trajectory(self.system, self.state[None], times), strict=True
        ):
            error = noise.gathered(self.system, self.rounding, t)
            yield np.array([psi, 1j * psi]).view(float), error
