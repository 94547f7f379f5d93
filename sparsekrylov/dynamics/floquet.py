"""Floquet dynamics: a unitary that is applied again and again, O_l = U†^l O U^l."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import costs, memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.unitary import as_unitary
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem, smallest_ratio
from sparsekrylov.dynamics.real_form import pack
from sparsekrylov.dynamics.stepped import SteppedSystem
from sparsekrylov.dynamics.system import Dynamics, System
from sparsekrylov.dynamics.whole_motion import MotionByInput, WholeMotion
from sparsekrylov.linalg.eigenvectors import unitary_eigensystem
from sparsekrylov.linalg.storage import DENSE, EPS, Matrix, dense, entries
from sparsekrylov.operators.convert import as_matrix, basis_of
from sparsekrylov.operators.operator import Operator

_NEAR_IDENTITY = 0.9  # |Tr U| / D, above which all eigenphases lie within a short arc
_ROUNDINGS = 30  # a unitary is itself the result of a computation, so it carries more than one


class Floquet(Dynamics):
    """Stands where H does: one step of time is O -> U† O U.

    `U` is a unitary matrix of any kind that H may be, a `Circuit`, a `Propagator`, or a circuit of
    Qiskit or PennyLane (qubit i is site i).

    >>> import numpy as np
    >>> import sparsekrylov as sk
    >>> hadamard = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    >>> sk.krylov_grade(sk.Floquet(hadamard), "Z0").value
    2
    """

    memory_limit: float | None = None

    @memory.capped
    def __init__(self, U: Any) -> None:
        source, self.memory_limit = as_unitary(U, "U"), memory.limit_of(U)
        self.basis = (2,) * source.qubits if isinstance(source, Circuit) else basis_of(U)
        fresh = isinstance(source, Circuit)  # whose gates are checked, and whose matrix is new
        matrix = as_matrix(source.matrix(), "U", fresh)[0].astype(complex, copy=False)
        if sparse.issparse(matrix):
            matrix.eliminate_zeros()
        self.unitary = Operator(matrix, max(_ROUNDINGS * EPS, source.rounding))

    def __repr__(self) -> str:
        return f"Floquet(dimension={self.unitary.dimension})"

    @staticmethod
    def system_class() -> type[System]:
        return FloquetSystem


class FloquetSystem(SteppedSystem, ClosedSystem):
    """Its energies are the quasi-energies: minus the eigenphases of U."""

    description = "a Floquet unitary"
    engines = (
        "spectral arnoldi",
        "sparse arnoldi",
        "spectral hessenberg",
        "sparse hessenberg",
        "levels",
    )
    period, self_conjugate = 2 * np.pi, (0.0, np.pi)
    width = 2 * np.pi
    norm_bound = spectral_norm = np.pi
    _eigensystem_seconds = costs.UNITARY_EIG

    def _read(self, floquet: Floquet) -> None:
        self.generator, self.basis = floquet.unitary, floquet.basis
        self.memory_limit = floquet.memory_limit

    def __repr__(self) -> str:
        state = "diagonalised" if self.is_diagonalised else "not diagonalised"
        return f"System(dimension={self.dimension}, Floquet, {state})"

    def motion(self, observables: Sequence[Operator] | None = None) -> WholeMotion:
        return _Conjugation(self.generator)

    def motion_cost(
        self, observables: Sequence[Operator] | None, stops: float, time: float
    ) -> Cost:
        size, filled = self.dimension, self.generator.row_entries
        entry = costs.ARRAY_PASS + min(costs.SPARSE_PRODUCT * filled, 16 * size / costs.FLOPS)
        return Cost(time * (costs.CALL + size**2 * entry), 128.0 * size**2)

    def by_input(self, drive: Operator | None, ends: tuple[float, float]) -> MotionByInput:
        return _Undriven(self) if drive is None else super().by_input(drive, ends)

    @property
    def centred_array(self) -> Matrix:
        return self.generator.array

    @staticmethod
    def _eigensystem(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        phases, vectors = unitary_eigensystem(block)
        return -phases, vectors

    @cached_property
    def _scale_ratio(self) -> float:
        """The entries of a short time step fall with its powers too, but that hides nothing."""
        U = self.generator.array
        if abs(U.diagonal().mean()) > _NEAR_IDENTITY:
            return 1.0
        sizes = np.abs(entries(U)).ravel()
        return smallest_ratio(sizes[sizes > self.resolution()], max(self.dimension // 2, 1))


class _Undriven(MotionByInput):
    def __init__(self, system: FloquetSystem) -> None:
        self._system, self._motion = system, system.motion()

    def at(self, u: np.ndarray) -> WholeMotion:
        return self._motion

    def cost(self, time: float, stops: int, count: int = 1) -> Cost:
        return self._system.motion_cost(None, count * stops, count * time)


class _Conjugation(WholeMotion):
    """Products with U itself, on the whole operator."""

    def __init__(self, U: Operator) -> None:
        super().__init__(U.dimension)
        self._U = dense(U.array) if U.row_entries > DENSE * U.dimension else U.array
        self._adjoint = self._U.conj().T

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        X, left = self.matrix(x), self._adjoint if time > 0 else self._U
        for _ in range(round(abs(time))):
            X = left @ (left @ X).conj().T
        return pack(X).ravel()
