"""The spectral engine where time comes in steps, so that snapshots are powers of one map."""

import numpy as np

from sparsekrylov.engines.algorithm_one import Bracket, most_vectors, span_powers
from sparsekrylov.engines.spectral.components import Components
from sparsekrylov.engines.spectral.engine import Eigenbasis
from sparsekrylov.engines.spectral.frequencies import Frequencies
from sparsekrylov.linalg.arnoldi import Arnoldi
from sparsekrylov.linalg.lanczos import Product

_MOST_VECTORS = 2500  # that are orthogonalised in frequency space, which takes about a minute
_PHASE_ERROR = 0.1  # of the resolution: what rounding does to a phase in one step


class SpectralArnoldi(Eigenbasis):
    """Algorithm 1 by Arnoldi's process in frequency coordinates, where a step turns phases."""

    several_lanczos = True

    def lanczos_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        return self.snapshot_basis(caps, most)

    def _shares(self, table: Frequencies, caps: np.ndarray) -> Bracket:
        parts = table.components
        if len(caps) == 1 or not parts.dimension:
            return Bracket.within(np.full(len(caps), parts.dimension), parts.dimension)
        size = most_vectors(caps, parts.dimension)
        whole = size * parts.dimension <= _MOST_VECTORS**2
        if not whole:  # the clearest rows give a lower bound
            size = size if size <= _MOST_VECTORS else _MOST_VECTORS // 4
            parts = parts.select(np.sort(parts.clearest_first()[: 2 * size]), slice(None))
        parts, rng = parts.balanced(), np.random.default_rng(0)
        starts = parts.to_real(parts.values.T)
        errors = parts.to_real((1 + 1j) * parts.errors) * rng.uniform(-0.5, 0.5, starts.shape)
        both = np.array([starts, starts + errors]) / np.linalg.norm(starts, axis=1).max()
        size, error = min(size, parts.dimension), _PHASE_ERROR * self.resolution
        found = span_powers(_step(parts), both[0], both[1], error, caps, size, parts.dimension)[1]
        return found if whole else Bracket.within(found.lower, table.components.dimension)

    def _snapshot_coordinates(self, counts: np.ndarray, size: int) -> np.ndarray:
        parts, left = self.frequencies.components, counts.copy()
        run = Arnoldi(_step(parts), parts.to_real(parts.values.T), size)
        while not run.finished:
            k, residual = run.candidate()
            left[k] -= 1
            run.accept(k, residual, last=left[k] <= 0)
        return run.vectors


def _step(parts: Components) -> Product:
    phases = np.exp(1j * parts.frequency)
    return lambda x: parts.to_real(phases * parts.to_complex(x))
