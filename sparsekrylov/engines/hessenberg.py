"""Arnoldi's matrix of one observable, for dynamics that have no Lanczos chain.

The process runs twice, the second time with other rounding errors. The difference is the error.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sparsekrylov import costs, progress
from sparsekrylov.costs import Cost
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import MatrixEngine
from sparsekrylov.engines.coefficients import SAFETY
from sparsekrylov.engines.spectral.arnoldi import SpectralArnoldi
from sparsekrylov.linalg import hessenberg_packets
from sparsekrylov.linalg.arnoldi import Hessenberg
from sparsekrylov.linalg.bessel import series_degree
from sparsekrylov.linalg.gram_schmidt import length
from sparsekrylov.linalg.lanczos import Product

Process = tuple[Product, np.ndarray]  # a product, and the vector on which it starts
_ROUNDINGS = 10  # that the perturbed run adds to the start, and to each product
# Relative to the matrix: a residual that is surely rounding, and the most that the two runs may
# differ by where the space is seen to close.
_FLOOR, _BLURRED = 1e-14, 1e-7
_LOST = 1e-3  # a relative difference from which both runs may have left the Krylov space
_PHASE_ERROR = 0.1  # of the resolution: what rounding does to a phase in one step
_SLOW_DIAGONALISATION = 1024  # the dimension from which a few steps compete with it on time
_LONG_VECTOR = 1024  # entries, above which a look for symmetries is quick beside the job
_MARGIN = 1.5  # on the degree of the series, since the error counts relative to a decayed operator


class ArnoldiMatrices:
    """Those of a process and of its perturbed copy, with up to `most` columns.

    The Krylov dimension is at most `allowed`, or exactly that if it is `known`.
    """

    def __init__(
        self, ours: Process, perturbed: Process, most: int, allowed: int, known: bool = False
    ) -> None:
        self.most, self._allowed, self._known = min(most, allowed), allowed, known
        self._runs = [Hessenberg(*each, self.most) for each in (ours, perturbed)]
        self.size, self.closed, self.scale = 0, False, 0.0

    def grow(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Both, with `size` columns unless the space closes sooner. Then the last row is 0."""
        ours, other = self._runs
        for _ in progress.track(range(self.size, min(size, self.most)), "Arnoldi"):
            if self.closed:
                break
            ours.grow()
            other.grow()
            self.size, self.scale = self.size + 1, max(self.scale, length(ours.matrix[:, -1]))
            self.closed = self.size == self._allowed or self._closes()
        if self.closed:
            ours.matrix[-1] = 0
        return ours.matrix, other.matrix

    @property
    def changes(self) -> np.ndarray:
        """For each column, the largest difference between the runs so far."""
        ours, other = (run.matrix for run in self._runs)
        return np.maximum.accumulate(np.abs(ours - other).max(axis=0))

    @property
    def determined(self) -> int:
        """The number of columns for which that difference measures the error."""
        return int(np.count_nonzero(self.changes <= _LOST * self.scale))

    def _closes(self) -> bool:
        ours, other = (run.residual for run in self._runs)
        if self._known or not other.any():
            return not (ours.any() and other.any())
        change = length(ours - other)
        rounded = SAFETY * change if change < _BLURRED * self.scale else 0
        return length(ours) <= rounded + _FLOOR * self.scale


class FindsHessenberg(MatrixEngine[Any]):
    """Gives h_ij = (W_i|G W_j), and the motion of the observable on the basis W."""

    packets: ClassVar[Any] = staticmethod(hessenberg_packets.powers)
    exact_when_cut: ClassVar[bool] = True
    """Whether `sites` gives the packet exactly, so that fewer are not worth a try."""

    @abstractmethod
    def matrices(self, most: int) -> ArnoldiMatrices: ...

    @abstractmethod
    def _products_cost(self, size: int) -> Cost:
        """Of so many products, with what precedes them."""

    def sites(self, longest: float) -> int:
        """How many basis vectors the observable can reach in this time."""
        return int(min(longest + 1, self.allowed))

    def matrices_cost(self, most: int) -> Cost:
        size = min(most, self.allowed)
        stored = 16.0 * (size + 4) * (self._length + size)
        basis = Cost(costs.GRAM_SCHMIDT * size * stored, stored, advice="fewer steps need less")
        return self._products_cost(2 * size) + basis

    @property
    def _length(self) -> int:
        return self.system.dimension**2

    def _on_whole_operators(self, apply: Product, start: np.ndarray, most: int) -> ArnoldiMatrices:
        given = (self.system.generator, *self.system.other_operators, self.observables[0])
        rng, error = np.random.default_rng(0), _ROUNDINGS * max(O.rounding for O in given)

        def changed(x: np.ndarray) -> np.ndarray:
            return rounding.perturbed(x, error * length(x), rng)

        other = (lambda x: changed(apply(changed(x)))), changed(start)
        return ArnoldiMatrices((apply, start), other, most, self.allowed)


