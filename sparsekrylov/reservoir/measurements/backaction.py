"""Weak measurements of a reservoir that is not restarted, which dephase it at each sample time.

The model is that of Mujal et al., npj Quantum Inf. 9, 16 (2023): a Gaussian pointer of strength g
on each measured site.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.operators.pauli import PauliMasks
from sparsekrylov.operators.sites import require_all_qubits
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.driven import DrivenChannel
from sparsekrylov.reservoir.channels.whole_state import WholeStateChannel
from sparsekrylov.reservoir.measurements.measurement import Measurement, Moments
from sparsekrylov.reservoir.setup import Setup


class Pointers:
    """One on each site that the observables name. Called on real forms, it dephases them."""

    def __init__(self, setup: Setup, strength: Any) -> None:
        self._strength = g = arguments.real(strength, "backaction")
        if g <= 0:
            raise ValueError(f"backaction must be above 0, or a pointer shows nothing; got {g:g}")
        require_all_qubits(setup.basis, "backaction", "H")
        self._size, self._flipped = setup.system.dimension, -math.expm1(-g * g / 2) / 2
        self._terms = [_terms(setup, k) for k in range(setup.measured)]
        self._letters: dict[int, tuple[int, int]] = {}  # a site's bit -> its X and Z parts
        for flips, signs, _ in (term for terms in self._terms for term in terms):
            for bit in (1 << i for i in range(setup.qubits) if (flips | signs) >> i & 1):
                letter = flips & bit, signs & bit
                if self._letters.setdefault(bit, letter) != letter:
                    raise ValueError(
                        "with backaction each site is measured along one axis, but the observables "
                        f"name two on site {setup.qubits - bit.bit_length()}; use two reservoirs"
                    )
        states, letters = np.arange(self._size), self._letters.values()
        self._flips = [(states ^ x, np.where(states & z, -1.0, 1.0)) for x, z in letters if x]
        self._along_z = sum(z for x, z in letters if not x)

    @cached_property
    def _damping(self) -> np.ndarray:
        """Of each entry, by all the pointers along Z."""
        spins = np.arange(self._size, dtype=np.int32) & self._along_z
        differing = np.bitwise_count(spins ^ spins[:, None])
        return math.exp(-self._strength * self._strength / 2) ** differing.astype(float)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """M -> (1 - p) M + p P M P, which multiplies coherences by 1 - 2p = exp(-g^2 / 2)."""
        M = rows.reshape(-1, self._size, self._size)
        M = M * self._damping if self._along_z else M
        for partner, signs in self._flips:
            turned = M.take(partner, 1).take(partner, 2)
            M = (1 - self._flipped) * M + self._flipped * np.outer(signs, signs) * turned
        return M.reshape(rows.shape)

    def blur(self, shared: bool) -> np.ndarray:
        """What each pointer's own width adds to one outcome of each observable."""
        bits, out = list(self._letters), np.zeros((len(self._terms), len(self._letters)))
        for k, terms in enumerate(self._terms):
            for flips, signs, coefficient in terms:
                if flips | signs not in bits:
                    raise ValueError(
                        f"with backaction and shots, observables[{k}] must be a sum of single "
                        "sites' Pauli operators; for products use noise= in place of shots="
                    )
                out[k, bits.index(flips | signs)] = coefficient / self._strength
        return out if shared else np.diag(np.linalg.norm(out, axis=1))


def _terms(setup: Setup, k: int) -> list[tuple[int, int, float]]:
    """The masks and the coefficient of each Pauli string of an observable, but the identity."""
    O = setup.observables[k]
    if (paulis := O.paulis or PauliMasks.from_matrix(O.matrix)) is None:
        raise ValueError(
            f"backaction measures the Pauli operators of qubits, but observables[{k}] is no short "
            "sum of their products"
        )
    parts = paulis.flips, paulis.signs, paulis.hermitian_coefficients.real
    terms = zip(*(part.tolist() for part in parts), strict=True)
    return [term for term in terms if term[0] | term[1] and term[2]]


class WeakMeasurement(Measurement):
    """The noise is that of the `reading`."""

    disturbs = True

    def __init__(self, reading: Measurement, pointers: Pointers) -> None:
        self._reading, self._pointers, self.levels = reading, pointers, reading.levels

    def draw(self, expectations: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
        return self._reading.draw(expectations, level, rng)

    def covariance(self, moments: Moments) -> np.ndarray | None:
        return self._reading.covariance(moments)

    def disturbed(self, channel: Channel) -> Channel:
        kind = DrivenChannel if DrivenChannel.applies(channel.setup) else WholeStateChannel
        return kind(channel.setup, channel.clock, self._pointers)
