"""Open systems: the master equation of Lindblad, Commun. Math. Phys. 48, 119 (1976)."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.driven import DrivenOpen
from sparsekrylov.dynamics.lindbladian import Dissipator, Lindbladian
from sparsekrylov.dynamics.open_motions import ChebyshevMotion
from sparsekrylov.dynamics.system import Dynamics, System, as_hamiltonian
from sparsekrylov.operators.convert import is_pauli_text
from sparsekrylov.operators.jumps import as_jumps, listed_jumps, site_jumps
from sparsekrylov.operators.observables import common_basis, on_sites
from sparsekrylov.operators.operator import Operator


class Lindblad(Dynamics):
    """Stands where H does: d rho/dt = -i [H, rho] + sum_J (J rho J† - {J†J, rho} / 2).

    Observables move by the adjoint. The `jumps` J carry their rates, as QuTiP's `c_ops` do. Each is
    any operator, Hermitian or not, or Pauli strings as in "0.3 X0 - 0.3j Y0".
    `dephasing=g` adds sqrt(g) Z on each site, and `decay=g` adds sqrt(g) (X - iY) / 2, which takes
    Z = +1 to Z = -1. Either may also be a list with a rate for each site.

    >>> import sparsekrylov as sk
    >>> qubit = sk.Lindblad([[1, 0], [0, -1]], decay=np.log(2))
    >>> sk.evolve(qubit, "Z0", 1).real.round(12) + 0
    array([[ 0.,  0.],
           [ 0., -1.]])
    """

    memory_limit: float | None = None

    @memory.capped
    def __init__(self, H: Any, jumps: Any = None, dephasing: Any = 0, decay: Any = 0) -> None:
        self.hamiltonian = system = as_hamiltonian(H, "Lindblad")
        self.memory_limit, size, given = system.memory_limit, system.dimension, listed_jumps(jumps)
        self.basis = basis = common_basis(system.basis, size, given)
        shortcuts = site_jumps("dephasing", dephasing, size, basis)
        shortcuts += site_jumps("decay", decay, size, basis)
        self.jumps = [Operator(*each) for each in as_jumps(given, size, basis)]
        self.jumps += map(Operator, shortcuts)
        if basis is None and (shortcuts or any(map(is_pauli_text, given))):
            self.basis = (2,) * round(system.qubits)  # as those jumps have taken it

    def __repr__(self) -> str:
        return f"Lindblad(dimension={self.hamiltonian.dimension}, jumps={len(self.jumps)})"

    @staticmethod
    def system_class() -> type[System]:
        return LindbladSystem


class LindbladSystem(System):
    """Its `generator` is H. Operators move forward in time only, and their norms change."""

    description = "a Lindblad, whose operators decay"
    engines = ("open chebyshev", "open dense", "open sparse", "open modular", "open hessenberg")
    keeps_norms = False

    def _read(self, lindblad: Lindblad) -> None:
        self.hamiltonian, self.jumps = lindblad.hamiltonian, lindblad.jumps
        self.generator, self.basis = self.hamiltonian.generator, lindblad.basis
        self.memory_limit = lindblad.memory_limit

    def __repr__(self) -> str:
        return f"System(dimension={self.dimension}, Lindblad, jumps={len(self.jumps)})"

    def observable(self, O: Any, name: str = "observable") -> Operator:
        return super().observable(on_sites(O, self.dimension, self.basis, name), name)

    @property
    def other_operators(self) -> list[Operator]:
        return self.jumps

    @property
    def rounding(self) -> float:
        """The relative precision of the least precise operator."""
        return max(each.rounding for each in (self.generator, *self.jumps))

    @cached_property
    def dissipator(self) -> Dissipator:
        return Dissipator([J.matrix for J in self.jumps], self.dimension)

    def lindbladian(self) -> Lindbladian:
        return Lindbladian(self.hamiltonian, self.dissipator)

    @property
    def width_bound(self) -> float:
        return self.hamiltonian.width_bound - self.dissipator.lowest

    @property
    def norm_bound(self) -> float:
        return self.hamiltonian.norm_bound - self.dissipator.lowest

    def times(self, values: Any, name: str) -> np.ndarray:
        times = super().times(values, name)
        arguments.expect(times >= 0, times, name, "at least 0, since dissipation cannot be undone")
        return times

    def motion(self, observables: Sequence[Operator] | None = None) -> ChebyshevMotion:
        return ChebyshevMotion(self.lindbladian())

    def motion_cost(
        self, observables: Sequence[Operator] | None, stops: float, time: float
    ) -> Cost:
        return self.motion().cost(stops, time)

    def forgets(self, ends: tuple[float, float]) -> bool:
        return bool(self.jumps)

    def by_input(self, drive: Operator | None, ends: tuple[float, float]) -> DrivenOpen:
        return DrivenOpen(self.hamiltonian, drive, ends, self.dissipator)
