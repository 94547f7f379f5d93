"""The Lanczos chain of a state, from its weights |<E|state>|^2 on the energies of H."""

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import RESOLUTION
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import (
    Certify,
    FindsStateCoefficients,
    FindsThermofieldCoefficients,
    HasChain,
)
from sparsekrylov.engines.coefficients import Coefficients, graded_errors
from sparsekrylov.engines.spectral.measure import chains
from sparsekrylov.linalg.blocks import least_tile_bytes
from sparsekrylov.linalg.jacobi import FAINTEST_WEIGHT, SpectralMeasure

_NO_RESIDUE = 1e-80  # a weight this faint is not what rounding leaves of a zero, even squared


class _OnEnergies(HasChain):
    """The Jacobi matrix of a measure on the spectrum of H."""

    method = "spectral"
    system: HamiltonianSystem

    @property
    def radius(self) -> float:
        return self.system.spectrum.width / 2

    @property
    def least_bytes(self) -> float:
        return least_tile_bytes(self.system.dimension)

    def coefficients_cost(self, count: int) -> Cost:
        size = self.system.dimension
        seconds = 2 * costs.ROTATION * size * min(count, size)
        return self.system.diagonalisation_cost(3000.0 * size) + Cost(seconds, 0)

    def _coefficients(
        self, best: SpectralMeasure, other: SpectralMeasure, errors: np.ndarray, count: int
    ) -> Coefficients:
        both, width = chains(self.system, best, other, errors, count), self.system.width
        bounds = len(best.nodes), len(other.nodes)
        return Coefficients(*both, width, *bounds, errors=graded_errors(*both, width))

    def _levels_are_certain(self, raw: SpectralMeasure, count: int) -> bool:
        """Whether it is right that only `count` of the `raw` nodes are left as distinct levels."""
        if count == len(raw.nodes):
            return True
        gaps = np.diff(raw.nodes)
        apart = (gaps > rounding.resolution(self.system)).all()
        small = self.system.has_small_parameter(rounding.SPECTRUM_FAINTEST)
        return not small and bool(apart or rounding.merges_are_real(self.system, gaps))


class SpectralState(_OnEnergies, FindsStateCoefficients):
    """That of the local density of states, less the weights that rounding made.

    A faint amplitude on a symmetry block of its own may be what the user's calculation left of a
    zero. It is taken so only if all the others stand clear of it. Otherwise it is as exact as the
    large ones, as in a cold thermofield double under a diagonal H.
    """

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        raw, mixed, on_block = self._weights()
        for given in [np.ones(1), on_block] if on_block.min() > _NO_RESIDUE else [on_block]:
            clean, errors, certain = self._significant(raw, mixed + given * self.rounding**2)
            if certain:
                break
        other, errors = (clean, errors) if certain else (raw, np.sqrt(on_block) * self.rounding)
        return self._coefficients(clean, other, errors, count)

    def _significant(
        self, raw: SpectralMeasure, variances: np.ndarray
    ) -> tuple[SpectralMeasure, np.ndarray, bool]:
        """The levels with a real weight, their errors, and whether that is certainly all."""
        resolution = rounding.resolution(self.system)
        levels = raw.merged(resolution)
        errors = np.sqrt(SpectralMeasure(raw.nodes, variances, False).merged(resolution).weights)
        clearances = np.sqrt(levels.weights) / (rounding.SIGNIFICANCE * errors)
        clean = levels.select(seen := clearances > 1)
        certain = seen.all() or rounding.stands_clear(
            np.sqrt(clean.weights), clearances[seen].min()
        )
        return clean, errors[seen], certain and self._levels_are_certain(raw, len(clean.nodes))

    def _weights(self) -> tuple[SpectralMeasure, np.ndarray, np.ndarray]:
        """The measure on the blocks that the state occupies.

        Also each amplitude's variance from the eigenvectors, and the weight of its whole block.
        """
        system, spectrum, blocks = self.system, self.system.spectrum, self.system.blocks
        weights, variances = np.empty((2, system.dimension))
        for a, (span, vectors) in enumerate(zip(blocks.tiles, spectrum.vectors, strict=True)):
            part = self.state[blocks.order[span]].conj()
            weights[span] = np.abs(part.real @ vectors + 1j * (part.imag @ vectors)) ** 2
            spread = np.empty((len(vectors), 1))
            rounding.spread(system, a, np.arange(len(vectors)), weights[span, None], spread)
            variances[span] = spread[:, 0] * system.generator.rounding**2
        weights = np.maximum(weights, FAINTEST_WEIGHT)
        on_block = np.bincount(blocks.labels, weights)[blocks.labels]
        occupied = np.isin(blocks.labels, blocks.labels[self.state[blocks.order] != 0])
        order = np.flatnonzero(occupied)[np.argsort(spectrum.energies[occupied])]
        measure = SpectralMeasure(spectrum.energies[order], weights[order], False)
        return measure, variances[order], on_block[order]


class Thermofield(_OnEnergies, FindsThermofieldCoefficients):
    """sum_n exp(-beta E_n / 2) |n>|n>, with H on one copy. Its weights are Boltzmann's."""

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        system, resolution = self.system, rounding.resolution(self.system)
        energies = np.sort(system.spectrum.energies)
        logs = self.inner.log_populations(energies, resolution)
        weights = np.maximum(np.exp(logs), FAINTEST_WEIGHT)
        raw = SpectralMeasure(energies, weights, False).select(logs > -np.inf)
        levels = raw.merged(resolution)
        other = levels if self._levels_are_certain(raw, len(levels.nodes)) else raw
        error = self.inner.population_error(resolution / RESOLUTION)
        return self._coefficients(levels, other, error * np.sqrt(other.weights), count)
