"""The reservoir without diagonalisation: the whole density matrix goes to each sample time."""

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.floquet import SparseFloquet
from sparsekrylov.engines.flow import Liouvillian
from sparsekrylov.engines.sparse import motion_cost
from sparsekrylov.engines.spectrum import unpack
from sparsekrylov.reservoir.encoding import density
from sparsekrylov.reservoir.setup import Driver


class SparseDriver(Driver):
    """`expm_multiply` on the vectorised density matrix."""

    def advance(self, M: np.ndarray, psi: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        setup, size = self.setup, self.system.dimension
        times = [self.clock.T] if out is None else self.clock.times
        place = np.argsort(setup.layout.ravel())
        for step, E in enumerate(density(psi)):
            x = (np.kron(E.real, M) + np.kron(E.imag, M.T))[np.ix_(place, place)].ravel()
            for j, time in enumerate(np.diff(times, prepend=0)):
                x = self._evolve(x, time)
                if out is not None:
                    out[step, j :: len(times)] = self._observables @ x
            M = setup.without_inputs(x.reshape(size, size))
        return M

    def cost(self, steps: int) -> Cost:
        size, tiles = self.system.dimension, len(self.system.blocks.tiles)
        stops, time = steps * len(self.clock.times), steps * self.clock.T
        return motion_cost(self.system, tiles**2, size**2, stops, time) + Cost(0, 24.0 * size**2)

    def _evolve(self, x: np.ndarray, time: float) -> np.ndarray:
        flow, index = self._flow
        x[index] = flow.advance(x[index], -time)  # a state moves against the operators
        return x

    @cached_property
    def _flow(self) -> tuple[Liouvillian, np.ndarray]:
        """And where each entry of its vector lies in the matrix."""
        blocks = self.system.blocks
        pairs = list(combinations_with_replacement(range(len(blocks.tiles)), 2))
        flow = Liouvillian(self.system, [(a, b) for a, b in pairs])
        index = np.empty(flow.length, np.intp)
        for (a, b), part in flow.parts(index).items():
            rows, columns = blocks.order[blocks.tiles[a]], blocks.order[blocks.tiles[b]]
            np.add.outer(rows * blocks.dimension, columns, out=part)
        return flow, index

    @cached_property
    def _observables(self) -> sparse.coo_array:
        scaled = (O.matrix / O.rms for O in self.setup.observables)
        rows = [(O.real + O.imag).reshape(1, -1) for O in scaled]
        return sparse.vstack(rows, format="csr")


class SparseFloquetDriver(SparseDriver):
    """Products with U itself."""

    def cost(self, steps: int) -> Cost:
        return self._engine.evolve_cost(np.array([steps * self.clock.T]))

    def _evolve(self, x: np.ndarray, time: float) -> np.ndarray:
        M = x.reshape(self.system.dimension, -1)
        rho = next(self._engine.trajectory(unpack(M, M), np.array([-time])))
        return (rho.real + rho.imag).ravel()

    @cached_property
    def _engine(self) -> SparseFloquet:
        return SparseFloquet(self.system, self.setup.observables)
