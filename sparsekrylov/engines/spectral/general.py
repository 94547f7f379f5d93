"""The spectral engine at a temperature, and for operators that are not Hermitian."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import FLOPS, Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.dynamics.thermal import InnerProduct
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import (
    Broadens,
    Certify,
    CorrelatesAnyOperators,
    FindsThermalCoefficients,
    MatrixEngine,
)
from sparsekrylov.engines.coefficients import Coefficients, relative_error
from sparsekrylov.engines.spectral import correlation
from sparsekrylov.engines.spectral.lines import BYTES_PER_LINE, Transitions
from sparsekrylov.linalg import gauss_transform
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.linalg.storage import DENSE
from sparsekrylov.operators.operator import Operator

_WEIGHTING_BYTES = 32  # for each entry of a tile, at the peak of giving it its thermal weights
_LINE_BYTES = (125, 145)  # for a line of a non-Hermitian operator, without and with a temperature


class SpectralGeneral(
    MatrixEngine[ClosedSystem], FindsThermalCoefficients, CorrelatesAnyOperators, Broadens
):
    """Both thermal inner products are weights on the elements in the eigenbasis."""

    method = "spectral"

    def __init__(
        self, system: ClosedSystem, observables: Sequence[Operator], inner: InnerProduct
    ) -> None:
        super().__init__(system, observables)
        self.inner = inner

    @cached_property
    def transitions(self) -> list[Transitions]:
        return [Transitions(self.system, O, self.inner) for O in self.observables]

    @property
    def resolution(self) -> float:
        return rounding.resolution(self.system)

    @property
    def radius(self) -> float:
        return self.system.spectrum.width

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        return self.transitions[0].coefficients(count, certify)

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (A, first), (B, second) = (self.transitions[j].weighted for j in (k, l))
        hermitian = [self.observables[j].hermitian for j in (k, l)]
        if hermitian[0] != hermitian[1]:
            A, B = (_mirrored(x) if half else x for x, half in zip((A, B), hermitian, strict=True))
        values = correlation.evaluate(self.system, A, B, times, all(hermitian))
        return values, np.full(len(times), min(relative_error(np.array(first + second)), 2))

    def broadened(self, omega: np.ndarray, width: float) -> tuple[np.ndarray, float]:
        tiles, error = self.transitions[0].weighted
        energies, spans = self.system.spectrum.energies, self.system.blocks.tiles
        # A Hermitian operator has half of its tiles, and the others are their mirror image.
        mirrored = self.observables[0].hermitian
        parts = [
            gauss_transform.Lines(
                tile, energies[spans[a]], energies[spans[b]], 0.5 if mirrored and a == b else 1
            )
            for (a, b), tile in tiles.items()
        ]
        points = np.append(omega, -omega) if mirrored else omega
        values = gauss_transform.of_differences(parts, points, width)
        return values.reshape(1 + mirrored, -1).sum(axis=0), 2 * error

    def coefficients_cost(self, count: int) -> Cost:
        lines = self._elements / (2 if self.observables[0].hermitian else 1)
        seconds = lines * (2 * costs.MATRIX_ELEMENT + costs.ROTATION * min(count, lines))
        each = BYTES_PER_LINE if lines < self._elements else _LINE_BYTES[bool(self.inner.beta)]
        return self._prepared(Cost(seconds, each * lines), weighted=False)

    def correlation_cost(self, count: int, longest: float) -> Cost:
        return self._prepared(correlation.cost(self.system, self._pairs, count, longest))

    def broadening_cost(self, count: int, width: float) -> Cost:
        size = gauss_transform.peak_bytes(self._elements, self.system.width_bound, width)
        seconds = costs.ARRAY_PASS * self._elements + costs.CALL * count * len(self._pairs)
        return self._prepared(Cost(seconds, size + 80.0 * count))

    @cached_property
    def _pairs(self) -> list[Pair]:
        """The pairs of tiles, in either order, on which any observable has entries."""
        blocks = self.system.blocks
        if len(blocks.tiles) == 1:
            return [(0, 0)]
        found = (blocks.pairs([O.array], hermitian=False) for O in self.observables)
        return sorted(set().union(*found))

    @cached_property
    def _elements(self) -> int:
        widths = self.system.blocks.widths
        return sum(widths[a] * widths[b] for a, b in self._pairs)

    def _prepared(self, job: Cost, weighted: bool = True) -> Cost:
        """The job, after diagonalising and with the observables held in the eigenbasis."""
        system, count = self.system, len(self.observables)
        itemsize = max(each.dtype.itemsize for each in (system.generator, *self.observables))
        largest = max(system.blocks.widths)
        held = itemsize * count * self._elements * (2 if weighted and self.inner.beta else 1)
        filled = any(O.stored > DENSE * O.dimension**2 for O in self.observables)
        entry = max((4 if filled else 2) * itemsize, _WEIGHTING_BYTES * bool(self.inner.beta))
        before = system.diagonalisation_cost(held + max(job.bytes, entry * largest**2))
        transform = 2 * count * self._elements * largest * (itemsize / 8) ** 2 / FLOPS
        return Cost(before.seconds + transform + job.seconds, before.bytes)


def _mirrored(tiles: correlation.Tiles) -> correlation.Tiles:
    """All the tiles of a Hermitian matrix."""
    return {(b, a): tile.conj().T for (a, b), tile in tiles.items() if a != b} | tiles
