"""An operator that leads out of a symmetry sector, with H on only the sectors that it joins."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.dynamics.system import System, as_hamiltonian
from sparsekrylov.linalg.storage import entries, frobenius
from sparsekrylov.operators.convert import as_array, basis_of, is_pauli_text
from sparsekrylov.operators.observables import read_terms, spin_sector
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.quspin_basis import is_basis
from sparsekrylov.operators.sites import NoSites

_CANCELLED = 1e-14  # of O's largest entry: what is left of projected terms that cancel
_LEAK = 1e-12  # of the operator's norm: a part outside the sectors that rounding does not explain


def between_sectors(O: Any, source: Any, *targets: Any) -> tuple[System, sparse.csr_array]:
    """H and O for an operator that takes the sector of `source` into those of the `targets`.

    `source` and `targets` are the Hamiltonian on each sector, and the H returned is their direct
    sum. Any measure of the pair is that of O P in the full space, where P projects on the source.

    If the sectors are QuSpin bases, O may be Pauli strings or an operator on all their states, and
    is refused if it leaves the targets. Otherwise it is the matrix from the source's states
    (columns) to the targets' (rows).

    >>> import sparsekrylov as sk
    >>> H, O = sk.between_sectors([[1], [1]], [[0]], [[2, 0], [0, 4]])
    >>> sk.lanczos_coefficients(H, O).a
    array([3., 3.])
    """
    if not targets:
        raise TypeError("between_sectors needs O, and H on the source and at least one target")
    systems = [as_hamiltonian(H, "between_sectors") for H in (source, *targets)]
    first, size = systems[0].dimension, sum(each.dimension for each in systems)
    matrix = None if is_pauli_text(O) else as_array(O, "O")
    if matrix is None or matrix.shape != (size - first, first) or basis_of(O) is not None:
        if not all(is_basis(each.basis) for each in systems):
            got = "Pauli strings" if matrix is None else f"shape {matrix.shape}"
            raise ValueError(
                f"unless each H is on a QuSpin basis, O must be a plain matrix of shape "
                f"{(size - first, first)}, from the source to the targets; got {got}"
            )
        matrix = _projected(O, matrix, [each.basis for each in systems])
    block = sparse.coo_array(matrix)
    placed = sparse.csr_array((block.data, (block.row + first, block.col)), shape=(size, size))
    generators = [each.generator for each in systems]
    direct_sum = sparse.csr_array(sparse.block_diag([H.matrix for H in generators]))
    limits = [each.memory_limit for each in systems if each.memory_limit]
    H = Operator(direct_sum, max(H.rounding for H in generators))
    system = System(H, min(limits, default=None))
    vars(system)["basis"] = NoSites("a sum of symmetry sectors")
    return system, placed


def _projected(O: Any, matrix: Any, bases: list[Any]) -> sparse.csr_array:
    """From the first of the bases to the others. `matrix` is that of O, unless O is text."""
    source, *targets = (sparse.csc_array(basis.get_proj(np.complex128)) for basis in bases)
    states = source.shape[0]
    if any((basis.N, basis.sps) != (bases[0].N, bases[0].sps) for basis in bases):
        raise ValueError("the source and the targets must be sectors of the same sites")
    if any(
        frobenius((P.conj().T @ Q).data) > _LEAK * P.shape[1] for P, Q in combinations(targets, 2)
    ):
        raise ValueError("the targets must be different sectors, but two of them overlap")
    if matrix is None:
        spin_sector(bases[0], f"O {O!r}")
        matrix = read_terms(O, states, None, "O").matrix()
    if matrix.shape != (states, states):
        raise ValueError(
            f"O must be on all {states} states of the sites, or lead from the source's to the "
            f"targets'; got shape {matrix.shape}"
        )
    image, into = sparse.csr_array(matrix) @ source, sparse.hstack(targets, format="csc")
    inside, largest = (
        sparse.csr_array(into.conj().T @ image),
        np.abs(entries(matrix)).max(initial=0),
    )
    outside, whole = frobenius((image - into @ inside).data), frobenius(image.data)
    if outside > _LEAK * max(whole, largest):
        raise ValueError(
            f"O takes {(outside / whole) ** 2:.2g} of its weight outside the targets; give H on "
            "every sector that O reaches from the source"
        )
    for part in (inside.data.real, inside.data.imag):
        part[np.abs(part) < _CANCELLED * largest] = 0
    inside.eliminate_zeros()
    return inside
