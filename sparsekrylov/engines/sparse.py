"""The sparse engine: `expm_multiply` on vectorised operators, and incremental Gram-Schmidt."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsekrylov import kernels, memory, progress
from sparsekrylov.engines import gram_schmidt, noise, witness
from sparsekrylov.engines.chain import Coefficients
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.engine import Evolver
from sparsekrylov.engines.flow import Liouvillian, one_norm_bound
from sparsekrylov.engines.gram_schmidt import Basis, Bracket
from sparsekrylov.engines.recurrence import Span, guarded_lanczos, lanczos_phases
from sparsekrylov.engines.system import System
from sparsekrylov.operators.operator import frobenius

_WORK_VECTORS = 15  # at the peak of `expm_multiply`'s norm estimate
_FEW = 12  # Lanczos steps, in which rounding has no time to grow
_ANCHORS = 8  # early snapshots that each late one is compared with
_HALF_WINDOW = 40  # grid points on each side of an interpolated time; the error is exp(-10 pi)


class Sparse(Evolver):
    @cached_property
    def flow(self) -> Liouvillian:
        return Liouvillian(self.system, self.pairs)

    @property
    def width(self) -> float:
        return 2 * self.system.enclosure[1]

    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        start = self.flow.vectorise(self.observables[0].array)
        for j, x in enumerate(self._trajectory(start, times)):
            stack = self._new_operators(1) if out is None else out[j : j + 1]
            self.flow.restore(x, stack[0])
            yield stack

    def autocorrelation(self, k: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        O, (spacing, points) = self.observables[k], self._grid(times.max(initial=0))
        own = Sparse(self.system, [O])
        start = own.flow.vectorise(O.array / O.norm)
        if not self._interpolates(len(times), points):
            values = [kernels.overlap(start, x) for x in own._trajectory(start, times)]
            return np.array(values), np.zeros(len(times))
        # C(t - s) = Tr(O(s) O(t)): long steps in t and a few stored s fill an even grid.
        anchors = [start, *own._trajectory(start, -spacing * np.arange(1, _ANCHORS))]
        late = own._trajectory(start, spacing * np.arange(0, points, _ANCHORS))
        samples = np.array([kernels.overlap(anchor, x) for x in late for anchor in anchors])
        return _interpolate(samples, times / spacing), np.zeros(len(times))

    def dimensions(self, caps: np.ndarray) -> Bracket:
        if self._has_witness(caps):
            lower = witness.dimensions(self.system, self.observables, caps, self.allowed).lower
            if (lower >= caps).all():
                return Bracket.within(lower, self.allowed)
        return self._span(caps, gram_schmidt.capacity(caps, self.allowed))[1]

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        vectors, found = self._span(caps, min(most, self.allowed))
        return self._operators(vectors), found

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        found, vectors = self._lanczos(most - 1, min(most, self.allowed))
        size = found.lower if found.determined is None else min(found.lower, found.determined + 1)
        bracket = Bracket.within(np.array([found.lower]), found.upper)
        return lanczos_phases(self._operators(vectors[:size])), bracket

    def coefficients(self, count: int) -> Coefficients:
        """Reorthogonalised in full if that fits; otherwise the errors show what it would mend."""
        size = min(count + 1, self.allowed)
        fits = memory.fits(16.0 * (size + _WORK_VECTORS) * self.entries, self.system.memory_limit)
        return self._lanczos(count, size if fits else 2)[0]

    def evolve_cost(self, times: np.ndarray) -> Cost:
        return self._motion_cost(len(times), float(np.abs(np.diff(times, prepend=0)).sum()))

    def autocorrelation_cost(self, count: int, longest: float) -> Cost:
        spacing, points = self._grid(longest)
        cost = self._motion_cost(count, longest)
        if self._interpolates(count, points):
            cost = self._motion_cost(points / _ANCHORS + _ANCHORS, spacing * points)
            cost += Cost(2e-6 * count, 8.0 * (_ANCHORS * self.entries + points))
        return Cost(cost.seconds * len(self.observables), cost.bytes)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        if self._has_witness(caps):
            return witness.cost(self.system, caps, self.allowed)
        return self._span_cost(gram_schmidt.capacity(caps, self.allowed))

    def basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        size = min(most, self.allowed)
        return self._span_cost(size) + Cost(0, 16.0 * size * self.system.dimension**2)

    def lanczos_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        if most > _FEW or self.allowed < _FEW**3:
            return self.basis_cost(caps, most)
        stored = 16.0 * most * self.system.dimension**2 + 8.0 * (most + 2) * self.entries
        return Cost(self._motion_cost(most / 8, 0).seconds, stored)

    def coefficients_cost(self, count: int) -> Cost:
        size = min(count + 1, self.allowed)
        whole = Basis.bytes(self.entries, size) * 2 if size == self.allowed else 0
        extra = Cost(1e-9 * size**2 * self.entries, whole, True, "a smaller count needs less")
        return self._motion_cost(size / 25, 0) + extra

    def _lanczos(self, count: int, stored: int) -> tuple[Coefficients, np.ndarray]:
        def span(cap: int) -> Span:
            caps = np.array([cap])
            if self._has_witness(caps):
                seen = witness.dimensions(self.system, self.observables, caps, self.allowed)
                if seen.lower[0] >= cap or not memory.fits(self._span_cost(cap).bytes, limit):
                    return Span(int(seen.lower[0]), self.allowed)
            vectors, found = self._span(caps, cap)
            lower, upper = int(found.lower[0]), int(found.upper[0])
            return Span(lower, upper, vectors if lower == upper else None)

        O, system, limit = self.observables[0], self.system, self.system.memory_limit
        rounding = max(O.rounding, system.generator.rounding) * system.norm_bound
        options = system.width_bound, rounding, self.allowed, span
        start = self.flow.vectorise(O.array / O.norm)
        found, vectors = guarded_lanczos(self.flow.apply, start, count, stored, *options)
        return replace(found, upper=self.allowed if self._may_miss else found.upper), vectors

    @cached_property
    def _may_miss(self) -> bool:
        """Whether a space that seems closed may have more, too faint for this engine."""
        return noise.has_small_parameter(self.system, noise.SNAPSHOT_FAINTEST)

    def _span(self, caps: np.ndarray, size: int) -> tuple[np.ndarray, Bracket]:
        job = f"a basis of {size} snapshots"
        memory.require(self._span_cost(size).bytes, job, self.system.memory_limit)
        basis = Basis(self.entries, size)
        found = gram_schmidt.span_snapshots(basis, self._snapshots(), caps, self.allowed)
        if self._may_miss:
            found = Bracket.within(found.lower, self.allowed)
        return basis.vectors, found

    def _operators(self, vectors: np.ndarray) -> np.ndarray:
        out = self._new_operators(len(vectors))
        for x, operator in zip(vectors, out, strict=True):
            self.flow.restore(x, operator)
        return out

    def _trajectory(self, start: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        x, now = start, 0.0
        for t in progress.track(times, "evolving"):
            if abs(t) < abs(t - now):
                x, now = start, 0.0
            x, now = self.flow.advance(x, t - now), t
            yield x

    def _snapshots(self) -> Iterator[tuple[np.ndarray, float]]:
        """The observables at irregular times, with the noise that they have gathered."""
        vectors = [self.flow.vectorise(O.array / O.norm) for O in self.observables]
        now, rounding = 0.0, max(O.rounding for O in self.observables)
        for t in progress.track(noise.irregular_times(self._bandwidth), "snapshots"):
            vectors, now = [self.flow.advance(x, t - now) for x in vectors], t
            yield np.array(vectors), noise.gathered(self.system, rounding, t)

    def _has_witness(self, caps: np.ndarray) -> bool:
        """Whether a few states are worth trying before whole operators."""
        return self.entries > 4096 and 8 * len(caps) * float(caps.max()) < self.allowed

    @cached_property
    def _bandwidth(self) -> float:
        """Four standard deviations of the energy."""
        H, size = self.system.centred, self.system.dimension
        spread, mean = frobenius(H.data) / np.sqrt(size), H.diagonal().real.mean()
        return float(4 * spread * np.sqrt(1 - (mean / spread) ** 2)) if spread else 1.0

    def _grid(self, longest: float) -> tuple[float, int]:
        """The spacing and length of a grid at twice the rate that the fastest frequency needs."""
        spacing = np.pi / (2 * self.system.width_bound or 1)
        return spacing, math.ceil(longest / spacing) + _HALF_WINDOW + 2

    @staticmethod
    def _interpolates(count: int, points: int) -> bool:
        return count > points / _ANCHORS + 2 * _ANCHORS

    def _motion_cost(self, steps: float, time: float) -> Cost:
        return motion_cost(self.system, len(self.pairs), self.entries, steps, time)

    def _span_cost(self, size: int) -> Cost:
        motion = self._motion_cost(size, size * noise.MEAN_STEP / self._bandwidth)
        stored = Basis.bytes(self.entries, size) + 32.0 * len(self.observables) * self.entries
        advice = "a smaller max_dimension or V needs less"
        return motion + Cost(1e-10 * size * stored, stored, fallback=True, advice=advice)


def motion_cost(system: System, pairs: int, entries: int, steps: float, time: float) -> Cost:
    """Of evolving an operator on so many `pairs` of tiles for a `time`, in so many `steps`."""
    H = system.generator.matrix
    product = 3e-5 * pairs + entries * (5e-9 + 6e-11 * H.nnz / H.shape[0])
    products = 50 * steps + 4 * time * one_norm_bound(system)
    return Cost(product * products, 8.0 * _WORK_VECTORS * entries + 60.0 * H.nnz)


def _interpolate(samples: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """An even function of half the Nyquist bandwidth, by a sinc series in a Gaussian window."""
    nearest, total = np.rint(positions).astype(int), np.zeros(len(positions))
    for offset in range(-_HALF_WINDOW, _HALF_WINDOW + 1):
        x = positions - nearest - offset
        window = np.exp(-np.pi * x**2 / (4 * _HALF_WINDOW))
        total += samples[np.abs(nearest + offset)] * np.sinc(x) * window
    return total
