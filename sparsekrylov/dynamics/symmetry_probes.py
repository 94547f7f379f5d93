"""Operators that share the symmetries of H, whatever those are, and little else.

Such a probe has no elements between eigenstates of different sectors. Each one here is built from
H alone, in a way that one kind of symmetry cannot change. Their entries have a size near 1.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, count, product
from math import comb
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.linalg.storage import Matrix, coordinates, dense, frobenius
from sparsekrylov.operators import from_quspin
from sparsekrylov.operators.operator import Operator, random_states
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import MAX_QUBITS
from sparsekrylov.operators.quspin_basis import is_spin_half
from sparsekrylov.operators.sites import NoSites, is_all_qubits

_COMMUTES = 1e4  # roundings, under which a commutator on a random state is zero
_FAINT = 1e-4  # of the spectrum's width: a diagonal that varies less may be lost in rounding
_LOCAL = 128  # entries in a row of H, up to which products of its parts are cheap
_ENTRIES_AT_ONCE = 2**15  # of the parts that are built together


def of_permutations(G: Operator) -> Matrix:
    """For symmetries that permute the basis states up to phases, such as a translation.

    They keep H's diagonal and the lengths of its rows. Irrational weights let no parts cancel.
    """
    diagonal, lengths = G.array.diagonal() / G.rms, np.sqrt((abs(G.array / G.rms) ** 2).sum(axis=1))
    mixed = diagonal.real + 0.5**0.5 * diagonal.imag + 0.2**0.5 * lengths
    return sparse.diags_array(mixed, format="csr")


def of_diagonal(system: ClosedSystem, width: float) -> Matrix | None:
    """For symmetries of the hopping and of the interaction apart, such as Hubbard's SO(4)."""
    diagonal = system.generator.array.diagonal()
    if (size := np.abs(diagonal - diagonal.mean()).max()) <= _FAINT * width:
        return None
    return sparse.diags_array(diagonal / size, format="csr")