class SpectralHessenberg(FindsHessenberg):
    """Under a unitary, in frequency coordinates, from which rounding cannot leak."""

    method = "spectral"

    @cached_property
    def _eigenbasis(self) -> SpectralArnoldi:
        return SpectralArnoldi(self.system, self.observables)

    def matrices(self, most: int) -> ArnoldiMatrices:
        table, rng = self._eigenbasis.frequencies, np.random.default_rng(0)
        parts = table.components
        frequency, sizes = parts.frequency, np.abs(parts.values[:, 0])
        errors, turning = parts.errors / rounding.SIGNIFICANCE, ~parts.self_conjugate
        ours = _turning(frequency, sizes, turning)
        if table.dimension < table.dimension_bound:  # more may hide under the rounding
            frequency, sizes = self._every_element()
            errors, turning = np.full(len(sizes), self.observables[0].rounding), frequency != 0
        shifts = _PHASE_ERROR * table.resolution * rng.uniform(-1, 1, len(sizes)) * turning
        other = _turning(
            frequency + shifts, sizes + errors * rng.uniform(-1, 1, len(sizes)), turning
        )
        return ArnoldiMatrices(ours, other, most, table.dimension, known=True)

    def _every_element(self) -> tuple[np.ndarray, np.ndarray]:
        """The frequencies and sizes of all elements in the eigenbasis, as they were computed."""
        energies, spans = self.system.spectrum.energies, self.system.blocks.tiles
        frequencies, sizes = [], []
        for (a, b), tile in self._eigenbasis.tiles[0].items():
            rows, columns = (
                np.triu_indices(len(tile)) if a == b else np.indices(tile.shape).reshape(2, -1)
            )
            frequencies.append(energies[spans[a]][rows] - energies[spans[b]][columns])
            sizes.append(np.abs(tile[rows, columns]) * np.sqrt(2 - (a == b) * (rows == columns)))
        return np.concatenate(frequencies), np.concatenate(sizes)

    def _products_cost(self, size: int) -> Cost:
        table = self._eigenbasis.dimensions_cost(np.array([self.allowed]))
        return table + Cost(size * (costs.CALL + costs.ARRAY_PASS * self._share * self.entries), 0)

    @property
    def _length(self) -> int:
        """The mean of both runs. The perturbed one may keep what a symmetry forbids."""
        return int(self.entries * (1 + self._share) / 2)

    @property
    def _share(self) -> float:
        return self.allowed_share if self.entries > _LONG_VECTOR else 1


def _turning(frequency: np.ndarray, sizes: np.ndarray, turning: np.ndarray) -> Process:
    """A vector holds a complex number for each frequency, which stays real where not `turning`."""
    phases = np.where(turning, np.exp(1j * frequency), np.cos(frequency))
    return (lambda x: (phases * x.view(complex)).view(float)), sizes.astype(complex).view(float)


class SparseHessenberg(FindsHessenberg):
    """Under a unitary, by products with it."""

    method = "sparse"

    def matrices(self, most: int) -> ArnoldiMatrices:
        motion = self.system.motion(self.observables)
        start = motion.vectorise(self.observables[0].array / self.observables[0].norm)
        return self._on_whole_operators(lambda x: motion.advance(x, 1), start, most)

    def _products_cost(self, size: int) -> Cost:
        fallback = self.system.dimension < _SLOW_DIAGONALISATION or size >= self.allowed
        return self.system.motion_cost(self.observables, size, size) + Cost(0, 0, fallback)


class OpenHessenberg(FindsHessenberg):
    """Under a Lindbladian, by its matrix-free product."""

    method, exact_when_cut = "sparse", False
    packets = staticmethod(hessenberg_packets.exponentials)

    @cached_property
    def allowed(self) -> int:
        return self._length

    @property
    def least_bytes(self) -> float:
        return 64.0 * self._length

    def sites(self, longest: float) -> int:
        if longest == np.inf:
            raise ValueError(
                "an open system has no long-time average, since its operators settle or fade; "
                "give a long finite time"
            )
        return min(int(_MARGIN * series_degree(self.system.width_bound * longest)), self.allowed)

    def matrices(self, most: int) -> ArnoldiMatrices:
        motion = self.system.motion()
        start = motion.vectorise(self.observables[0].array / self.observables[0].norm)
        return self._on_whole_operators(motion.apply, start, most)

    def _products_cost(self, size: int) -> Cost:
        return self.system.motion_cost(None, 1, size / (self.system.width_bound or 1))
