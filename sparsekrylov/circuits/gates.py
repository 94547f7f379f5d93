"""The gates of a `Circuit`: by name, or as matrices."""

import cmath
import re
import reprlib
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sparsekrylov import arguments
from sparsekrylov.circuits.samples import BatchedGate, Samples
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.convert import as_array, precision_of
from sparsekrylov.operators.operator import random_states

_UNITARY = 1e-9  # how far U†U may be from the identity, in double precision
_ROUNDINGS = 100  # the same in lower precision, in units of its rounding
_LONGEST_CACHED = 4096  # longer test vectors cost little beside the product with them
_FIXED = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
    "H": np.array([[1, 1], [1, -1]]) / np.sqrt(2),
    "S": np.diag([1, 1j]),
    "T": np.diag([1, np.exp(0.25j * np.pi)]),
    "SWAP": np.eye(4)[[0, 2, 1, 3]],
}
_NAME = re.compile(rf"(C{{0,8}})({'|'.join(_FIXED)}|NOT|P|R[XYZ]{{1,6}})")


class Gate(NamedTuple):
    """blocks[c] acts on the last of `sites` when the others are in the basis state c.

    So one block is a plain gate, and blocks of size 1 are a diagonal one. `precision` is that
    in which the entries came.
    """

    blocks: np.ndarray
    sites: np.ndarray
    precision: float = EPS

    @classmethod
    def of(cls, blocks: Any, sites: Any, precision: float = EPS) -> "Gate":
        precision = max(precision, precision_of(given := np.asarray(blocks)))
        blocks = np.array(given, complex, order="C", ndmin=3)
        return cls(blocks, np.array(sites, np.int64, ndmin=1), precision)


def checked_rounding(U: Any, precision: float, name: Callable[[list[int]], str]) -> float:
    """The rounding of a unitary or a stack, whose entries came in `precision`.

    One that is not unitary is an error, which calls it the `name` of its index.
    """
    with np.errstate(all="ignore"):
        defects = _defects(U)
    if not (good := defects <= max(_UNITARY, _ROUNDINGS * precision)).all():
        index = np.unravel_index(good.argmin(), good.shape)
        raise ValueError(
            f"{name(list(map(int, index)))} is not unitary: "
            f"U†U differs from the identity by {defects[index]:.2g}"
        )
    return max(precision, float(defects.max(initial=0)) / 3)


def as_gate(value: Any, qubits: int) -> Any:
    """From (name, sites), (name, sites, angle) or (matrix, sites).

    It is a `Gate`, or a `BatchedGate` if the angle stands for many samples.
    """
    if isinstance(value, (Gate, BatchedGate)):
        return value
    if not isinstance(value, (tuple, list)) or len(value) not in (2, 3):
        raise TypeError(
            "a layer is a list of gates, each (name, sites), (name, sites, angle) or "
            f"(matrix, sites); got the gate {reprlib.repr(value)}"
        )
    kind, sites, *angle = value
    if type(sites) is int and 0 <= sites < qubits:
        sites = (sites,)
    elif not _is_pair(sites, qubits):
        sites = arguments.sites(sites, "a gate's sites", qubits)
    if angle and isinstance(angle[0], Samples):
        return BatchedGate.of(_terms(kind.upper()), sites, angle[0])
    if isinstance(kind, str):
        gate = Gate(matrix := _named(kind.upper(), angle), np.array(sites, np.int64))
    elif angle:
        raise TypeError("a gate given as a matrix takes no angle")
    else:
        matrix = as_array(kind, "a gate")
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        gate = Gate.of(matrix, sites)
    if gate.blocks.shape != (1, size := 2 ** len(gate.sites), size):
        shape = matrix.shape[isinstance(kind, str) :]
        raise ValueError(
            f"the gate {kind if isinstance(kind, str) else 'matrix'} has shape {shape}, "
            f"which does not fit the sites {gate.sites.tolist()}"
        )
    return gate


def _is_pair(sites: Any, qubits: int) -> bool:
    """Of two valid sites. Most gates have one or two, and a circuit is built gate by gate."""
    if type(sites) not in (list, tuple) or len(sites) != 2:
        return False
    i, j = sites
    return type(i) is type(j) is int and i != j and 0 <= i < qubits and 0 <= j < qubits


def _named(name: str, angle: list[Any]) -> np.ndarray:
    """Its one block."""
    terms = _terms(name)
    if len(angle) != (len(terms) > 1):
        raise ValueError(f"the gate {name} takes {'no' if angle else 'an'} angle")
    if not angle:
        return terms.copy()
    factor = cmath.exp(0.5j * arguments.real(angle[0], f"the angle of {name}"))
    factors = np.array((1, factor, factor.conjugate(), factor * factor), complex)
    return factors.dot(terms.reshape(4, -1)).reshape(1, -1, terms.shape[2])


@cache
def _terms(name: str) -> np.ndarray:
    """The matrix's parts that go with 1 and, given an angle a, exp(ia/2), exp(-ia/2), exp(ia)."""
    if not (match := _NAME.fullmatch(name)):
        raise ValueError(
            f"a gate's name must be one of {', '.join(_FIXED)}, P, or R with Pauli letters as in "
            f"RY and RZZ, with a C in front for each control; got {name!r}"
        )
    controls, base = len(match[1]), match[2].replace("NOT", "X")
    if base in _FIXED:
        parts = [_FIXED[base]]
    elif base == "P":
        parts = [np.diag([1, 0]), np.zeros((2, 2)), np.zeros((2, 2)), np.diag([0, 1])]
    else:
        pauli = reduce(np.kron, [_FIXED[letter] for letter in base[1:]])
        one = np.eye(len(pauli))
        parts = [0 * one, (one - pauli) / 2, (one + pauli) / 2, 0 * one]
    size = len(parts[0])
    terms = np.zeros((len(parts), size << controls, size << controls), complex)
    terms[0] = np.eye(size << controls)
    terms[:, -size:, -size:] = parts
    return terms


def _defects(U: Any) -> np.ndarray:
    """The largest entry of (U†U - 1) x for a random x, for each matrix."""
    x = probe(U.shape[-1])
    x = x if U.dtype == complex else x.real + x.imag
    if sparse.issparse(U):
        return np.abs((U @ x).conj() @ U - x.conj()).max()
    # einsum leaves NumPy's BLAS threads asleep, which would otherwise spin against SciPy's.
    image = np.einsum("...ij,j->...i", U, x).conj()
    return np.abs(np.einsum("...i,...ij->...j", image, U) - x.conj()).max(axis=-1)


def probe(dimension: int) -> np.ndarray:
    """A vector of random phases, always the same."""
    return (_probe if dimension <= _LONGEST_CACHED else _probe.__wrapped__)(dimension)


@lru_cache(16)
def _probe(dimension: int) -> np.ndarray:
    return random_states(np.random.default_rng(0), 1, dimension)[0]
