"""The stochastic method: a reservoir's density matrix as the mean of |r><r| over a few vectors.

This is dynamical typicality. Tracing out a site would double the number of vectors, so the parts
are added up again in random pairs and with random phases, whose cross terms have mean 0.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov import costs
from sparsekrylov.capacity.predictor.simulation import Simulation, States, Step
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics import chebyshev
from sparsekrylov.engines.stochastic.engine import Stochastic
from sparsekrylov.operators.operator import random_states
from sparsekrylov.reservoir.setup import Clock, Setup

_REPLICAS = 2  # independent halves of the samples, whose difference shows the sampling noise
_TOLERANCE = 1e-8  # of the Chebyshev series, far under that noise
_TERMS_EACH = 4  # that a series needs for each of its times, besides those for its length


class RandomStates(Simulation):
    """A state is vectors[1, replica, sample, amplitude]. A difference has two on the first axis."""

    def __init__(self, setup: Setup, samples: int | None, seed: Any) -> None:
        super().__init__(setup)
        engine = Stochastic(self.system, setup.observables, samples)
        self._count, self._together = -(-engine.samples // _REPLICAS), 2 * engine.together
        self._seed, self._rng = seed, np.random.default_rng(seed)

    def start(self) -> np.ndarray:
        self._rng, d = np.random.default_rng(self._seed), self.setup.d
        vectors = random_states(self._rng, _REPLICAS * self._count, d) / np.sqrt(d)
        return vectors.reshape(1, _REPLICAS, self._count, d)

    def stepper(self, T: float) -> Step:
        def step(vectors: np.ndarray, u: np.ndarray) -> np.ndarray:
            moved = [x for _, _, x in self._moving(vectors, u, np.array([T]))]
            whole = np.concatenate(moved).reshape(*vectors.shape[:-1], -1)
            rest = self._merged([whole[..., place] for place in self.setup.layout])
            return rest * np.sqrt(self._count) / np.linalg.norm(rest, axis=(2, 3), keepdims=True)

        return step

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.concatenate([first, second])

    def read(self, states: States, times: np.ndarray) -> np.ndarray:
        observables, found = self.setup.observables, []
        for vectors, u in states:
            values = np.empty((vectors[..., 0].size, len(observables), len(times)))
            for rows, j, x in self._moving(vectors, u, times):
                for k, O in enumerate(observables):
                    image = O.apply(x, scale=1 / O.rms)
                    values[rows, k, j] = np.einsum("ri,ri->r", x.view(float), image.view(float))
            means = values.reshape(*vectors.shape[:-1], *values.shape[1:]).mean(axis=2)
            found.append(means[0] - means[1:].sum(axis=0))
        return np.stack(found, axis=1)

    def cost(self, clock: Clock, steps: int, reads: int, cycles: float) -> Cost:
        system, vectors = self.system, _REPLICAS * self._count
        cycle = system.width_bound * clock.T / 2 + _TERMS_EACH
        reading = cycles * (cycle + len(clock.times) * (_TERMS_EACH + len(self.setup.observables)))
        products = steps * cycle + 2 * reads * reading
        H, state = system.generator, 16.0 * system.dimension
        calls = costs.CALL / 2 * (vectors - vectors / min(vectors, self._together))  # are shared
        seconds = products * (vectors * system.product_seconds - calls)
        seconds += costs.READING_ENTRY * H.stored * (not H.paulis)
        held = chebyshev.peak_bytes(self._together * state) + 8 * vectors * state
        return Cost(seconds, H.action_bytes(held), fallback=True)

    def _moving(
        self, vectors: np.ndarray, u: np.ndarray, times: np.ndarray
    ) -> Iterator[tuple[slice, int, np.ndarray]]:
        """The vectors beside the input, a few rows at a time, at each of the `times` by number."""
        setup, parts = self.setup, self.setup.encoding.states(u[None])[0]
        joined = self._merged([vectors[..., None, :] * psi[:, None] for psi in parts])
        whole = np.empty((vectors[..., 0].size, setup.layout.size), complex)
        whole[:, setup.layout] = joined.reshape(-1, *setup.layout.shape)
        for first in range(0, len(whole), self._together):
            rows = slice(first, first + self._together)
            for j, x in enumerate(
                chebyshev.trajectory(self.system, whole[rows], times, _TOLERANCE)
            ):
                yield rows, j, x

    def _merged(self, parts: list[np.ndarray]) -> np.ndarray:
        """Vectors whose density matrix is on average the sum of those of the `parts`."""
        merged, count = parts[0].astype(complex), self._count
        for replica in range(_REPLICAS * (len(parts) > 1)):
            # No vector meets a part of its own, with which it would be strongly correlated.
            order, phases = (
                self._rng.permutation(count),
                random_states(self._rng, len(parts), count),
            )
            for shift, part in enumerate(parts[1:], 1):
                others = part[:, replica, np.roll(order, shift)]
                merged[:, replica, order] += np.einsum("s,ts...->ts...", phases[shift], others)
        return merged
