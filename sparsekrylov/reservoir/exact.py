"""The capacity without sampling, from the moments of the reservoir's state."""

from contextlib import nullcontext
from functools import cached_property

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.costs import FLOPS, Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.reservoir import linear, variance
from sparsekrylov.reservoir.estimator import Estimator, Job
from sparsekrylov.reservoir.moments import RESTART, SQUARINGS, InputMoments, StateMoments
from sparsekrylov.reservoir.setup import Clock

_CHEAP = 32  # the dimension up to which this method is preferred
_DEGREES = 6
_NEGLIGIBLE = 1e-3  # the bound on rounding up to which a total counts as exact


class Exact(Estimator):
    refuses = ("steps", "max_delay")

    def __init__(self, system: ClosedSystem, job: Job) -> None:
        super().__init__(system, job)
        self.degrees = job.max_degree or _DEGREES
        self.least_bytes = 8.0 * system.dimension**4

    @cached_property
    def inputs(self) -> InputMoments:
        return InputMoments(self.setup.encoding, self.degrees)

    def objection(self) -> str:
        objection = super().objection()
        return "needs a smooth encoding" if objection and not self.inputs.smooth else objection

    def cost(self, clock: Clock, cycles: int) -> Cost:
        size, full = float(self.setup.d**2), float(self.system.dimension**2)
        features = len(self.setup.observables) * len(clock.times)
        most = len(self.setup.observables) * max(clock.V)
        reduced = min(most, full)
        solving = (250 + self.degrees * (15 + self.degrees)) * (4 * size**3 / FLOPS + 1e-5)
        reading = len(clock.V) * (3e-4 + reduced * full * (most + size * self.degrees) * 1e-10)
        matrices = (SQUARINGS + RESTART + 2 * self.degrees + 10) * size**2 + 8 * size * full
        maps = (features + 2 * most + reduced * (self.degrees + 4)) * full + 4 * reduced**2
        inputs = self.setup.q**2 * (4.0 * self.setup.q**2 + self.degrees ** len(self.setup.sites))
        cheap = self.system.dimension <= _CHEAP and self.inputs.smooth
        work = Cost(cycles * (solving + reading), 0, fallback=not cheap, unasked=cheap)
        return work + self.system.diagonalisation_cost(8 * (matrices + maps + inputs))

    def capacities(self, clock: Clock) -> np.ndarray:
        with kernels.one_blas_thread() if self.setup.d <= 8 else nullcontext():
            return self._capacities(clock)

    def _capacities(self, clock: Clock) -> np.ndarray:
        setup = self.setup
        if not self.inputs.smooth:
            raise ValueError("method='exact' needs a smooth encoding; use method='covariance'")
        state = StateMoments(linear.step_maps(setup, clock.T), self.inputs, setup.start())
        R = linear.feature_maps(setup, clock.times, np.dtype(float))
        R *= variance.units(setup, len(clock.times))[:, None, None]
        used = np.asarray(R.any(axis=0))  # a symmetry leaves half of the entries out
        parts = np.stack([state.covariance, *state.degrees])
        columns = clock.columns(len(setup.observables))
        return np.array([self._read(_reduced(R[own], used), state.mean, parts) for own in columns])

    def _read(self, R: np.ndarray, mean: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """IPC_g = Tr[(Cov + noise^2)^-1 Cov_g], for the feature maps R[feature, a, input]."""
        inputs, count = self.inputs, len(R)
        terms = np.vstack([inputs.mean, inputs.spread]) @ R
        kicks = terms[:, 1:] @ mean
        turned = (terms.reshape(-1, len(mean)) @ parts[0]).reshape(count, -1)
        eigenvalues, vectors = np.linalg.eigh(turned @ terms.reshape(count, -1).T + kicks @ kicks.T)
        largest = eigenvalues[-1] + np.vdot(terms, terms) * parts[0].diagonal().max() / 10
        level = variance.rounding_level(largest, count, np.dtype(float))
        w = variance.weights(self.setup, eigenvalues, self.job.noise, level)
        # overlaps[j, i, a, b]: between coordinates a and b of direction i, in the state's degree j.
        P = (vectors.T @ R.reshape(count, -1)).reshape(R.shape)
        moved = (P.reshape(-1, len(mean)) @ parts[1:]).reshape(-1, *P.shape)
        centre = P @ mean
        overlaps = np.concatenate([[centre[:, :, None] * centre[:, None]], moved @ P.mT])
        shares = np.tensordot(self._pairing, overlaps, ([1, 2, 3], [0, 2, 3]))
        total, error = w @ eigenvalues.clip(0), variance.rounding_error(w, eigenvalues, level)
        return np.column_stack([total, error * (error > _NEGLIGIBLE), (w @ shares.T).clip(0)])

    @cached_property
    def _pairing(self) -> np.ndarray:
        """G[g - 1, j, a, b]: the input's moments of the degree that makes up g with j."""
        moments = [rows.T @ rows for rows in self.inputs.degrees]
        degrees = range(self.degrees + 1)
        return np.array([[moments[abs(g - j)] * (j <= g) for j in degrees] for g in degrees[1:]])


def _reduced(R: np.ndarray, used: np.ndarray) -> np.ndarray:
    """No more rows than there are entries in use, with the same R^T R."""
    count = max(int(used.sum()), 1)
    if len(R) <= count or not used.any():
        return R[:count]
    out = np.zeros((count, *used.shape))
    out[:, used] = np.linalg.qr(R[:, used], mode="r")
    return out
