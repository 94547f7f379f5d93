"""The motion of a closed or an open system under H + u H1, for a reservoir's input u."""

from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.hamiltonian import HamiltonianSystem
from sparsekrylov.dynamics.lindbladian import Dissipator, Lindbladian
from sparsekrylov.dynamics.open_motions import ChebyshevMotion, DenseMotion
from sparsekrylov.dynamics.real_form import conjugated, pack
from sparsekrylov.dynamics.whole_motion import MotionByInput, Readers, WholeMotion
from sparsekrylov.linalg.storage import dense, product, shifted
from sparsekrylov.operators.operator import Operator

_WIDTH_STEPS = 16  # parts of the input's range, each with the series for its own widest spectrum


class _Driven(MotionByInput):
    """Without a `drive`, the input changes nothing. It runs between the two `ends`."""

    def __init__(
        self, H: HamiltonianSystem, drive: Operator | None, ends: tuple[float, float]
    ) -> None:
        self._H, self._ends = H, ends
        self._drive: Any = None if drive is None else shifted(drive.matrix, drive.centre)
        self._drive_width = 0.0 if drive is None else drive.interval[1] - drive.interval[0]

    def phase_range(self, time: float) -> float:
        return time * self._drive_width * (self._ends[1] - self._ends[0])


class DrivenClosed(_Driven):
    """H + u H1 is diagonalised for each input."""

    def at(self, u: np.ndarray) -> WholeMotion:
        if self._drive is None:
            return self._undriven
        return _Eigenbasis(self._matrices[0] + u[0] * self._matrices[1])

    def cost(self, time: float, stops: int, count: int = 1) -> Cost:
        size = self._H.dimension
        each = 2 * costs.CALL + 3 * costs.ARRAY_PASS * size**2 + 16 * size**3 / costs.FLOPS
        moving = count * stops * each
        real = self._H.is_real and (self._drive is None or self._drive.dtype == float)
        entry = 64.0 * count + (64 if real else 96)
        return Cost(6 * costs.CALL + 4 * costs.EIGH * size**3 + moving, entry * size**2)

    @cached_property
    def _undriven(self) -> WholeMotion:
        return _Eigenbasis(dense(self._H.centred))

    @cached_property
    def _matrices(self) -> tuple[np.ndarray, np.ndarray]:
        return dense(self._H.centred), dense(self._drive)


class _Eigenbasis(WholeMotion):
    def __init__(self, H: np.ndarray) -> None:
        super().__init__(len(H))
        self._energies, self._vectors = np.linalg.eigh(H)
        self._last: tuple[float | None, Any] = None, None  # a time, and its propagator

    def kraus(self, time: float) -> np.ndarray:
        return self._propagator(-time).conj().T[None]

    def _propagator(self, time: float) -> np.ndarray:
        if self._last[0] != time:
            turned = np.exp(-1j * time * self._energies[:, None]) * self._vectors.conj().T
            self._last = time, product(self._vectors, np.ascontiguousarray(turned))
        return self._last[1]

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        M = x.reshape(*x.shape[:-1], self.size, self.size)
        return conjugated(M, self._propagator(time)).reshape(x.shape)

    advance_all = advance

    def sample(
        self, x: np.ndarray, times: np.ndarray, readers: Readers
    ) -> tuple[np.ndarray, np.ndarray]:
        vectors, adjoint = self._vectors, self._vectors.conj().T
        rho = self.matrix(conjugated(x.reshape(self.size, -1), vectors).ravel())
        waves = np.exp(-1j * times[:, None] * self._energies)
        weights = ((adjoint @ (O @ vectors)).conj() * rho for O in readers.matrices)
        values = np.array([np.vecdot(waves, waves @ each).real for each in weights])
        rho *= waves[-1, :, None]
        rho *= waves[-1].conj()
        return conjugated(pack(rho), adjoint).ravel(), values


class DrivenOpen(_Driven):
    def __init__(
        self,
        H: HamiltonianSystem,
        drive: Operator | None,
        ends: tuple[float, float],
        dissipator: Dissipator,
    ) -> None:
        super().__init__(H, drive, ends)
        self._G, self._widths = Lindbladian(H, dissipator, self._drive), dict[int, float]()

    def at(self, u: np.ndarray) -> WholeMotion:
        """The width of the spectrum is convex in u, so it is largest at an end of a part."""
        if self._drive is None:
            return ChebyshevMotion(self._G)
        (low, high), value = self._ends, float(u[0])
        part = min(max(int(_WIDTH_STEPS * (value - low) / (high - low)), 0), _WIDTH_STEPS - 1)
        return ChebyshevMotion(self._G, value, max(self._width(part), self._width(part + 1)))

    def cost(self, time: float, stops: int, count: int = 1) -> Cost:
        width = self._H.width_bound + self._drive_width * max(map(abs, self._ends))
        kinds = [ChebyshevMotion, *[DenseMotion] * (count > 1)]
        prices = (kind(self._G, 0.0, width).cost(stops, time, count) for kind in kinds)
        return min(prices, key=lambda cost: cost.seconds)

    def _width(self, end: int) -> float:
        if end not in self._widths:
            u = self._ends[0] + (self._ends[1] - self._ends[0]) * end / _WIDTH_STEPS
            H = Operator(self._H.centred + u * self._drive)
            self._widths[end] = HamiltonianSystem(H).width
        return self._widths[end]
