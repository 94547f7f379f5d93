"""The finite set of sites on which strings are written as bits. It grows with the operator.

An operator on its own sites gets all sites within some number of terms of them. One that is summed
over a lattice gets a box, and each of its strings is shifted to the same corner of that box.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import product

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.engines.strings.terms import LETTERS, Problem, Site, String, translated

SITES_PER_WORD = 32
ROW_WORK = 40  # arithmetic operations that a row takes in a kernel, for each word of its key
_EVERY_SITE = 0x5555555555555555  # times a letter: that letter on each site of a word
WINDOW_GROWTH = 1.2  # of a chain's window at a time, since every key must then be written anew
_LARGEST_BOX = 200_000  # sites, at which one string takes 50 kB


class Window:
    def __init__(self, problem: Problem, sites: list[Site]) -> None:
        self.problem, self.sites = problem, sorted(sites)
        self.index = {site: i for i, site in enumerate(self.sites)}
        self.words = _words(len(sites))
        self.n_words = self.words if self.words > 1 else None
        self.terms: dict[String, float] = {}
        edge = set()  # the sites from which a term reaches out of the window
        for site in self.sites:
            for string, coupling in problem.touching(site):
                if any(other not in self.index for other, _ in string):
                    edge.add(site)
                elif string[0][0] == site:
                    self.terms[string] = coupling
        self.edge = self.key(tuple((site, 3) for site in edge))

    @classmethod
    def around_observable(cls, problem: Problem) -> "Window":
        sites = [site for string in problem.O for site, _ in string]
        if problem.summed:
            return cls(problem, _box(problem, np.array(sites) + _reach(problem), 0))
        return cls(problem, _neighbourhood(problem, set(sites), 0))

    def holds_commutator(self, support: int) -> bool:
        """Whether no term leaves the window from the sites on which this key is not 0."""
        return not support & self.edge

    def grown(self, support: int) -> "Window":
        least = int(WINDOW_GROWTH * len(self.sites)) if self.problem.dimension == 1 else 0
        if not self.problem.summed:
            return Window(self.problem, _neighbourhood(self.problem, set(self.sites), least))
        used = [site for i, site in enumerate(self.sites) if support >> 2 * i & 3]
        used.append(tuple(self.sites[-1] - _reach(self.problem)))  # the box never shrinks
        return Window(self.problem, _box(self.problem, np.array(used), least))

    def key(self, string: String) -> int:
        return sum(letter << 2 * self.index[site] for site, letter in string)

    def observable(self) -> np.ndarray:
        """O as rows, which do not yet represent their strings."""
        rows = np.empty((len(self.problem.O), self.words + 2), np.uint64)
        margin = tuple(_reach(self.problem).tolist()) if self.problem.summed else ()
        for row, (string, value) in zip(rows, self.problem.O.items(), strict=True):
            key = self.key(translated(string, (0,) * len(margin), margin) if margin else string)
            row[:-2] = np.frombuffer(key.to_bytes(8 * self.words, "little"), "<u8")
            row[-2:].view(float)[:] = value
        return rows

    @cached_property
    def _hamiltonian(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The groups, factors and couplings that `kernels.commute_strings` takes."""
        shifted: dict[tuple, dict[int, float]] = defaultdict(dict)
        for string, coupling in self.terms.items():
            shift = self.index[string[0][0]] % SITES_PER_WORD
            shifted[tuple((self.index[site] - shift, x) for site, x in string)][shift] = coupling
        groups: list[tuple[int, ...]] = []
        factors: list[tuple[int, int]] = []
        couplings: list[float] = []
        for shape, shifts in shifted.items():
            bits = sum(1 << 2 * shift for shift in shifts)
            groups.append((bits, len(factors), len(factors) + len(shape), len(couplings)))
            factors += [(2 * site, letter * _EVERY_SITE) for site, letter in shape]
            couplings += [2 * shifts[shift] for shift in sorted(shifts)]
        return (
            np.array(groups, np.uint64).reshape(-1, 4),
            np.array(factors, np.uint64).reshape(-1, 2),
            np.array(couplings, float),
        )

    def product_starts(self, rows: np.ndarray) -> np.ndarray:
        """Where each row's products with the anticommuting terms start, and where they all end."""
        starts = np.zeros(len(rows) + 1, np.int64)
        work = ROW_WORK * len(rows) * len(self._hamiltonian[0])
        arguments = (rows, self.n_words, *self._hamiltonian, starts[1:], rows[:0], np.ones(2), 0)
        kernels.split(kernels.commute_strings, len(rows), work, *arguments)
        return np.cumsum(starts, out=starts)

    def commute(self, rows: np.ndarray, scales: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Fill `out` with those products, as `represent` leaves them, and return what it does."""
        if len(out):
            arguments = (np.empty(0, np.int64), out, scales, self.problem.prime)
            kernels.commute_strings(
                0, len(rows), rows, self.n_words, *self._hamiltonian, *arguments
            )
        return self.represent(out)

    def adopt(self, rows: np.ndarray, sites: Iterable[Site]) -> np.ndarray:
        """The rows in this window, if their keys' letters stand for these sites in turn."""
        places = np.array([self.index[site] for site in sites], np.int64)
        out = np.zeros((len(rows), self.words + 2), np.uint64)
        kernels.split(kernels.move_sites, len(rows), ROW_WORK * rows.size, rows, places, out)
        return out

    def squared_norms(self, sums: np.ndarray) -> np.ndarray:
        """From the sums of squared coefficients times the orders of their stabilisers."""
        prime, order = self.problem.prime, len(self.problem.symmetries)
        return (
            sums.astype(np.int64) % prime * pow(order, -1, prime) % prime if prime else sums / order
        )

    @cached_property
    def y_parity(self) -> int | None:
        """That of the number of Y's in O, if it has one and every step changes it."""
        own, terms = (
            {sum(letter == LETTERS["Y"] for _, letter in string) % 2 for string in strings}
            for strings in (self.problem.O, self.terms)
        )
        return own.pop() if len(own) == 1 and terms <= {0} else None

    @cached_property
    def independent_terms(self) -> int:
        """The most terms of which none is a product of others: the rank of their keys modulo 2."""
        leading: dict[int, int] = {}
        for key in map(self.key, self.terms):
            while key and key.bit_length() in leading:
                key ^= leading[key.bit_length()]
            leading[key.bit_length()] = key
        return len(leading.keys() - {0})

    def represent(self, rows: np.ndarray) -> np.ndarray:
        """Give each row the key that represents its string. Returns the orders of stabilisers."""
        problem, ties = self.problem, np.ones(len(rows), np.uint8)
        symmetric = len(problem.symmetries) > 1
        if problem.dimension == 1 and self.sites and (symmetric or problem.summed):
            size = len(self.sites)
            kernels.represent_on_chain(rows, ties, self.n_words, size, self._corner, symmetric)
        elif problem.dimension > 1 and (symmetric or problem.summed):
            kernels.represent_on_lattice(rows, ties, *self._images, self._corner)
        return ties

    @cached_property
    def _corner(self) -> int:
        """The site to which strings are shifted, or -1 if they stay."""
        return self.index[tuple(_reach(self.problem))] if self.problem.summed else -1

    @cached_property
    def _images(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places, coordinates and strides that `kernels.represent_on_lattice` takes."""
        symmetries, dimension = self.problem.symmetries, self.problem.dimension
        coordinates = np.zeros((len(self.sites), 3), np.int32)
        strides = np.zeros((3, len(symmetries)), np.int32)
        if not self.problem.summed:
            places = [[self.index[g(site)] for g in symmetries] for site in self.sites]
            return np.array(places, np.int32), coordinates, strides
        coordinates[:, :dimension] = self.sites
        own = [math.prod(x + 1 for x in self.sites[-1][a + 1 :]) for a in range(dimension)]
        for column, symmetry in zip(strides.T, symmetries, strict=True):
            column[list(symmetry.axes)] = np.multiply(symmetry.signs, own)
        return coordinates @ strides, coordinates, strides


def support_of(rows: np.ndarray) -> int:
    """The OR of the rows' keys."""
    return int.from_bytes(np.bitwise_or.reduce(rows[:, :-2]).astype("<u8").tobytes(), "little")


def _words(sites: int) -> int:
    return max(math.ceil(sites / SITES_PER_WORD), 1)


def _reach(problem: Problem) -> np.ndarray:
    """How far a term of a lattice reaches along each axis."""
    sites = [site for string in problem.H for site, _ in string]
    return np.max([(0,) * problem.dimension, *sites], axis=0)


def _neighbourhood(problem: Problem, sites: set[Site], least: int) -> list[Site]:
    """The sites and their neighbours, then further shells while `least` sites' words hold them."""
    shell, room = sites, 0
    while shell:
        strings = (string for site in shell for string, _ in problem.touching(site))
        shell = {site for string in strings for site, _ in string} - sites
        room = room or SITES_PER_WORD * _words(max(least, len(sites) + len(shell)))
        if len(sites) + len(shell) > room:
            break
        sites = sites | shell
    return list(sites)


def _box(problem: Problem, used: np.ndarray, least: int) -> list[Site]:
    """A box that holds every term that touches the `used` sites, also when axes are exchanged."""
    sides = used.max(axis=0) + 1 + _reach(problem)
    sides = np.max([sides[list(symmetry.axes)] for symmetry in problem.symmetries], axis=0).tolist()
    if problem.dimension == 1:
        sides = [SITES_PER_WORD * _words(max(least, sides[0]))]
    if math.prod(sides) > _LARGEST_BOX:
        raise MemoryError(
            f"the strings need a box of {' x '.join(map(str, sides))} sites of the lattice, "
            f"and the most is {_LARGEST_BOX}"
        )
    return list(product(*map(range, sides)))
