"""How a number becomes the state of an input site.

A state is held as vectors psi[r] with sum_r |psi_r><psi_r| its density matrix: one, if it is pure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.operators.convert import as_array, as_density, double

_ROUNDING = 1e-12  # by which an input may pass +-1
_NORM_TOLERANCE = 1e-6  # which a state typed to seven digits, or in single precision, meets


def _amplitude(u: np.ndarray) -> np.ndarray:
    return np.sqrt(np.stack([1 - u, 1 + u], axis=-1) / 2)[:, None]


def _angle(u: np.ndarray) -> np.ndarray:
    half = np.pi / 4 * (1 + u)
    return np.stack([np.cos(half), np.sin(half)], axis=-1)[:, None]


def _mixed(u: np.ndarray) -> np.ndarray:
    return _amplitude(u) * np.eye(2)


_NAMED = {"amplitude": _amplitude, "angle": _angle, "mixed": _mixed}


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

    def checked(self, inputs: Any) -> np.ndarray:
        """One row for each step, with a number for each site or one for them all."""
        u = arguments.reals(inputs, "inputs")
        if u.ndim not in (1, 2) or u.shape[1:] not in ((), (1,), (self.sites,)):
            raise ValueError(
                f"inputs must have shape (steps,) or (steps, {self.sites}), with a column for each "
                f"of input_sites, got shape {u.shape}"
            )
        u = u[:, None] if u.ndim == 1 else u
        return in_unit_range(u) if self.named else u

    def states(self, u: np.ndarray) -> np.ndarray:
        """psi[step, r, amplitude] of all the input sites together."""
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

    def coordinates(self, E: np.ndarray) -> np.ndarray:
        """Of Hermitian matrices: Re E on and above the diagonal, and Im E below it."""
        rows, columns = np.nonzero(self.components)
        entries = E[:, rows, columns]
        return np.ascontiguousarray(np.where(rows <= columns, entries.real, entries.imag))


def density(psi: np.ndarray) -> np.ndarray:
    return (psi[:, :, :, None] * psi[:, :, None, :].conj()).sum(axis=1)


def in_unit_range(u: np.ndarray) -> np.ndarray:
    arguments.expect(np.abs(u) <= 1 + _ROUNDING, u, "inputs", "in [-1, 1]")
    return u.clip(-1, 1)


def as_encoding(encoding: Any, sites: int) -> Encoding:
    if callable(encoding):
        return Encoding(partial(_own, encoding), sites, named=False)
    arguments.one_of(encoding, "encoding, unless it is a function,", _NAMED)
    return Encoding(_NAMED[encoding], sites, named=True)


def _own(function: Callable[[float], Any], u: np.ndarray) -> np.ndarray:
    states = [double(as_array(function(x), "the encoding's state")) for x in u.tolist()]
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
