"""The door for unitaries: matrices, circuits and propagators."""

from dataclasses import dataclass
from functools import lru_cache
from inspect import isfunction
from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import arguments, memory
from sparsekrylov.operators.circuit import UNITARY, Circuit
from sparsekrylov.operators.convert import (
    as_array,
    as_hermitian,
    as_state,
    basis_of,
    double,
    entries,
    is_instance,
    is_pauli_text,
    precision_of,
)
from sparsekrylov.operators.from_circuits import call, foreign_circuit
from sparsekrylov.operators.operator import EPS, PHASE_ERROR, Operator, random_states
from sparsekrylov.operators.storage import dense


class Propagator:
    """exp(-iHt), kept as H and t. H is any Hamiltonian, or a `System`.

    >>> Propagator([[1, 0], [0, -1]], np.pi / 2).matrix().imag
    array([[-1.,  0.],
           [ 0.,  1.]])
    """

    def __init__(self, H: Any, t: float) -> None:
        self.t, self.basis, self.system = arguments.real(t, "t"), basis_of(H), None
        if is_pauli_text(H) or getattr(H, "periodic", False) or hasattr(H, "unitary"):
            raise TypeError(f"H must be a Hamiltonian, got {H!r}; see hamiltonian(n, terms)")
        self.system = H if hasattr(H, "is_diagonalised") else None  # a System, a layer up
        self.generator: Operator = H.generator if self.system else as_hermitian(H, "H")
        self.dimension, norm = self.generator.dimension, self.generator.norm_bound
        if EPS * norm * abs(self.t) > PHASE_ERROR:
            raise ValueError(
                f"t must be at most {PHASE_ERROR / EPS / norm:.3g} for this H, "
                f"or rounding decides the phases, got {self.t:g}"
            )
        self.rounding = max(self.generator.rounding * norm * abs(self.t), EPS)

    def __repr__(self) -> str:
        return f"Propagator(dimension={self.dimension}, t={self.t:g})"

    def matrix(self) -> np.ndarray:
        memory.require(150.0 * self.dimension**2, f"exp(-iHt) of dimension {self.dimension}")
        return linalg.expm(-1j * self.t * dense(self.generator.array))


@dataclass(frozen=True)
class Matrices:
    """A checked unitary, dense or CSR, or a dense stack, and the rounding of its entries."""

    array: Any
    rounding: float

    @property
    def dimension(self) -> int:
        return self.array.shape[-1]

    def matrix(self) -> Any:
        return self.array


Unitary = Matrices | Circuit | Propagator


def as_circuit(value: Any, name: str) -> Circuit | None:
    """None if `value` is no kind of circuit."""
    if isinstance(value, np.ndarray):
        return None
    if is_instance(value, "pennylane", "QNode") or isfunction(value):
        value = call(value)
    return value if isinstance(value, Circuit) else foreign_circuit(value, name)


def as_unitary(value: Any, name: str, stack: bool = False) -> Unitary:
    if isinstance(value, Unitary):
        return value
    if circuit := as_circuit(value, name):
        return circuit
    if is_instance(value, "qiskit.quantum_info", "Clifford"):
        memory.require(64 * 4.0 ** min(value.num_qubits, 99), f"the matrix of {name}")
        value = value.to_operator()
    array = as_array(value, name)
    if array.ndim < 2 or not array.shape[-2] == array.shape[-1] > 0 or array.ndim > 2 > stack + 1:
        kinds = "a square matrix or a stack of them" if stack else "a square matrix"
        raise ValueError(f"{name} must be {kinds}, got shape {array.shape}")
    array, precision = double(array), precision_of(entries(array))
    with np.errstate(all="ignore"):
        defects = _defects(array)
    worst = float(defects.max(initial=0))
    if not worst <= max(UNITARY, 100 * precision):
        where = list(map(int, np.unravel_index(defects.argmax(), defects.shape))) or ""
        raise ValueError(
            f"{name}{where} is not unitary: U†U differs from the identity by {worst:.2g}"
        )
    return Matrices(array, max(precision, worst / 3))


def prepared_state(value: Any, name: str) -> np.ndarray:
    """U|0...0> for any unitary. A vector stands for itself."""
    if not isinstance(value, Unitary):
        value = as_circuit(value, name) or as_array(value, name)
    if isinstance(value, Circuit):
        return value.state()
    if isinstance(value, np.ndarray) and value.size == len(np.atleast_1d(value)):
        return as_state(value, value.size)[0]
    return dense(as_unitary(value, name).matrix()[:, [0]]).ravel().astype(complex)


def _defects(U: Any) -> np.ndarray:
    """The largest entry of (U†U - 1) x for a random x, for each matrix."""
    x = _probe(U.shape[-1]) if U.shape[-1] <= 4096 else _probe.__wrapped__(U.shape[-1])
    x = x if U.dtype == complex else x.real + x.imag
    if sparse.issparse(U):
        return np.abs((U @ x).conj() @ U - x.conj()).max()
    # einsum leaves NumPy's BLAS threads asleep, which would otherwise spin against SciPy's.
    image = np.einsum("...ij,j->...i", U, x).conj()
    return np.abs(np.einsum("...i,...ij->...j", image, U) - x.conj()).max(axis=-1)


@lru_cache(16)
def _probe(dimension: int) -> np.ndarray:
    return random_states(np.random.default_rng(0), 1, dimension)[0]
