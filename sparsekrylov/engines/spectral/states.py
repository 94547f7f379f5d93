"""The Lanczos chain of a state, from its weights |<E|state>|^2 on the energies of H."""

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import Certify, FindsStateCoefficients
from sparsekrylov.engines.coefficients import Coefficients
from sparsekrylov.engines.spectral.measure import chains
from sparsekrylov.linalg.blocks import least_tile_bytes
from sparsekrylov.linalg.jacobi import SpectralMeasure


class SpectralState(FindsStateCoefficients):
    """The Jacobi matrix of the local density of states, less the weights that rounding made."""

    method = "spectral"
    system: HamiltonianSystem

    @property
    def radius(self) -> float:
        return self.system.spectrum.width / 2

    @property
    def least_bytes(self) -> float:
        return least_tile_bytes(self.system.dimension)

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        system, resolution = self.system, rounding.resolution(self.system)
        raw, variances = self._weights()
        levels = raw.merged(resolution)
        variances = SpectralMeasure(raw.nodes, variances, False).merged(resolution).weights
        thresholds = rounding.SIGNIFICANCE * np.sqrt(variances)
        seen = levels.weights > thresholds**2
        clean = levels.select(seen)
        sizes, every = np.sqrt(clean.weights), len(raw.nodes)
        certain = seen.all() or rounding.stands_clear(sizes, (sizes / thresholds[seen]).min())
        certain &= len(seen) == every or rounding.merges_are_real(system, np.diff(raw.nodes))
        certain &= len(sizes) == every or not system.has_small_parameter(rounding.SPECTRUM_FAINTEST)
        other, errors = (clean, np.sqrt(variances[seen])) if certain else (raw, self.rounding)
        both = chains(system, clean, other, errors, count)
        return Coefficients(*both, system.width, len(clean.nodes), len(other.nodes))

    def coefficients_cost(self, count: int) -> Cost:
        size = self.system.dimension
        seconds = 2 * costs.ROTATION * size * min(count, size)
        return self.system.diagonalisation_cost(3000.0 * size) + Cost(seconds, 0)

    def _weights(self) -> tuple[SpectralMeasure, np.ndarray]:
        """The measure on the blocks that the state occupies, and each amplitude's variance."""
        system, spectrum, blocks = self.system, self.system.spectrum, self.system.blocks
        weights, variances = np.empty((2, system.dimension))
        for a, (span, vectors) in enumerate(zip(blocks.tiles, spectrum.vectors, strict=True)):
            part = self.state[blocks.order[span]].conj()
            weights[span] = np.abs(part.real @ vectors + 1j * (part.imag @ vectors)) ** 2
            spread = np.empty((len(vectors), 1))
            rounding.spread(system, a, np.arange(len(vectors)), weights[span, None], spread)
            variances[span] = spread[:, 0] * system.generator.rounding**2 + self.rounding**2
        occupied = np.isin(blocks.labels, blocks.labels[self.state[blocks.order] != 0])
        order = np.flatnonzero(occupied)[np.argsort(spectrum.energies[occupied])]
        return SpectralMeasure(spectrum.energies[order], weights[order], False), variances[order]
