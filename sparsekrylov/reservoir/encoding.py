"""How a number becomes the state of an input site.

A state is held as vectors psi[r] with sum_r |psi_r><psi_r| its density matrix: one, if it is pure.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.operators.convert import as_array, as_density, double
from sparsekrylov.reservoir.inputs import Scaling, as_range, as_rows

_NORM_TOLERANCE = 1e-6  # which a state typed to seven digits, or in single precision, meets


def _amplitude(u: np.ndarray) -> np.ndarray:
    return np.sqrt(np.stack([1 - u, 1 + u], axis=-1) / 2)[:, None]


def _angle(u: np.ndarray) -> np.ndarray:
    half = np.pi / 4 * (1 + u)
    return np.stack([np.cos(half), np.sin(half)], axis=-1)[:, None]


def _mixed(u: np.ndarray) -> np.ndarray:
    return _amplitude(u) * np.eye(2)


_FROM_ZERO = "fujii-nakajima"  # the amplitude encoding as they write it, for inputs on [0, 1]
_NAMED = {"amplitude": _amplitude, "angle": _angle, "mixed": _mixed, _FROM_ZERO: _amplitude}
# The Bloch vector (x, z) of each, for one number, where NumPy would take most of a step's time.
_BLOCH: dict[Any, Callable[[float], tuple[float, float]]] = {
    _amplitude: lambda u: (math.sqrt((1 - u) * (1 + u)), -u),
    _angle: lambda u: (math.cos(math.pi / 2 * u), -math.sin(math.pi / 2 * u)),
    _mixed: lambda u: (0.0, -u),
}


@dataclass(frozen=True)
class Encoding:
    """`site(u)` is psi[input, r, amplitude], of one site for each of the numbers u.

    It is also the `InputExpansion` of a channel that replaces the input sites: the step is linear
    in their density matrix, so the coefficients e_a(u) are its `coordinates`.
    """

    site: Callable[[np.ndarray], np.ndarray]
    sites: int
    named: bool

    @property
    def components(self) -> np.ndarray:
        """Which of the real `coordinates` of the sites' density matrix can differ from 0."""
        full = np.ones((2**self.sites,) * 2, bool)
        return np.triu(full) if self.named else full

    @property
    def has_roots(self) -> bool:
        """Whether the density matrix is known to hold sqrt(1 - u^2)."""
        return self.site is _amplitude

    def checked(self, inputs: Any) -> np.ndarray:
        return as_rows(inputs, self.sites, "of input_sites")

    def states(self, u: np.ndarray) -> np.ndarray:
        """psi[step, r, amplitude] of all the input sites together."""
        if not self.sites:
            return np.ones((len(u), 1, 1))
        each = [self.site(column) for column in u.T] * (self.sites // u.shape[1])
        psi = each[0]
        for site in each[1:]:
            psi = psi[:, :, None, :, None] * site[:, None, :, None, :]
            psi = psi.reshape(len(u), psi.shape[1] * psi.shape[2], -1)
        return psi

    @property
    def columns(self) -> int:
        return self.sites

    def factors(self, u: np.ndarray) -> np.ndarray:
        """One site's density matrix, as eight real numbers."""
        return density(self.site(u)).astype(complex).reshape(-1, 4).view(float)

    def coefficients(self, factors: np.ndarray) -> np.ndarray:
        sites = np.ascontiguousarray(factors).view(complex).reshape(len(factors), -1, 2, 2)
        return self.coordinates(np.array([reduce(np.kron, each) for each in sites]))

    def coefficients_at(self, u: list[float]) -> np.ndarray:
        """Those of one input."""
        if self.named and self.sites == 1:
            x, z = _BLOCH[self.site](u[0])
            return np.array([(1 + z) / 2, x / 2, (1 - z) / 2])
        return self.coordinates(density(self.states(np.array([u]))))[0]

    def coordinates(self, E: np.ndarray) -> np.ndarray:
        """Of Hermitian matrices: Re E on and above the diagonal, and Im E below it."""
        rows, columns = np.nonzero(self.components)
        entries = E[:, rows, columns]
        return np.ascontiguousarray(np.where(rows <= columns, entries.real, entries.imag))


def density(psi: np.ndarray) -> np.ndarray:
    return (psi[:, :, :, None] * psi[:, :, None, :].conj()).sum(axis=1)


def range_of(encoding: Any, input_range: Any) -> tuple[float, float]:
    from_zero = isinstance(encoding, str) and encoding == _FROM_ZERO
    return as_range((0, 1) if from_zero and input_range is None else input_range)


def as_encoding(encoding: Any, sites: int, scaling: Scaling) -> Encoding:
    """The user's own function gets the input as it was before the `scaling`."""
    if callable(encoding):
        return Encoding(partial(_own, encoding, scaling), sites, named=False)
    arguments.one_of(encoding, "encoding, unless it is a function,", _NAMED)
    return Encoding(_NAMED[encoding], sites, named=True)


def _own(function: Callable[[float], Any], scaling: Scaling, u: np.ndarray) -> np.ndarray:
    given = scaling.inverse(u).tolist()
    states = [double(as_array(function(x), "the encoding's state")) for x in given]
    if all(state.shape in ((2,), (2, 1)) and isinstance(state, np.ndarray) for state in states):
        psi = np.array([state.reshape(1, 2) for state in states], complex)
        norms = np.linalg.norm(psi, axis=2, keepdims=True)
        arguments.expect(
            abs(norms - 1) < _NORM_TOLERANCE, norms, "the norm of the encoding's state", "1"
        )
        return psi / norms
    E = np.array([as_density(state, [2], "the encoding's state") for state in states], complex)
    weights, vectors = np.linalg.eigh(E)
    return np.sqrt(weights.clip(0))[:, :, None] * vectors.swapaxes(1, 2)
