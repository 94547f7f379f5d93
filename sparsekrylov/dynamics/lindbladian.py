"""The generator of an open system: its products, its whole matrix, and bounds on its spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import costs, kernels
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.liouvillian import one_norm_bound
from sparsekrylov.linalg.ellipse import Ellipse


class Dissipator:
    """O -> sum_J J† O J - {J†J, O} / 2, for the CSR matrices `jumps`.

    Its numerical range runs from `lowest` to `highest`, with imaginary parts up to `turning`.
    """

    def __init__(self, jumps: Sequence[sparse.csr_array], size: int) -> None:
        def sums(these: Sequence[sparse.csr_array]) -> tuple[Any, Any]:
            zero = sparse.csr_array((size, size))
            losses, gains = (J.conj().T @ J for J in these), (J @ J.conj().T for J in these)
            return sparse.csr_array(sum(losses, zero)), sparse.csr_array(sum(gains, zero))

        def transfer(loss: Any, gain: Any) -> float:
            """A bound on the norm of O -> sum J† O J, by the Cauchy-Schwarz inequality."""
            return float(_norm_bound(loss) ** 0.5 * _norm_bound(gain) ** 0.5)

        self.jumps = list(jumps)
        self.loss, gain = sums(jumps)
        self.lowest = -_norm_bound(self.loss) - transfer(self.loss, gain)
        self.highest = _norm_bound(gain - self.loss) / 2
        self.turning = transfer(*sums([J for J in jumps if (J != J.conj().T).nnz]))
        self.centre = (self.lowest + self.highest) / 2
        self._ellipses: dict[float, Ellipse] = {}

    def ellipse(self, width: float) -> Ellipse:
        """Around the whole generator's range, if the energies span this `width`."""
        if width not in self._ellipses:
            damping = self.highest - self.centre
            self._ellipses[width] = Ellipse(self.centre, damping, width + self.turning)
        return self._ellipses[width]


@dataclass(frozen=True)
class Lindbladian:
    """G O = i [H + u drive, O] + the dissipator on O, which moves observables; states move by G^T.

    Its products keep their work arrays, so each job builds a Lindbladian of its own.
    """

    hamiltonian: HamiltonianSystem
    dissipator: Dissipator
    drive: sparse.csr_array | None = None

    @property
    def size(self) -> int:
        return self.hamiltonian.dimension

    @cached_property
    def on_observables(self) -> Any:
        """G less the dissipator's centre."""
        A, jumps = self._factors()
        return kernels.LindbladProduct(A, jumps, self.dissipator.centre, self.drive)

    @cached_property
    def on_states(self) -> Any:
        """Its transpose."""
        A, dissipator = self._factors()[0].conj().T.tocsr(), self.dissipator
        drive = None if self.drive is None else -self.drive
        return kernels.LindbladProduct(A, dissipator.jumps, dissipator.centre, drive)

    def matrix(self, u: float = 0.0) -> sparse.csr_array:
        """G on the flattened real form."""
        free, driven = self._matrices
        return free + u * driven if u else free

    @cached_property
    def one_norm(self) -> float:
        """An upper bound on that of G without a drive, less the dissipator's centre."""
        jumps = sum(one_norm_bound(J) ** 2 / 4 for J in self.dissipator.jumps)
        return one_norm_bound(self._factors()[0]) + jumps + abs(self.dissipator.centre)

    @cached_property
    def product_seconds(self) -> float:
        stored = sum(J.nnz for J in self.dissipator.jumps) + self.dissipator.loss.nnz
        terms = self.hamiltonian.generator.row_entries + stored / self.size
        entry = costs.LINDBLAD_ENTRY + costs.LINDBLAD_TERM * terms
        return max(self.size, 16) ** 2 * entry * (costs.LINDBLAD_CACHED if self.size <= 64 else 1)

    def _factors(self) -> tuple[sparse.csr_array, list[sparse.csr_array]]:
        """A and the B of G O = A O + O A† + sum B O B†."""
        A = sparse.csr_array(1j * self.hamiltonian.centred - self.dissipator.loss / 2)
        return A, [J.conj().T.tocsr() for J in self.dissipator.jumps]

    @cached_property
    def _matrices(self) -> tuple[sparse.csr_array, Any]:
        driven = 0.0 if self.drive is None else _superoperator(1j * self.drive, [])
        return _superoperator(*self._factors()), driven


def _superoperator(A: sparse.csr_array, jumps: list[sparse.csr_array]) -> sparse.csr_array:
    """A complex map L of Hermitian matrices acts on their real form M as Re L M + Im L M^T."""
    one = sparse.eye_array(size := A.shape[0])
    pairs = [(A, one), (one, A), *((B, B) for B in jumps)]
    L = sparse.csr_array(sum(sparse.kron(a, b.conj(), format="csr") for a, b in pairs))
    return sparse.csr_array(L.real + L.imag[:, np.arange(size**2).reshape(size, size).T.ravel()])


def _norm_bound(A: sparse.csr_array) -> float:
    """Of a Hermitian matrix."""
    return float(abs(A).sum(axis=1).max())
