"""Spin models, as QuSpin operators. X, Y and Z are Pauli matrices, and sites count from 0."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sparsekrylov import arguments, memory
from sparsekrylov.operators.from_quspin import QUIET
from sparsekrylov.operators.pauli import PauliMasks, parse_terms, require_qubits


def hamiltonian(n: int, terms: Mapping[str, float], *, matrix_free: bool = False) -> Any:
    """Any sum of Pauli strings on `n` qubits.

    It is a QuSpin `hamiltonian` or, with `matrix_free`, a `quantum_LinearOperator`, which stores
    no matrix.

    >>> hamiltonian(2, {"X0 X1": 0.5, "Z0": 1.0}).toarray()[0]
    array([1. , 0. , 0. , 0.5])
    """
    if not isinstance(terms, Mapping):
        raise TypeError(f"terms must map Pauli strings to coefficients, got {terms!r}")
    n = _qubits(n)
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
    n = _qubits(n)
    pairs = [f"X{i} X{j}" for i, j in combinations(range(n), 2)]
    couplings = np.random.default_rng(arguments.seed(seed)).uniform(0.25, 0.75, len(pairs))
    terms = dict(zip(pairs, couplings, strict=True)) | _field(n, "Z", h, "h")
    return hamiltonian(n, terms, matrix_free=matrix_free)


def xxz(
    n: int,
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

    The fields h_i are uniform on [h - disorder, h + disorder].
    """
    n, J, delta = _qubits(n), arguments.real(J, "J"), arguments.real(delta, "delta")
    bonds = _bonds(n, periodic, X=J, Y=J, Z=J * delta)
    return hamiltonian(n, bonds | _field(n, "Z", h, "h", disorder, seed), matrix_free=matrix_free)


def mixed_field_ising(
    n: int,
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

    The fields h_i are uniform on [hz - disorder, hz + disorder].
    """
    n = _qubits(n)
    fields = _field(n, "X", hx, "hx") | _field(n, "Z", hz, "hz", disorder, seed)
    return hamiltonian(
        n, _bonds(n, periodic, Z=arguments.real(J, "J")) | fields, matrix_free=matrix_free
    )


MODELS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (ising, xxz, mixed_field_ising)}
MATRIX_FREE_QUBITS = 15  # from here on, commands and studies build models without a matrix


def _qubits(n: int) -> int:
    n = arguments.integer(n, "the number of qubits")
    require_qubits(n)
    return n


def _bonds(n: int, periodic: bool, **couplings: float) -> dict[str, float]:
    """Nearest-neighbour terms. A ring of two sites has its bond twice."""
    if periodic not in (True, False):
        raise TypeError(f"periodic must be True or False, got {periodic!r}")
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
