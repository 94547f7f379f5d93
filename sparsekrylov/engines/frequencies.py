"""Observables resolved into Bohr frequencies, with what rounding leaves undecided."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.engines.blocks import Pair
from sparsekrylov.engines.gram_schmidt import stands_clear
from sparsekrylov.engines.system import System
from sparsekrylov.operators.convert import Hermitian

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
        bounds = [[0], np.flatnonzero(self._gaps > self.resolution), [len(frequency)]]
        self._starts = np.concatenate(bounds)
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
        sizes = np.abs(self.rows[np.arange(len(self.rows)), self._pivots])
        if not stands_clear(sizes, (sizes / self.errors).min(initial=np.inf)):
            return allowed
        if self._merges_are_real(self._gaps):
            return self.dimension
        high, low = self._levels[self._states].T
        transitions = np.sort((high * len(self._levels) + low)[high != low])
        merges = np.count_nonzero(np.diff(transitions, prepend=-1)) - (len(self._starts) - 2)
        return min(allowed, self.dimension + 2 * len(matrices) * max(int(merges), 0))

    def operators(self, coordinates: np.ndarray) -> dict[Pair, np.ndarray]:
        """The tiles in the eigenbasis of the operators sum_i coordinates[:, i] (unit operator i)."""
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
        return stands_clear(wide / width, wide.min() / (10 * self.resolution))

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
        count = 0
        for a, b in pairs:
            shape = len(tiles), sizes[a], sizes[b]
            values, variances = np.zeros(shape, dtype), np.zeros(shape, np.float32)
            mixings = {tile: self._mixing(tile, chosen[tile]) for tile in (a, b)}
            rows, columns = (chosen[a], chosen[b]) if sample else (slice(None), slice(None))
            for k, (O, each) in enumerate(zip(self._observables, tiles, strict=True)):
                if (a, b) in each:
                    values[k] = each[a, b][rows][:, columns]
                    # Rounding mixes eigenvectors, which spreads the weight of large elements.
                    weights = _weights(each[a, b])
                    spread = mixings[a] @ weights[:, columns]
                    other = spread.T if a == b else weights[rows] @ mixings[b].T
                    np.add(spread, other, out=variances[k])
                    variances[k] *= (_SIGNIFICANCE * self._system.hamiltonian.rounding) ** 2
                variances[k] += (_SIGNIFICANCE * O.rounding) ** 2
            states = chosen[a] + blocks.tiles[a].start, chosen[b] + blocks.tiles[b].start
            count = kernels.collect_elements(
                values, variances, *states, energies, a == b, count, *found
            )
        return tuple(array[:count] for array in found)

    def _mixing(self, tile: int, rows: np.ndarray) -> np.ndarray:
        span, norm = self._system.blocks.tiles[tile], self._norm or 1.0
        energies, labels = self._system.spectrum.energies[span], self._system.blocks.labels[span]
        return kernels.mixing(energies / norm, labels, rows, self.resolution / norm)


def _weights(tile: np.ndarray) -> np.ndarray:
    """|tile|^2 in single precision, kept clear of the slow subnormal numbers."""
    weights = np.abs(tile, out=np.empty(tile.shape, np.float32), casting="same_kind")
    np.maximum(weights, 1e-15, out=weights)
    return np.square(weights, out=weights)
