"""The spectral engine: in the eigenbasis, O_mn(t) = exp(i (E_m - E_n) t) O_mn."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sparsekrylov import kernels, memory, progress
from sparsekrylov.engines import gram_schmidt, splitting
from sparsekrylov.engines.blocks import Pair
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.engine import Engine
from sparsekrylov.engines.frequencies import Frequencies, spectral_norm
from sparsekrylov.engines.gram_schmidt import Basis, Bracket

_FLOPS = 8e10
_BATCH = 2**18  # array entries that are worked on at once
_MOST_BINS = 2**18


class Spectral(Engine):
    @cached_property
    def tiles(self) -> list[dict[Pair, np.ndarray]]:
        """The normalised observables in the eigenbasis."""
        spectrum = self.system.spectrum
        observables = progress.track(self.observables, "changing basis")
        return [spectrum.into_eigenbasis(O.matrix / O.norm) for O in observables]

    @cached_property
    def frequencies(self) -> Frequencies:
        return Frequencies(self.system, self.observables, self.tiles)

    @property
    def resolution(self) -> float:
        return self.system.resolution(spectral_norm(self.system))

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

    def autocorrelation(self, k: int, times: np.ndarray) -> np.ndarray:
        energies, spans = self.system.spectrum.energies, self.system.blocks.tiles
        longest = times.max(initial=0) or 1 / (self.system.width or 1)
        bins = int(self.system.width * longest) + 2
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
            lower = splitting.split_dimension(projection, caps).lower
            if (lower >= caps).all():
                return Bracket.within(lower, self.allowed)
            job = "resolving every Bohr frequency"
            memory.require(self._table_cost(caps).bytes, job, self.system.memory_limit)
        table = self.frequencies
        found = splitting.split_dimension(table, caps)
        return Bracket(found.lower, found.upper + table.dimension_bound - table.dimension)

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        found, table = self.dimensions(np.minimum(caps, most)), self.frequencies
        counts = np.minimum(found.lower, most)
        out = self._new_operators(min(int(counts.sum()), most))
        rounds, members = np.nonzero(np.arange(min(counts.max(), len(out)))[:, None] < counts)
        rounds, members = rounds[: len(out)], members[: len(out)]
        job = f"orthogonalising {len(out)} snapshots"
        memory.require(
            out.nbytes + 48.0 * len(out) * table.dimension, job, self.system.memory_limit
        )
        times = np.fromiter(splitting.generic_times(table.frequency), float, len(out))[rounds]
        turned = np.exp(1j * np.outer(times, table.frequency)) * table.rows.T[members]
        # These snapshots are known to be independent, so their Gram-Schmidt is a QR factorisation.
        Q, R = np.linalg.qr(splitting.real_coordinates(turned, table.still).T)
        Q = (Q * np.where(R.diagonal() < 0, -1, 1)).T
        coordinates = Q[:, : len(table.rows)].astype(complex)
        coordinates.imag[:, ~table.still] = Q[:, len(table.rows) :]
        for batch in self._batches(len(out)):
            self.system.spectrum.out_of_eigenbasis(table.operators(coordinates[batch]), out[batch])
        return out, found

    def evolve_cost(self, times: np.ndarray) -> Cost:
        seconds = self._transform_seconds * (1 if self.system.is_real else 2)
        seconds += 1e-8 * self.entries
        batch = min(len(times) * self.entries, max(_BATCH, self.entries))
        return self._preparation + Cost(len(times) * seconds, 32.0 * batch + 32.0 * self._largest)

    def autocorrelation_cost(self, count: int, longest: float) -> Cost:
        bins = self.system.width_bound * longest + 2
        direct, binned = self._autocorrelation_seconds(count, bins)
        size = 500.0 * bins if binned < direct else 64.0 * min(count, 256) * self.system.dimension
        return self._preparation + Cost(min(direct, binned) * len(self.observables), size)

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return self._preparation + (Cost(0.01, 0) if self._sample(caps) else self._table_cost(caps))

    def snapshot_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        """The result is left out: it is checked once the dimension is known."""
        return self._preparation + self._table_cost(caps) + Cost(0, 48.0 * self.system.dimension**2)

    def _batches(self, count: int) -> list[slice]:
        step = max(1, _BATCH // self.system.dimension**2)
        return [slice(start, start + step) for start in range(0, count, step)]

    def _sample(self, caps: np.ndarray) -> int | None:
        """How many eigenstates of a tile should prove the caps, if that is far from all."""
        sample = int(4 * np.sqrt(len(caps) * float(caps.max()))) + 32
        return sample if 2 * sample < max(self.system.blocks.widths) else None

    def _autocorrelation_seconds(self, count: int, bins: float) -> tuple[float, float]:
        """For e(t)† P e(t) as a matrix product, and for binned moments."""
        direct = count * (4 * self.entries / _FLOPS + 4e-8 * self.system.dimension)
        binned = 2e-9 * self.entries + bins * (1e-9 * count + 5e-8 * len(self.pairs)) + 2e-5
        return direct, binned if bins < _MOST_BINS else np.inf

    @cached_property
    def _itemsize(self) -> int:
        return max(
            each.matrix.dtype.itemsize for each in (self.system.hamiltonian, *self.observables)
        )

    @cached_property
    def _largest(self) -> int:
        widths = self.system.blocks.widths
        return max(widths[a] * widths[b] for a, b in self.pairs)

    @cached_property
    def _transform_seconds(self) -> float:
        width = max(self.system.blocks.widths)
        return 4 * self.entries * width * (self._itemsize / 8) ** 2 / _FLOPS

    @cached_property
    def _preparation(self) -> Cost:
        """Diagonalising, and holding the observables in the eigenbasis."""
        blocks, count = self.system.blocks, len(self.observables)
        widths, itemsize = np.array(blocks.widths, float), 8 if self.system.is_real else 16
        held = count * sum(widths[a] * widths[b] for a, b in self.pairs)
        working = self._itemsize * (held + 2.0 * self._largest)
        working += 48.0 * max(O.matrix.nnz for O in self.observables)
        seconds = count * self._transform_seconds / 2
        if self.system.is_diagonalised:
            return Cost(seconds, working)
        seconds += 8e-11 * (itemsize / 8) ** 2 * (blocks.sizes.astype(float) ** 3).sum()
        lapack = 4 * itemsize * widths.max() ** 2 + 40.0 * self.system.hamiltonian.matrix.nnz
        return Cost(seconds, itemsize * (widths**2).sum() + max(working, lapack))

    def _table_cost(self, caps: np.ndarray) -> Cost:
        elements, count = self.entries / 2, len(caps)
        size = elements * (50 + count * (2 * self._itemsize + 8))
        if count > 1:
            literal = min(gram_schmidt.capacity(caps, self.allowed), splitting.LITERAL_LIMIT)
            size += elements * (50 + 4 * count * self._itemsize) + Basis.bytes(2 * literal, literal)
        return Cost(count * (self._transform_seconds / 2 + 1e-7 * elements), size)
