"""The reservoir by diagonalisation. No state is ever evolved to the sample times.

The next state is sum_b K_b sigma K_b†, with the Kraus operators K_b = <b| U |psi> of the
encoded input psi. Features come from the evolved observables where those are few enough to store,
and otherwise from the state in the eigenbasis. A tile is a group of H's symmetry blocks.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sparsekrylov import costs, memory
from sparsekrylov.costs import FLOPS, Cost
from sparsekrylov.engines.spectral.engine import BATCH_ENTRIES
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.drivers.eigenbasis import EigenbasisFeatures
from sparsekrylov.reservoir.drivers.kraus_map import KrausMap
from sparsekrylov.reservoir.drivers.linear import features_of, states_along
from sparsekrylov.reservoir.encoding import density

if TYPE_CHECKING:
    from sparsekrylov.reservoir.channels.unitary import UnitaryChannel

_SMALL = 50_000  # entries of the linear step up to which it beats the Kraus operators
# Bytes of evolved observables that any gain in speed is worth, if they leave most of the memory
# free. A gain of minutes is worth more, such as the 30 observables of a long run at 12 qubits.
_MOST_STORED, _MOST_FOR_MINUTES, _MINUTES = 1e9, 3e9, 120.0


class SpectralDriver(Driver):
    def __init__(self, channel: "UnitaryChannel") -> None:
        super().__init__(channel)
        self.channel, self.system = channel, channel.system
        self._steps, self._stores = 0, False

    def expect(self, steps: int) -> None:
        self._steps += steps
        self._stores = self._stores or self._should_store(self._steps)

    def advance(self, M: np.ndarray, u: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        setup, psi = self.setup, self.setup.encoding.states(u)
        e = setup.encoding.coordinates(density(psi))
        if self._is_small:
            states = states_along(self._maps, e, M)
        else:
            states = np.empty((len(psi) + 1, *M.shape), setup.dtype)
            states[0] = M
            for step, parts in enumerate(self._kraus.weights(psi)):
                for r, weights in enumerate(parts):
                    self._kraus.load(weights, states[step])
                    image = self._kraus.product()
                    states[step + 1] = states[step + 1] + image if r else image
        if out is not None and self._stores:
            out[...] = features_of(self._stored, e, states[:-1])
        elif out is not None:
            self._eigenbasis.read(states[:-1], psi, out)
        if out is not None:
            out /= np.trace(states[:-1], axis1=1, axis2=2)[:, None]
        return states[-1]

    def cost(self, steps: int) -> Cost:
        setup, size = self.setup, self.system.dimension
        stores = self._stores or self._should_store(self._steps + steps)
        reading = self._stored_cost(steps) if stores else self._eigenbasis_cost(steps)
        step = (
            costs.SMALL_STEP
            if self._is_small
            else costs.CALL + 10 * size * setup.d**2 / self._flops
        )
        work = Cost(steps * step + 2 * size**3 / FLOPS, self._working_bytes(steps)) + reading
        building = 48.0 * size**2 + reading.bytes * self._is_small
        return Cost(work.seconds, 0) + self.system.diagonalisation_cost(max(work.bytes, building))

    @property
    def _is_small(self) -> bool:
        return (self.setup.q * self.setup.d**2) ** 2 <= _SMALL

    @property
    def _flops(self) -> float:
        return FLOPS * 8 / self.setup.dtype.itemsize

    @cached_property
    def _maps(self) -> np.ndarray:
        return self.channel.step_maps()

    @cached_property
    def _kraus(self) -> KrausMap:
        return KrausMap(self.channel.propagator(), self.setup.dtype)

    @cached_property
    def _stored(self) -> np.ndarray:
        vars(self).pop("_eigenbasis", None)
        return self.channel.feature_maps(self.setup.dtype)

    @cached_property
    def _eigenbasis(self) -> EigenbasisFeatures:
        return EigenbasisFeatures(self.setup, self.system.spectrum, self.clock.times, self._pairs)

    @cached_property
    def _pairs(self) -> list[Pair]:
        upper = self.system.blocks.pairs([O.array for O in self.setup.observables])
        return sorted({*upper, *((b, a) for a, b in upper)})

    @cached_property
    def _entries(self) -> int:
        widths = self.system.blocks.widths
        return sum(widths[a] * widths[b] for a, b in self._pairs)

    def _working_bytes(self, steps: int) -> float:
        """Of the Kraus operators and a batch of states."""
        d, size = self.setup.d, self.system.dimension
        entries = 2 * size**2 + 8 * size * d + (min(self.batch, steps) + 9) * d**2
        return float(self.setup.dtype.itemsize * entries)

    def _should_store(self, steps: int) -> bool:
        stored, other = self._stored_cost(steps), self._eigenbasis_cost(steps)
        if other.seconds - stored.seconds > _MINUTES and stored.bytes < _MOST_FOR_MINUTES:
            return memory.fits(stored.bytes + self._working_bytes(steps))
        room = memory.fits(3 * stored.bytes)
        return stored.seconds < other.seconds and stored.bytes < _MOST_STORED and room

    def _stored_cost(self, steps: int) -> Cost:
        setup, size = self.setup, self.system.dimension
        entries = self.width * setup.d**2 * float(setup.encoding.components.sum())
        building = (
            costs.EVOLVED_ENTRY * size**2
            + 4 * self._entries * max(self.system.blocks.widths) / FLOPS
        )
        reading = entries * (2 + 30 / self.batch) / self._flops
        evolving = max(size**2, min(BATCH_ENTRIES, len(self.clock.times) * size**2))
        working = (64.0 if self.system.is_real else 108.0) * evolving
        working += 32.0 * self.batch * self.width
        return Cost(
            self.width * building + steps * reading, setup.dtype.itemsize * entries + working
        )

    def _eigenbasis_cost(self, steps: int) -> Cost:
        setup, size, count = self.setup, self.system.dimension, len(self.setup.observables)
        # The real products in K sigma, and then in (K sigma) K†.
        first, second = (1, 1) if setup.is_real else (3, 2)
        change = 2 * setup.d * (first * size * setup.d + second * self._entries)
        flops = change + self._entries * (4 * self.width + 100 * count)
        seconds = flops / self._flops + costs.TILE_PRODUCT * len(self._pairs) * (1 + count)
        arrays = first * (size**2 + 2 * size * setup.d)
        arrays += second * (count + 2) * self._entries
        arrays += 12 * size * len(self.clock.times) + 2 * self.batch * self.width
        return Cost(steps * seconds, setup.dtype.itemsize * float(arrays))
