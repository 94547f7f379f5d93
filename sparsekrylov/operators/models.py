"""Spin models, as QuSpin operators where those can hold them.

X, Y and Z are Pauli matrices, and sites count from 0.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sparsekrylov import arguments, memory
from sparsekrylov.operators.from_quspin import QUIET, pauli_matrix
from sparsekrylov.operators.pauli import PauliMasks, parse_terms
from sparsekrylov.operators.pauli_sum import Lattice, PauliSum, is_infinite
from sparsekrylov.operators.sector_bases import blockade_basis, on_basis, spin_basis

MOST_MATRIX_QUBITS, _MOST_BASIS_QUBITS = 22, 30  # above these, QuSpin's take gigabytes and minutes
MOST_TERMS = 10**5  # of a model, each of which takes some microseconds to parse
_bare = ContextVar("without_quspin", default=False)


def hamiltonian(
    n: int, terms: str | Mapping[str, float], *, sector: Any = None, matrix_free: bool = False
) -> Any:
    """Any sum of Pauli strings on `n` qubits, as a mapping or as a text such as "Z0 Z1 + 0.5 X0".

    It is a QuSpin `hamiltonian` or, with `matrix_free`, a `quantum_LinearOperator`, which stores
    no matrix. It is a `PauliSum` where that would not fit in memory, and always above 22 qubits
    (30 if `matrix_free`).

    A `sector` such as {"magnetisation": 0, "reflection": 1} keeps the states with these quantum
    numbers, which H must conserve: "magnetisation" (the sum of Z), "momentum" (k, for 2 pi k / n),
    and the signs "parity" (the product of Z), "spin_flip" (that of X) and "reflection".

    >>> hamiltonian(2, {"X0 X1": 0.5, "Z0": 1.0}).toarray()[0]
    array([1. , 0. , 0. , 0.5])
    """
    if not isinstance(terms, str | Mapping):
        raise TypeError(f"terms must map Pauli strings to coefficients, got {terms!r}")
    n = checked_qubits(n)
    if sector is not None:
        if matrix_free:
            raise ValueError("a model in a sector is a sparse matrix; leave out matrix_free")
        factors = parse_terms(n, terms, "term")
        return _projected(factors, spin_basis(n, sector, len(factors)))
    if n <= (_MOST_BASIS_QUBITS if matrix_free else MOST_MATRIX_QUBITS):
        with suppress(MemoryError):
            return _quspin_operator(n, terms, matrix_free)
    return PauliSum(n, terms)


@contextmanager
def without_quspin() -> Iterator[None]:
    """In this block a model on all states of its qubits is the matrix that QuSpin would hold.

    It is for a model that no code of the user's sees. QuSpin takes a third of a second to load.
    """
    token = _bare.set(True)
    try:
        yield
    finally:
        _bare.reset(token)


def _projected(factors: list[tuple[str, list[int], float]], basis: Any) -> Any:
    return on_basis(pauli_matrix(factors, basis, "the model"), basis)


def _quspin_operator(n: int, terms: str | Mapping[str, float], matrix_free: bool) -> Any:
    factors = parse_terms(n, terms, "term")
    paulis = PauliMasks.from_factors(n, factors)
    if not matrix_free:
        return stored_operator(paulis)
    memory.require(100.0 * 2**n, f"a basis of {n} qubits")
    from quspin import basis, operators

    options = {"basis": basis.spin_basis_1d(n), "dtype": paulis.coefficients.dtype.type, **QUIET}
    static = [
        [p.lower().replace("i", "I") or "I", [[c, *(at or [0])]]] for p, at, c in factors if c
    ]
    return operators.quantum_LinearOperator(static, **options)


def stored_operator(paulis: PauliMasks) -> Any:
    """QuSpin's own construction would drop couplings under 1e-14, so it is given the matrix."""
    memory.require(100.0 * 2**paulis.qubits, f"a basis of {paulis.qubits} qubits")
    matrix: Any = paulis.matrix()
    if _bare.get() and matrix.data.any():
        matrix.basis = (2,) * paulis.qubits
        return matrix
    from quspin.basis import spin_basis_1d

    return on_basis(matrix, spin_basis_1d(paulis.qubits))


