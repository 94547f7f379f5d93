"""The input replaces some sites, and then the whole system evolves unitarily.

This is the reservoir of Fujii and Nakajima, Phys. Rev. Applied 8, 024030 (2017):
sigma -> Tr_inputs[U (E(u) x sigma) U†], where E(u) encodes the input and sigma is the rest.
"""

from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.real_form import unpack
from sparsekrylov.engines.capabilities import Evolves
from sparsekrylov.engines.registry import offering
from sparsekrylov.linalg.storage import product
from sparsekrylov.reservoir.channels import trajectories
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.replacement import expectation_rows
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.drivers.sparse import SparseDriver
from sparsekrylov.reservoir.drivers.spectral import SpectralDriver
from sparsekrylov.reservoir.encoding import Encoding
from sparsekrylov.reservoir.setup import Clock, Setup


class UnitaryChannel(Channel):
    def __init__(self, setup: Setup, clock: Clock) -> None:
        super().__init__(setup, clock)
        self.system: Any = setup.system  # which has a spectrum, since this channel applies

    @staticmethod
    def applies(setup: Setup) -> bool:
        """To any dynamics that offers energies and orthonormal eigenvectors."""
        return hasattr(type(setup.system), "spectrum")

    @property
    def expansion(self) -> Encoding:
        return self.setup.encoding

    @property
    def terms(self) -> int:
        return self.setup.q**2

    def drivers(self) -> dict[str, Driver]:
        return {"spectral": SpectralDriver(self), "sparse": SparseDriver(self)}

    def preparation_cost(self, working: float) -> Cost:
        return self.system.diagonalisation_cost(working)

    def warm_start(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        found = None
        if self.warming_seconds(steps) and memory.fits(64.0 * self.dimension**2):
            found = trajectories.stationary_state(self.propagator(), self.expansion, steps, rng)
        return self.start() if found is None else found

    def warming_seconds(self, steps: int) -> float:
        return trajectories.seconds(self.setup.q, self.setup.d, steps)

    def propagator(self) -> np.ndarray:
        """U[a, i, b, j]: exp(-iHT) from input state a and rest j, to input state b and rest i."""
        spectrum, layout, T = self.system.spectrum, self.setup.layout, self.clock.T
        place, (q, d) = np.argsort(layout.ravel())[spectrum.blocks.order], layout.shape
        U = np.zeros((q * d, q * d), complex)
        for span, vectors in zip(spectrum.blocks.tiles, spectrum.vectors, strict=True):
            phased = vectors.conj().T * np.exp(-1j * T * spectrum.energies[span])[:, None]
            U[np.ix_(place[span], place[span])] = product(vectors, np.ascontiguousarray(phased))
        return U.reshape(q, d, q, d).transpose(2, 1, 0, 3)

    def step_maps(self) -> np.ndarray:
        """Each entry of the next state is an observable like any other."""
        U, (q, d) = self.propagator(), self.setup.layout.shape
        units = np.eye(d * d).reshape(-1, d, d)
        forward = U.transpose(1, 2, 0, 3).reshape(d, q * q * d)
        images = (unpack(units, units).reshape(-1, d) @ forward).reshape(d * d, q * d, q * d)
        operators = forward.reshape(q * d, q * d).conj().T @ images
        return np.ascontiguousarray(expectation_rows(self.setup, operators).swapaxes(0, 1))

    def feature_maps(self, dtype: np.dtype) -> np.ndarray:
        """From the observables in the Heisenberg picture, at each sample time."""
        setup, order = self.setup, self.setup.layout.ravel()
        R, row = np.empty((self.width, setup.encoding.components.sum(), setup.d**2), dtype), 0
        for O in setup.observables:
            engine = offering(self.system, (Evolves,), [O])["spectral"]
            for stack in engine.evolve(self.clock.times):
                if (np.diff(order) < 0).any():
                    stack = stack[:, order[:, None], order]
                np.divide(expectation_rows(setup, stack), O.rms, out=R[row : row + len(stack)])
                row += len(stack)
        return R
