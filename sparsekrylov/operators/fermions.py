"""The Sachdev-Ye-Kitaev models, on qubits by the Jordan-Wigner transformation."""

import math
from contextlib import suppress
from itertools import chain, combinations
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments, memory
from sparsekrylov.operators.models import (
    MOST_MATRIX_QUBITS,
    MOST_TERMS,
    checked_qubits,
    hamiltonian,
    stored_operator,
)
from sparsekrylov.operators.pauli import MAX_QUBITS, PauliMasks, require_qubits
from sparsekrylov.operators.pauli_sum import PauliSum
from sparsekrylov.operators.sector_bases import on_basis, spin_basis

_LETTERS = {("1", "0"): "X", ("1", "1"): "Y", ("0", "1"): "Z"}  # by the bits of a flip and a sign
_POWERS_OF_I = np.array([1, 1j, -1, -1j])


def majorana(n: int, k: int) -> PauliSum:
    """chi_k of the 2n Majorana fermions on `n` qubits, with {chi_j, chi_k} = delta_jk.

    chi_2i = Z_0 ... Z_(i-1) X_i / sqrt(2), and chi_(2i+1) has Y_i in place of X_i.

    >>> list(majorana(3, 5).terms)
    ['Z0 Z1 Y2']
    """
    n, k = checked_qubits(n), arguments.integer(k, "k", 0)
    if k >= 2 * n:
        raise ValueError(f"k must count the {2 * n} Majorana fermions from 0, got {k}")
    return PauliSum(n, {_text(n, *_product(n, [k])[:2]): 0.5**0.5})


