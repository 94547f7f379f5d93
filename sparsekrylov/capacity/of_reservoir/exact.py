"""The capacity without sampling, from the moments of the reservoir's state.

The state's covariance solves a generalised discrete Lyapunov equation (see `moments`), and so does
its part of each degree in the inputs. The feature maps turn those into capacities.
"""

from contextlib import nullcontext

import numpy as np

from sparsekrylov import costs, kernels
from sparsekrylov.capacity.of_reservoir import delays, total
from sparsekrylov.capacity.of_reservoir.fading import HORIZON, SQUARINGS, fading_time
from sparsekrylov.capacity.of_reservoir.method import Capacities, CapacityMethod, CapacityOptions
from sparsekrylov.capacity.of_reservoir.moments import (
    RESTART,
    InputMoments,
    StateMoments,
)
from sparsekrylov.costs import FLOPS, Cost
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import driver_choice
from sparsekrylov.reservoir.measurements.measurement import Measurement

_CHEAP = 32  # the dimension up to which a point takes about a second, and this method is preferred
_DEGREES = 6  # told apart by default; higher ones usually hold little
_NEGLIGIBLE = 1e-3  # the bound on rounding up to which a total counts as exact
_EMPTY = 1e-10  # the capacity of a direction under which it is not split into degrees and delays
_ONE_THREAD = 8  # the dimension of the state up to which BLAS threads slow the products down
_NOT_SMOOTH = "needs a smooth encoding, or a smooth dependence on the input"


