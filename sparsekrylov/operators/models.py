"""Spin models, as QuSpin operators where those can hold them.

X, Y and Z are Pauli matrices, and sites count from 0.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sparsekrylov import arguments, memory
from sparsekrylov.operators.from_quspin import QUIET
from sparsekrylov.operators.pauli import PauliMasks, parse_terms
from sparsekrylov.operators.pauli_sum import Lattice, PauliSum, is_infinite

_MOST_MATRIX_QUBITS, _MOST_BASIS_QUBITS = 22, 30  # above these, QuSpin's take gigabytes and minutes
_MOST_TERMS = 10**5  # of a model, each of which takes some microseconds to parse


def hamiltonian(n: int, terms: Mapping[str, float], *, matrix_free: bool = False) -> Any:
    """Any sum of Pauli strings on `n` qubits.

    It is a QuSpin `hamiltonian` or, with `matrix_free`, a `quantum_LinearOperator`, which stores
    no matrix. It is a `PauliSum` where that would not fit in memory, and always above 22 qubits
    (30 if `matrix_free`).

    >>> hamiltonian(2, {"X0 X1": 0.5, "Z0": 1.0}).toarray()[0]
    array([1. , 0. , 0. , 0.5])
    """
    if not isinstance(terms, Mapping):
        raise TypeError(f"terms must map Pauli strings to coefficients, got {terms!r}")
    n = _qubits(n)
    if n <= (_MOST_BASIS_QUBITS if matrix_free else _MOST_MATRIX_QUBITS):
        with suppress(MemoryError):
            return _quspin_operator(n, terms, matrix_free)
    return PauliSum(n, terms)


def _quspin_operator(n: int, terms: Mapping[str, float], matrix_free: bool) -> Any:
    factors = parse_terms(n, terms, "term")
    paulis = PauliMasks.from_factors(n, factors)
    memory.require(100.0 * 2**n, f"a basis of {n} qubits")
    # QuSpin's own construction would drop couplings under 1e-14, so it is given the matrix.
    matrix = None if matrix_free else csr_matrix(paulis.matrix())
    from quspin import basis, operators

    options = {"basis": basis.spin_basis_1d(n), "dtype": paulis.coefficients.dtype.type, **QUIET}
    if matrix is not None:
        return operators.hamiltonian([matrix], [], **options)
    static = [
        [p.lower().replace("i", "I") or "I", [[c, *(at or [0])]]] for p, at, c in factors if c
    ]
    return operators.quantum_LinearOperator(static, **options)


def ising(n: int, h: float = 0.5, seed: int | None = 0, *, matrix_free: bool = False) -> Any:
    """H = sum_{i<j} J_ij X_i X_j + h sum_i Z_i, with J_ij uniform on [0.25, 0.75].

    The couplings are drawn row by row from `numpy.random.default_rng(seed)`.
    """
    n = _qubits(n, power=2)
    pairs = [f"X{i} X{j}" for i, j in combinations(range(n), 2)]
    couplings = np.random.default_rng(arguments.seed(seed)).uniform(0.25, 0.75, len(pairs))
    terms = dict(zip(pairs, couplings, strict=True)) | _field(n, "Z", h, "h")
    return hamiltonian(n, terms, matrix_free=matrix_free)


def xxz(
    n: float,
    delta: float = 0.5,
    *,
    J: float = 1.0,
    h: float = 0.0,
    periodic: bool = False,
    disorder: float = 0.0,
    seed: int | None = 0,
    matrix_free: bool = False,
) -> Any:
    """H = J sum_i (X_i X_i+1 + Y_i Y_i+1 + delta Z_i Z_i+1) + sum_i h_i Z_i.

    The fields h_i are uniform on [h - disorder, h + disorder]. With n = inf it is a `Lattice`.
    """
    J, delta = arguments.real(J, "J"), arguments.real(delta, "delta")
    couplings, fields = {"X": J, "Y": J, "Z": J * delta}, {"Z": arguments.real(h, "h")}
    return _chain(n, couplings, fields, periodic, disorder, seed, matrix_free)


def mixed_field_ising(
    n: float,
    hx: float = -1.05,
    hz: float = 0.5,
    *,
    J: float = 1.0,
    periodic: bool = False,
    disorder: float = 0.0,
    seed: int | None = 0,
    matrix_free: bool = False,
) -> Any:
    """H = J sum_i Z_i Z_i+1 + hx sum_i X_i + sum_i h_i Z_i, chaotic at the default fields.

    The fields h_i are uniform on [hz - disorder, hz + disorder]. With n = inf it is a `Lattice`.
    """
    fields = {"X": arguments.real(hx, "hx"), "Z": arguments.real(hz, "hz")}
    return _chain(n, {"Z": arguments.real(J, "J")}, fields, periodic, disorder, seed, matrix_free)


MODELS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (ising, xxz, mixed_field_ising)}


def is_best_matrix_free(qubits: float) -> bool:
    """For commands and studies: a matrix would be slow, and the model is not yet a `PauliSum`."""
    return 15 <= qubits <= _MOST_MATRIX_QUBITS


def _qubits(n: Any, power: int = 1) -> int:
    """For a model with about n^power terms."""
    if is_infinite(n):
        raise ValueError("the number of qubits can be inf only for a chain or a Lattice")
    n = arguments.integer(n, "the number of qubits")
    if n**power > _MOST_TERMS:
        raise MemoryError(
            f"this model on {n} qubits has too many terms; "
            f"the limit is {round(_MOST_TERMS ** (1 / power))} qubits"
        )
    return n


def _chain(
    n: float,
    couplings: dict[str, float],
    fields: dict[str, float],
    periodic: bool,
    disorder: float,
    seed: int | None,
    matrix_free: bool,
) -> Any:
    """With these `couplings` between neighbours, and these `fields`. Disorder is in the Z field."""
    if periodic not in (True, False):
        raise TypeError(f"periodic must be True or False, got {periodic!r}")
    if is_infinite(n):
        if arguments.real(disorder, "disorder"):
            raise ValueError("an infinite chain has no disorder; take a long one, such as n=200")
        bonds = {f"{axis}0 {axis}1": J for axis, J in couplings.items()}
        return Lattice(bonds | {f"{axis}0": h for axis, h in fields.items()})
    n = _qubits(n)
    terms = _bonds(n, periodic, couplings)
    for axis, h in fields.items():
        terms |= _field(n, axis, h, "h", disorder if axis == "Z" else 0.0, seed)
    return hamiltonian(n, terms, matrix_free=matrix_free)


def _bonds(n: int, periodic: bool, couplings: dict[str, float]) -> dict[str, float]:
    """Nearest-neighbour terms. A ring of two sites has its bond twice."""
    bonds = Counter([(i, i + 1) for i in range(n - 1)] + [(0, n - 1)] * bool(periodic and n > 1))
    return {
        f"{axis}{i} {axis}{j}": count * coupling
        for axis, coupling in couplings.items()
        for (i, j), count in bonds.items()
    }


def _field(
    n: int, axis: str, mean: float, name: str, disorder: float = 0.0, seed: int | None = 0
) -> dict[str, float]:
    noise = arguments.real(disorder, "disorder") * np.random.default_rng(
        arguments.seed(seed)
    ).uniform(-1, 1, n)
    return {f"{axis}{i}": h for i, h in enumerate(arguments.real(mean, name) + noise)}
