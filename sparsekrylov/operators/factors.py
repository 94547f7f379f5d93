"""A Hilbert space as a Kronecker product of sites, of which some may be qubits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments
from sparsekrylov.operators.pauli import PauliMasks
from sparsekrylov.operators.quspin_basis import is_basis, spin_dimensions, tensor_factors
from sparsekrylov.operators.sites import describe


@dataclass(frozen=True)
class Factors:
    """The sites' dimensions, and which of them are `qubits`, whose first state has Z = +1."""

    dims: tuple[int, ...]
    qubits: tuple[int, ...]

    def layout(self, sites: list[int]) -> np.ndarray:
        """[a, i] is the basis state with these qubits in the state a and the other sites in i."""
        states = np.arange(math.prod(self.dims)).reshape(self.dims)
        return np.moveaxis(states, sites, range(len(sites))).reshape(2 ** len(sites), -1)

    def pauli_matrix(self, terms: list[tuple[str, list[int], complex]], name: str) -> Any:
        """The sum of (letters, sites, coefficient), which may act on the qubits only."""
        named = sorted({site for _, sites, _ in terms for site in sites})
        if others := [site for site in named if site not in self.qubits]:
            raise ValueError(
                f"{name} needs spin-1/2 sites, but site {others[0]} is none; the qubits are "
                f"{list(self.qubits)}. Pass an operator"
            )
        own = [(letters, map(named.index, sites), c) for letters, sites, c in terms]
        layout = self.layout(named)
        small = PauliMasks.from_factors(len(named), own).matrix()
        whole = sparse.kron(small, sparse.eye_array(layout.shape[1]), format="csr")
        place = np.argsort(layout.ravel())
        return whole[place][:, place]


def factors_of(dimension: int, basis: Any, dims: Any = None) -> Factors | None:
    """From the `basis`, or the user's `dims`. Failing both, a power of 2 is that many qubits.

    None if the space is no product of known sites, as a symmetry sector is not.
    """
    found = _of_basis(dimension, basis)
    if dims is not None:
        given = _plain(tuple(arguments.integers(dims, "dims", 2).ravel().tolist()))
        if math.prod(given.dims) != dimension or (basis is not None and given != found):
            space = f"has dimension {dimension}" if basis is None else f"is on {describe(basis)}"
            raise ValueError(f"dims must be those of H, which {space}; got {list(given.dims)}")
        return given
    return found


def _of_basis(dimension: int, basis: Any) -> Factors | None:
    if basis is None:
        return None if dimension & (dimension - 1) else _plain((2,) * (dimension.bit_length() - 1))
    if isinstance(basis, tuple):
        return _plain(basis)
    if not is_basis(basis):
        return None
    dims, qubits = list[int](), list[int]()
    for factor in tensor_factors(basis):
        spins = spin_dimensions(factor) or ()
        qubits += [len(dims) + site for site, size in enumerate(spins) if size == 2]
        placeholders = [1] * (factor.N - 1)  # so that later sites keep their numbers
        dims += spins or [factor.Ns, *placeholders]
    return Factors(tuple(dims), tuple(qubits)) if qubits and math.prod(dims) == dimension else None


def _plain(dims: tuple[int, ...]) -> Factors:
    return Factors(dims, tuple(site for site, size in enumerate(dims) if size == 2))
