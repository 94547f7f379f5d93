"""The QuSpin basis of a chain of qubits in a symmetry sector, which is named by its `sector`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sparsekrylov import arguments, kernels, memory
from sparsekrylov.operators.from_quspin import QUIET

_SIGNS = ("parity", "reflection", "spin_flip")
SYMMETRIES = ("magnetisation", "momentum", *_SIGNS)
_MOST_STATES = 2**30  # that QuSpin looks at, one by one, to list a sector
_MOST_SITES = 64  # QuSpin's chains are compiled for states of so many bits
_GOLDEN = (1 + 5**0.5) / 2  # the blockade leaves about this to the power n + 1 states
_ENTRY_BYTES = 60.0  # that QuSpin takes for each term and state while it builds a matrix


def spin_basis(n: int, sector: Any, terms: int, known: tuple[str, ...] = SYMMETRIES) -> Any:
    """Of the states with these quantum numbers, if an operator of so many `terms` fits on it."""
    numbers = _quantum_numbers(n, sector, known)
    if n > _MOST_SITES:
        raise MemoryError(f"a sector has at most {_MOST_SITES} qubits, got {n}")
    ups = [
        up
        for up in range(n + 1)
        if numbers.get("magnetisation", 2 * up - n) == 2 * up - n
        and numbers.get("parity", (-1) ** (n - up)) == (-1) ** (n - up)
    ]
    if not ups:
        raise _empty(n, numbers)
    if "spin_flip" in numbers and len(ups) <= n and ups != [n / 2]:
        raise ValueError(
            f"a spin flip goes with the magnetisation 0, or with neither a magnetisation nor a "
            f"parity; got the sector {numbers}"
        )
    states = sum(math.comb(n, up) for up in ups)
    _require_room(n, states, states, numbers, terms)
    from quspin.basis import spin_basis_1d

    blocks = {"kblock": "momentum", "pblock": "reflection", "zblock": "spin_flip"}
    given = {block: numbers[name] for block, name in blocks.items() if name in numbers}
    basis = spin_basis_1d(
        n, Nup=ups[0] if len(ups) == 1 else ups if len(ups) <= n else None, **given
    )
    if not basis.Ns:
        raise _empty(n, numbers)
    return basis


def blockade_basis(n: int, periodic: bool, sector: Any) -> Any:
    """Of the states in which no two neighbours both have Z = -1."""
    numbers = _quantum_numbers(n, {} if sector is None else sector, ("momentum", "reflection"))
    if "momentum" in numbers and not periodic:
        raise ValueError("a sector of fixed momentum needs periodic=True")
    states = _GOLDEN ** (min(n, _MOST_SITES) + 1) + 2
    _require_room(n, 2**n, states, numbers, 2 * n)
    from quspin.basis.user import user_basis

    none, maps = np.zeros(1, np.uint32), {}
    if "momentum" in numbers and n > 1:
        maps["momentum"] = kernels.translate_spins, n, numbers["momentum"], none
    if "reflection" in numbers:
        maps["reflection"] = kernels.reflect_spins, 2, int(numbers["reflection"] < 0), none
    basis = user_basis(
        np.uint32,
        n,
        {"op": kernels.apply_pauli, "op_args": none},
        allowed_ops=set("Ixyz"),
        pre_check_state=(kernels.obeys_blockade, np.array([periodic and n > 1], np.uint32)),
        Ns_block_est=int(states),
        **maps,
    )
    if not basis.Ns:
        raise _empty(n, numbers)
    basis.has_pauli_operators = True
    return basis


def on_basis(matrix: Any, basis: Any) -> Any:
    """A matrix as a QuSpin `hamiltonian`, which is real if it can be. It takes the matrix over."""
    from quspin.operators import hamiltonian

    matrix = matrix if type(matrix) is csr_matrix else csr_matrix(matrix)
    if matrix.dtype.kind == "c" and not matrix.data.imag.any():
        matrix.data = matrix.data.real.copy()
    return hamiltonian([matrix], [], basis=basis, dtype=matrix.dtype.type, **QUIET)


def _quantum_numbers(n: int, sector: Any, known: tuple[str, ...]) -> dict[str, int]:
    if not isinstance(sector, Mapping):
        raise TypeError(
            f"sector must map symmetries to quantum numbers, as in {{{known[0]!r}: 0}}, "
            f"got {sector!r}"
        )
    numbers = {}
    for name, value in sector.items():
        arguments.one_of(name, "a symmetry in this model's sector", known)
        numbers[name] = arguments.integer(value, f"the sector's {name}", -n)
        if name in _SIGNS and abs(numbers[name]) != 1:
            raise ValueError(f"the sector's {name} must be 1 or -1, got {value}")
    if "momentum" in numbers:
        numbers["momentum"] %= n
        if "reflection" in numbers and 2 * numbers["momentum"] % n:
            raise ValueError("reflection is a symmetry only at the momenta 0 and n / 2")
    return numbers


def _require_room(n: int, listed: int, states: float, numbers: dict[str, int], terms: int) -> None:
    if listed > _MOST_STATES:
        raise MemoryError(
            f"this sector of {n} qubits is picked from too many states; the limit is 2^30"
        )
    order = n ** ("momentum" in numbers) * 2 ** len(numbers.keys() & {"reflection", "spin_flip"})
    memory.require(_ENTRY_BYTES * (terms + 1) * states / order, f"this sector of {n} qubits")


def _empty(n: int, numbers: dict[str, int]) -> ValueError:
    return ValueError(f"sector {numbers} has no states on {n} qubits")
