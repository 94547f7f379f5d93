"""The spectral lines of any operator at any temperature, told apart from rounding.

Each element O_mn in the eigenbasis is a line at the frequency E_m - E_n. It is tested against its
own rounding error first, and gets its thermal weight only then. So a line that the temperature
suppresses by a hundred orders of magnitude is kept, and rounding in the ground state is not.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekrylov import memory
from sparsekrylov.dynamics.closed import RESOLUTION, ClosedSystem
from sparsekrylov.dynamics.thermal import InnerProduct
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import Certify
from sparsekrylov.engines.coefficients import Coefficients, graded_errors
from sparsekrylov.engines.spectral import measure
from sparsekrylov.engines.spectral.correlation import Tiles
from sparsekrylov.engines.spectral.frequencies import single_weights, spread_between_blocks
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.linalg.jacobi import FAINTEST_WEIGHT, SpectralMeasure
from sparsekrylov.linalg.storage import dense
from sparsekrylov.operators.operator import Operator

# The best measure, another that rounding allows, and the errors of that one's amplitudes.
_Measures = tuple[SpectralMeasure, SpectralMeasure, np.ndarray]
BYTES_PER_LINE = 180  # at the peak of sorting and merging them
_LARGEST_LOG = 200.0  # of the thermal weight of rounding over that of every real line: no overflow
_NEGLIGIBLE = 1e-10  # a relative error of an operator that is not worth the test for rounding


@dataclass(frozen=True)
class _Lines:
    """Ascending `nodes`. The rows of `sums` are the weights |O_mn|^2 and their variances.

    At a temperature two more rows follow, which are those two times the thermal weight.
    """

    nodes: np.ndarray
    sums: np.ndarray

    def select(self, kept: np.ndarray) -> "_Lines":
        return self if kept.all() else _Lines(self.nodes[kept], self.sums.compress(kept, axis=1))

    def merged(self, resolution: float) -> "_Lines":
        first = np.diff(self.nodes, prepend=-np.inf) > resolution
        lines, later = self.select(first), np.flatnonzero(~first)
        np.add.at(lines.sums.T, later - np.arange(1, len(later) + 1), self.sums[:, later].T)
        return lines


class Transitions:
    """A normalised operator in the eigenbasis. A Hermitian one has only the `tiles` a <= b."""

    def __init__(self, system: ClosedSystem, O: Operator, inner: InnerProduct) -> None:
        self._system, self._operator, self._inner = system, O, inner
        self._tiles = system.spectrum.into_eigenbasis(O.array / O.norm, O.hermitian)
        self._resolution = rounding.resolution(system)
        self._populations = inner.log_populations(system.spectrum.energies, self._resolution)
        self._population_error = inner.population_error(self._resolution / RESOLUTION)

    @cached_property
    def weighted(self) -> tuple[Tiles, float]:
        """The tiles of norm 1 whose plain inner product is the thermal one, and their error."""
        if not self._inner.beta:
            return self._tiles, 0.0
        tiles = {pair: x * np.exp(self._logs(pair) / 2) for pair, x in self._tiles.items()}
        norm, error = self._norm(tiles), self._population_error
        if _NEGLIGIBLE * norm < max(self._operator.rounding, self._system.generator.rounding):
            tiles, doubt = self._weighted_without_rounding()
            norm = self._norm(tiles)
            error += doubt / norm
        for tile in tiles.values():
            tile /= norm
        return tiles, error

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        every, seen = self._lines()
        best, found, upper, complete = self._real_lines(every, seen)
        lower, certified = found, None
        if lower < upper and self._operator.hermitian and self._inner.beta < np.inf:
            certified = certify(lower, upper)
        if certified is not None:
            lower, upper = certified.lower, certified.upper
        if upper == found:
            measures = self._measures(best, best, np.sqrt(best.sums[-1]))
        else:
            measures = self._measures_in_doubt(best, every, seen, complete)
        del every, best
        both = measure.chains(self._system, *measures, min(count, upper - 1))
        width = self._system.width
        errors = graded_errors(*both, width)
        return Coefficients(*both, width, lower, upper, certified=certified, errors=errors)

    # Element by element

    def _logs(self, pair: Pair) -> np.ndarray:
        return self._inner.log_weights(*(self._populations[self._spans[a]] for a in pair))

    @property
    def _spans(self) -> list[slice]:
        return self._system.blocks.tiles

    def _copies(self, pair: Pair) -> int:
        return 2 if self._operator.hermitian and pair[0] != pair[1] else 1

    def _norm(self, tiles: Tiles) -> float:
        return float(sum(self._copies(x) * np.vdot(T, T).real for x, T in tiles.items())) ** 0.5

    @cached_property
    def _spread_between_blocks(self) -> np.ndarray | None:
        return spread_between_blocks(self._system, self._operator, self._tiles)

    def _variances(self, pair: Pair) -> np.ndarray:
        """Of the rounding in each element of a tile."""
        system, (a, b) = self._system, pair
        if (whole := self._spread_between_blocks) is not None:
            rows, columns = self._spans[a], self._spans[b]
            spread, mirror = whole[rows, columns], whole[columns, rows]
        else:
            weights = single_weights(self._tiles[pair])
            spread = mirror = np.empty(weights.shape, np.float32)
            rounding.spread(system, a, np.arange(len(spread)), weights, spread)
            if a != b or not self._operator.hermitian:
                mirror = np.empty(weights.shape[::-1], np.float32)
                rounding.spread(system, b, np.arange(len(mirror)), weights.T, mirror)
        variances = np.multiply(spread + mirror.T, system.generator.rounding**2, dtype=float)
        return np.add(variances, self._operator.rounding**2, out=variances)

    def _allowed(self, pair: Pair) -> np.ndarray:
        """The elements that the symmetry blocks of H leave room for."""
        rows, columns = (self._system.blocks.labels[self._spans[a]] for a in pair)
        return self._joined[rows][:, columns]

    @cached_property
    def _joined(self) -> np.ndarray:
        return dense(self._system.blocks.joined_by(self._operator.array))

    def _relative(self, logs: np.ndarray, largest: float) -> np.ndarray:
        """The thermal weights, in units of that of the heaviest real element."""
        if largest == -np.inf and self._inner.beta == np.inf:
            raise ValueError(
                f"at beta = inf the observable has no norm in the {self._inner.kind!r} inner "
                "product; use a finite beta" + " or inner='standard'" * (self._inner.kind[0] == "w")
            )
        return np.exp(np.minimum(logs - largest, _LARGEST_LOG))

    def _weighted_without_rounding(self) -> tuple[Tiles, float]:
        """Where rounding at low energies could outweigh the real elements. Also the error."""
        memory.require(
            BYTES_PER_LINE * sum(x.size for x in self._tiles.values()), "the test for rounding"
        )
        every, seen = self._lines()
        complete = self._real_lines(every, seen)[-1]
        doubt = every.sums[-1, seen].sum() + (0 if complete else every.sums[-2:, ~seen].sum())
        real = {x: _significant(np.abs(T) ** 2, self._variances(x)) for x, T in self._tiles.items()}
        largest = max(self._logs(x).max(where=kept, initial=-np.inf) for x, kept in real.items())
        tiles = {
            x: self._tiles[x] * kept * np.sqrt(self._relative(self._logs(x), largest))
            for x, kept in real.items()
        }
        return tiles, float(doubt) ** 0.5

    # Line by line

    def _lines(self) -> tuple[_Lines, np.ndarray]:
        """Every element that the blocks allow, and which of them stand above their rounding."""
        parts = [self._elements(pair) for pair in self._tiles]
        nodes, *rows = (
            x[0] if len(x) == 1 else np.concatenate(x) for x in zip(*parts, strict=True)
        )
        del parts
        order = np.argsort(nodes)
        sums = np.empty((4 if self._inner.beta else 2, len(order)))
        for row, out in zip(rows, sums, strict=False):
            row.take(order, out=out, mode="clip")
        del rows
        seen = _significant(sums[0], sums[1])
        if self._inner.beta:
            weights = self._relative(sums[2], sums[2].max(where=seen, initial=-np.inf))
            np.multiply(sums[:2], weights, out=sums[2:])
        if not seen.any():
            raise ValueError("the observable is given too coarsely to tell it from its rounding")
        return _Lines(nodes.take(order), sums), seen

    def _elements(self, pair: Pair) -> list[np.ndarray]:
        """Their frequencies, weights, variances and, at a temperature, log thermal weights.

        For a Hermitian operator, one at a positive frequency stands for its mirror image too.
        """
        O, energies, kept = self._operator, self._system.spectrum.energies, self._allowed(pair)
        nodes = np.subtract.outer(*(energies[self._spans[a]] for a in pair))
        weights = np.square(np.abs(self._tiles[pair]))
        weights += (O.rounding / O.dimension) ** 2
        arrays = [nodes, weights, self._variances(pair)]
        if self._inner.beta:
            arrays.append(self._logs(pair))
            kept &= arrays[-1] > -np.inf
        if O.hermitian and pair[0] == pair[1]:
            kept = np.triu(kept)
            for array in arrays[1:3]:
                array.flat[:: len(array) + 1] /= 2
        arrays = [x.ravel() for x in arrays] if kept.all() else [x[kept] for x in arrays]
        return (
            [np.abs(arrays[0]), 2 * arrays[1], 2 * arrays[2], *arrays[3:]]
            if O.hermitian
            else arrays
        )

    def _real_lines(self, every: _Lines, seen: np.ndarray) -> tuple[_Lines, int, int, bool]:
        """The merged lines that are `seen`, bounds on the grade, and whether the rest are zeros."""
        real = every.select(seen)
        best = real.merged(self._resolution)
        lower, complete = self._dimension(best), bool(seen.all()) or self._stands_clear(best)
        upper = self._most_dimensions(real if complete else every)
        if complete and lower < upper and self._merges_are_real(np.diff(real.nodes)):
            upper = lower
        return best, lower, upper, complete

    def _measures_in_doubt(
        self, best: _Lines, every: _Lines, seen: np.ndarray, complete: bool
    ) -> _Measures:
        """The other measure holds whatever could hide under the rounding or the resolution."""
        levels = np.diff(np.sort(self._system.spectrum.energies))
        apart = self._resolution if self._merges_are_real(levels) else 0.0
        other = (every.select(seen) if complete else every).merged(apart)
        if complete or not apart or not measure.sinks_into_rounding(_clearance(best), seen.mean()):
            return self._measures(best, other, np.sqrt(other.sums[-1]))
        error = measure.least_rounding(self._system, self._operator)
        clear = other.select(other.sums[0] > error**2)
        return self._measures(other, clear, error * np.sqrt(clear.sums[-2] / clear.sums[0]))

    def _measures(self, best: _Lines, other: _Lines, errors: np.ndarray) -> _Measures:
        if self._inner.beta:
            errors += self._population_error * np.sqrt(other.sums[-2])
        return self._measure(best), self._measure(other), errors[self._zero_lines(other) :]

    def _zero_lines(self, lines: _Lines) -> int:
        """1 if the first of these merged lines is its own mirror image, else 0."""
        if not self._operator.hermitian:
            return 0
        return int(lines.nodes[0] <= self._resolution)

    def _dimension(self, lines: _Lines) -> int:
        return (1 + self._operator.hermitian) * len(lines.nodes) - self._zero_lines(lines)

    def _most_dimensions(self, lines: _Lines) -> int:
        """If no two elements share a frequency, except those that are conserved."""
        oscillating = int(np.count_nonzero(lines.nodes))
        return (1 + self._operator.hermitian) * oscillating + (oscillating < len(lines.nodes))

    def _measure(self, lines: _Lines) -> SpectralMeasure:
        weights, zero = np.maximum(lines.sums[-2], FAINTEST_WEIGHT), self._zero_lines(lines)
        symmetric = self._operator.hermitian
        return SpectralMeasure(lines.nodes[zero:], weights[zero:], symmetric, weights[:zero].sum())

    def _stands_clear(self, lines: _Lines) -> bool:
        """Whether the elements that were left out are zeros of a symmetry."""
        if self._system.has_small_parameter(rounding.SPECTRUM_FAINTEST):
            return False
        return rounding.stands_clear(np.sqrt(lines.sums[0]), _clearance(lines))

    def _merges_are_real(self, gaps: np.ndarray) -> bool:
        small = self._system.has_small_parameter(rounding.SPECTRUM_FAINTEST)
        return not small and rounding.merges_are_real(self._system, gaps)


def _significant(weights: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return weights > rounding.SIGNIFICANCE**2 * variances


def _clearance(lines: _Lines) -> float:
    """How many times its threshold the least certain line is."""
    return float((lines.sums[0] / lines.sums[1]).min()) ** 0.5 / rounding.SIGNIFICANCE
