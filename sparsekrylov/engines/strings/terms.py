"""H and O as plain terms, checked, and the symmetries that they share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product
from numbers import Real
from typing import Any

from sparsekrylov.operators.pauli import smallest_scale

Site = tuple[int, ...]
String = tuple[tuple[Site, int], ...]
# A string is a tuple of (site, "X" | "Y" | "Z"). A site is an int, or on a lattice 1 to 3 of them.
Terms = Mapping[tuple[tuple[Any, str], ...], float]
LETTERS = {"X": 1, "Y": 2, "Z": 3}
# A sum this far under the sum of its terms' magnitudes is zero. It is a thousand roundings,
# because the terms bring the errors of earlier steps with them.
_CANCELLED = 2.0**-43
_SMALL_PARAMETER = 0.01  # a coupling, or a difference of two, whose powers soon get that small


@dataclass(frozen=True)
class Symmetry:
    """Coordinate a of a site's image is signs[a] site[axes[a]] + shift[a]."""

    axes: Site
    signs: Site
    shift: Site

    def __call__(self, site: Site) -> Site:
        parts = zip(self.axes, self.signs, self.shift, strict=True)
        return tuple(sign * site[axis] + shift for axis, sign, shift in parts)

    def image(self, string: String) -> String:
        return tuple(sorted((self(site), letter) for site, letter in string))


@dataclass(frozen=True)
class Problem:
    """On an `infinite` lattice H is summed over all translations, and so is O if it is `summed`.

    With a `prime`, the coefficients are residues. Point symmetries are used if `symmetric`.
    """

    H: dict[String, float]
    O: dict[String, float]
    dimension: int
    infinite: bool
    summed: bool
    prime: int = 0
    symmetric: bool = True

    @classmethod
    def read(cls, H: Terms, O: Terms, summed: bool, prime: int = 0) -> "Problem":
        sites = {site for terms in (H, O) for string in terms for site, _ in string}
        lengths = {len(site) if isinstance(site, tuple) else -1 for site in sites} or {-1}
        if len(lengths) > 1 or not lengths <= {-1, 1, 2, 3}:
            raise ValueError(
                "the sites of H and the observable must all be integers, or all be tuples of the "
                "same 1 to 3 integers"
            )
        infinite = lengths != {-1}
        if summed and not infinite:
            raise ValueError(
                "only an observable on an infinite lattice is summed over translations"
            )
        hamiltonian = _merged(H, "H", infinite, prime)
        observable = _merged(O, "the observable", summed, prime)
        hamiltonian.pop((), None)
        if not observable and not prime:
            raise ValueError("the observable must not be zero")
        if summed and () in observable:
            raise ValueError("an observable that is summed over a lattice must have no constant")
        return cls(hamiltonian, observable, abs(lengths.pop()), infinite, summed, prime)

    def in_units(self) -> tuple["Problem", float]:
        """The problem with coefficients near 1, so that no square overflows, and the unit of H."""
        (H, unit), (O, _) = _near_one(self.H), _near_one(self.O)
        return replace(self, H=H, O=O), unit

    @cached_property
    def cancelled(self) -> float:
        """The relative size under which a sum is dropped. With a small parameter it may be real."""
        for terms in self.H, self.O:
            largest = max(map(abs, terms.values()), default=0)
            if smallest_scale(terms.values()) < _SMALL_PARAMETER * largest:
                return 0.0
        return _CANCELLED

    @property
    def sites(self) -> set[Site]:
        """Those that the terms of H and O name."""
        return {site for string in (*self.H, *self.O) for site, _ in string}

    def touching(self, site: Site) -> Iterator[tuple[String, float]]:
        """The terms of H that act on a site."""
        if not self.infinite:
            yield from self._by_site.get(site, ())
            return
        for string, coupling in self.H.items():
            for own, _ in string:
                yield translated(string, own, site), coupling

    @cached_property
    def _by_site(self) -> dict[Site, list[tuple[String, float]]]:
        found = defaultdict(list)
        for term in self.H.items():
            for site, _ in term[0]:
                found[site].append(term)
        return found

    @cached_property
    def symmetries(self) -> list[Symmetry]:
        """The reflections and exchanges of axes that keep both H and O, the identity first."""
        origin = (0,) * self.dimension
        sites = [site for string in self.O for site, _ in string] or [origin]
        found: list[Symmetry] = []
        for axes in permutations(range(self.dimension)):
            for signs in product((1, -1), repeat=self.dimension):
                moved = corner(list(map(Symmetry(axes, signs, origin), sites)))
                shift = tuple(x - y for x, y in zip(corner(sites), moved, strict=True))
                symmetry = Symmetry(axes, signs, shift)
                if not found or (
                    self.symmetric
                    and _keeps(symmetry, self.O, self.summed)
                    and _keeps(symmetry, self.H, self.infinite)
                ):
                    found.append(symmetry)
        return found


def corner(sites: list[Site]) -> Site:
    """The lowest corner of the bounding box."""
    return tuple(map(min, zip(*sites, strict=True)))


def translated(string: String, start: Site, end: Site) -> String:
    """The string, moved by end - start."""
    return tuple(
        (tuple(x - a + b for x, a, b in zip(site, start, end, strict=True)), letter)
        for site, letter in string
    )


def _near_one(terms: dict[String, float]) -> tuple[dict[String, float], float]:
    unit = math.ldexp(0.5, math.frexp(max(map(abs, terms.values()), default=1))[1])
    return {string: value / unit for string, value in terms.items()}, unit


def _at_origin(string: String) -> String:
    start = corner([site for site, _ in string])
    return translated(string, start, (0,) * len(start))


def _keeps(symmetry: Symmetry, terms: dict[String, float], summed: bool) -> bool:
    images = ((symmetry.image(string), value) for string, value in terms.items())
    return all(terms.get(_at_origin(s) if summed else s) == value for s, value in images)


def _merged(terms: Terms, name: str, summed: bool, prime: int) -> dict[String, float]:
    """The non-zero terms, with sites as tuples and letters as numbers."""
    merged: dict[String, float] = defaultdict(int)
    for given, value in terms.items():
        letters = {s if isinstance(s, tuple) else (s,): LETTERS.get(x, 0) for s, x in given}
        if len(letters) < len(given) or not all(letters.values()):
            raise ValueError(f"a string of {name} must have X, Y or Z on distinct sites: {given}")
        if not isinstance(value, Real) or not math.isfinite(value) or (prime and value % 1):
            kind = "whole" if prime else "finite real"
            raise ValueError(f"the coefficients of {name} must be {kind} numbers, got {value!r}")
        string = tuple(sorted(letters.items()))
        merged[_at_origin(string) if summed else string] += int(value) if prime else float(value)
    values = ((string, value % prime if prime else value) for string, value in merged.items())
    return {string: value for string, value in values if value}
