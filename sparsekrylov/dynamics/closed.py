"""What closed systems share: norms are kept, and there are symmetry blocks and a spectrum."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import symmetry
from sparsekrylov.dynamics.spectrum import Spectrum
from sparsekrylov.dynamics.system import System
from sparsekrylov.linalg.blocks import Blocks, Pair
from sparsekrylov.linalg.storage import Matrix
from sparsekrylov.operators.operator import Operator

# Energies closer than this many roundings of ||H|| count as one. Degenerate levels were never
# seen to split by more than 20.
RESOLUTION = 100
_LAPACK_COPIES = 4  # of a block, at the peak of its diagonalisation
_OVERHEAD = 1.08  # of the measured peak memory over the arrays that are counted


def smallest_ratio(sizes: np.ndarray, fewest: int) -> float:
    """That of neighbours among the sorted `sizes`, with at least `fewest` on either side."""
    sizes = np.sort(sizes)
    ratios = (sizes[:-1] / sizes[1:])[fewest - 1 : max(len(sizes) - fewest, 0)]
    return float(ratios.min(initial=1))


class ClosedSystem(System):
    """Unitary dynamics: in the eigenbasis, O_mn(t) = exp(i (E_m - E_n) t) O_mn."""

    self_conjugate: ClassVar[tuple[float, ...]]
    """The frequencies that equal their own negative, and so span one real dimension and not two."""

    @property
    def is_diagonalised(self) -> bool:
        return "spectrum" in vars(self)

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.generator.array)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.centred_array, self.blocks, self.symmetry_groups, self._eigensystem)

    def occupied(self, observables: Sequence[Operator] | None) -> list[Pair]:
        """The pairs of tiles on which the observables have entries; all pairs for None."""
        return self.blocks.pairs(None if observables is None else [O.array for O in observables])

    def resolution(self, norm: float | None = None) -> float:
        """The smallest difference of frequencies that the generator as given can express."""
        return RESOLUTION * self.generator.rounding * (self.norm_bound if norm is None else norm)

    def has_small_parameter(self, faintest: float) -> bool:
        """Whether the entries lie on two scales whose ratio, to the power log2(D), is this faint.

        That power is the order of perturbation theory which flips every site, as in the splitting
        of a ferromagnet's two ground states by a weak field.
        """
        return bool(self._scale_ratio ** np.log2(self.dimension) < faintest)

    def diagonalisation_cost(self, working: float = 0.0) -> Cost:
        """With `working` more bytes for what follows it."""
        if self.is_diagonalised:
            return Cost(0, working)
        widths, itemsize = np.array(self.blocks.widths, float), self.generator.dtype.itemsize
        orders = np.array([len(group) for group in self.symmetry_groups])
        cubes = (self.blocks.sizes.astype(float) ** 3).sum() / orders[0] ** 2
        copies = np.where(orders > 1, 1 / orders + 512 / widths, _LAPACK_COPIES)
        lapack = itemsize * (copies * widths**2).max()
        lapack += (40.0 if self.generator.is_sparse else 32.0) * self.generator.stored
        peak = itemsize * (widths**2).sum() + max(working, lapack)
        squares = (self.blocks.sizes.astype(float) ** 2).sum() / orders[0]
        seconds = self._eigensystem_seconds * cubes + costs.EIGH_ENTRY * squares
        return Cost(seconds, _OVERHEAD * peak)

    @cached_property
    def symmetry_groups(self) -> list[np.ndarray]:
        """For each tile that is one block, the permutations of its states that are symmetries."""
        blocks, found = self.blocks, symmetry.involutions(self.generator.array, self.blocks)
        single = (
            blocks.labels[span.start] == blocks.labels[span.stop - 1] for span in blocks.tiles
        )
        tiles = zip(blocks.tiles, single, strict=True)
        return [symmetry.group(blocks.order[span], found if one else []) for span, one in tiles]

    # What each kind supplies

    @property
    def centred_array(self) -> Matrix:
        """The matrix that is diagonalised: the generator, less a constant that moves nothing."""
        raise NotImplementedError

    @staticmethod
    def _eigensystem(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The energies and orthonormal eigenvectors of a dense block, or of a stack of them."""
        raise NotImplementedError

    @property
    def _eigensystem_seconds(self) -> float:
        """For each D^3 of a block."""
        raise NotImplementedError

    @property
    def spectral_norm(self) -> float:
        """`norm_bound`, tightened by the diagonalisation."""
        raise NotImplementedError

    @property
    def width(self) -> float:
        """The length of the interval, or the circle, on which the energies lie."""
        raise NotImplementedError

    @property
    def _scale_ratio(self) -> float:
        """The ratio of two scales on which the generator's entries lie, or 1."""
        raise NotImplementedError
