"""The spectral engine: in the eigenbasis, O_mn(t) = exp(i (E_m - E_n) t) O_mn."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsekrylov import costs, memory, progress
from sparsekrylov.costs import FLOPS, Cost
from sparsekrylov.dynamics import symmetry
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.capabilities import (
    BuildsBases,
    Certify,
    Correlates,
    Evolves,
    FindsCoefficients,
    FindsDimensions,
    MatrixEngine,
)
from sparsekrylov.engines.coefficients import Coefficients, lanczos_phases
from sparsekrylov.engines.spectral import correlation, measure, shares
from sparsekrylov.engines.spectral.frequencies import Frequencies
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.linalg.lanczos import lanczos

BATCH_ENTRIES = 2**18  # array entries that are worked on at once
_LONG_CHAIN = 2000  # coefficients, from which their time repays a look for symmetries
_SNAPSHOT_BYTES, _LANCZOS_BYTES = 48, 8  # for a coordinate of a basis: in its QR, or just stored


class Eigenbasis(MatrixEngine[ClosedSystem], Evolves, Correlates, FindsDimensions, BuildsBases):
    """Observables in the eigenbasis of a closed system, block by block.

    The Krylov space of one observable has a dimension for each distinct Bohr frequency on which it
    has weight. How several observables share their space depends on the times of the snapshots,
    and is left to the subclasses.
    """

    method = "spectral"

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
        return rounding.resolution(self.system)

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

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = correlation.evaluate(self.system, self.tiles[k], self.tiles[l], times)
        return values, np.zeros(len(times))

    def dimensions(self, caps: np.ndarray) -> Bracket:
        sample = self._sample(caps)
        if sample:
            projection = Frequencies(self.system, self.observables, self.tiles, sample)
            lower = self._shares(projection, caps).lower
            if (lower >= caps).all():
                return Bracket.within(lower, self.allowed)
            job = "resolving every Bohr frequency"
            memory.require(self._table_cost(caps).bytes, job)
        table = self.frequencies
        found = self._shares(table, caps)
        return Bracket(found.lower, found.upper + table.dimension_bound - table.dimension)

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        found = self.dimensions(np.minimum(caps, most))
        counts = np.minimum(found.lower, most)
        size = self._affordable(min(int(counts.sum()), most))
        return self._operators(self._snapshot_coordinates(counts, size)), found

    def evolve_cost(self, times: np.ndarray) -> Cost:
        seconds = self._transform_seconds * (1 if self.system.is_real else 2)
        seconds += costs.ARRAY_PASS * self.entries
        batch = min(len(times) * self.entries, max(BATCH_ENTRIES, self.entries))
        tile = max(self._largest, batch * self._largest / self.entries)
        return self._prepared(Cost(len(times) * seconds, 16.0 * batch + self._restoring * tile))

    def correlation_cost(self, count: int, longest: float) -> Cost:
        one = correlation.cost(self.system, self.pairs, count, longest)
        return self._prepared(Cost(one.seconds * len(self.observables), one.bytes))

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return self._prepared(self._table_cost(caps, self._sample(caps)))

    def basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        return self._basis_cost(caps, most, _SNAPSHOT_BYTES)

    def _basis_cost(self, caps: np.ndarray, most: int, coordinate: float) -> Cost:
        """Without a limit, the result is checked only once the dimension is known."""
        size = min(most, self.allowed) if most < UNCAPPED else 1
        seconds = size * (self._transform_seconds + costs.BASIS_ENTRY * self.system.dimension**2)
        need = self._basis_bytes(size, self._unforbidden * self.allowed, coordinate)
        result = Cost(seconds, need, advice="lower max_dimension")
        return self._prepared(self._table_cost(caps) + result)

    @abstractmethod
    def _shares(self, table: Frequencies, caps: np.ndarray) -> Bracket:
        """Each observable's share of the table's dimension, counted at least as far as its cap."""

    @abstractmethod
    def _snapshot_coordinates(self, counts: np.ndarray, size: int) -> np.ndarray:
        """The first `size` basis vectors in frequency coordinates, given the shares."""

    def _operators(self, coordinates: np.ndarray) -> np.ndarray:
        table, out = self.frequencies, self._new_operators(len(coordinates))
        for batch in self._batches(len(out)):
            tiles = table.operators(table.components.to_complex(coordinates[batch]))
            self.system.spectrum.out_of_eigenbasis(tiles, out[batch])
        return out

    def _affordable(self, size: int, coordinate: float = _SNAPSHOT_BYTES) -> int:
        need = self._basis_bytes(size, self.frequencies.dimension, coordinate)
        memory.require(need, f"a basis of {size} operators", advice="set a smaller max_dimension")
        return size

    def _basis_bytes(self, size: int, dimension: float, coordinate: float) -> float:
        """`coordinate` is the peak for each entry of the basis in frequency coordinates."""
        operator = 16.0 * self.system.dimension**2
        return size * max(operator + 8.0 * dimension, coordinate * dimension) + 5 * operator

    def _batches(self, count: int) -> list[slice]:
        step = max(1, BATCH_ENTRIES // self.system.dimension**2)
        return [slice(start, start + step) for start in range(0, count, step)]

    def _sample(self, caps: np.ndarray) -> int | None:
        """How many eigenstates of a tile should prove the caps, if that is far from all.

        s eigenstates have s^2 elements between them, and snapshots that are independent there are
        independent. This many give some sixteen elements for each dimension that is wanted.
        """
        sample = int(4 * np.sqrt(len(caps) * float(caps.max()))) + 32
        return sample if 2 * sample < max(self.system.blocks.widths) else None

    @cached_property
    def _itemsize(self) -> int:
        return max(each.dtype.itemsize for each in (self.system.generator, *self.observables))

    @cached_property
    def _unforbidden(self) -> float:
        """The share of the elements in the eigenbasis that no selection rule sets to zero."""
        if len(self.system.blocks.sizes) > 1:
            return 1.0
        group = self.system.symmetry_groups[0]
        return 1 / symmetry.selection_rules([O.array for O in self.observables], group)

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
        transforming = 2.0 * self._itemsize * self._largest
        transforming += max(
            min(48.0 * O.stored, 3.0 * O.dtype.itemsize * O.dimension**2) for O in self.observables
        )
        before = self.system.diagonalisation_cost(
            held + max(transforming, job.bytes + transforming / 2)
        )
        seconds = before.seconds + count * self._transform_seconds / 2 + job.seconds
        return replace(job, seconds=seconds, bytes=before.bytes)

    def _table_cost(self, caps: np.ndarray, sample: int | None = None) -> Cost:
        widths = [min(width, sample or width) for width in self.system.blocks.widths]
        elements = sum(widths[a] * widths[b] / (1 + (a == b)) for a, b in self.pairs)
        count = len(caps)
        kept = 66 + (60 + 5 * count * self._itemsize) * (count > 1)
        size = elements * (count * (2 * self._itemsize + 8) + self._unforbidden * kept)
        return Cost(count * costs.MATRIX_ELEMENT * elements, size)


class Spectral(Eigenbasis, FindsCoefficients):
    """In continuous time: snapshots at generic times, and the Lanczos chain of the Liouvillian."""

    @property
    def radius(self) -> float:
        return self.system.spectrum.width

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        # Frequency coordinates hold nothing but the Krylov space, so rounding cannot leak out.
        found, parts = self.dimensions(caps), self.frequencies.components
        size = self._affordable(min(parts.dimension, most), _LANCZOS_BYTES)
        rates = 1j * parts.frequency / (self.radius or 1)

        def apply(x: np.ndarray) -> np.ndarray:
            return parts.to_real(rates * parts.to_complex(x))

        vectors = lanczos(apply, parts.to_real(parts.values[:, 0]), size - 1, size)[1]
        return lanczos_phases(self._operators(vectors)), found

    def lanczos_basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        return self._basis_cost(caps, most, _LANCZOS_BYTES)

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        O, tiles = self.observables[0], self.tiles[0]
        return measure.operator_coefficients(
            self.system, O, tiles, self.frequencies, count, certify
        )

    def coefficients_cost(self, count: int) -> Cost:
        nodes = self.allowed * (self.allowed_share if min(count, self.allowed) > _LONG_CHAIN else 1)
        rotations = nodes * min(count, nodes / 2) / 2
        chain = Cost(costs.ROTATION * rotations, 64.0 * self._unforbidden * self.entries)
        return self._prepared(self._table_cost(np.array([count])) + chain)

    def _shares(self, table: Frequencies, caps: np.ndarray) -> Bracket:
        return shares.split_dimension(table, caps)

    def _snapshot_coordinates(self, counts: np.ndarray, size: int) -> np.ndarray:
        parts = self.frequencies.components
        rounds, members = np.nonzero(np.arange(min(counts.max(), size))[:, None] < counts)
        times = np.fromiter(shares.generic_times(parts.frequency), float, size)[rounds[:size]]
        turned = np.exp(1j * np.outer(times, parts.frequency)) * parts.values.T[members[:size]]
        # These snapshots are known to be independent, so their Gram-Schmidt is a QR factorisation.
        Q, R = np.linalg.qr(parts.to_real(turned).T)
        return (Q * np.where(R.diagonal() < 0, -1, 1)).T
