"""The Lanczos chain: its coefficients, their errors, and a wave packet on it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh_tridiagonal

from sparsekrylov import kernels, progress
from sparsekrylov.engines.chebyshev import LONGEST_STEP, bessel_series
from sparsekrylov.operators.operator import EPS

_NEGLIGIBLE = 1e-10  # a relative error under this is rounding, and is reported as 0
_LARGEST_EIGH = 4000


@dataclass(frozen=True)
class Chain:
    """A Jacobi matrix with diagonal `a` and off-diagonal `b`."""

    a: np.ndarray
    b: np.ndarray

    def cut(self, count: int) -> "Chain":
        """Only the first `count` coefficients."""
        return Chain(self.a[: count + 1], self.b[:count])

    def packets(self, times: np.ndarray) -> Iterator[np.ndarray]:
        """exp(-iJt) applied to the first site, for increasing `times` >= 0, in stacks."""
        size, hops = len(self.a), np.concatenate([[0], self.b, [0]])
        radius = float((np.abs(self.a) + hops[1:] + hops[:-1]).max()) or 1.0
        terms = radius * times.max(initial=0) + 15 * len(times)
        stepping, diagonalising = 2e4 * len(times) + terms * size, size**2 * (100 + len(times) / 20)
        if size <= _LARGEST_EIGH and diagonalising < stepping + 1e6:  # in nanoseconds
            energies, vectors = eigh_tridiagonal(self.a / radius, self.b / radius)
            for start in range(0, len(times), 256):
                turned = np.exp(-1j * radius * np.outer(energies, times[start : start + 256]))
                yield (vectors @ (turned * vectors[0, :, None]).view(float)).view(complex).T
            return
        a, b = np.pad(self.a, 1) / radius, np.pad(self.b, 2)[:-1] / radius
        psi = np.pad(np.full(size, 1e-100 + 1e-100j), 1)  # spares the front subnormal numbers
        psi[1] = 1
        for step in progress.track(np.diff(times, prepend=0) * radius, "spreading"):
            parts = int(step // LONGEST_STEP) + 1
            series = bessel_series(np.array([step / parts]))[0]
            for _ in range(parts):
                psi = kernels.chain_series(a, b, psi, series)
            yield psi[None, 1:-1]


@dataclass(frozen=True)
class Coefficients:
    """A `chain`, and a `twin` computed again with everything that rounding leaves open changed.

    Past `determined` coefficients, if that is set, the twin no longer measures the error. The
    Krylov dimension lies in [lower, upper], and no coefficient exceeds `width`. If `certified` is
    set, the dimension is that of the modular method, at that resolution.
    """

    chain: Chain
    twin: Chain
    width: float
    lower: int
    upper: int
    determined: int | None = None
    certified: float | None = None

    def values(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `count` b_n that certainly exist, and their errors."""
        count = min(count, self.lower - 1)
        later = self.twin.b[len(self.chain.b) :]
        b = np.concatenate([self.chain.b, later, np.zeros(count)])[:count]
        change = drift(self.chain, self.twin)[: self.determined][:count]
        change = np.maximum(change, EPS * self.width / b[: len(change)])
        errors = np.full(count, self.width)
        errors[: len(change)] = np.minimum(significant(change) * b[: len(change)], self.width)
        return b, errors


def drift(chain: Chain, twin: Chain) -> np.ndarray:
    """The relative difference of the coefficients that both have. It never shrinks again."""
    count = min(len(chain.b), len(twin.b))
    change = np.abs(chain.b[:count] - twin.b[:count]) + np.abs(chain.a[:count] - twin.a[:count])
    return np.maximum.accumulate(change / chain.b[:count])


def significant(change: np.ndarray) -> np.ndarray:
    """The relative error that a relative change in the twin stands for."""
    return np.where(3 * change > _NEGLIGIBLE, 3 * change, 0)


def reach(radius: float, time: float) -> int:
    """The number of coefficients that fix a packet up to this time, to rounding.

    exp(-iJt) is that close to a polynomial of this degree when J's spectrum lies within `radius`.
    """
    x = min(radius * time, 1e15)
    return int(x + 11 * x ** (1 / 3) + 8)
