"""exp(-iHt) as a unitary, whose eigenphases come from the energies of H."""

from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments, costs, memory
from sparsekrylov.circuits.unitary import Exponential
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import symmetry
from sparsekrylov.dynamics.system import as_hamiltonian
from sparsekrylov.linalg.blocks import Blocks
from sparsekrylov.linalg.eigenphases import (
    pruned,
    real_if_possible,
    spectrum_by_blocks,
    spectrum_cost,
)
from sparsekrylov.linalg.storage import EPS, Matrix, product
from sparsekrylov.operators.operator import PHASE_ERROR, Operator

_PROBED = 2**14  # above this dimension, one block of H may be too large for the memory


class Propagator(Exponential):
    """exp(-iHt), kept as H and t. H is any Hamiltonian, or a `System`.

    >>> Propagator([[1, 0], [0, -1]], np.pi / 2).matrix().imag.round(12) + 0
    array([[-1.,  0.],
           [ 0.,  1.]])
    """

    memory_limit: float | None = None

    def __init__(self, H: Any, t: float) -> None:
        self.t, self.system = arguments.real(t, "t"), as_hamiltonian(H, "a Propagator")
        self.basis, self.memory_limit = self.system.basis, self.system.memory_limit
        self.dimension, norm = self.system.dimension, self.system.norm_bound
        if EPS * norm * abs(self.t) > PHASE_ERROR:
            raise ValueError(
                f"t must be at most {PHASE_ERROR / EPS / norm:.3g} for this H, "
                f"or rounding decides the phases, got {self.t:g}"
            )
        self.rounding = max(self.system.generator.rounding * norm * abs(self.t), EPS)
        self.phase_rounding = EPS * max(norm * abs(self.t), 1)  # H counts as exact here

    def __repr__(self) -> str:
        return f"Propagator(dimension={self.dimension}, t={self.t:g})"

    @memory.capped
    def matrix(self) -> np.ndarray:
        """From the eigenstates, as 1 + V (exp(-iEt) - 1) V†, which keeps a small t's digits."""
        memory.require(110.0 * self.dimension**2, f"exp(-iHt) of dimension {self.dimension}")
        blocks, spectrum = self.system.blocks, self.system.spectrum
        U, changes = (
            np.eye(self.dimension, dtype=complex),
            np.expm1(-1j * self.t * spectrum.energies),
        )
        for span, V in zip(blocks.tiles, spectrum.vectors, strict=True):
            change = product(V, np.multiply(changes[span, None], V.conj().T, order="C"))
            own = span, span
            U[own if len(blocks.sizes) == 1 else np.ix_(*(blocks.order[x] for x in own))] += change
        U *= np.exp(-1j * self.t * self.system.generator.centre)
        return U

    @memory.capped
    def eigenphases(self) -> np.ndarray:
        """-t times the energies of H, in no order and not reduced modulo 2 pi."""
        system = self.system
        if system.is_diagonalised:
            return -self.t * (system.spectrum.energies + system.generator.centre)
        energies = [
            spectrum_by_blocks(A, np.linalg.eigvalsh, A.dtype.itemsize) for A in self._sectors()
        ]
        return -self.t * np.concatenate(energies)

    @memory.capped
    def eigenphases_cost(self) -> Cost:
        cost = Cost(10 * costs.ARRAY_PASS * self.dimension, 80.0 * self.dimension)
        for A in [] if self.system.is_diagonalised else self._sectors():
            stored = A.nnz if sparse.issparse(A) else 0
            cost = cost.after(spectrum_cost(Blocks(A).sizes, stored, A.dtype, unitary=False))
        return cost

    def _sectors(self) -> list[Matrix]:
        system = self.system
        if self.dimension > _PROBED:
            _refuse_a_huge_block(system.generator)
        H = real_if_possible(pruned(system.generator.array))
        parts = [H]
        if self.dimension <= _PROBED and (found := symmetry.involutions(H, system.blocks)):
            sectors = symmetry.sectors(H, symmetry.group(np.arange(self.dimension), found))
            parts = [pruned(matrix) for _, matrix in sectors]
        return parts


def _refuse_a_huge_block(H: Operator) -> None:
    """Explore the block of one random state, which is quick even where H's matrix is not."""
    waiting = [int(np.random.default_rng(0).integers(H.dimension))]
    room, seen = memory.available(), {*waiting}
    while waiting:
        rows = H.rows(np.array(waiting[-256:])).tocsr()
        new = set(rows.indices[rows.data != 0].tolist()) - seen
        seen |= new
        waiting[-256:] = new
        if (need := 2.0 * H.dtype.itemsize * len(seen) ** 2) > room:
            job = f"the spectrum of H, which has a block of dimension {len(seen)} or more,"
            raise MemoryError(memory.shortage(need, job, None, "", "at least"))