def ising(
    n: int,
    h: float = 0.5,
    seed: int | None = 0,
    *,
    J_min: float = 0.25,
    J_max: float = 0.75,
    max_distance: int | None = None,
    disorder: float = 0.0,
    sector: Any = None,
    matrix_free: bool = False,
) -> Any:
    """H = sum_{i<j} J_ij X_i X_j + sum_i h_i Z_i, with J_ij uniform on [J_min, J_max].

    Sites further apart than `max_distance` are not coupled. The fields h_i are uniform on
    [h - disorder, h + disorder]. The couplings of all pairs are drawn row by row from
    `numpy.random.default_rng(seed)`, and then the fields.
    """
    n, rng = checked_qubits(n, power=2), np.random.default_rng(arguments.seed(seed))
    ends = arguments.real(J_min, "J_min"), arguments.real(J_max, "J_max")
    if ends[0] > ends[1]:
        raise ValueError(f"J_min must be at most J_max, got {J_min} and {J_max}")
    reach = n if max_distance is None else arguments.integer(max_distance, "max_distance")
    pairs = list(combinations(range(n), 2))
    couplings = zip(pairs, rng.uniform(*ends, len(pairs)), strict=True)
    terms = {f"X{i} X{j}": J for (i, j), J in couplings if j - i <= reach}
    terms |= _field(n, "Z", arguments.real(h, "h"), disorder, rng)
    return hamiltonian(n, terms, sector=sector, matrix_free=matrix_free)


def xxz(
    n: float,
    delta: float = 0.5,
    *,
    J: float = 1.0,
    h: float = 0.0,
    periodic: bool = False,
    disorder: float = 0.0,
    seed: int | None = 0,
    sector: Any = None,
    matrix_free: bool = False,
) -> Any:
    """H = J sum_i (X_i X_i+1 + Y_i Y_i+1 + delta Z_i Z_i+1) + sum_i h_i Z_i.

    The fields h_i are uniform on [h - disorder, h + disorder]. With n = inf it is a `Lattice`.
    """
    J, delta = arguments.real(J, "J"), arguments.real(delta, "delta")
    couplings, fields = {"X": J, "Y": J, "Z": J * delta}, {"Z": arguments.real(h, "h")}
    return _chain(n, couplings, fields, periodic, disorder, seed, sector, matrix_free)


def mixed_field_ising(
    n: float,
    hx: float = -1.05,
    hz: float = 0.5,
    *,
    J: float = 1.0,
    periodic: bool = False,
    disorder: float = 0.0,
    seed: int | None = 0,
    sector: Any = None,
    matrix_free: bool = False,
) -> Any:
    """H = J sum_i Z_i Z_i+1 + hx sum_i X_i + sum_i h_i Z_i, chaotic at the default fields.

    The fields h_i are uniform on [hz - disorder, hz + disorder]. With n = inf it is a `Lattice`.
    """
    fields = {"X": arguments.real(hx, "hx"), "Z": arguments.real(hz, "hz")}
    return _chain(
        n, {"Z": arguments.real(J, "J")}, fields, periodic, disorder, seed, sector, matrix_free
    )


def pxp(
    n: float,
    omega: float = 1.0,
    detuning: float = 0.0,
    *,
    periodic: bool = False,
    blockade: bool = True,
    sector: Any = None,
) -> Any:
    """H = omega sum_i P_i-1 X_i P_i+1 - detuning sum_i (1 - P_i), with P = (1 + Z) / 2 = |0><0|.

    It acts on the states in which no two neighbours are both excited (1, or Z = -1), and a Pauli
    string stands for its projection on those. With `blockade=False` it acts on all 2^n states, and
    is a `Lattice` for n = inf.

    >>> pxp(10).get_shape, pxp(10, periodic=True).get_shape
    ((144, 144), (123, 123))
    """
    omega, shift = arguments.real(omega, "omega"), arguments.real(detuning, "detuning") / 2
    periodic, blockade = _flag(periodic, "periodic"), _flag(blockade, "blockade")
    if is_infinite(n):
        if blockade or sector is not None:
            raise ValueError("an infinite PXP chain needs blockade=False, and has no sectors")
        return Lattice(_between(1, {0, 2}, omega) | {"Z0": shift})
    n = checked_qubits(n)
    if blockade and sector is None:
        return _blockaded(blockade_basis(n, periodic, None), omega, 2 * shift)
    terms = {f"Z{i}": shift for i in range(n)} | {"I": -n * shift}
    if blockade:  # the projection on its basis does the work of the P
        basis = blockade_basis(n, periodic, sector)
        terms |= {f"X{i}": omega for i in range(n)}
        return _projected(parse_terms(n, terms, "term"), basis)
    for i in range(n):
        neighbours = {j % n for j in (i - 1, i + 1) if periodic or 0 <= j < n} - {i}
        terms |= _between(i, neighbours, omega)
    return hamiltonian(n, terms, sector=sector)


