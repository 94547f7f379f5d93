"""Observables resolved into Bohr frequencies, with what rounding leaves undecided.

A matrix element in the eigenbasis is kept if it stands well above its own rounding error. The kept
ones are sorted by frequency, and those closer than the resolution form one group. The rank of a
group's elements, over the observables, is what that frequency adds to their Krylov space.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import kernels, memory
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.spectral.components import Components
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.operators.operator import Operator

_LEAST_SIZE = 1e-15  # whose square is still far from the slow subnormal single-precision numbers


class Frequencies:
    """The Krylov space of normalised observables: its `dimension`, and its `components`.

    With `sample`, only that many eigenstates of each tile are looked at, which gives a projection
    of the space.
    """

    def __init__(
        self,
        system: ClosedSystem,
        observables: Sequence[Operator],
        tiles: Sequence[dict[Pair, np.ndarray]],
        sample: int | None = None,
    ) -> None:
        self._system, self._observables = system, observables
        self.resolution = rounding.resolution(system)
        frequency, self._states, value, variance = self._significant_elements(tiles, sample)
        self._order = np.argsort(frequency)
        self._frequency = frequency = frequency[self._order]
        # The first group is at frequency 0 and, under a unitary, the last at pi. Both may be empty.
        self._gaps = np.diff(np.concatenate([[0.0], frequency, system.self_conjugate[1:]]))
        self._starts = np.concatenate(
            [[0], np.flatnonzero(self._gaps > self.resolution), [len(frequency)]]
        )
        self._upper_ends = len(system.self_conjugate) - 1
        self._end_groups = np.array([0, (len(self._starts) - 2) * self._upper_ends])
        self._units = value.take(self._order, axis=0)
        del value
        self._values, self._groups, self._pivots, self._errors = kernels.factor_frequencies(
            self._units, variance.take(self._order, axis=0), self._starts, self._end_groups
        )
        self._self_conjugate = (self._groups == 0) | (self._groups == self._end_groups[1])
        self.dimension = 2 * len(self._self_conjugate) - int(np.count_nonzero(self._self_conjugate))

    @cached_property
    def components(self) -> Components:
        middle = (self._starts[self._groups] + self._starts[self._groups + 1]) // 2
        ends = self._system.self_conjugate[-1] * (self._groups > 0)
        frequency = np.where(self._self_conjugate, ends, self._frequency[middle])
        return Components(self._values, self._errors, frequency, self._self_conjugate)

    @cached_property
    def clearance(self) -> float:
        """How many times its error the least certain component is."""
        return float((self._sizes / self._errors).min(initial=np.inf))

    @cached_property
    def dimension_bound(self) -> int:
        """`dimension`, plus whatever could hide under the rounding or the resolution."""
        system, matrices = self._system, [O.array for O in self._observables]
        allowed = system.blocks.dimension_bound(matrices)
        if allowed <= self.dimension or self.has_small_parameter:
            return max(allowed, self.dimension)
        allowed = system.blocks.dimension_bound(matrices, self._levels)
        if allowed <= self.dimension:
            return self.dimension
        if not rounding.stands_clear(self._sizes, self.clearance):
            return allowed
        if rounding.merges_are_real(system, self._inner_gaps):
            return self.dimension
        high, low = self._levels[self._states].T
        transitions = np.sort((high * len(self._levels) + low)[high != low])
        distinct = len(self._starts) - 2 - self._upper_ends
        merges = np.count_nonzero(np.diff(transitions, prepend=-1)) - distinct
        return min(allowed, self.dimension + 2 * len(matrices) * max(int(merges), 0))

    @cached_property
    def has_small_parameter(self) -> bool:
        """Whether the entries show one or, since a basis can hide it, the spectrum does."""
        gaps = self._inner_gaps[self._inner_gaps > self.resolution]
        return (
            self._system.has_small_parameter(rounding.SPECTRUM_FAINTEST)
            or rounding.forms_multiplets(gaps)
            or rounding.has_two_scales(gaps / gaps.max(initial=0))
            or rounding.has_two_scales(self._sizes)
        )

    def operators(self, coordinates: np.ndarray) -> dict[Pair, np.ndarray]:
        """The eigenbasis tiles of the operators sum_i coordinates[:, i] (unit operator i)."""
        blocks = self._system.blocks
        groups = np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))
        weights = np.zeros((len(coordinates), len(self._starts), self._values.shape[1]), complex)
        weights[:, self._groups, self._pivots] = coordinates
        values = np.einsum("jek,ek->je", weights[:, groups], self._units)
        m, n = self._states[self._order].T
        values *= np.where(m == n, 1, np.sqrt(0.5))
        dense = np.zeros((len(coordinates), blocks.dimension, blocks.dimension), complex)
        dense[:, m, n], dense[:, n, m] = values, values.conj()
        pairs = blocks.pairs([O.array for O in self._observables])
        return {(a, b): dense[:, blocks.tiles[a], blocks.tiles[b]] for a, b in pairs}

    @property
    def _inner_gaps(self) -> np.ndarray:
        """Under a short time step, the wide gap up to pi says nothing about the others."""
        empty_end = self._upper_ends and self._gaps.argmax() == len(self._gaps) - 1
        return self._gaps[: -1 if empty_end else None]

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.abs(self._values).max(axis=1)

    @cached_property
    def _levels(self) -> np.ndarray:
        """A number for each eigenstate, shared only by those that are cleanly degenerate."""
        order = np.argsort(self._system.spectrum.energies)
        gaps = np.diff(self._system.spectrum.energies[order])
        apart = (
            gaps > self.resolution
            if rounding.merges_are_real(self._system, gaps)
            else np.ones(len(gaps), bool)
        )
        return np.append(0, np.cumsum(apart))[np.argsort(order)]

    def _significant_elements(
        self, tiles: Sequence[dict[Pair, np.ndarray]], sample: int | None
    ) -> tuple[np.ndarray, ...]:
        """Each one's frequency and two eigenstates, and its values and squared thresholds."""
        blocks, energies = self._system.blocks, self._system.spectrum.energies
        rng: Any = sample and np.random.default_rng(0)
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
        gain = (rounding.SIGNIFICANCE * self._system.generator.rounding) ** 2
        floor = np.array([rounding.SIGNIFICANCE * O.rounding for O in self._observables]) ** 2
        across = [
            spread_between_blocks(self._system, *each)
            for each in zip(self._observables, tiles, strict=True)
        ]
        count = 0
        for a, b in pairs:
            values = np.zeros((len(tiles), sizes[a], sizes[b]), dtype)
            spread = np.zeros(values.shape, np.float32)
            mirror = spread if a == b else np.zeros((len(tiles), sizes[b], sizes[a]), np.float32)
            rows, columns = (chosen[a], chosen[b]) if sample else (slice(None), slice(None))
            states = chosen[a] + blocks.tiles[a].start, chosen[b] + blocks.tiles[b].start
            for k, tile in ((k, each[a, b]) for k, each in enumerate(tiles) if (a, b) in each):
                values[k] = tile[rows][:, columns]
                if (whole := across[k]) is not None:
                    spread[k], mirror[k] = whole[np.ix_(*states)], whole[np.ix_(*states[::-1])]
                    continue
                weights = single_weights(tile)
                rounding.spread(self._system, a, chosen[a], weights[:, columns], spread[k])
                if a != b:
                    rounding.spread(self._system, b, chosen[b], weights[rows].T, mirror[k])
            levels, free = (energies, self._system.period), (array[count:] for array in found)
            count += kernels.collect_elements(
                values, spread, mirror, gain, floor, *states, *levels, a == b, *free
            )
        return tuple(array[:count] for array in found)


def spread_between_blocks(
    system: ClosedSystem, O: Operator, tiles: dict[Pair, np.ndarray]
) -> np.ndarray | None:
    """The spread of O's weights, if it may carry the rounding of a user's diagonalisation."""
    blocks = system.blocks
    if len(blocks.sizes) == 1 or not rounding.looks_computed(O):
        return None
    memory.require(12.0 * blocks.dimension**2, "allowing for the rounding in the observable")
    weights = np.zeros((blocks.dimension,) * 2, np.float32)
    for (a, b), tile in tiles.items():
        weights[blocks.tiles[a], blocks.tiles[b]] = single_weights(tile)
    return rounding.spread_across_blocks(system, np.maximum(weights, weights.T))


def single_weights(tile: np.ndarray) -> np.ndarray:
    """|tile|^2 in single precision."""
    weights = np.abs(tile, out=np.empty(tile.shape, np.float32), casting="same_kind")
    np.maximum(weights, _LEAST_SIZE, out=weights)
    return np.square(weights, out=weights)
