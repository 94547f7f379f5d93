"""The Lanczos recurrence for O = A + iB at infinite temperature, on the real forms of A and B."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.thermal import InnerProduct
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import Certify, FindsAnyCoefficients, MatrixEngine
from sparsekrylov.engines.coefficients import Coefficients
from sparsekrylov.engines.sparse.engine import Sparse
from sparsekrylov.engines.sparse.recurrence import Recurrence, far_from_the_end
from sparsekrylov.operators.non_hermitian import NonHermitian

# Under `auto` it follows a diagonalisation only up to so many entries (10 qubits) and seconds. It
# gains some ten coefficients, and beyond that takes several times the spectral method's time.
_UNASKED_ENTRIES, _UNASKED_SECONDS = 2**20, 10.0


class SparseNonHermitian(MatrixEngine[HamiltonianSystem], FindsAnyCoefficients):
    """It keeps the early coefficients of a local H, which rounding in the eigenbasis spoils."""

    method, accuracy, accurate_steps = "sparse", Sparse.accuracy, Sparse.accurate_steps

    def __init__(
        self, system: HamiltonianSystem, observables: Sequence[NonHermitian], inner: InnerProduct
    ) -> None:
        super().__init__(system, observables)
        self._operator = observables[0]

    @property
    def radius(self) -> float:
        return 2 * self.system.enclosure[1]

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        found = self._recurrence(count).twice(min(count, self.allowed - 1))[0]
        may_miss = self.system.has_small_parameter(rounding.SNAPSHOT_FAINTEST)
        return replace(found, upper=self.allowed) if may_miss else found

    def leading_coefficients(self, count: int, dimension: int = 1) -> Coefficients:
        found = self.coefficients(count, lambda *_: None)
        return replace(far_from_the_end(found, dimension), upper=self.allowed)

    def coefficients_cost(self, count: int) -> Cost:
        """The vectors are complex, but their two parts move in turn, in the same work space."""
        real, work = (self._of_parts.leading_cost(n) for n in (min(count, self.allowed), 0))
        return replace(real, seconds=2 * real.seconds, bytes=2 * real.bytes - work.bytes / 2)

    def leading_cost(self, count: int) -> Cost:
        cost = self.coefficients_cost(count)
        small = self._of_parts.entries <= _UNASKED_ENTRIES
        return replace(cost, unasked=small and cost.seconds < _UNASKED_SECONDS)

    @property
    def _of_parts(self) -> Sparse:
        return Sparse(self.system, [A for _, A in self._operator.parts])

    def _recurrence(self, count: int) -> Recurrence:
        system, O, motion = self.system, self._operator, self._of_parts.motion

        def apply(x: np.ndarray) -> np.ndarray:
            """[H, .], from the motion's i [H, .] on each part."""
            image = np.empty_like(x)
            image.real, image.imag = motion.apply(x.imag.copy()), motion.apply(x.real.copy(), -1.0)
            return image

        start = np.sum([c * motion.vectorise(A.array / O.norm) for c, A in O.parts], 0, complex)
        precision = max(rounding.carried(system, O), system.generator.rounding)
        bounds = system.width_bound, system.norm_bound, precision, self.allowed
        carried = rounding.from_a_change_of_basis(system.generator)
        return Recurrence(apply, start, count + 1, *bounds, carried=carried)