class Exact(CapacityMethod):
    refuses = ("steps",)

    def __init__(
        self, largest: Channel, measurement: Measurement, options: CapacityOptions
    ) -> None:
        super().__init__(largest, measurement, options)
        self.degrees = options.max_degree or _DEGREES
        self.least_bytes = 8.0 * largest.dimension**4
        self._kept: InputMoments | None = None

    @property
    def refused(self) -> list[str]:
        single = self.options.max_delay is None or isinstance(self.options.max_delay, int)
        return super().refused + ["a max_delay for each degree"] * (not single)

    def objection(self) -> str:
        return super().objection() if self._inputs(self.largest).smooth else _NOT_SMOOTH

    def cost(self, cycles: int) -> Cost:
        channel, degrees, V = self.largest, self.degrees, self.largest.clock.V
        size = float(channel.state_dimension**2)
        full, most = channel.terms * size, channel.observables * max(V)
        reduced = min(most, full)
        steps = min(self.options.max_delay or 0, HORIZON) * (3 + degrees**2)
        solving = (250 + degrees * (15 + degrees) + steps) * (
            4 * size**3 / FLOPS + costs.SMALL_PRODUCTS
        )
        products = reduced * full * (most + size * degrees)
        reading = len(V) * (costs.FEATURE_SET + products * costs.MOMENT_PRODUCT)
        matrices = (SQUARINGS + RESTART + 2 * degrees + 10) * size**2 + 8 * size * full
        maps = (channel.width + 2 * most + reduced * (degrees + 4)) * full + 4 * reduced**2
        inputs = channel.terms * (4.0 * channel.terms + degrees**channel.expansion.columns)
        cheap = channel.dimension <= _CHEAP and self._inputs(channel).smooth
        work = Cost(cycles * (solving + reading), 0, fallback=not cheap, unasked=cheap)
        return work + channel.preparation_cost(8 * (matrices + maps + inputs))

    def capacities(self, channel: Channel) -> Capacities:
        inputs, limit = self._inputs(channel), self.options.max_delay
        if not inputs.smooth:
            raise ValueError(f"method='exact' {_NOT_SMOOTH}; use method='covariance'")

        def check_fading() -> None:
            fading_time(channel, driver_choice(channel.drivers(), 1000).pick()[1])

        with kernels.one_blas_thread() if channel.state_dimension <= _ONE_THREAD else nullcontext():
            state = StateMoments(channel.step_maps(), inputs, channel.start(), check_fading)
            R = channel.feature_maps(np.dtype(float))
            R *= (channel.sizes / channel.unit)[:, None, None]
            used = np.asarray(R.any(axis=0))  # a symmetry leaves half of the entries out
            parts = state.parts(limit)
            responses = state.responses(delays.MOST_DELAYS - 1 if limit is None else limit)
            columns = zip(channel.columns(), channel.projector_columns(), strict=True)
            maps = (self._whitened(channel, R, own, more, state) for own, more in columns)
            found = [self._read(channel, _reduced(x, used), state, parts, responses) for x in maps]
        return Capacities(*map(np.array, zip(*found, strict=True)))

    def _inputs(self, channel: Channel) -> InputMoments:
        """The channels of a grid share these where they share their expansion."""
        if self._kept is None or self._kept.expansion is not channel.expansion:
            self._kept = InputMoments(channel.expansion, self.degrees)
        return self._kept

    def _whitened(
        self,
        channel: Channel,
        R: np.ndarray,
        own: np.ndarray,
        more: np.ndarray,
        state: StateMoments,
    ) -> np.ndarray:
        """Of the maps R, those of the features `own`, combined so that their noise is white.

        The noise may depend on the means of `more` features.
        """

        def moments() -> tuple[np.ndarray, np.ndarray]:
            both = np.append(own, more)
            terms = channel.unit * _by_input_function(R[both], self._inputs(channel))
            mean = channel.offsets[both] + terms[:, 0] @ state.mean
            return mean, _covariance(terms[: len(own)], state.mean, state.covariance)

        W = total.noise_whitening(self.measurement, moments)
        return R[own] if W is None else np.tensordot(W, R[own], 1)

    def _read(
        self,
        channel: Channel,
        R: np.ndarray,
        state: StateMoments,
        parts: np.ndarray,
        responses: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The totals, memory time and linear memory of the feature maps R[feature, a, input].

        IPC_g = Tr[(Cov + noise^2)^-1 Cov_g], and likewise for any other part of the covariance.
        """
        inputs, count, mean = self._inputs(channel), len(R), state.mean
        terms = _by_input_function(R, inputs)
        eigenvalues, vectors = np.linalg.eigh(_covariance(terms, mean, state.covariance))
        largest = eigenvalues[-1] + np.vdot(terms, terms) * state.covariance.diagonal().max() / 10
        level = total.rounding_level(largest, count, np.dtype(float))
        w = total.weights(channel.sizes, channel.unit, eigenvalues, self.noise, level)
        value, error = w @ eigenvalues.clip(0), total.rounding_error(w, eigenvalues, level)
        shares = (w * eigenvalues).max(axis=0, initial=0)
        if self.options.max_delay is not None:
            value = w @ (vectors * (_covariance(terms, mean, parts[0]) @ vectors)).sum(axis=0)
        elif state.oldest is not None:
            error += w @ (vectors * (_covariance(terms, 0 * mean, state.oldest) @ vectors)).sum(0)
        kept = shares >= min(_EMPTY, shares[-1])
        w, eigenvalues, shares = w[:, kept], eigenvalues[kept], shares[kept]
        # overlaps[j, i, a, b]: of the terms a and b of direction i, in degree j of the state.
        P = (vectors[:, kept].T @ R.reshape(count, -1)).reshape(-1, *R.shape[1:])
        moved = (P.reshape(-1, len(mean)) @ parts[1:]).reshape(-1, *P.shape)
        centre = P @ mean
        overlaps = np.concatenate([[centre[:, :, None] * centre[:, None]], moved @ P.mT])
        degrees = w @ np.tensordot(inputs.pairing, overlaps, ([1, 2, 3], [0, 2, 3])).T
        totals = np.column_stack([value, error * (error > _NEGLIGIBLE), degrees.clip(0)])

        terms, strong = _by_input_function(P, inputs), shares >= delays.WEAK * shares[-1]
        squares = ((lag, C**2) for lag, C in state.lagged(terms[strong]))
        time = delays.memory_time(w[:, strong], eigenvalues[strong], squares)
        earlier = responses.reshape(-1, len(mean)) @ terms[:, 0].T
        h = np.vstack([inputs.degrees[1] @ centre.T, earlier]).reshape(
            len(responses) + 1, -1, len(P)
        )
        return totals, np.column_stack([time, np.zeros(len(time))]), w @ (h**2).sum(axis=1).T


def _by_input_function(R: np.ndarray, inputs: InputMoments) -> np.ndarray:
    """terms[feature, c, input]: the maps that multiply 1 and each orthonormal function f_c(u)."""
    return np.vstack([inputs.mean, inputs.spread]) @ R


def _covariance(terms: np.ndarray, mean: np.ndarray, S: np.ndarray) -> np.ndarray:
    """Of the features: from the state's fluctuations S, and from the present input's alone."""
    count, present = len(terms), terms[:, 1:] @ mean
    weighted = (terms.reshape(-1, len(mean)) @ S).reshape(count, -1)
    return weighted @ terms.reshape(count, -1).T + present @ present.T


def _reduced(R: np.ndarray, used: np.ndarray) -> np.ndarray:
    """No more rows than there are entries in use, with the same R^T R."""
    count = max(int(used.sum()), 1)
    if len(R) <= count or not used.any():
        return R[:count]
    out = np.zeros((count, *used.shape))
    out[:, used] = np.linalg.qr(R[:, used], mode="r")
    return out
