"""Observables resolved into Bohr frequencies, with what rounding leaves undecided."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.engines.blocks import Pair
from sparsekrylov.engines.gram_schmidt import stands_clear
from sparsekrylov.engines.system import System
from sparsekrylov.operators.convert import Hermitian

_BAND = 128  # neighbouring eigenstates whose mixing is summed one by one
_SIGNIFICANCE = 30  # an element is real beyond this many times its estimated noise


def spectral_norm(system: System) -> float:
    return float(np.abs(system.spectrum.energies + system.centre).max())


class Frequencies:
    """The Krylov space of normalised observables, as one small matrix for each frequency w >= 0.

    Observable k is the sum over i of rows[i, k] times a unit operator that turns with frequency
    `frequency[i]`. A row is one real dimension if it is `still` (w = 0), and two otherwise.
    `errors[i]` bounds the rounding of row i. With `sample`, only that many eigenstates of each tile
    are looked at, which gives a projection of the space.
    """

    def __init__(
        self,
        system: System,
        observables: Sequence[Hermitian],
        tiles: Sequence[dict[Pair, np.ndarray]],
        sample: int | None = None,
    ) -> None:
        self._system, self._observables = system, observables
        self._norm = spectral_norm(system)
        self.resolution = system.resolution(self._norm)
        frequency, self._states, value, variance = self._significant_elements(tiles, sample)
        self._order = np.argsort(frequency)
        frequency = frequency[self._order]
        self._gaps = np.diff(frequency, prepend=0.0)
        # Group 0 is the zero frequency, and may be empty.
        self._starts = np.pad(np.flatnonzero(self._gaps > self.resolution), 1)
        self._starts[-1] = len(frequency)
        self._units = value.take(self._order, axis=0)
        del value
        self.rows, self._groups, self._pivots, self.errors = kernels.factor_frequencies(
            self._units, variance.take(self._order, axis=0), self._starts, np.zeros(1, int)
        )
        self._element_frequency = frequency
        self.still = self._groups == 0
        self.dimension = int(2 * len(self.rows) - self.still.sum())

    @cached_property
    def frequency(self) -> np.ndarray:
        middle = (self._starts[self._groups] + self._starts[self._groups + 1]) // 2
        return np.where(self.still, 0.0, self._element_frequency[middle])

    @cached_property
    def dimension_bound(self) -> int:
        """`dimension`, plus whatever could hide under the noise or the resolution."""
        matrices = [O.matrix for O in self._observables]
        allowed = self._system.blocks.dimension_bound(matrices, self._levels)
        if allowed <= self.dimension:
            return self.dimension
        sizes = np.abs(self.rows).max(axis=1)
        if not stands_clear(sizes, (sizes / self.errors).min(initial=np.inf)):
            return allowed
        if self._merges_are_real(self._gaps):
            return self.dimension
        high, low = self._levels[self._states].T
        transitions = np.sort((high * len(self._levels) + low)[high != low])
        merges = np.count_nonzero(np.diff(transitions, prepend=-1)) - (len(self._starts) - 2)
        return min(allowed, self.dimension + 2 * len(matrices) * max(int(merges), 0))

    def operators(self, coordinates: np.ndarray) -> dict[Pair, np.ndarray]:
        """The eigenbasis tiles of the operators sum_i coordinates[:, i] (unit operator i)."""
        blocks = self._system.blocks
        groups = np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))
        weights = np.zeros((len(coordinates), len(self._starts), self.rows.shape[1]), complex)
        weights[:, self._groups, self._pivots] = coordinates
        values = np.einsum("jek,ek->je", weights[:, groups], self._units)
        m, n = self._states[self._order].T
        values *= np.where(m == n, 1, np.sqrt(0.5))
        dense = np.zeros((len(coordinates), blocks.dimension, blocks.dimension), complex)
        dense[:, m, n], dense[:, n, m] = values, values.conj()
        pairs = blocks.pairs([O.matrix for O in self._observables])
        return {(a, b): dense[:, blocks.tiles[a], blocks.tiles[b]] for a, b in pairs}

    @cached_property
    def _levels(self) -> np.ndarray:
        """A number for each eigenstate, shared only by those that are cleanly degenerate."""
        order = np.argsort(self._system.spectrum.energies)
        gaps = np.diff(self._system.spectrum.energies[order])
        apart = gaps > self.resolution if self._merges_are_real(gaps) else np.ones(len(gaps), bool)
        return np.append(0, np.cumsum(apart))[np.argsort(order)]

    def _merges_are_real(self, gaps: np.ndarray) -> bool:
        """Whether the gaps under the resolution are far from the others, so that they are 0."""
        width, wide = self._system.width, gaps[gaps > self.resolution]
        if not len(wide):
            return not width or width > 1e8 * self.resolution
        if gaps.max(where=gaps <= self.resolution, initial=0) > self.resolution / 3:
            return False  # wider than rounding makes them
        if wide.min() < 1e4 * self.resolution or np.median(wide) < 0.05 * wide.mean():
            return False  # the gaps reach down to the resolution, or crowd into multiplets
        return stands_clear(wide / width, wide.min() / self.resolution)

    def _significant_elements(
        self, tiles: Sequence[dict[Pair, np.ndarray]], sample: int | None
    ) -> tuple[np.ndarray, ...]:
        blocks, energies = self._system.blocks, self._system.spectrum.energies
        rng = np.random.default_rng(0)
        chosen = [
            np.sort(rng.permutation(width)[:sample]) if sample else np.arange(width)
            for width in blocks.widths
        ]
        pairs = sorted({pair for each in tiles for pair in each})
        sizes = [len(states) for states in chosen]
        most = sum(
            sizes[a] * (sizes[a] + 1) // 2 if a == b else sizes[a] * sizes[b] for a, b in pairs
        )
        dtype = np.result_type(*(tile for each in tiles for tile in each.values()))
        found = (
            np.empty(most),
            np.empty((most, 2), np.int32),
            np.empty((most, len(tiles)), dtype),
            np.empty((most, len(tiles)), np.float32),
        )
        gain = (_SIGNIFICANCE * self._system.hamiltonian.rounding) ** 2
        floor = np.array([_SIGNIFICANCE * O.rounding for O in self._observables]) ** 2
        count = 0
        for a, b in pairs:
            values = np.zeros((len(tiles), sizes[a], sizes[b]), dtype)
            spread = np.zeros(values.shape, np.float32)
            mirror = spread if a == b else np.zeros((len(tiles), sizes[b], sizes[a]), np.float32)
            rows, columns = (chosen[a], chosen[b]) if sample else (slice(None), slice(None))
            for k, tile in ((k, each[a, b]) for k, each in enumerate(tiles) if (a, b) in each):
                values[k] = tile[rows][:, columns]
                weights = _weights(tile)
                self._spread(a, chosen[a], weights[:, columns], spread[k])
                if a != b:
                    self._spread(b, chosen[b], weights[rows].T, mirror[k])
            states = chosen[a] + blocks.tiles[a].start, chosen[b] + blocks.tiles[b].start
            noise, free = (spread, mirror, gain, floor), (array[count:] for array in found)
            count += kernels.collect_elements(values, *noise, *states, energies, a == b, *free)
        return tuple(array[:count] for array in found)

    def _spread(self, tile: int, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
        """sum_k weights[k] ||H||^2 / (E_m - E_k)^2 for m in `rows`, or a little more.

        Rounding mixes eigenvectors, which spreads the weight of large elements by this much.
        """
        span, norm = self._system.blocks.tiles[tile], self._norm or 1.0
        energies, labels = self._system.spectrum.energies[span], self._system.blocks.labels[span]
        total = weights.sum(axis=0)
        for start in range(0, len(rows), _BAND):
            strip, sums = rows[start : start + _BAND], out[start : start + _BAND]
            mixing = kernels.mixing(energies / norm, labels, strip, self.resolution / norm)
            near = slice(max(strip[0] - _BAND, 0), strip[-1] + _BAND + 1)
            np.matmul(mixing[:, near], weights[near], out=sums)
            mixing[:, near] = 0
            sums += mixing.max(axis=1, keepdims=True) * total


def _weights(tile: np.ndarray) -> np.ndarray:
    """|tile|^2 in single precision, kept clear of the slow subnormal numbers."""
    weights = np.abs(tile, out=np.empty(tile.shape, np.float32), casting="same_kind")
    np.maximum(weights, 1e-15, out=weights)
    return np.square(weights, out=weights)