def _blockaded(basis: Any, omega: float, detuning: float) -> Any:
    """Each state is joined to those of the basis that differ from it on one site."""
    excited = 2**basis.N - 1 - basis.states.astype(np.int64)  # QuSpin inverts the bits; these rise
    images = excited[:, None] ^ np.append(0, 1 << np.arange(basis.N))  # the state itself is first
    columns = np.searchsorted(excited[:-1], images)
    values = np.full(images.shape, omega)
    values[:, 0] = -detuning * np.bitwise_count(excited)
    kept = excited[columns] == images
    starts = np.append(0, np.cumsum(kept.sum(axis=1)))
    return on_basis(csr_matrix((values[kept], columns[kept], starts), [basis.Ns] * 2), basis)


def _between(site: int, neighbours: set[int], omega: float) -> dict[str, float]:
    """omega X on the site, times P on each of its `neighbours`."""
    subsets = [x for size in range(3) for x in combinations(sorted(neighbours), size)]
    return {f"X{site}" + "".join(f" Z{j}" for j in x): omega / len(subsets) for x in subsets}


def is_best_matrix_free(qubits: float) -> bool:
    """For commands and studies: a matrix would be slow, and the model is not yet a `PauliSum`."""
    return 15 <= qubits <= MOST_MATRIX_QUBITS


def checked_qubits(n: Any, power: int = 1) -> int:
    """For a model with about n^power terms."""
    if is_infinite(n):
        raise ValueError("the number of qubits can be inf only for a chain or a Lattice")
    n = arguments.integer(n, "the number of qubits")
    if n**power > MOST_TERMS:
        raise MemoryError(
            f"this model on {n} qubits has too many terms; "
            f"the limit is {round(MOST_TERMS ** (1 / power))} qubits"
        )
    return n


def _chain(
    n: float,
    couplings: dict[str, float],
    fields: dict[str, float],
    periodic: bool,
    disorder: float,
    seed: int | None,
    sector: Any,
    matrix_free: bool,
) -> Any:
    if not is_infinite(n):
        terms = chain_terms(checked_qubits(n), couplings, fields, periodic, disorder, seed)
        return hamiltonian(int(n), terms, sector=sector, matrix_free=matrix_free)
    _flag(periodic, "periodic")
    if arguments.real(disorder, "disorder"):
        raise ValueError("an infinite chain has no disorder; take a long one, such as n=200")
    if sector is not None:
        raise ValueError("an infinite chain has no sectors; give a finite number of qubits")
    bonds = {f"{axis}0 {axis}1": J for axis, J in couplings.items()}
    return Lattice(bonds | {f"{axis}0": h for axis, h in fields.items()})


def chain_terms(
    n: int,
    couplings: dict[str, float],
    fields: dict[str, float],
    periodic: bool,
    disorder: float = 0.0,
    seed: int | None = 0,
) -> dict[str, float]:
    """With these `couplings` between neighbours, and these `fields`. Disorder is in the Z field."""
    terms = _bonds(n, _flag(periodic, "periodic"), couplings)
    for axis, h in fields.items():
        rng = np.random.default_rng(arguments.seed(seed))
        terms |= _field(n, axis, h, disorder if axis == "Z" else 0.0, rng)
    return terms


def _flag(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def _bonds(n: int, periodic: bool, couplings: dict[str, float]) -> dict[str, float]:
    """Nearest-neighbour terms. A ring of two sites has its bond twice."""
    bonds = Counter([(i, i + 1) for i in range(n - 1)] + [(0, n - 1)] * bool(periodic and n > 1))
    return {
        f"{axis}{i} {axis}{j}": count * coupling
        for axis, coupling in couplings.items()
        for (i, j), count in bonds.items()
    }


def _field(
    n: int, axis: str, mean: float, disorder: float, rng: np.random.Generator
) -> dict[str, float]:
    noise = arguments.real(disorder, "disorder") * rng.uniform(-1, 1, n)
    return {f"{axis}{i}": h for i, h in enumerate(mean + noise)}
