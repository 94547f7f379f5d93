"""Reading QuSpin's operators, around its traps."""

import math
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import memory
from sparsekrylov.linalg.storage import EPS, frobenius
from sparsekrylov.operators.operator import Operator, random_states
from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import PauliMasks
from sparsekrylov.operators.quspin_basis import (
    Term,
    has_complex_vectors,
    has_pauli_operators,
    is_all_qubits,
    pauli_convention,
    private,
    unconserved,
)
from sparsekrylov.operators.sectors import PARTICLE_NUMBER
from sparsekrylov.operators.sites import NoSites

QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}  # they print and prompt
_LETTERS = {"+": {"X": 1, "Y": 1j}, "-": {"X": 1, "Y": -1j}}
_BLOCKS = {"kblock": "momentum", "pblock": "reflection", "zblock": "spin flip"}
_DROPPED = 10 * EPS  # QuSpin's own product leaves out couplings up to this
_ROUNDINGS = 100  # by which two sums of the same terms, in another order, may differ
_CANCELLED = 1e-14  # of the sum of the couplings: what is left of terms that cancel
_HELD_ENTRIES = 2**16  # of several terms, which are then summed at once


def is_operator(value: Any) -> bool:
    kinds = "hamiltonian", "quantum_operator", "quantum_LinearOperator"
    return is_instance(value, "quspin.operators", *kinds)


def read_operator(operator: Any, name: str) -> sparse.csr_array | PauliMasks:
    if hasattr(operator, "tohamiltonian"):
        raise ValueError(
            f"{name} has free parameters; build a QuSpin hamiltonian on the same basis, from the "
            "terms with their values"
        )
    if is_instance(operator, "quspin.operators", "quantum_LinearOperator"):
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
    if np.isfinite(matrix.data).all():  # else the caller names that cause
        _check_sector(operator, matrix, name)
        _check_nothing_dropped(operator, name)
    return matrix


def read_basis(operator: Any) -> Any:
    """`tohamiltonian` drops the basis, and `project_to` keeps one that no longer fits."""
    if getattr(operator, "basis", None) is None:
        return NoSites(
            "unknown sites: it is a QuSpin operator without a basis, as from tohamiltonian "
            "(restore that with hamiltonian([H.tocsr()], [], basis=basis), or pass H.tocsr() if "
            "it is on all states of qubits)",
            lost=True,
        )
    if operator.basis.Ns != operator.get_shape[0]:
        return NoSites(
            f"unknown sites: its QuSpin basis has {operator.basis.Ns} states and its matrix "
            f"{operator.get_shape[0]}, as after project_to (build it on the sector's own basis)",
            lost=True,
        )
    return operator.basis


def pauli_matrix(factors: list[tuple[str, list[int], float]], basis: Any, name: str) -> Any:
    """A sum of Pauli strings in a symmetry sector of spins 1/2, which it must keep."""
    scale = 1 if pauli_convention(basis) else 2
    terms = [
        [p.lower().replace("i", "I") or "I", [[c * scale ** len(p.replace("I", "")), *(at or [0])]]]
        for p, at, c in factors
        if c
    ]
    if broken := unconserved(_flat(terms), basis):
        raise _leaves_sector(name, broken)
    matrix = terms_matrix(terms if has_pauli_operators(basis) else _as_hopping(terms, basis), basis)
    parts = matrix.data.view(float)
    parts[np.abs(parts) < _CANCELLED * sum(abs(c) for *_, c in factors)] = 0
    return matrix


def _as_hopping(terms: list[Any], basis: Any) -> list[Any]:
    """XX + YY by raising and lowering operators, which reach half as many states."""
    total = defaultdict[tuple[str, tuple[int, ...]], complex](complex)
    for string, sites, coupling in _flat(terms):
        total[string, tuple(sites)] += coupling
    factor = 2 if pauli_convention(basis) == -1 else 0.5
    for (string, bond), coupling in list(total.items()):
        if string == "xx" and total.get(("yy", bond)) == coupling:
            del total["xx", bond], total["yy", bond]
            total["+-", bond] = total["-+", bond] = factor * coupling
    return [[string, [[coupling, *sites]]] for (string, sites), coupling in total.items()]


