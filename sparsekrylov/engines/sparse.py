"""The sparse engine: `expm_multiply` on vectorised operators, and incremental Gram-Schmidt."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sparsekrylov import kernels, memory, progress
from sparsekrylov.engines import gram_schmidt
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.engine import Engine
from sparsekrylov.engines.flow import Flow, Liouvillian, Schrodinger, one_norm_bound
from sparsekrylov.engines.gram_schmidt import Basis, Bracket
from sparsekrylov.operators.convert import frobenius

_WORK_VECTORS = 18  # at the peak of `expm_multiply`'s norm estimate
_ANCHORS = 8  # early snapshots that each late one is compared with
_HALF_WINDOW = 40  # grid points on each side of an interpolated time; the error is exp(-10 pi)
_STEP = 30  # the mean step between snapshots, in units of one over the bandwidth


class Sparse(Engine):
    @cached_property
    def flow(self) -> Liouvillian:
        return Liouvillian(self.system, self.pairs)

    @property
    def resolution(self) -> float:
        return self.system.resolution()

    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        start = self.flow.vectorise(self.observables[0].matrix)
        for j, x in enumerate(self._trajectory(start, times)):
            stack = self._new_operators(1) if out is None else out[j : j + 1]
            self.flow.restore(x, stack[0])
            yield stack

    def autocorrelation(self, k: int, times: np.ndarray) -> np.ndarray:
        O, (spacing, points) = self.observables[k], self._grid(times.max(initial=0))
        own = Sparse(self.system, [O])
        start = own.flow.vectorise(O.matrix / O.norm)
        if not self._interpolates(len(times), points):
            return np.array([kernels.overlap(start, x) for x in own._trajectory(start, times)])
        # C(t - s) = Tr(O(s) O(t)): long steps in t and a few stored s fill an even grid.
        anchors = [start, *own._trajectory(start, -spacing * np.arange(1, _ANCHORS))]
        late = own._trajectory(start, spacing * np.arange(0, points, _ANCHORS))
        samples = np.array([kernels.overlap(anchor, x) for x in late for anchor in anchors])
        return _interpolate(samples, times / spacing)

    def dimensions(self, caps: np.ndarray) -> Bracket:
        states, size = self._sketch(caps), gram_schmidt.capacity(caps, self.allowed)
        if states:
            basis = Basis(states**2, min(size, states**2))
            lower = gram_schmidt.span_snapshots(basis, self._sketches(states), caps, size).lower
            if (lower >= caps).all():
                return Bracket.within(lower, self.allowed)
            job = f"a basis of {size} snapshots"
            memory.require(self._span_cost(size).bytes, job, self.system.memory_limit)
        basis = Basis(self.entries, size)
        return gram_schmidt.span_snapshots(basis, self._snapshots(), caps, self.allowed)

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        basis = Basis(self.entries, min(most, self.allowed))
        found = gram_schmidt.span_snapshots(basis, self._snapshots(), caps, self.allowed)
        out = self._new_operators(basis.size)
        for x, operator in zip(basis.vectors, out, strict=True):
            self.flow.restore(x, operator)
        return out, found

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
        size, states = gram_schmidt.capacity(caps, self.allowed), self._sketch(caps)
        if not states:
            return self._span_cost(size)
        share = 2 * states * self.system.dimension / self.entries
        seconds = self._span_cost(size).seconds * share / len(caps)
        stored = Basis.bytes(states**2, size) + 8.0 * _WORK_VECTORS * share * self.entries
        return Cost(seconds, stored, fallback=True)

    def snapshot_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        size = min(most, self.allowed)
        return self._span_cost(size) + Cost(0, 16.0 * size * self.system.dimension**2)

    def _trajectory(self, start: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        x, now = start, 0.0
        for t in progress.track(times, "evolving"):
            if abs(t) < abs(t - now):
                x, now = start, 0.0
            x, now = self.flow.advance(x, t - now), t
            yield x

    def _wander(self, flow: Flow, vectors: list[np.ndarray]) -> Iterator[tuple[list, float]]:
        """The vectors at irregular times, with the noise that they have gathered."""
        rng, now = np.random.default_rng(0), 0.0
        rounding = 100 * max(O.rounding for O in self.observables)
        for _ in progress.track(itertools.count(), "snapshots"):
            yield vectors, rounding + now * self.resolution / 2
            step = rng.uniform(1 / 3, 5 / 3) * _STEP / self._bandwidth
            vectors, now = [flow.advance(x, step) for x in vectors], now + step

    def _snapshots(self) -> Iterator[tuple[np.ndarray, float]]:
        start = [self.flow.vectorise(O.matrix / O.norm) for O in self.observables]
        return ((np.array(vectors), noise) for vectors, noise in self._wander(self.flow, start))

    def _sketches(self, count: int) -> Iterator[tuple[np.ndarray, float]]:
        """Snapshots seen between `count` random states. Independence here proves it for them."""
        size = self.system.dimension
        start = np.random.default_rng(0).standard_normal(2 * size * count) / np.sqrt(2 * count)
        for (x,), noise in self._wander(Schrodinger(self.system, count), [start]):
            real, imag = x.reshape(2, size, count)
            states = real + 1j * imag
            seen = np.array(
                [states.conj().T @ (O.matrix @ states) / O.norm for O in self.observables]
            )
            sketch = (seen.real + seen.imag).reshape(len(seen), -1)
            yield sketch, noise * max(1, np.linalg.norm(sketch, axis=1).max())

    def _sketch(self, caps: np.ndarray) -> int | None:
        """How many states should prove the caps, if they are far smaller than an operator."""
        states = int(np.sqrt(3 * len(caps) * float(caps.max()))) + 8
        return states if 8 * states * self.system.dimension < self.entries else None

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
        H = self.system.hamiltonian.matrix
        product = 3e-5 * len(self.pairs) + self.entries * (5e-9 + 6e-11 * H.nnz / H.shape[0])
        products = 50 * steps + 4 * time * one_norm_bound(self.system)
        return Cost(product * products, 8.0 * _WORK_VECTORS * self.entries + 60.0 * H.nnz)

    def _span_cost(self, size: int) -> Cost:
        motion = self._motion_cost(size, size * _STEP / self._bandwidth)
        stored = Basis.bytes(self.entries, size) + 32.0 * len(self.observables) * self.entries
        advice = "a smaller max_dimension or V needs less"
        return motion + Cost(1e-10 * size * stored, stored, fallback=True, advice=advice)


def _interpolate(samples: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """An even function of half the Nyquist bandwidth, by a sinc series in a Gaussian window."""
    nearest, total = np.rint(positions).astype(int), np.zeros(len(positions))
    for offset in range(-_HALF_WINDOW, _HALF_WINDOW + 1):
        x = positions - nearest - offset
        window = np.exp(-np.pi * x**2 / (4 * _HALF_WINDOW))
        total += samples[np.abs(nearest + offset)] * np.sinc(x) * window
    return total
