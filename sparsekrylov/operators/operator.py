"""A checked operator: a matrix, or a Pauli sum that builds one only if asked."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from sparsekrylov import kernels, memory
from sparsekrylov.linalg.storage import EPS, SMALL, Matrix, coordinates, dense, entries, frobenius
from sparsekrylov.operators.pauli import PauliMasks, Strings

PHASE_ERROR = 1e-4  # times at which rounding turns a phase further than this are refused
# From this dimension, and above so many entries in a row, a product with a matrix is bound by
# memory traffic, which the Pauli sum behind it would spare.
_UNCACHED_DIMENSION, _FEW_ENTRIES = 2**12, 4
# Of a sparse matrix: while its Pauli strings are sought, and afterwards with the heap that is left.
_PREPARING_COPIES, _KEPT_COPIES = 5.5, 1.8


class Operator:
    """It shares no memory with the user's object, and is real wherever it can be.

    `rounding` is the relative precision of the entries as given.
    """

    hermitian: ClassVar[bool] = True

    def __init__(self, source: Matrix | PauliMasks, rounding: float = EPS) -> None:
        self._source, self.rounding = source, rounding
        self.paulis = source if isinstance(source, PauliMasks) else None
        if isinstance(source, PauliMasks):
            self.dimension, self.dtype = 2**source.qubits, source.coefficients.dtype
            self.norm = frobenius(source.coefficients) * self.dimension**0.5
            self.row_entries = float(len(set(source.flips.tolist())))
        else:
            self.dimension, self.dtype = source.shape[0], source.dtype
            self.norm = frobenius(entries(source))
            self.row_entries = np.count_nonzero(entries(source)) / self.dimension

    @cached_property
    def matrix(self) -> sparse.csr_array:
        if isinstance(self._source, np.ndarray):
            need = self.stored * (24.0 + 2 * self.dtype.itemsize)
            memory.require(need, f"a sparse copy of a matrix of dimension {self.dimension}")
            return sparse.csr_array(self._source)
        return self.paulis.matrix() if self.paulis else self._source

    @cached_property
    def array(self) -> Matrix:
        """The `matrix`, but dense where it is small or came filled."""
        if self.dimension > SMALL and not isinstance(self._source, np.ndarray):
            return self.matrix
        return self.paulis.dense() if self.paulis else dense(self._source)

    @cached_property
    def strings(self) -> Strings | None:
        """Its Pauli strings, if it has few. A matrix must hold them to double precision."""
        if self.paulis:
            return self.paulis.strings()
        few = self.rounding == EPS and self.row_entries <= max(np.log2(self.dimension) ** 3, 2)
        if not few or (masks := self._recovered) is None:
            return None
        return masks.strings(2 * EPS * float(np.abs(entries(self._source)).max()))

    @cached_property
    def _recovered(self) -> PauliMasks | None:
        return PauliMasks.from_matrix(self.matrix)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self._source, np.ndarray)

    @property
    def rms(self) -> float:
        """Of the eigenvalues."""
        return self.norm / self.dimension**0.5

    @property
    def stored(self) -> float:
        """The number of non-zero entries, or a little more."""
        return self.row_entries * self.dimension

    @cached_property
    def centre(self) -> float:
        """A real number near the middle of the diagonal."""
        if self.paulis:
            return float(self.paulis.coefficients[self.paulis.is_identity].real.sum())
        diagonal = self.array.diagonal().real
        return float(diagonal.min() / 2 + diagonal.max() / 2)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Bounds on the eigenvalues of a Hermitian operator, less `centre`."""
        if self.paulis:
            radius = float(np.abs(self.paulis.coefficients[~self.paulis.is_identity]).sum())
            return -radius, radius
        A = self.array
        diagonal = A.diagonal().real - self.centre
        if sparse.issparse(A):
            rows, columns, values = coordinates(A)
            others = np.abs(values) * (rows != columns)
            discs = np.bincount(rows, others, self.dimension)
        else:
            others = np.abs(A)
            others.flat[:: len(A) + 1] = 0
            discs = others.sum(axis=1)
        radius = np.hypot(frobenius(diagonal), frobenius(others))
        return max((diagonal - discs).min(), -radius), min((diagonal + discs).max(), radius)

    @property
    def norm_bound(self) -> float:
        """An upper bound on the largest |eigenvalue| of a Hermitian operator."""
        return float(max(abs(self.centre + end) for end in self.interval))

    def rows(self, index: np.ndarray) -> sparse.csr_array:
        """Some rows of a Hermitian operator."""
        return self.paulis.columns(index).T.conj() if self.paulis else self.matrix[index]

    def apply(
        self,
        states: np.ndarray,
        out: np.ndarray | None = None,
        scale: float = 1.0,
        shift: float = 0.0,
        keep: float = 0.0,
    ) -> np.ndarray:
        """out = scale (A - shift) states + keep out, for complex states in contiguous rows."""
        out = np.zeros_like(states) if out is None else out
        self._action(states, out, scale, shift, keep)
        return out

    def action_bytes(self, working: float) -> float:
        """The peak of a job that calls `apply` and itself takes `working` bytes."""
        matrix = 0 if self.paulis else (self.dtype.itemsize + 4) * self.stored
        peak = max(_PREPARING_COPIES * matrix, _KEPT_COPIES * matrix + working)
        # Checking a job's arguments may have prepared it, and what is past is no reason to refuse.
        return working if "_action" in vars(self) and not memory.fits(peak) else peak

    @property
    def scanned_entries(self) -> float:
        """Those in which `apply` first looks for Pauli strings, which act faster than a matrix."""
        worth_a_look = self.dimension >= _UNCACHED_DIMENSION and self.row_entries > _FEW_ENTRIES
        return self.stored if worth_a_look and not self.paulis else 0.0

    @cached_property
    def _action(self) -> "kernels.Action":
        paulis = self._recovered if self.scanned_entries else self.paulis
        if paulis and self.dimension >= kernels.PAULI_BLOCK:
            return kernels.pauli_action(paulis)
        return kernels.matrix_action(self.matrix)


def random_states(rng: np.random.Generator, count: int, dimension: int) -> np.ndarray:
    """Rows of random phases, for which the mean of <r|A|r> is Tr A."""
    return np.exp(2j * np.pi * rng.random((count, dimension)))
