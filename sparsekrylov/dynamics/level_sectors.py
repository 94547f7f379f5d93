"""The levels of a closed system, sorted into the sectors of every symmetry that can be seen.

A probe from `symmetry_probes` has no elements between eigenstates of different sectors. So the
sectors are the connected components of its elements, and each further probe may split them again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov.dynamics import symmetry_probes
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.linalg.eigenphases import widest_gap
from sparsekrylov.linalg.factored_eigenvectors import Eigenvectors, FactoredEigenvectors
from sparsekrylov.linalg.storage import Matrix, dense, shifted

_SIGNIFICANCE = 100  # a probe's element is real beyond this many times its estimated rounding error
_STRIP = 256  # eigenstates whose elements are computed together
_FACTORED = range(200, 2**15)  # dimensions for `FactoredEigenvectors`, within SciPy's 32-bit LAPACK
# A matrix is filled if this share of its entries is more than the second number of the largest.
_FILLED, _RESIDUE, _SAMPLED = 0.9, 1e-6, 32  # So many of its rows and eigenvectors are looked at.
_SPREAD = 6  # D sum |v_i|^4, which is 3 for a real random vector and 2 for a complex one


@dataclass(frozen=True)
class Sector:
    """Ascending distinct `levels`, each of one `multiplicity`, in the `block` of that number."""

    levels: np.ndarray
    multiplicity: int
    block: int


def sectors(system: ClosedSystem) -> Iterator[Sector]:
    """A level that several sectors share by accident is set apart from them all.

    A diagonal H is taken to be a list of levels, which says nothing of symmetries.
    """
    if system.blocks.sizes[0] == 1:
        levels = np.sort(_unwrapped(system.spectrum.energies, system.period))
        starts, counts = _multiplets(levels, system.resolution(system.spectral_norm))
        yield from (Sector(levels[starts[counts == k]], k, 0) for k in np.unique(counts))
        return
    spin = symmetry_probes.total_spin(system)
    first = symmetry_probes.of_permutations(system.generator)
    further = None
    for block, states, levels, vectors, norm in _diagonalised(system, spin is not None):
        if further is None:
            width = system.width if system.is_diagonalised else np.ptp(levels)
            probes = symmetry_probes.of_diagonal, symmetry_probes.of_rotations
            further = [probe(system, width) for probe in probes]
        starts, counts = _multiplets(levels, system.resolution(norm))
        kinds = counts.astype(complex)  # only levels of one kind can share a sector
        if spin is not None:
            image = spin.matrix[states][:, states] @ vectors.matrix
            squares = np.einsum("mn,mn->n", vectors.matrix.conj(), image).real
            kinds.imag = np.rint(np.add.reduceat(squares, starts) / counts)
        sets = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
        eigenstates = _Eigenstates(system.generator.rounding, norm, levels[starts], counts, vectors)
        for B in (first, *further):
            if B is not None:
                inside = B if len(states) == system.dimension else B[states][:, states]
                sets = eigenstates.split(sets, inside, B is not first)
        for members in sorted(sets, key=min):
            yield Sector(levels[starts[members]], counts[members[0]], block)


def _diagonalised(
    system: ClosedSystem, every_vector: bool
) -> Iterator[tuple[int, np.ndarray, np.ndarray, Any, float]]:
    """Each block's number, states, ascending levels and eigenvectors, with the norm of H.

    Where H is one large block, a few eigenvectors usually show that it has no symmetry.
    """
    blocks, G = system.blocks, system.generator
    if not (every_vector or system.period or system.is_diagonalised) and _is_one_block(system):
        vectors = FactoredEigenvectors(system.centred_array.toarray())
        yield 0, blocks.order, vectors.values, vectors, np.abs(vectors.values + G.centre).max()
        return
    spectrum, norm = system.spectrum, system.spectral_norm
    for span, tile in zip(blocks.tiles, spectrum.vectors, strict=True):
        for block in np.unique(blocks.labels[span]):
            own = np.flatnonzero(blocks.labels[span] == block)
            energies = _unwrapped(spectrum.energies[span][own], system.period)
            order, states = np.argsort(energies), blocks.order[span][own]
            yield block, states, energies[order], Eigenvectors(tile[np.ix_(own, own[order])]), norm


def _is_one_block(system: ClosedSystem) -> bool:
    """A sparse one, which no mirror or flip divides."""
    suits = system.dimension in _FACTORED and system.generator.is_sparse
    return suits and len(system.blocks.sizes) == 1 and len(system.symmetry_groups[0]) == 1


def _multiplets(levels: np.ndarray, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct level starts, and its multiplicity."""
    starts = np.flatnonzero(np.diff(levels, prepend=-np.inf) > resolution)
    return starts, np.diff(starts, append=len(levels))


