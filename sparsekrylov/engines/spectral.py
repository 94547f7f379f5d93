"""The spectral engine: in the eigenbasis, O_mn(t) = exp(i (E_m - E_n) t) O_mn."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from sparsekrylov import kernels, memory, progress
from sparsekrylov.engines import bohr_measure, noise, panels, splitting
from sparsekrylov.engines.blocks import Pair
from sparsekrylov.engines.chain import Coefficients
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.engine import UNCAPPED, Evolver
from sparsekrylov.engines.frequencies import Frequencies
from sparsekrylov.engines.gram_schmidt import Bracket
from sparsekrylov.engines.measure import SECONDS_PER_ROTATION
from sparsekrylov.engines.recurrence import lanczos, lanczos_phases
from sparsekrylov.engines.system import System

FLOPS = 8e10
_BATCH = 2**18  # array entries that are worked on at once
_MOST_BINS = 2**18


def diagonalisation_cost(system: System, working: float) -> Cost:
    """With `working` more bytes for what follows it."""
    if system.is_diagonalised:
        return Cost(0, working)
    widths, itemsize = np.array(system.blocks.widths, float), system.generator.dtype.itemsize
    slowness = 30 if system.periodic else (itemsize / 8) ** 2
    orders = np.array([len(group) for group in system.groups])
    seconds = 8e-11 * slowness * (system.blocks.sizes.astype(float) ** 3).sum() / orders[0] ** 2
    shares = np.where(orders > 1, 1 / orders + 512 / widths, 4)
    lapack = itemsize * (shares * widths**2).max() + 40.0 * system.generator.stored
    return Cost(seconds, 1.06 * (itemsize * (widths**2).sum() + max(working, lapack)))


class Spectral(Evolver):
    @cached_property
    def tiles(self) -> list[dict[Pair, np.ndarray]]:
        """The normalised observables in the eigenbasis."""
        spectrum = self.system.spectrum
        observables = progress.track(self.observables, "changing basis")
        return [spectrum.into_eigenbasis(O.array / O.norm) for O in observables]

    @cached_property
    def frequencies(self) -> Frequencies:
        return Frequencies(self.system, self.observables, self.tiles)

    @property
    def resolution(self) -> float:
        return noise.resolution(self.system)

    @property
    def width(self) -> float:
        return self.system.spectrum.width

    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        spectrum, spans = self.system.spectrum, self.system.blocks.tiles
        for batch in self._batches(len(times)):
            phases = np.exp(1j * np.multiply.outer(times[batch], spectrum.energies))
            left, right = self.observables[0].norm * phases[:, :, None], phases.conj()[:, None]
            turned = {}
            for (a, b), tile in self.tiles[0].items():
                turned[a, b] = left[:, spans[a]] * tile
                turned[a, b] *= right[:, :, spans[b]]
            stack = self._new_operators(len(phases)) if out is None else out[batch]
            spectrum.out_of_eigenbasis(turned, stack)
            yield stack

    def autocorrelation(self, k: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return panels.evaluate(partial(self._correlation, k), times, self.width), np.zeros(
            len(times)
        )

    def _correlation(self, k: int, times: np.ndarray) -> np.ndarray:
        energies, spans = self.system.spectrum.energies, self.system.blocks.tiles
        longest = times.max(initial=0) or 1 / (self.width or 1)
        bins = int(self.width * longest) + 2
        direct, binned = self._autocorrelation_seconds(len(times), bins)
        if binned < direct:
            scaled = energies * longest
            moments = sum(
                kernels.bin_moments(tile, scaled[spans[a]], scaled[spans[b]], a == b, bins)
                for (a, b), tile in self.tiles[k].items()
            )
            return kernels.sum_harmonics(moments, times / longest)
        total, step = np.zeros(len(times)), max(256, _BATCH // len(energies))
        for (a, b), tile in self.tiles[k].items():
            weights = np.abs(tile) ** 2 * (1 if a == b else 2)
            for start in range(0, len(times), step):
                t = times[start : start + step]
                left = np.exp(1j * np.outer(energies[spans[a]], t)).view(float)
                right = left if a == b else np.exp(1j * np.outer(energies[spans[b]], t)).view(float)
                parts = np.einsum("mt,mt->t", left, weights @ right)
                total[start : start + step] += parts[::2] + parts[1::2]
        return total

    def dimensions(self, caps: np.ndarray) -> Bracket:
        sample = self._sample(caps)
        if sample:
            projection = Frequencies(self.system, self.observables, self.tiles, sample)
            lower = self._split(projection, caps).lower
            if (lower >= caps).all():
                return Bracket.within(lower, self.allowed)
            job = "resolving every Bohr frequency"
            memory.require(self._table_cost(caps).bytes, job, self.system.memory_limit)
        table = self.frequencies
        found = self._split(table, caps)
        return Bracket(found.lower, found.upper + table.dimension_bound - table.dimension)

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        found = self.dimensions(np.minimum(caps, most))
        counts = np.minimum(found.lower, most)
        size = self._affordable(min(int(counts.sum()), most))
        return self._operators(self._snapshot_coordinates(counts, size)), found

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        # Frequency coordinates hold nothing but the Krylov space, so rounding cannot leak out.
        found, rows = self.dimensions(caps), self.frequencies.rows
        size, rates = (
            self._affordable(min(rows.dimension, most)),
            1j * rows.frequency / (self.width or 1),
        )

        def apply(x: np.ndarray) -> np.ndarray:
            return rows.to_real(rates * rows.to_complex(x))

        vectors = lanczos(apply, rows.to_real(rows.values[:, 0]), size - 1, size)[1]
        return lanczos_phases(self._operators(vectors)), found

    def coefficients(self, count: int) -> Coefficients:
        O, tiles = self.observables[0], self.tiles[0]
        return bohr_measure.coefficients(self.system, O, tiles, self.frequencies, count)

    def evolve_cost(self, times: np.ndarray) -> Cost:
        seconds = self._transform_seconds * (1 if self.system.is_real else 2)
        seconds += 1e-8 * self.entries
        batch = min(len(times) * self.entries, max(_BATCH, self.entries))
        tile = max(self._largest, batch * self._largest / self.entries)
        return self._prepared(Cost(len(times) * seconds, 16.0 * batch + self._restoring * tile))

    def autocorrelation_cost(self, count: int, longest: float) -> Cost:
        bins = self.system.width_bound * longest + 2
        direct, binned = self._autocorrelation_seconds(panels.needed(count, bins), bins)
        size = 500.0 * bins if binned < direct else 64.0 * min(count, 256) * self.system.dimension
        return self._prepared(Cost(min(direct, binned) * len(self.observables), size))

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return self._prepared(self._table_cost(caps, self._sample(caps)))

    def basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        """Without a limit, the result is checked only once the dimension is known."""
        size = min(most, self.allowed) if most < UNCAPPED else 1
        seconds = size * (self._transform_seconds + 6e-8 * self.system.dimension**2)
        result = Cost(seconds, self._basis_bytes(size, self.allowed), advice="lower max_dimension")
        return self._prepared(self._table_cost(caps) + result)

    def coefficients_cost(self, count: int) -> Cost:
        rotations = self.allowed * min(count, self.allowed / 2) / 2
        chain = Cost(SECONDS_PER_ROTATION * rotations, 60.0 * self.entries)
        return self._prepared(self._table_cost(np.array([count])) + chain)

    def _split(self, table: Frequencies, caps: np.ndarray) -> Bracket:
        return splitting.split_dimension(table, caps, self.system.memory_limit)

    def _snapshot_coordinates(self, counts: np.ndarray, size: int) -> np.ndarray:
        rows = self.frequencies.rows
        rounds, members = np.nonzero(np.arange(min(counts.max(), size))[:, None] < counts)
        times = np.fromiter(splitting.generic_times(rows.frequency), float, size)[rounds[:size]]
        turned = np.exp(1j * np.outer(times, rows.frequency)) * rows.values.T[members[:size]]
        # These snapshots are known to be independent, so their Gram-Schmidt is a QR factorisation.
        Q, R = np.linalg.qr(rows.to_real(turned).T)
        return (Q * np.where(R.diagonal() < 0, -1, 1)).T

    def _operators(self, coordinates: np.ndarray) -> np.ndarray:
        table, out = self.frequencies, self._new_operators(len(coordinates))
        for batch in self._batches(len(out)):
            tiles = table.operators(table.rows.to_complex(coordinates[batch]))
            self.system.spectrum.out_of_eigenbasis(tiles, out[batch])
        return out

    def _affordable(self, size: int) -> int:
        need, limit = self._basis_bytes(size, self.frequencies.dimension), self.system.memory_limit
        memory.require(need, f"a basis of {size} operators", limit, "set a smaller max_dimension")
        return size

    def _basis_bytes(self, size: int, dimension: int) -> float:
        operator = 16.0 * self.system.dimension**2
        return size * max(operator + 8.0 * dimension, 48.0 * dimension) + 2 * operator

    def _batches(self, count: int) -> list[slice]:
        step = max(1, _BATCH // self.system.dimension**2)
        return [slice(start, start + step) for start in range(0, count, step)]

    def _sample(self, caps: np.ndarray) -> int | None:
        """How many eigenstates of a tile should prove the caps, if that is far from all."""
        sample = int(4 * np.sqrt(len(caps) * float(caps.max()))) + 32
        return sample if 2 * sample < max(self.system.blocks.widths) else None

    def _autocorrelation_seconds(self, count: int, bins: float) -> tuple[float, float]:
        """For e(t)† P e(t) as a matrix product, and for binned moments."""
        direct = count * (4 * self.entries / FLOPS + 4e-8 * self.system.dimension)
        binned = 2e-9 * self.entries + bins * (1e-9 * count + 5e-8 * len(self.pairs)) + 2e-5
        return direct, binned if bins < _MOST_BINS else np.inf

    @cached_property
    def _itemsize(self) -> int:
        return max(each.dtype.itemsize for each in (self.system.generator, *self.observables))

    @cached_property
    def _largest(self) -> int:
        widths = self.system.blocks.widths
        return max(widths[a] * widths[b] for a, b in self.pairs)

    @cached_property
    def _transform_seconds(self) -> float:
        width = max(self.system.blocks.widths)
        return 4 * self.entries * width * (self._itemsize / 8) ** 2 / FLOPS

    @property
    def _restoring(self) -> float:
        """Bytes for each entry of a tile on its way out of the eigenbasis."""
        return 56 if not self.system.is_real else 24 if len(self.system.blocks.tiles) == 1 else 48

    def _prepared(self, job: Cost) -> Cost:
        """The job, after diagonalising and with the observables held in the eigenbasis."""
        widths, count = self.system.blocks.widths, len(self.observables)
        held = self._itemsize * count * sum(widths[a] * widths[b] for a, b in self.pairs)
        moving = 2.0 * self._itemsize * self._largest
        moving += max(
            min(48.0 * O.stored, 3.0 * O.dtype.itemsize * O.dimension**2) for O in self.observables
        )
        before = diagonalisation_cost(self.system, held + max(moving, job.bytes + moving / 2))
        seconds = before.seconds + count * self._transform_seconds / 2 + job.seconds
        return replace(job, seconds=seconds, bytes=before.bytes)

    def _table_cost(self, caps: np.ndarray, sample: int | None = None) -> Cost:
        widths = [min(width, sample or width) for width in self.system.blocks.widths]
        elements = sum(widths[a] * widths[b] / (1 + (a == b)) for a, b in self.pairs)
        count = len(caps)
        size = elements * (50 + count * (2 * self._itemsize + 8))
        size += elements * (60 + 5 * count * self._itemsize) * (count > 1)
        return Cost(count * 1.2e-7 * elements, size)
