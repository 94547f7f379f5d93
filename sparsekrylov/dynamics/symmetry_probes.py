"""Operators that share the symmetries of H, whatever those are, and little else.

Such a probe has no elements between eigenstates of different sectors. Each one here is built from
H alone, in a way that one kind of symmetry cannot change. Their entries have a size near 1.
"""

from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.linalg.storage import Matrix, dense
from sparsekrylov.operators import from_quspin
from sparsekrylov.operators.operator import Operator, random_states
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.quspin_basis import is_spin_half
from sparsekrylov.operators.sites import is_all_qubits

_COMMUTES = 1e4  # roundings, under which a commutator on a random state is zero
_FAINT = 1e-4  # of the spectrum's width: a diagonal that varies less may be lost in rounding
_LOCAL = 128  # entries in a row of H, up to which products of its parts are cheap


def of_permutations(G: Operator) -> Matrix:
    """For symmetries that permute the basis states up to phases, such as a translation.

    They keep H's diagonal and the lengths of its rows. Irrational weights let no parts cancel.
    """
    diagonal, lengths = G.array.diagonal(), np.sqrt((abs(G.array) ** 2).sum(axis=1))
    mixed = diagonal.real + 0.5**0.5 * diagonal.imag + 0.2**0.5 * lengths
    return sparse.diags_array(mixed / G.rms, format="csr")


def of_diagonal(system: ClosedSystem) -> Matrix | None:
    """For symmetries of the hopping and of the interaction apart, such as Hubbard's SO(4)."""
    diagonal = system.generator.array.diagonal()
    if (size := np.abs(diagonal - diagonal.mean()).max()) <= _FAINT * system.width:
        return None
    return sparse.diags_array(diagonal / size, format="csr")


def of_rotations(system: ClosedSystem) -> Matrix | None:
    """For symmetries that rotate each qubit about any axis, and may permute the qubits too.

    They only permute the H_i, the parts of H that act on qubit i. So they keep the sums of the H_i
    and of their squares.
    """
    G, qubits = system.generator, system.dimension.bit_length() - 1
    if system.dimension != 2**qubits or not (system.basis is None or is_all_qubits(system.basis)):
        return None
    local, states = G.row_entries <= _LOCAL, np.arange(system.dimension)
    H: Any = (sparse.csr_array(G.array) if local else dense(G.array)) / system.width
    total = 0 * H
    for bit in 1 << np.arange(qubits):
        Z, flipped = sparse.diags_array(np.where(states & bit, -1.0, 1.0)), states ^ bit
        even = H + Z @ H @ Z
        part = H - (even + even[flipped][:, flipped]) / 4  # less its average over I, X, Y and Z
        total += part + qubits**0.5 * (part @ part) if local else part
    return total / (abs(total).sum(axis=1).max() or 1)


def total_spin(system: ClosedSystem) -> Operator | None:
    """The square of the total spin, up to constants, if it is conserved.

    In a sector of fixed magnetisation H itself no longer shows this symmetry, so it is tried by
    name. Its eigenvalues are whole numbers.
    """
    try:
        S, G = _squared_spin(system), system.generator
    except ValueError:  # these are no spins, or the operator leaves their sector
        return None
    state = random_states(np.random.default_rng(0), 1, system.dimension)[0]
    change = np.linalg.norm(G.array @ (S.array @ state) - S.array @ (G.array @ state))
    return S if change < _COMMUTES * G.rounding * (G.norm or 1) * S.rms else None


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
