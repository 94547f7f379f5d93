"""The kicked Ising chain."""

import math
from typing import Any

from sparsekrylov import arguments
from sparsekrylov.circuits.circuit import Circuit, dimension_of
from sparsekrylov.dynamics.floquet import Floquet
from sparsekrylov.dynamics.propagator import Propagator
from sparsekrylov.operators.models import chain_terms, checked_qubits, hamiltonian
from sparsekrylov.operators.pauli import parse_terms
from sparsekrylov.operators.sector_bases import on_basis


def kicked_ising(
    n: int,
    hx: float = 0.9,
    hz: float = 0.9,
    *,
    J: float = 0.7,
    periodic: bool = False,
    disorder: float = 0.0,
    seed: int | None = 0,
    sector: Any = None,
) -> Floquet:
    """U = exp(-i hx sum_i X_i) exp(-i J sum_i Z_i Z_i+1 - i sum_i h_i Z_i), as a `Floquet`.

    The fields h_i are uniform on [hz - disorder, hz + disorder]. The chain is chaotic at the
    default values, integrable if all h_i = 0, and dual-unitary at J = hx = pi / 4.

    >>> kicked_ising(3)
    Floquet(dimension=8)
    """
    if isinstance(n, float) and n == math.inf:
        raise ValueError("the kicked Ising chain is a unitary, and needs a finite number of qubits")
    n, fields = checked_qubits(n), {"Z": arguments.real(hz, "hz")}
    layers = [
        chain_terms(n, {"Z": arguments.real(J, "J")}, fields, periodic, disorder, seed),
        chain_terms(n, {}, {"X": arguments.real(hx, "hx")}, periodic),
    ]
    if sector is None:
        dimension_of(n, "the kicked Ising chain")
        terms = (parse_terms(n, layer, "term") for layer in layers)
        return Floquet(Circuit(n, [[(f"R{p}", at, 2 * c) for p, at, c in x] for x in terms]))
    ising, kick = (hamiltonian(n, layer, sector=sector) for layer in layers)
    U = Propagator(kick.tocsr(), 1).matrix() @ Propagator(ising.tocsr(), 1).matrix()
    return Floquet(on_basis(U, kick.basis))
