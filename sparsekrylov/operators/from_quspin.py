"""Reading QuSpin's operators, around its traps."""

import math
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import memory
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.operators.operator import Operator, random_states
from sparsekrylov.operators.pauli import MAX_QUBITS, PauliMasks

QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}  # they print and prompt
_LETTERS = {"+": {"X": 1, "Y": 1j}, "-": {"X": 1, "Y": -1j}}
_DROPPED = 10 * EPS  # QuSpin's own product leaves out couplings up to this


def read_operator(operator: Any, name: str) -> sparse.csr_array | PauliMasks:
    if hasattr(operator, "tohamiltonian"):
        raise ValueError(f"{name} has free parameters; fix them with .tohamiltonian(pars)")
    if hasattr(operator, "static_list"):
        return _read_matrix_free(operator, name)
    if operator.dynamic:
        raise ValueError(
            f"{name} is a driven (time-dependent) QuSpin operator; "
            "pass its static part, or .tocsr(time=t) for one instant"
        )
    matrix = operator.tocsr()
    if not matrix.data.any():
        raise ValueError(
            f"{name} is zero. QuSpin drops entries under about 1e-14, terms that leave the "
            "symmetry sector, and imaginary terms in a real dtype"
        )
    return matrix


def is_spin_half(basis: Any) -> bool:
    from quspin.basis import spin_basis_1d, spin_basis_general

    return isinstance(basis, spin_basis_1d | spin_basis_general) and basis.sps == 2


def is_all_qubits(basis: Any) -> bool:
    """Whether the basis is that of Kronecker products, in their order."""
    if not is_spin_half(basis) or basis.N > MAX_QUBITS or basis.Ns != 2**basis.N:
        return False
    return bool((basis.states[:-1] > basis.states[1:]).all())


def terms_in_sector(operator: Any) -> PauliMasks | None:
    """The terms of an operator that was built in a symmetry sector, which they may leave.

    None if there is no sector, or if arithmetic has since made the remembered terms stale.
    """
    basis, matrix_free = operator.basis, hasattr(operator, "static_list")
    terms = operator.static_list if matrix_free else getattr(operator, "_static_opstr_list", None)
    if not terms or not is_spin_half(basis) or basis.N > MAX_QUBITS or basis.Ns == 2**basis.N:
        return None
    if any(len(set(row[1:])) < len(row) - 1 for _, rows in terms for row in rows):
        return None
    if not matrix_free:
        rebuilt = _matrix(terms, basis)
        if abs(rebuilt - operator.tocsr()).max() > 1e-12 * abs(rebuilt).max():
            return None
    return _pauli_sum(terms, basis)


def _read_matrix_free(operator: Any, name: str) -> sparse.csr_array | PauliMasks:
    """A `quantum_LinearOperator` is rebuilt from its terms, and checked against its own product.

    The terms do not tell whether it was since transposed, or given a diagonal. Its product leaves
    out tiny couplings, so the check does too; the result has them all.
    """
    basis, terms = operator.basis, operator.static_list
    x, y = random_states(np.random.default_rng(0), 2, basis.Ns)
    image, couplings = operator.dot(x), _couplings(terms)
    if not np.isfinite(couplings).all() or not np.isfinite(image).all():
        raise ValueError(f"{name} must be finite, but it holds NaN or infinity")
    acting = [[string, [row]] for string, rows in terms for row in rows if abs(row[0]) > _DROPPED]
    tolerance = (
        100 * np.finfo(operator.dtype).eps * (_couplings(acting).sum() + np.abs(image).max())
    )
    if is_all_qubits(basis):
        own = Operator(_pauli_sum(acting, basis)).apply(x[None])[0]
        if np.abs(own - image).max() <= tolerance:
            return _pauli_sum(terms, basis)
    memory.require(120.0 * basis.Ns * len(couplings), f"the sparse matrix of {name}")
    matrices, check = (_matrix(acting, basis), _matrix(terms, basis)), operator.dot(y)
    for turn in (lambda A: A, lambda A: A.conj(), lambda A: A.T, lambda A: A.T.conj()):
        candidate, whole = map(turn, matrices)
        diagonal = (image - candidate @ x) / x
        if np.abs(candidate @ y + diagonal * y - check).max() <= tolerance:
            for part in (diagonal.real, diagonal.imag):
                part[np.abs(part) <= tolerance] = 0
            return whole + sparse.diags_array(diagonal)
    raise ValueError(f"{name} does not act as its static_list says; pass a QuSpin hamiltonian")


def _couplings(terms: list[Any]) -> np.ndarray:
    return np.abs([row[0] for _, rows in terms for row in rows])


def _matrix(terms: list[Any], basis: Any) -> sparse.csr_array:
    """Built by QuSpin at scale 1, where it drops nothing."""
    from quspin.operators import hamiltonian

    scale = _couplings(terms).max(initial=0) or 1.0
    scaled = [[string, [[c / scale, *sites] for c, *sites in rows]] for string, rows in terms]
    return sparse.csr_array(hamiltonian(scaled, [], basis=basis, **QUIET).tocsr()) * scale


def _pauli_sum(terms: list[Any], basis: Any) -> PauliMasks:
    convention = getattr(basis, "_pauli", 1)  # 1: Pauli matrices, 0: spins, -1: as 1 but S+ and S-
    factors = []
    for string, rows in terms:
        halved = {1: "", 0: "xyz+-", -1: "+-"}[convention]
        scale = 0.5 ** sum(letter in halved for letter in string)
        for choice in product(*(_LETTERS.get(p, {p.upper(): 1}).items() for p in string)):
            letters, phase = "".join(p for p, _ in choice), math.prod(c for _, c in choice)
            factors += [(letters, sites, scale * phase * coupling) for coupling, *sites in rows]
    return PauliMasks.from_factors(basis.N, factors)