def syk(
    n: int,
    q: int = 4,
    *,
    J: float = 1.0,
    seed: int | None = 0,
    sector: Any = None,
    matrix_free: bool = False,
) -> Any:
    """H = i^(q/2) sum_{a<b<...} J_ab... chi_a chi_b ..., for N = 2n Majoranas on `n` qubits.

    The couplings are Gaussian with variance (q - 1)! J^2 / N^(q - 1), as in Maldacena and Stanford,
    Phys. Rev. D 94, 106002 (2016). `majorana(n, k)` is chi_k, and "X0" is sqrt(2) chi_0.

    >>> syk(4).get_shape, syk(4, sector={"parity": 1}).get_shape
    ((16, 16), (8, 8))
    """
    n, q, J = checked_qubits(n), arguments.integer(q, "q", 2), arguments.real(J, "J")
    if q % 2 or q > 2 * n:
        raise ValueError(f"q must be even and at most the {2 * n} Majorana fermions, got {q}")
    if (count := math.comb(2 * n, q)) * max(n / 20, 1) > MOST_TERMS:  # strings grow with n
        raise MemoryError(f"SYK with q = {q} on {n} qubits has too many terms")
    deviation = J * (math.factorial(q - 1) / (2 * n) ** (q - 1) / 2**q) ** 0.5
    couplings = np.random.default_rng(arguments.seed(seed)).standard_normal(count) * deviation
    fermions = np.fromiter(chain.from_iterable(combinations(range(2 * n), q)), int).reshape(-1, q)
    flips, signs, turns = _product(n, fermions.T if n <= MAX_QUBITS else fermions.T.astype(object))
    turns = (turns + q // 2).astype(int)
    if sector is None and not matrix_free and n <= MOST_MATRIX_QUBITS and J:
        values = couplings * _POWERS_OF_I[turns % 4]
        with suppress(MemoryError):
            order = np.lexsort([signs, flips])
            return stored_operator(PauliMasks(n, flips[order], signs[order], values[order]))
    terms = {}
    for x, z, turn, c in zip(flips.tolist(), signs.tolist(), turns, couplings, strict=True):
        terms[_text(n, x, z)] = c * _POWERS_OF_I[(turn - (x & z).bit_count()) % 4].real
    return hamiltonian(n, terms, sector=sector, matrix_free=matrix_free)


def complex_syk(
    n: int, *, J: float = 1.0, mu: float = 0.0, seed: int | None = 0, sector: Any = None
) -> Any:
    """H = (2n)^(-3/2) sum_ijkl J_ij;kl c†_i c†_j c_k c_l - mu sum_i c†_i c_i, for `n` fermions.

    J_ij;kl is a complex Gaussian with mean square J^2, antisymmetric in each pair and Hermitian, as
    in Sachdev, Phys. Rev. X 5, 041025 (2015). c_i = Z_0 ... Z_(i-1) (X_i + i Y_i) / 2, so an
    occupied site has Z = -1, and Q fermions have the magnetisation n - 2Q.

    >>> complex_syk(6, sector={"magnetisation": 0}).get_shape
    (20, 20)
    """
    n, J, mu = checked_qubits(n), arguments.real(J, "J"), arguments.real(mu, "mu")
    if n < 2:
        raise ValueError("the complex SYK model needs at least 2 qubits")
    require_qubits(n)
    pairs = list(combinations(range(n), 2))
    sector = {} if sector is None else sector
    basis = spin_basis(n, sector, len(pairs), ("magnetisation", "parity"))
    memory.require(6.0 * basis.Ns * len(pairs) ** 2, f"the complex SYK model on {n} qubits")
    rng = np.random.default_rng(arguments.seed(seed))
    G = rng.standard_normal((len(pairs), len(pairs), 2)) @ [1, 1j]
    couplings = 4 * J / (2 * n) ** 1.5 * (G + G.conj().T) / 2
    # QuSpin's labels have each bit inverted.
    occupied = 2**n - 1 - basis.states.astype(np.int64)
    removals = _pair_removals(n, pairs, occupied)
    H = sparse.diags_array(-mu * np.bitwise_count(occupied).astype(complex), format="csr")
    stacked, kinds = sum(removals[1:], removals[0]), _kinds(removals)
    for row, removal in zip(couplings, removals, strict=True):
        # c†_i c†_j c_k c_l = -(c_i c_j)† c_k c_l
        entries = stacked.data * row[kinds], stacked.indices, stacked.indptr
        H = H - removal.T @ sparse.csr_array(entries, stacked.shape)
    return on_basis((H + H.conj().T) / 2, basis)


def _pair_removals(
    n: int, pairs: list[tuple[int, int]], occupied: np.ndarray
) -> list[sparse.csr_array]:
    """The matrices of c_i c_j from the `occupied` states to all that they reach."""
    found = []
    for i, j in pairs:
        first, second = 1 << n - 1 - i, 1 << n - 1 - j
        columns = np.flatnonzero(occupied & (first | second) == first | second)
        # c_j passes the fermions before j, and then c_i passes those before i.
        passed = np.bitwise_count(occupied[columns] & (2 * first - 2 * second))
        found.append((1 - 2.0 * (passed % 2), occupied[columns] ^ first ^ second, columns))
    reached = np.unique(np.concatenate([[0], *(images for _, images, _ in found)]))
    shape = len(reached), len(occupied)
    return [
        sparse.csr_array((signs, (np.searchsorted(reached, images), columns)), shape)
        for signs, images, columns in found
    ]


def _kinds(removals: list[sparse.csr_array]) -> np.ndarray:
    """Which matrix each entry of their sum comes from. No two share an entry."""
    numbered = [abs(removal) * (p + 1) for p, removal in enumerate(removals)]
    return sum(numbered[1:], numbered[0]).data.astype(int) - 1


def _product(n: int, fermions: Any) -> tuple[Any, Any, Any]:
    """That of sqrt(2) chi_k, in this order, as i^turns X^flips Z^signs. Each k may be an array.

    Site 0 is the masks' highest bit.
    """
    flips = signs = turns = 0
    for k in fermions:
        place, is_y = n - 1 - k // 2, k % 2
        z_string = 2**n - (1 << (place + 1 - is_y))  # the sites before it, and its own for a Y
        turns = turns + is_y + 2 * ((signs >> place) & 1)
        flips, signs = flips ^ (1 << place), signs ^ z_string
    return flips, signs, turns


def _text(n: int, flips: int, signs: int) -> str:
    bits = zip(f"{flips:0{n}b}", f"{signs:0{n}b}", strict=True)
    return " ".join([f"{_LETTERS[pair]}{i}" for i, pair in enumerate(bits) if pair in _LETTERS])