def of_rotations(system: ClosedSystem, width: float) -> Matrix | None:
    """For symmetries that rotate each qubit about any axis, and may permute the qubits too.

    They only permute the H_i, the parts of H that act on qubit i. So they keep the sums of the H_i
    and of their squares.
    """
    G, qubits = system.generator, system.dimension.bit_length() - 1
    if system.dimension != 2**qubits or not (system.basis is None or is_all_qubits(system.basis)):
        return None
    bits = 1 << np.arange(qubits)
    if G.row_entries > _LOCAL:
        H, states = dense(G.array) / width, np.arange(system.dimension)
        total = np.zeros_like(H)
        for bit in bits:
            same, flipped = (states[:, None] ^ states) & bit == 0, states ^ bit
            total += H - (H + H[flipped][:, flipped]) * (same / 2)
    else:
        total, together = 0, max(int(_ENTRIES_AT_ONCE // G.stored), 1)
        for first in range(0, qubits, together):
            parts = _parts_on_qubits(G, bits[first : first + together], width)
            summed = sparse.csr_array(
                (
                    np.ones(parts.shape[0]),
                    np.arange(parts.shape[0]) % G.dimension,
                    np.arange(parts.shape[0] + 1),
                ),
                parts.shape,
            )
            total = (summed + qubits**0.5 * parts).T.conj().tocsr() @ parts + total
    return total / (abs(total).sum(axis=1).max() or 1)


def _parts_on_qubits(G: Operator, bits: np.ndarray, unit: float) -> sparse.csr_array:
    """The H_i, one under the other. Each is H less its average over I, X, Y and Z on that qubit."""
    rows, columns, values = coordinates(G.array)
    bits, offsets = bits[:, None], G.dimension * np.arange(len(bits))[:, None]
    same = (rows ^ columns) & bits == 0
    own = np.where(same, 0.5, 1) * (values / unit)
    places = (
        np.append(rows + offsets, ((rows ^ bits) + offsets)[same]),
        np.append(np.tile(columns, len(bits)), (columns ^ bits)[same]),
    )
    shape = len(bits) * G.dimension, G.dimension
    parts = sparse.csr_array((np.append(own, -own[same]), places), shape)
    parts.eliminate_zeros()
    return parts


def total_spin(system: ClosedSystem) -> Operator | None:
    """The square of the total spin, up to constants, if it is conserved.

    In a sector of fixed magnetisation H itself no longer shows this symmetry, so it is tried by
    name. Its eigenvalues are whole numbers.
    """
    G = system.generator
    for S in _squared_spins(system):
        state = random_states(np.random.default_rng(0), 1, system.dimension)[0]
        change = frobenius(G.array @ (S.array @ state) - S.array @ (G.array @ state))
        if change < _COMMUTES * G.rounding * (G.norm or 1) * S.rms:
            return S
    return None


def _squared_spins(system: ClosedSystem) -> Iterator[Operator]:
    """What it could be. A plain matrix may be on the spins 1/2 of one magnetisation."""
    size, plain = system.dimension, system.basis is None or isinstance(system.basis, NoSites)
    qubits = size.bit_count() == 1 and (system.basis is None or is_all_qubits(system.basis))
    if (
        _keeps_symmetric(system.generator, np.bitwise_count(np.arange(size)))
        if qubits
        else not plain
    ):
        with suppress(ValueError):  # these are no spins, or the operator leaves their sector
            yield _squared_spin(system)
    if plain and _keeps_symmetric(system.generator, np.zeros(size, int)):
        for sites, ups in _fillings(size):
            S = _sum_of_swaps(sites, ups)
            yield from (Operator(S), Operator(S[::-1, ::-1]))  # in either order of the states


def _keeps_symmetric(G: Operator, ups: np.ndarray) -> bool:
    """Whether G keeps the highest total spin, whose amplitudes depend on the number of `ups` alone.

    That rules out most models, in one product.
    """
    image = G.array @ np.sqrt(ups + 2.0)
    spread = frobenius(image - image[np.unique(ups, return_index=True)[1]][ups])
    return bool(spread <= _COMMUTES * G.rounding * G.norm)


def _fillings(size: int) -> Iterator[tuple[int, int]]:
    """The numbers of sites and of up spins, at least 2, that make a sector of this size."""
    for ups in range(2, size.bit_length()):
        sites = next(n for n in count(2 * ups) if comb(n, ups) >= size)
        if comb(sites, ups) == size and sites <= MAX_QUBITS:
            yield sites, ups


def _sum_of_swaps(sites: int, ups: int) -> sparse.csr_array:
    """Of all unlike spins, on the sector's ascending states. Like spins add a constant."""
    bits = 1 << np.arange(sites)
    states = np.sort(bits[np.array(list(combinations(range(sites), ups)))].sum(axis=1))
    pairs = (bits[:, None] | bits)[np.triu_indices(sites, 1)]
    rows, swapped = np.nonzero(np.bitwise_count(states[:, None] & pairs) == 1)
    columns = np.searchsorted(states, states[rows] ^ pairs[swapped])
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(states),) * 2)


def _squared_spin(system: ClosedSystem) -> Operator:
    basis = system.basis
    if _is(basis, "spinful_fermion"):
        sites = range(basis.N // 2)
        # 4 (S+ S- + Sz^2 - Sz), where the operators of spin up stand left of the bar
        pairs = {"nn|": 1, "|nn": 1, "n|n": -2}
        terms = [[p, [[c, i, j] for i, j in product(sites, sites)]] for p, c in pairs.items()]
        terms += [["+-|-+", [[4, i, j, i, j] for i, j in product(sites, sites)]]]
        terms += [[p, [[c, i] for i in sites]] for p, c in (("n|", -2), ("|n", 2))]
    elif _is(basis, "spin") and not is_spin_half(basis):
        bonds = list(combinations(range(basis.N), 2))
        terms = [[p, [[c, *x] for x in bonds]] for p, c in (("zz", 4), ("+-", 2), ("-+", 2))]
    else:
        bonds = list(combinations(range(getattr(basis, "N", None) or round(system.qubits)), 2))
        return system.observable({f"{p}{i} {p}{j}": 1 for i, j in bonds for p in "XYZ"})
    return system.observable(from_quspin.terms_matrix(terms, basis))


def _is(basis: Any, kind: str) -> bool:
    return is_instance(basis, "quspin.basis", f"{kind}_basis_1d", f"{kind}_basis_general")
