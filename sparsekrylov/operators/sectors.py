"""Whether a sum of products of local operators keeps a symmetry sector, without building it.

An operator A is zero exactly if <u|A|v> is, for random product states u and v (polynomial identity
testing; Schwartz, J. ACM 27, 701 (1980)), and that number is a short product for each term. So
it is compared between the operator and its image under each symmetry. Where the two differ, they
may still agree at the sector's particle number, as a uniform field does with its flipped self at
zero magnetisation. Then v is projected on that number by a discrete Fourier transform over the
angle in exp(i angle N) v. No cost depends on the dimension of the sector.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import scipy

from sparsekrylov import memory

PARTICLE_NUMBER = "the particle number or magnetisation"
LEAK = 1e-13  # of the sum of the terms' sizes: some hundreds of roundings
_EDGE = 0.3  # particles by which the mean of v stays off an empty or full lattice
_BISECTIONS, _LARGEST_POTENTIAL = 20, 30.0  # the chemical potential need only be roughly right


@dataclass(frozen=True)
class SiteMap:
    """Site i goes to images[i]. Where `flips`, its occupations are reversed too.

    A fermion's creation and annihilation operators on site i also take signs[i].
    """

    name: str
    images: np.ndarray
    flips: np.ndarray
    signs: np.ndarray


@dataclass(frozen=True)
class ParticleNumber:
    """The numbers of particles on each group of sites are, together, one of `allowed`."""

    groups: list[np.ndarray]
    allowed: list[tuple[int, ...]]


@dataclass(frozen=True)
class Factor:
    """A matrix on one site, by occupation. Factors with the same non-zero `fermion` anticommute."""

    site: int
    matrix: np.ndarray
    fermion: int = 0


@dataclass(frozen=True)
class Terms:
    """sum_t couplings[t] prod_j matrices[kinds[t, j]] on the distinct sites[t].

    `sizes` are the dimensions of all sites. Matrix 0 is the identity, which fills short terms.
    """

    sizes: np.ndarray
    couplings: np.ndarray
    sites: np.ndarray
    kinds: np.ndarray
    fermions: np.ndarray
    matrices: np.ndarray

    @classmethod
    def of(cls, sizes: Sequence[int], terms: Iterable[tuple[complex, list[Factor]]]) -> "Terms":
        merged = [_merged(*term) for term in terms]
        largest, length = max(sizes), max((len(factors) for _, factors in merged), default=0)
        table = np.zeros((3, len(merged), length), int)
        matrices, kinds = [np.eye(largest, dtype=complex)], dict[bytes, int]()
        for t, (_, factors) in enumerate(merged):
            for j, factor in enumerate(factors):
                if (key := factor.matrix.tobytes()) not in kinds:
                    kinds[key] = len(matrices)
                    matrices.append(np.zeros((largest, largest), complex))
                    matrices[-1][: len(factor.matrix), : len(factor.matrix)] = factor.matrix
                table[:, t, j] = factor.site, kinds[key], factor.fermion
        couplings = np.array([coupling for coupling, _ in merged], complex)
        return cls(np.array(sizes), couplings, table[0], table[1], table[2], np.array(matrices))

    def image(self, symmetry: SiteMap) -> "Terms":
        flips = symmetry.flips[self.sites] & (self.kinds > 0)
        size = self.sizes[symmetry.flips].max(initial=0)
        flipped = np.zeros_like(self.matrices)
        flipped[:, :size, :size] = self.matrices[:, :size, :size][:, ::-1, ::-1]
        signs = np.where(self.fermions, symmetry.signs[self.sites], 1).prod(axis=1)
        return replace(
            self,
            couplings=self.couplings * signs,
            sites=symmetry.images[self.sites],
            kinds=self.kinds + len(flipped) * flips,
            matrices=np.concatenate([self.matrices, flipped]),
        )

    def ordered_couplings(self) -> np.ndarray:
        """With the sign of putting the fermions in the order of their sites."""
        swaps = np.zeros(len(self.couplings), bool)
        for i, j in combinations(np.flatnonzero(self.fermions.any(axis=0)), 2):
            alike = (self.fermions[:, i] == self.fermions[:, j]) & (self.fermions[:, i] > 0)
            swaps ^= alike & (self.sites[:, i] > self.sites[:, j])
        return np.where(swaps, -self.couplings, self.couplings)


def broken_symmetry(
    terms: Terms, symmetries: Sequence[SiteMap], numbers: Sequence[ParticleNumber]
) -> str | None:
    """The name of what the terms do not conserve, or None if they keep the sector."""
    anywhere = _ProductStates(terms.sizes, [], ())

    def in_sector() -> Iterator[_ProductStates]:
        groups = [group for number in numbers for group in number.groups]
        for counts in product(*(number.allowed for number in numbers)):
            yield _ProductStates(terms.sizes, groups, sum(counts, ()))

    first = 0
    for number in numbers:
        own = slice(first, first := first + len(number.groups))
        if anywhere.changes(terms, number.groups) - {(0,) * len(number.groups)}:
            for states in in_sector():
                for change in states.changes(terms, number.groups):
                    if tuple(np.add(states.counts[own], change)) not in number.allowed:
                        return PARTICLE_NUMBER
    for symmetry in symmetries:
        pair = terms, terms.image(symmetry)
        if anywhere.differ(*pair) and any(states.differ(*pair) for states in in_sector()):
            return symmetry.name
    return None


class _ProductStates:
    """Random u and v, where v is projected on `counts` particles in the `groups` of sites."""

    def __init__(
        self, sizes: np.ndarray, groups: list[np.ndarray], counts: tuple[int, ...]
    ) -> None:
        rng, self.counts = np.random.default_rng(0), counts
        self._levels = levels = np.arange(sizes.max())
        logs = np.where(levels < sizes[:, None], rng.random((len(sizes), len(levels))), -np.inf)
        for group, count in zip(groups, counts, strict=True):
            logs[group] += _chemical_potential(logs[group], count) * levels
        weights = scipy.special.softmax(logs, axis=1)
        phases = np.exp(2j * np.pi * rng.random(weights.shape))
        self._bra, self._ket = weights**0.5 / phases, weights**0.5 * phases
        grid = [int((sizes[group] - 1).sum()) + 1 for group in groups]
        memory.require(48.0 * weights.size * np.prod(grid), "checking the symmetry sector")
        angles, on_sites = _angles(grid, groups, len(sizes))
        self._turns = np.exp(1j * levels[:, None] * on_sites[:, None])  # [site, level, angle]
        self._overlaps = (weights[:, None] @ self._turns)[:, 0]
        self._projection = self._overlaps.prod(axis=0) * np.exp(-1j * (np.array(counts) @ angles))

    def differ(self, first: Terms, second: Terms) -> bool:
        (a, size), (b, other) = self._element(first), self._element(second)
        return abs(a - b) > LEAK * (size + other)

    def changes(self, terms: Terms, groups: list[np.ndarray]) -> set[tuple[int, ...]]:
        """By which numbers of particles the terms change each group of sites."""
        steps = np.abs(self._levels[:, None] - self._levels)
        longest = (steps * (terms.matrices != 0)).max(axis=(1, 2))[terms.kinds]
        inside = (np.bincount(group, minlength=len(terms.sizes))[terms.sites] for group in groups)
        most = [(longest * each).sum(axis=1).max(initial=0) for each in inside]
        grid = [2 * int(each) + 1 for each in most]
        turns = _angles(grid, groups, len(terms.sizes))[1].T
        values, sizes = zip(*(self._element(terms, turn) for turn in turns), strict=True)
        parts = np.fft.fftshift(np.fft.fftn(np.reshape(values, grid), norm="forward"))
        return {tuple(at - most) for at in np.argwhere(np.abs(parts) > LEAK * max(sizes))}

    def _element(self, terms: Terms, turn: np.ndarray | None = None) -> tuple[complex, float]:
        """<u|R A R†|v> for R = exp(i sum turn[i] n_i), and the sum of the sizes of its terms."""
        phases = 1 if turn is None else np.exp(1j * turn[:, None] * self._levels)
        rows = (self._bra * phases) @ terms.matrices * (self._ket / phases)
        local = (rows[:, :, None] @ self._turns)[:, :, 0] / self._overlaps
        memory.require(48.0 * len(terms.sites) * local.shape[2], "checking the symmetry sector")
        values = terms.ordered_couplings()[:, None] * self._projection
        for kinds, sites in zip(terms.kinds.T, terms.sites.T, strict=True):
            values *= local[kinds, sites]
        return complex(values.sum()), float(np.abs(values).sum())


def _angles(grid: list[int], groups: list[np.ndarray], sites: int) -> tuple[np.ndarray, np.ndarray]:
    """The points of a Fourier grid with an axis for each group: [group, point], [site, point]."""
    points = np.indices(grid).reshape(len(grid), int(np.prod(grid)))
    angles, on_sites = (
        2 * np.pi * points / np.array(grid)[:, None],
        np.zeros((sites, points.shape[1])),
    )
    for group, angle in zip(groups, angles, strict=True):
        on_sites[group] = angle
    return angles, on_sites


def _chemical_potential(logs: np.ndarray, count: int) -> float:
    """That which makes `count` the mean number, so that projecting on it loses few digits."""
    levels, low, high = np.arange(logs.shape[1]), -_LARGEST_POTENTIAL, _LARGEST_POTENTIAL
    target = np.clip(count, _EDGE, np.isfinite(logs).sum() - len(logs) - _EDGE)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        mean = (scipy.special.softmax(logs + middle * levels, axis=1) @ levels).sum()
        low, high = (middle, high) if mean < target else (low, middle)
    return low


def _merged(coupling: complex, factors: list[Factor]) -> tuple[complex, list[Factor]]:
    """The same product with one factor on each site."""
    merged: list[Factor] = []
    for new in factors:
        place = next((i for i, old in enumerate(merged) if old.site == new.site), None)
        if place is None:
            merged.append(new)
            continue
        if new.fermion:
            coupling *= (-1) ** sum(other.fermion == new.fermion for other in merged[place + 1 :])
        old = merged[place]
        merged[place] = Factor(new.site, old.matrix @ new.matrix, old.fermion ^ new.fermion)
    return coupling, merged
