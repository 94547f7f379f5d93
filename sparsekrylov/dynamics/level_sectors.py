"""The levels of a closed system, sorted into the sectors of every symmetry that can be seen.

A symmetry that permutes the basis states, up to phases, commutes with H and also with any diagonal
matrix B that is made of H's diagonal and the lengths of its rows. So B has no elements between
eigenstates of different sectors, and the sectors are the connected components of those elements.
This finds translations, reflections and all Pauli strings, in any QuSpin basis. Rotations of all
spins are not of this kind, and are looked for by name.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.linalg.eigenphases import widest_gap
from sparsekrylov.operators.operator import Operator, random_states
from sparsekrylov.operators.sites import is_all_qubits

_SIGNIFICANCE = 100  # an element of B is real beyond this many times its estimated rounding error
_COMMUTES = 1e4  # roundings, under which a commutator on a random state is zero
_STRIP = 256  # eigenstates whose elements are computed together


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
    spin, blocks, spectrum = _total_spin(system), system.blocks, system.spectrum
    resolution = system.resolution(system.spectral_norm)
    if blocks.sizes[0] == 1:
        levels = np.sort(_unwrapped(spectrum.energies, system.period))
        starts = np.flatnonzero(np.diff(levels, prepend=-np.inf) > resolution)
        counts = np.diff(starts, append=len(levels))
        yield from (Sector(levels[starts[counts == k]], k, 0) for k in np.unique(counts))
        return
    probe = _probe(system.generator)
    for span, tile in zip(blocks.tiles, spectrum.vectors, strict=True):
        for block in np.unique(blocks.labels[span]):
            own = np.flatnonzero(blocks.labels[span] == block)
            energies = _unwrapped(spectrum.energies[span][own], system.period)
            order, states = np.argsort(energies), blocks.order[span][own]
            levels, vectors = energies[order], tile[np.ix_(own, own[order])]
            starts = np.flatnonzero(np.diff(levels, prepend=-np.inf) > resolution)
            counts = np.diff(starts, append=len(levels))
            kinds = counts.astype(complex)  # only levels of one kind can share a sector
            if spin is not None:
                image = spin.matrix[states][:, states] @ vectors
                squares = np.einsum("mn,mn->n", vectors.conj(), image).real
                kinds.imag = np.rint(np.add.reduceat(squares, starts) / counts)
            B = probe[states] - probe[states].mean()
            errors = _errors(system, levels[starts], float(np.abs(B).max()))
            for members in _components(vectors, B, counts, kinds, errors):
                yield Sector(levels[starts[members]], counts[members[0]], block)


def _unwrapped(energies: np.ndarray, period: float) -> np.ndarray:
    """Quasi-energies on an interval whose ends lie in their widest gap."""
    return (energies - widest_gap(energies)) % period if period else energies


def _probe(G: Operator) -> np.ndarray:
    """The diagonal of B, of a size near 1. Its parts have irrational weights, so none cancel."""
    diagonal, lengths = G.array.diagonal(), np.sqrt((abs(G.array) ** 2).sum(axis=1))
    return (diagonal.real + 0.5**0.5 * diagonal.imag + 0.2**0.5 * lengths) / G.rms


def _errors(system: ClosedSystem, levels: np.ndarray, size: float) -> np.ndarray:
    """Of the elements of a B of this `size`: rounding mixes each level with its neighbours."""
    gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
    mixing = system.spectral_norm / np.minimum(gaps[1:], gaps[:-1])
    return _SIGNIFICANCE * system.generator.rounding * (1 + size * mixing)


def _components(
    vectors: np.ndarray, B: np.ndarray, counts: np.ndarray, kinds: np.ndarray, errors: np.ndarray
) -> Iterator[np.ndarray]:
    """The sets of levels that B connects. A breadth-first search needs few of its elements."""
    level = np.repeat(np.arange(len(counts)), counts)  # of each eigenvector
    free = np.ones(len(counts), bool)
    while free.any():
        before, first = free.copy(), free.argmax()
        free[first], waiting, step = False, np.flatnonzero(level == first), 1
        while len(waiting) and (others := (free & (kinds == kinds[first]))[level]).any():
            rows, waiting = waiting[:step], waiting[step:]
            elements = (vectors[:, rows].conj().T * B) @ vectors
            linked = np.abs(elements) > errors[level[rows], None] + errors[level]
            found = level[linked.any(axis=0) & others]
            free[found], step = False, min(4 * step, _STRIP)
            waiting = np.append(waiting, np.flatnonzero(np.isin(level, found)))
        yield np.flatnonzero(before & ~free)


def _total_spin(system: ClosedSystem) -> Operator | None:
    """The square of the total spin, up to constants, if it is conserved."""
    sites = getattr(system.basis, "N", None) or round(system.qubits)
    state = random_states(np.random.default_rng(0), 1, system.dimension)[0]
    G = system.generator

    def commutator(terms: list[str]) -> tuple[Operator, np.ndarray] | None:
        try:
            O = system.observable(dict.fromkeys(terms, 1))
        except ValueError:  # these are no spins, or the operator leaves their sector
            return None
        change = G.array @ (O.array @ state) - O.array @ (G.array @ state)
        return O, change / (_COMMUTES * G.rounding * (G.norm or 1) * O.rms)

    square = commutator([f"{p}{i} {p}{j}" for i, j in combinations(range(sites), 2) for p in "XYZ"])
    if square and np.linalg.norm(square[1]) < 1:
        return square[0]
    if system.basis is not None and not is_all_qubits(system.basis):
        return None
    axes = [each[1] for p in "XYZ" if (each := commutator([f"{p}{i}" for i in range(sites)]))]
    least = np.linalg.norm(np.array(axes).view(float), -2) if len(axes) == 3 else np.inf
    if least < 1 < np.linalg.norm(axes[2]):
        raise ValueError(
            "H conserves the total spin along an axis other than Z, whose sectors would be mixed; "
            "rotate the spins so that this axis is Z"
        )
    return None
