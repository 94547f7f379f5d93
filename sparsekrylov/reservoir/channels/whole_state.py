"""The input replaces some sites, and then the whole density matrix moves, by any dynamics.

It serves open systems, and measurements that disturb the state at each sample time.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import costs, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.real_form import conjugated
from sparsekrylov.dynamics.whole_motion import Readers, WholeMotion
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.replacement import expectation_rows, with_inputs
from sparsekrylov.reservoir.drivers.direct import DirectDriver
from sparsekrylov.reservoir.drivers.driver import Driver, driver_choice
from sparsekrylov.reservoir.drivers.linear import LinearDriver
from sparsekrylov.reservoir.encoding import density
from sparsekrylov.reservoir.setup import Clock, Setup

Disturbance = Callable[[np.ndarray], np.ndarray]  # of real forms, in rows; it is its own adjoint
_ENTRIES_AT_ONCE = 2**24  # of the operators that are moved together


class WholeStateChannel(Channel):
    def __init__(self, setup: Setup, clock: Clock, disturbance: Disturbance | None = None) -> None:
        super().__init__(setup, clock)
        self.motions = setup.system.by_input(setup.drive, setup.ends)
        self._disturbance = disturbance
        self._stops = len(clock.times) if disturbance else 1
        self.direct_seconds = 0.0
        """Spent so far on steps without the maps, which building them would have saved."""

    @staticmethod
    def applies(setup: Setup) -> bool:
        return True

    @property
    def expansion(self) -> Any:
        return self.setup.encoding

    @property
    def terms(self) -> int:
        return int(self.setup.encoding.components.sum())

    def drivers(self) -> dict[str, Driver]:
        return {"direct": DirectDriver(self), "linear": LinearDriver(self)}

    @property
    def step_flops(self) -> float:
        size = self.state_dimension**2
        maps = self.rough_terms * size * (size + self.width) * costs.MAP_ENTRY
        return max(super().step_flops, costs.FLOPS * min(maps, self.cycle_cost.seconds))

    def run_cost(self, steps: int) -> Cost:
        plan = driver_choice(self.drivers(), steps).plan()
        return plan.costs[plan.method or "direct"]

    def cycle(
        self, M: np.ndarray, u: np.ndarray, read: bool, motion: WholeMotion | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The state after one input, and the features if they are `read`."""
        setup, times, motion = self.setup, self.clock.times, motion or self._motion(u)
        values = np.empty((len(setup.observables), len(times)))
        if self._disturbance:
            x = self._start(M, u, motion, times[0])
            for j in range(len(times)):
                x = self._disturbance(motion.advance_state(x, times[0]) if j else x)
                values[:, j] = self._readers.rows @ x
        elif read and len(times) > 1:
            x, values = motion.sample(self._with_inputs(M, u), times, self._readers)
        else:
            x = self._start(M, u, motion, self.clock.T)
            if read:
                values[:, 0] = self._readers.rows @ x
        whole = x.reshape(self.dimension, -1)
        return setup.without_inputs(whole) if setup.sites else whole, values.ravel()

    def _with_inputs(self, M: np.ndarray, u: np.ndarray) -> np.ndarray:
        return with_inputs(self.setup, self._input_state(u), M) if self.setup.sites else M.ravel()

    def _start(self, M: np.ndarray, u: np.ndarray, motion: WholeMotion, time: float) -> np.ndarray:
        """The whole state, so long after the input.

        Kraus operators that have taken in a pure input state are narrower, and so cheaper to apply.
        """
        psi = self.setup.encoding.states(u[None])[0]
        if not self.setup.sites or len(psi) > 1 or (kraus := motion.kraus(time)) is None:
            return motion.advance_state(self._with_inputs(M, u), time)
        narrow = (np.tensordot(psi[0], K.T[self.setup.layout], 1).conj() for K in kraus)
        return np.ravel(sum(conjugated(M, K) for K in narrow))

    @cached_property
    def cycle_cost(self) -> Cost:
        return self.motions.cost(self.clock.T, self._stops)

    def step_maps(self) -> np.ndarray:
        return self._step_maps(self.motions.at(np.zeros(0)))

    def feature_maps(self, dtype: np.dtype) -> np.ndarray:
        return self._feature_maps(self.motions.at(np.zeros(0))).astype(dtype, copy=False)

    def preparation_cost(self, working: float) -> Cost:
        maps = self._maps_cost()
        return Cost(max(maps.seconds - self.direct_seconds, 0), maps.bytes + working)

    def _maps_cost(self) -> Cost:
        """For one motion."""
        T, count = self.clock.T, min(self.state_dimension**2, self._rows_at_once)
        states = self.motions.cost(T, self._stops, count)
        features = self.motions.cost(T, len(self.clock.times), len(self.setup.observables))
        seconds = states.seconds * self.state_dimension**2 / count + features.seconds
        return Cost(seconds, max(states.bytes, features.bytes))

    def _motion(self, u: np.ndarray) -> WholeMotion:
        """A single column of the input stands for them all."""
        columns = self.setup.driven_columns
        own = u[:columns] if len(u) >= columns else u.repeat(columns)
        return self.motions.at(self.setup.scaling.inverse(own))

    def _input_state(self, u: np.ndarray) -> np.ndarray:
        return density(self.setup.encoding.states(u[None]))[0]

    def _step_maps(self, motion: WholeMotion) -> np.ndarray:
        """Each entry of the next state is an observable, which moves in the Heisenberg picture."""
        layout, count, parts = self.setup.layout, self.state_dimension**2, []
        for first in progress.track(range(0, count, self._rows_at_once), "the step's maps"):
            i, j = np.divmod(
                np.arange(first, min(first + self._rows_at_once, count)), layout.shape[1]
            )
            rows = np.zeros((len(i), motion.length))
            rows[np.arange(len(i)), layout[:, i] * self.dimension + layout[:, j]] = 1
            for _ in range(self._stops):
                rows = self._back(motion, rows, self.clock.T / self._stops)
            parts.append(self._expectation_rows(rows).swapaxes(0, 1))
        return np.ascontiguousarray(np.concatenate(parts, axis=1))

    def _feature_maps(self, motion: WholeMotion) -> np.ndarray:
        rows, maps = self._readers.rows.toarray(), []
        for time in np.diff(self.clock.times, prepend=0):
            rows = self._back(motion, rows, time)
            maps.append(self._expectation_rows(rows))
        return np.stack(maps, axis=1).reshape(self.width, -1, self.state_dimension**2)

    def _back(self, motion: WholeMotion, rows: np.ndarray, time: float) -> np.ndarray:
        return motion.advance_all(self._disturbance(rows) if self._disturbance else rows, time)

    def _expectation_rows(self, rows: np.ndarray) -> np.ndarray:
        order = self.setup.layout.ravel()
        operators = rows.reshape(len(rows), len(order), -1)
        if (np.diff(order) < 0).any():
            operators = operators[:, order[:, None], order]
        return expectation_rows(self.setup, operators)

    @property
    def _rows_at_once(self) -> int:
        return max(_ENTRIES_AT_ONCE // self.dimension**2, 1)

    @cached_property
    def _readers(self) -> Readers:
        return Readers([O.array / O.rms for O in self.setup.observables])
