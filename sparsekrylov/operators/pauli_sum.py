"""Operators known by their Pauli strings alone, on any number of qubits or on a lattice."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from sparsekrylov import arguments, memory
from sparsekrylov.fixed import Fixed
from sparsekrylov.operators.pauli import PauliMasks, Strings, coefficient, parse_terms
from sparsekrylov.operators.text import written_terms

_COORDINATES = r"-?[0-9]+(?:\s*,\s*-?[0-9]+)*"
_LATTICE_FACTOR = rf"([IXYZ])_?({_COORDINATES})"
_MOST_DIMENSIONS = 3


class _Sum(Fixed):
    """What `PauliSum` and `Lattice` share: terms that add, and that scale by real numbers."""

    strings: Strings
    __array_ufunc__ = None  # so that a NumPy number times a sum comes to __rmul__

    @property
    def terms(self) -> dict[str, float]:
        """The Pauli strings and their coefficients."""
        return {_text(string): value for string, value in self.strings.terms.items()}

    def _with(self, terms: Mapping[str, float]) -> Self:
        raise NotImplementedError

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        if getattr(self, "qubits", None) != getattr(other, "qubits", None):
            raise ValueError(f"only sums on the same qubits add, got {self!r} and {other!r}")
        ours, theirs = self.terms, other.terms
        return self._with({x: ours.get(x, 0) + theirs.get(x, 0) for x in ours | theirs})

    def __mul__(self, factor: float) -> Self:
        if not isinstance(factor, Real):
            return NotImplemented
        return self._with({string: factor * value for string, value in self.terms.items()})

    __rmul__ = __mul__

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Self) -> Self:
        return self + -other


class PauliSum(_Sum):
    """A sum of Pauli strings on any number of qubits. It goes wherever H or an observable goes.

    It becomes a matrix only for a method that needs one.

    >>> H = PauliSum(100, {f"Z{i} Z{i + 1}": 1 for i in range(99)})
    >>> H + 0.5 * PauliSum(100, "X0")
    PauliSum(100 qubits, 100 terms)
    """

    def __init__(self, qubits: int, terms: str | Mapping[str, float]) -> None:
        self._qubits = arguments.integer(qubits, "the number of qubits")
        self._factors = parse_terms(self._qubits, _checked(terms), "term")
        self.strings = Strings.from_factors(self._factors)

    @classmethod
    def from_factors(cls, qubits: int, factors: Iterable[tuple[str, list[int], complex]]) -> Self:
        terms: dict[str, Any] = {}
        for letters, sites, c in factors:
            string = " ".join(f"{p}{site}" for site, p in sorted(zip(sites, letters, strict=True)))
            terms[string or "I"] = terms.get(string or "I", 0) + c
        return cls(qubits, terms)

    @property
    def qubits(self) -> int:
        return self._qubits

    def __repr__(self) -> str:
        return f"PauliSum({self.qubits} qubits, {len(self.strings.terms)} terms)"

    def tocsr(self) -> sparse.csr_array:
        """Its sparse matrix."""
        return self.masks().matrix()

    def toarray(self) -> np.ndarray:
        """Its dense matrix."""
        masks = self.masks()
        memory.require(16 * 4.0**self.qubits, f"a dense matrix on {self.qubits} qubits")
        return masks.matrix().toarray()

    def masks(self) -> PauliMasks:
        """The form in which the library applies it to states."""
        return PauliMasks.from_factors(self.qubits, self._factors)

    def _with(self, terms: Mapping[str, float]) -> Self:
        return type(self)(self.qubits, terms)


class Lattice(_Sum):
    """These terms, summed over all translations of an infinite chain, square or cubic lattice.

    A site has one, two or three coordinates, as in "Z0", "Z0,1" or "Z0,1,-1". A `Lattice` stands
    for H. Its observable is a Pauli string or a mapping of them, on their own sites, or another
    `Lattice` for a sum over all sites, whose norm is taken for each site. "sum Z0" is short for
    `Lattice("Z0")`.

    >>> Lattice({"X0,0 X1,0": 1, "X0,0 X0,1": 1, "Z0,0": 1})
    Lattice(square, 3 terms)
    """

    def __init__(self, terms: str | Mapping[str, float]) -> None:
        self.strings = lattice_strings(_checked(terms), "term", summed=True)

    def __repr__(self) -> str:
        shape = ("chain", "square", "cubic")[(self.strings.dimensions or 1) - 1]
        return f"Lattice({shape}, {len(self.strings.terms)} terms)"

    def _with(self, terms: Mapping[str, float]) -> Self:
        return type(self)(terms)


def lattice_strings(terms: str | Mapping[str, Any], name: str, summed: bool = False) -> Strings:
    """Strings whose sites are coordinates. Those that are `summed` are moved to the origin."""
    factors = []
    for text, value in written_terms(terms, name):
        letters, sites = _lattice_factors(text, name)
        origin = [min(axis) * summed for axis in zip(*sites, strict=False)]
        factors.append((letters, sites, origin, coefficient(value, text, name)))
    lengths = {len(site) for _, sites, _, _ in factors for site in sites}
    if len(lengths) > 1 or max(lengths, default=1) > _MOST_DIMENSIONS:
        raise ValueError(
            f"every site must have the same number of coordinates, from 1 to {_MOST_DIMENSIONS}, "
            f"got {' and '.join(map(str, sorted(lengths)))} in {name} {terms!r}"
        )
    moved = ((x, _minus(sites, origin), value) for x, sites, origin, value in factors)
    return Strings.from_factors(moved, summed)


def is_infinite(qubits: Any) -> bool:
    return isinstance(qubits, float | np.floating) and qubits == math.inf


def _minus(sites: Iterable[tuple[int, ...]], origin: list[int]) -> list[tuple[int, ...]]:
    return [tuple(x - start for x, start in zip(site, origin, strict=True)) for site in sites]


def _lattice_factors(text: Any, name: str) -> tuple[str, list[tuple[int, ...]]]:
    clean = text.strip().upper() if isinstance(text, str) else ""
    if not re.fullmatch(rf"I|{_LATTICE_FACTOR}([\s*]*{_LATTICE_FACTOR})*", clean):
        raise ValueError(
            f"{name} must be a Pauli string such as 'X0 X1' or, on a square lattice, 'X0,0 X0,1'; "
            f"got {text!r}"
        )
    factors = re.findall(_LATTICE_FACTOR, clean)
    sites = [tuple(map(int, site.split(","))) for _, site in factors]
    if len(set(sites)) < len(sites):
        raise ValueError(f"{name} {text!r} names a site twice")
    kept = [(p, site) for (p, _), site in zip(factors, sites, strict=True) if p != "I"]
    return "".join(p for p, _ in kept), [site for _, site in kept]


def _checked(terms: Any) -> str | Mapping[str, Any]:
    if not isinstance(terms, str | Mapping):
        raise TypeError(f"terms must map Pauli strings to coefficients, got {terms!r}")
    return terms


def _text(string: tuple[tuple[Any, str], ...]) -> str:
    return " ".join(p + ",".join(map(str, np.atleast_1d(site))) for site, p in string) or "I"
