"""One run under random inputs, which can be made longer, and resumed after an interruption."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.capacity.of_reservoir import checkpoint
from sparsekrylov.capacity.of_reservoir.fading import is_mixed
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.setup import INPUTS

WARMING = 8  # steps of an approximate start for each of the run, which cost far less than it
# By the bytes of a number: the difference of marks, which are of order 1, that is only rounding.
_SAME = {4: 1e-4, 8: 1e-9}


@dataclass(frozen=True)
class Record:
    """The inputs after the washout, and the noise-free expectation values that follow each.

    Those are `mean` + the channel's unit times `features`. `projectors` has those of any that the
    measurement needs. A `warm` run began near the stationary state.
    """

    channel: Channel
    inputs: np.ndarray
    features: np.ndarray
    mean: np.ndarray
    projectors: np.ndarray
    warm: bool

    def of(self, i: int) -> "Record":
        """The part that belongs to the channel's V number i."""
        own, more = self.channel.columns()[i], self.channel.projector_columns()[i]
        projectors = self.mean[more] + self.channel.unit * self.features[:, more]
        return replace(
            self, features=self.features[:, own], mean=self.mean[own], projectors=projectors
        )


class Run:
    """It is `expected` to take about so many steps."""

    def __init__(self, channel: Channel, driver: Driver, seed: Any, expected: int) -> None:
        self._channel, self._driver, self._seed = channel, driver, seed
        self._state, self._features = channel.start(), np.empty((0, channel.width))
        self._checkpoint, self._saved = checkpoint.for_next_run(), time.monotonic()
        self._warm = False
        if not self._resumed() and is_mixed(self._state):
            self._state = channel.warm_start(WARMING * expected, arguments.stream(seed, INPUTS, 1))
            self._warm = not is_mixed(self._state)

    def record(self, washout: int, steps: int) -> Record:
        """So many steps after the `washout`, running those that are missing."""
        channel, length, done = self._channel, washout + steps, len(self._features)
        memory.require(32.0 * length * channel.width, f"the features of {steps:,} steps")
        u = self._inputs(length)
        if done < length:
            self._features = np.concatenate(
                [self._features, np.empty((length - done, channel.width))]
            )
            for rows, values in self._driver.run(self._state, u[done:]):
                self._features[done:][rows] = values
                interval = checkpoint.INTERVAL
                interval *= checkpoint.AT_A_STOP if done + rows.stop == length else 1
                if self._checkpoint and time.monotonic() - self._saved >= interval:
                    features = self._features[: done + rows.stop]
                    self._checkpoint.save(
                        state=self._state,
                        features=features,
                        mark=self._mark,
                        warm=np.array(self._warm),
                    )
                    self._saved = time.monotonic()
        mean = self._features[washout:length].mean(axis=0)
        features = self._features[washout:length] - mean
        features *= channel.sizes / channel.unit
        mean = channel.offsets + channel.sizes * mean
        return Record(channel, u[washout:], features, mean, features[:, :0], self._warm)

    def _inputs(self, steps: int) -> np.ndarray:
        shape = steps, self._channel.expansion.columns
        return arguments.stream(self._seed, INPUTS).uniform(-1, 1, shape)

    def _resumed(self) -> bool:
        stored = self._checkpoint.load() if self._checkpoint else {}
        if stored.keys() != {"state", "features", "mark", "warm"}:
            return False
        old, new, same = stored["mark"], self._mark, _SAME[self._channel.dtype.itemsize]
        if old.shape != new.shape or not np.allclose(old, new, rtol=same, atol=same):
            return False
        self._state, self._features = stored["state"], stored["features"]
        self._warm = bool(stored["warm"])
        return True

    @cached_property
    def _mark(self) -> np.ndarray:
        """What tells this run from any other: its precision, start, first inputs and their effect.

        They act on a random state, as the maximally mixed one is blind to sites far from the input.
        """
        channel, u, start = self._channel, self._inputs(2), self._channel.start()
        psi, probe = np.random.default_rng(0).normal(size=(2, len(start)))
        features, state = np.empty((2, channel.width)), np.outer(psi, psi) / (psi @ psi)
        state = self._driver.advance(state, u, features)
        parts = channel.dtype.itemsize, u, features, start @ probe, state @ probe
        return np.concatenate(parts, axis=None)
