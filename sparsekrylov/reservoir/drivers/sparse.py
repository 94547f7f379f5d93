"""The reservoir without diagonalisation: the whole density matrix goes to each sample time."""

from functools import cached_property

import numpy as np
from scipy import sparse

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.motion import Motion
from sparsekrylov.dynamics.whole_motion import Readers
from sparsekrylov.reservoir.channels.replacement import with_inputs
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.encoding import density


class SparseDriver(Driver):
    """The vectorised density matrix moves as its dynamics says, whichever kind that is.

    For a Hamiltonian that is `expm_multiply`: Al-Mohy and Higham, SIAM J. Sci. Comput. 33, 488
    (2011).
    """

    def advance(self, M: np.ndarray, u: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        setup, size = self.setup, self.setup.system.dimension
        times = [self.clock.T] if out is None else self.clock.times
        for step, E in enumerate(density(setup.encoding.states(u))):
            x = with_inputs(setup, E, M)
            for j, time in enumerate(np.diff(times, prepend=0)):
                x = self._evolve(x, time)
                if out is not None:
                    out[step, j :: len(times)] = self._observables @ x
            M = setup.without_inputs(x.reshape(size, size))
        return M

    def cost(self, steps: int) -> Cost:
        stops, time = steps * len(self.clock.times), steps * self.clock.T
        system = self.setup.system
        return system.motion_cost(None, stops, time) + Cost(0, 24.0 * system.dimension**2)

    def _evolve(self, x: np.ndarray, time: float) -> np.ndarray:
        motion, index = self._motion
        x[index] = motion.advance_state(x[index], time)
        return x

    @cached_property
    def _motion(self) -> tuple[Motion, np.ndarray]:
        """And where each entry of its vector lies in the matrix."""
        motion = self.setup.system.motion()
        return motion, motion.positions()

    @cached_property
    def _observables(self) -> sparse.csr_array:
        return Readers([O.matrix / O.rms for O in self.setup.observables]).rows