def shows_no_structure(system: ClosedSystem) -> bool:
    """Whether H is filled and its eigenvectors are spread like random ones, so that it may have
    come through a dense change of basis, after which no probe sees a symmetry."""
    G = system.generator
    if G.row_entries < _FILLED * system.dimension or len(system.blocks.sizes) > 1:
        return False
    sample = slice(None, None, system.dimension // _SAMPLED + 1)
    sizes = np.abs(dense(G.array[sample]))
    if np.count_nonzero(sizes > _RESIDUE * sizes.max()) < _FILLED * sizes.size:
        return False
    weights = np.abs(system.spectrum.vectors[0][:, sample]) ** 2
    return bool((weights**2).sum(axis=0).mean() * system.dimension < _SPREAD)


def _unwrapped(energies: np.ndarray, period: float) -> np.ndarray:
    """Quasi-energies on an interval whose ends lie in their widest gap."""
    return (energies - widest_gap(energies)) % period if period else energies


@dataclass(frozen=True)
class _Eigenstates:
    """Those of one block: its `vectors`, and the `counts` of them at its distinct `levels`."""

    rounding: float
    norm: float
    levels: np.ndarray
    counts: np.ndarray
    vectors: Eigenvectors | FactoredEigenvectors

    def split(self, sets: list[np.ndarray], B: Matrix, may_commute: bool) -> list[np.ndarray]:
        """Each set of levels, in the parts that the probe B connects.

        A probe that `may_commute` with H says nothing of a set in which it connects few levels.
        Elsewhere a level that it leaves alone is a sector of its own, and is dropped.
        """
        B = shifted(B, B.diagonal().mean())
        gaps = np.diff(self.levels, prepend=-np.inf, append=np.inf)
        # Rounding mixes each eigenstate with its neighbours.
        mixing = self.norm / np.minimum(gaps[1:], gaps[:-1])
        size = abs(B).sum(axis=1).max()
        errors = _SIGNIFICANCE * self.rounding * (1 + size * mixing)
        found = []
        for members in sets:
            parts = list(self._connected(members, B, errors))
            if may_commute:
                parts = [part for part in parts if len(part) > 1]
                parts = parts if 2 * sum(map(len, parts)) > len(members) else [members]
            found += parts
        return found

    def _connected(self, members: np.ndarray, B: Matrix, errors: np.ndarray) -> Iterator[Any]:
        """A breadth-first search, which needs few of B's elements."""
        level = np.repeat(np.arange(len(self.counts)), self.counts)  # of each eigenvector
        free = np.bincount(members, minlength=len(self.counts)) > 0
        while free.any():
            before, first = free.copy(), free.argmax()
            free[first], waiting, step = False, np.flatnonzero(level == first), 1
            while len(waiting) and (others := free[level]).any():
                rows, waiting = waiting[:step], waiting[step:]
                elements = self.vectors.overlaps(B @ self.vectors.columns(rows))
                linked = np.abs(elements) > errors[level[rows], None] + errors[level]
                found = level[linked.any(axis=0) & others]
                free[found], step = False, min(4 * step, _STRIP)
                waiting = np.append(waiting, np.flatnonzero(others & ~free[level]))
            yield np.flatnonzero(before & ~free)
