"""Sums of Pauli strings, which act on basis states by index XOR."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import memory
from sparsekrylov.linalg.storage import product
from sparsekrylov.operators.text import written_terms

MAX_QUBITS = 62  # a basis state is an int64
_NEGLIGIBLE = 1e-15  # of the largest entry: a smaller coefficient is the rounding of the transform
_MOST_FILL = 4  # strings for each pattern of flips, such as XX, YY, XY and YX on one bond
_BATCH_BYTES = 2**24  # for the terms that are summed at once, if the matrix itself needs less
_FACTOR = re.compile(r"([IXYZ])_?([0-9]+)")
_STRING = re.compile(rf"I|{_FACTOR.pattern}([\s*]*{_FACTOR.pattern})*")


class NotHermitian(ValueError):
    """Raised on reading an operator. The measures that take any operator then read it as such."""


@dataclass(frozen=True)
class Strings:
    """A Hermitian operator by its `terms`: strings such as ((0, "Z"), (1, "X")), and coefficients.

    On a lattice a site is a tuple of coordinates, and the terms may be `summed` over all their
    translations. `error` is that of coefficients which were recovered from a matrix.
    """

    terms: dict[tuple[tuple[Any, str], ...], float]
    summed: bool = False
    error: float = 0.0

    @classmethod
    def from_factors(
        cls, factors: Iterable[tuple[str, Iterable[Any], float]], summed: bool = False
    ) -> "Strings":
        """From (letters, distinct sites, coefficient) triples."""
        total: dict[tuple[tuple[Any, str], ...], float] = {}
        for letters, sites, value in factors:
            string = tuple(sorted(x for x in zip(sites, letters, strict=True) if x[1] != "I"))
            total[string] = total.get(string, 0) + value
        return cls({string: value for string, value in total.items() if value}, summed)

    @property
    def strings(self) -> "Strings":
        """Itself, as for every operator that has them."""
        return self

    @property
    def smallest_scale(self) -> float:
        return smallest_scale(self.terms.values())

    @property
    def dimensions(self) -> int:
        """The number of coordinates of a site on a lattice, or 0 if no term has one."""
        return next((len(site) for string in self.terms for site, _ in string), 0)


@dataclass(frozen=True)
class PauliMasks:
    """sum_j coefficients[j] X^flips[j] Z^signs[j], where site 0 is the masks' highest bit."""

    qubits: int
    flips: np.ndarray
    signs: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def from_factors(
        cls, qubits: int, terms: Iterable[tuple[str, Iterable[int], complex]]
    ) -> "PauliMasks":
        """From (letters, distinct sites, coefficient) triples."""
        require_qubits(qubits)
        total: dict[tuple[int, int], complex] = {}
        for letters, sites, coefficient in terms:
            x = z = 0
            for letter, site in zip(letters, sites, strict=True):
                bit = 1 << qubits - 1 - int(site)
                x, z = x + bit * (letter in "XY"), z + bit * (letter in "YZ")
            key = x, z
            total[key] = total.get(key, 0) + coefficient * 1j ** (letters.count("Y") % 4)
        keys = sorted(key for key in total if total[key]) or [(0, 0)]
        values = np.array([total.get(key, 0) for key in keys], dtype=complex)
        flips, signs = np.array(keys, dtype=np.int64).T.copy()
        return cls(qubits, flips, signs, values if values.imag.any() else values.real.copy())

    @classmethod
    def parse(cls, qubits: int, terms: str | Mapping[str, Any], name: str) -> "PauliMasks":
        """From a string such as "X0 X1", or a mapping of strings to real coefficients."""
        return cls.from_factors(qubits, parse_terms(qubits, terms, name))

    @classmethod
    def from_matrix(cls, A: sparse.csr_array) -> "PauliMasks | None":
        """The sum that a matrix is to rounding, if it has few terms."""
        size, qubits = A.shape[0], A.shape[0].bit_length() - 1
        if size != 2**qubits or A.nnz > qubits**3 * size:
            return None
        masks = np.repeat(np.arange(size, dtype=np.int32), np.diff(A.indptr)) ^ A.indices
        used = np.bincount(masks, minlength=1) > 0
        if used.sum() * size > _MOST_FILL * A.nnz:
            return None
        table = np.zeros((used.sum(), size), A.dtype)
        table[(np.cumsum(used) - 1)[masks], A.indices] = A.data
        # The coefficients that go with one flip are the Walsh transform of its entries.
        left, right = (linalg.hadamard(2**n, float) for n in (qubits // 2, qubits - qubits // 2))
        table = (left @ table.reshape(-1, len(left), len(right)) @ right).reshape(-1, size) / size
        flip, signs = np.nonzero(np.abs(table) > _NEGLIGIBLE * np.abs(A.data).max(initial=0))
        if not 0 < len(flip) <= _MOST_FILL * len(table) + qubits**2:
            return None
        return cls(qubits, np.flatnonzero(used)[flip], signs, table[flip, signs])

    @property
    def is_identity(self) -> np.ndarray:
        return (self.flips | self.signs) == 0

    @property
    def hermitian_coefficients(self) -> np.ndarray:
        """Those of the strings of X, Y and Z, which are real if the sum is Hermitian."""
        ys = np.bitwise_count(self.flips & self.signs) % 4
        return self.coefficients * (-1j) ** ys

    def strings(self, error: float = 0.0) -> Strings:
        """Those of a Hermitian sum."""
        terms, values = {}, self.hermitian_coefficients.real.tolist()
        for x, z, value in zip(self.flips.tolist(), self.signs.tolist(), values, strict=True):
            bits = (bit for bit in range(self.qubits - 1, -1, -1) if (x | z) >> bit & 1)
            string = ((self.qubits - 1 - i, " XZY"[(x >> i & 1) + 2 * (z >> i & 1)]) for i in bits)
            terms[tuple(string)] = value
        sizes = sorted(map(abs, terms.values()))
        equal = {sizes[0]: sizes[0]}  # sizes that agree within the error become one again
        for smaller, size in pairwise(sizes):
            equal[size] = equal[smaller] if size - equal[smaller] <= error else size
        cleaned = {string: math.copysign(equal[abs(x)], x) for string, x in terms.items() if x}
        return Strings(cleaned, error=error)

    def commutator_norm(self, other: "PauliMasks") -> float:
        """||[A, B]|| / sqrt(D). Two strings commute, or their commutator is twice their product."""
        swaps = np.bitwise_count(self.signs[:, None] & other.flips) & 1
        i, j = np.nonzero(swaps != np.bitwise_count(self.flips[:, None] & other.signs) & 1)
        values = np.where(swaps[i, j], -2, 2) * self.coefficients[i] * other.coefficients[j]
        strings = [self.flips[i] ^ other.flips[j], self.signs[i] ^ other.signs[j]]
        sums = np.zeros(len(values), complex)
        np.add.at(sums, np.unique(strings, axis=1, return_inverse=True)[1].ravel(), values)
        return math.hypot(*np.abs(sums))

    def images(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sum sends states[i] to sum_g amplitudes[i, g] |images[i, g]>; returns both."""
        flips, groups = np.unique(self.flips, return_inverse=True)
        amplitudes = np.zeros((len(flips), len(states)), self.coefficients.dtype)
        for group, signs, coefficient in zip(groups, self.signs, self.coefficients, strict=True):
            odd = np.bitwise_count(states & signs) & 1 if signs else 0
            amplitudes[group] += np.where(odd, -coefficient, coefficient)
        return states[:, None] ^ flips, amplitudes.T

    def columns(self, states: np.ndarray) -> sparse.csc_array:
        """Some columns of the matrix."""
        return self._columns(*self.images(states))

    def _columns(self, images: np.ndarray, amplitudes: np.ndarray) -> sparse.csc_array:
        index = np.int32 if max(images.size, 2**self.qubits) < 2**31 else np.int64
        starts = np.arange(0, images.size + 1, images.shape[1], dtype=index)
        shape = 2**self.qubits, len(images)
        columns = sparse.csc_array(
            (amplitudes.ravel(), images.astype(index, copy=False).ravel(), starts), shape
        )
        columns.eliminate_zeros()
        return columns

    def dense(self) -> np.ndarray:
        states = np.arange(2**self.qubits)
        out = np.zeros((len(states),) * 2, self.coefficients.dtype)
        signs = 1.0 - 2 * (np.bitwise_count(states & self.signs[:, None]) & 1)
        np.add.at(out, (states ^ self.flips[:, None], states), self.coefficients[:, None] * signs)
        return out

    def matrix(self) -> sparse.csr_array:
        """The terms are summed in batches, within the memory that the matrix needs in any case."""
        flips, groups = np.unique(self.flips, return_inverse=True)
        size, width, low = 2**self.qubits, len(flips), 2 ** ((self.qubits + 1) // 2)
        sums_bytes, term_bytes = 2.0 * size * width * self.coefficients.itemsize, 64 * low
        need = size * (width * (12 + 3 * self.coefficients.itemsize) + 40.0)
        batch = int(max(need - sums_bytes, _BATCH_BYTES) // term_bytes)
        need = max(need, sums_bytes + term_bytes * min(batch, len(groups)))
        advice = "models take matrix_free=True" if width > 1 else ""
        memory.require(need, f"a sparse matrix on {self.qubits} qubits", advice=advice)
        amplitudes = self._summed(slice(batch), groups, width, low)
        for start in range(batch, len(groups), batch):
            amplitudes += self._summed(slice(start, start + batch), groups, width, low)
        amplitudes = amplitudes.reshape(-1, width, low).swapaxes(1, 2).reshape(size, width)
        states = np.arange(size, dtype=np.int32 if size < 2**31 else np.int64)
        return self._columns(states[:, None] ^ flips.astype(states.dtype), amplitudes).tocsr()

    def _summed(self, terms: slice, groups: np.ndarray, width: int, low: int) -> np.ndarray:
        """The amplitude of the state i * low + j in group g, at [i * width + g, j].

        A string's signs factor over two halves of the sites, so one product sums the `terms`.
        """
        high = 2**self.qubits // low
        outer, inner = (
            1.0 - 2 * (np.bitwise_count(self.signs[terms, None] & half) & 1)
            for half in (low * np.arange(high), np.arange(low))
        )
        rows = groups[terms, None] + width * np.arange(high)
        starts = np.arange(0, rows.size + 1, high)
        sums: Any = sparse.csc_array(
            (outer.ravel(), rows.ravel(), starts), (width * high, len(rows))
        )
        return product(sums, self.coefficients[terms, None] * inner)


def parse_terms(
    qubits: int, terms: str | Mapping[str, Any], name: str
) -> list[tuple[str, list[int], float]]:
    """The (letters, sites, coefficient) of each term."""
    pairs = written_terms(terms, name)
    return [(*_factors(s, qubits, name), coefficient(c, s, name)) for s, c in pairs]


def smallest_scale(coefficients: Iterable[float]) -> float:
    """The smallest of their sizes, or of the differences between those."""
    sizes = sorted({0.0, *map(abs, coefficients)})
    return min((larger - size for size, larger in pairwise(sizes)), default=math.inf)


def require_qubits(qubits: int) -> None:
    if qubits > MAX_QUBITS:
        raise MemoryError(f"{qubits} qubits fit in no memory; the limit is {MAX_QUBITS}")


def count_qubits(dimension: int, user: str) -> int:
    """log2 of `dimension`, which `user` needs to be that of qubits."""
    if dimension & (dimension - 1):
        raise ValueError(f"{user} needs qubits, but the dimension {dimension} is no power of 2")
    return dimension.bit_length() - 1


def _factors(text: Any, qubits: int, name: str) -> tuple[str, list[int]]:
    if not isinstance(text, str):
        raise TypeError(f"{name} must have Pauli strings such as 'X0 X1' as keys, got {text!r}")
    clean = text.strip().upper()
    if not _STRING.fullmatch(clean):
        raise ValueError(f"{name} must be a Pauli string such as 'Z0' or 'X0 X1', got {text!r}")
    factors = _FACTOR.findall(clean)
    sites = [int(site) for _, site in factors]
    if sites and max(sites) >= qubits:
        raise ValueError(
            f"{name} {text!r}: site {max(sites)} is out of range; "
            f"the {qubits} sites count from 0 to {qubits - 1}"
        )
    if len(set(sites)) < len(sites):
        raise ValueError(f"{name} {text!r} names a site twice")
    return "".join([letter for letter, _ in factors]), sites


def coefficient(value: Any, text: str, name: str) -> float:
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    number = np.asarray(value)
    if number.ndim or number.dtype.kind not in "iufc":
        raise TypeError(f"{name}: the coefficient of {text!r} must be a number, got {value!r}")
    if not np.isfinite(number):
        raise ValueError(f"{name}: the coefficient of {text!r} must be finite, got {value}")
    if number.imag:
        raise NotHermitian(f"{name} is not Hermitian: {text!r} has the complex coefficient {value}")
    return float(number.real)