def _check_sector(operator: Any, matrix: Any, name: str) -> None:
    """QuSpin builds a Hermitian matrix even from terms that leave the sector, and it is wrong.

    Arithmetic forgets the terms or, if done in place, leaves them stale. So terms count against
    the operator only while its matrix is still theirs, or a multiple of it. At a fixed particle
    number a multiple proves nothing: XX + YY conserves it, and has twice the matrix of XX.
    """
    terms, basis = private(operator, "_static_opstr_list"), read_basis(operator)
    if not terms or isinstance(basis, NoSites) or not (broken := unconserved(_flat(terms), basis)):
        return
    rebuilt, size = terms_matrix(terms, basis), frobenius(matrix.data)
    if matrix.dtype.kind != "c":  # QuSpin drops imaginary terms in a real dtype
        rebuilt = rebuilt.real
    if broken != PARTICLE_NUMBER and (norm := frobenius(rebuilt.data)):
        rebuilt = rebuilt / norm
        rebuilt = rebuilt * rebuilt.conj().multiply(matrix).sum()
    rest = frobenius((sparse.csr_array(matrix) - rebuilt).data)
    if rest <= _ROUNDINGS * np.finfo(operator.dtype).eps * size:
        raise _leaves_sector(name, broken)


def _check_nothing_dropped(operator: Any, name: str) -> None:
    """QuSpin leaves out tiny couplings, and in a real dtype imaginary terms, without a word."""
    terms = private(operator, "_static_opstr_list")
    if not terms or isinstance(read_basis(operator), NoSites):
        return
    couplings = _couplings(terms)
    rounding = _ROUNDINGS * EPS * couplings.max(initial=0)
    if ((couplings > rounding) & (couplings <= _DROPPED)).any():
        raise ValueError(
            f"{name} lacks terms: QuSpin drops couplings under about 1e-14; rescale them"
        )
    if np.dtype(operator.dtype).kind == "c":
        return
    every = has_complex_vectors(operator.basis)
    imaginary = [
        [s, [[c, *at]]] for s, at, c in _flat(terms) if every or (c * 1j ** s.count("y")).imag
    ]
    if (
        imaginary
        and np.abs(terms_matrix(imaginary, operator.basis).data.imag).max(initial=0) > rounding
    ):
        raise ValueError(
            f"{name} lacks terms: QuSpin drops imaginary ones in a real dtype; "
            "build it with dtype=numpy.complex128"
        )


def _leaves_sector(name: str, broken: str) -> ValueError:
    broken = f"the {_BLOCKS[broken]} ({broken})" if broken in _BLOCKS else broken
    return ValueError(
        f"{name} leaves the symmetry sector of its basis: it does not conserve {broken}. "
        "Use an operator with that symmetry, build H on a basis without it, or see between_sectors"
    )


def _flat(terms: list[Any]) -> list[Term]:
    return [
        (string, [int(i) for i in sites], complex(c))
        for string, rows in terms
        for c, *sites in rows
    ]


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
    if broken := unconserved(_flat(terms), basis):
        raise _leaves_sector(name, broken)
    acting = [[string, [row]] for string, rows in terms for row in rows if abs(row[0]) > _DROPPED]
    tolerance = (
        _ROUNDINGS * np.finfo(operator.dtype).eps * (_couplings(acting).sum() + np.abs(image).max())
    )
    distinct = all(len(set(sites)) == len(sites) for _, sites, _ in _flat(terms))
    if distinct and is_all_qubits(basis):
        own = Operator(_pauli_sum(acting, basis)).apply(x[None])[0]
        if np.abs(own - image).max() <= tolerance:
            return _pauli_sum(terms, basis)
    memory.require(120.0 * basis.Ns * len(couplings), f"the sparse matrix of {name}")
    matrices, check = (terms_matrix(acting, basis), terms_matrix(terms, basis)), operator.dot(y)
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


def terms_matrix(terms: list[Any], basis: Any) -> sparse.csr_array:
    """From QuSpin's entries of each term. Its own sum is slow, and drops tiny couplings."""
    flat, parts, held, total = _flat(terms), [], 0, None
    for count, (string, sites, coupling) in enumerate(flat, 1):
        if coupling:
            parts.append(basis.Op(string, sites, coupling, np.complex128))
            held += len(parts[-1][0])
        if held and (count == len(flat) or held > max(_HELD_ENTRIES, getattr(total, "nnz", 0))):
            values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
            parts, held = [], 0
            more = sparse.csr_array((values, (rows, columns)), (basis.Ns, basis.Ns))
            total = more if total is None else total + more
    total = sparse.csr_array((basis.Ns, basis.Ns), dtype=complex) if total is None else total
    total.eliminate_zeros()
    return total


def _pauli_sum(terms: list[Any], basis: Any) -> PauliMasks:
    convention = pauli_convention(basis)
    factors = []
    for string, rows in terms:
        halved = {1: "", 0: "xyz+-", -1: "+-"}[convention]
        scale = 0.5 ** sum(letter in halved for letter in string)
        for choice in product(*(_LETTERS.get(p, {p.upper(): 1}).items() for p in string)):
            letters, phase = "".join(p for p, _ in choice), math.prod(c for _, c in choice)
            factors += [(letters, sites, scale * phase * coupling) for coupling, *sites in rows]
    return PauliMasks.from_factors(basis.N, factors)
