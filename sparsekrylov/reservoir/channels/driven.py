"""The input sets the dynamics: a drive H + u H1, or a circuit or channel that depends on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekrylov import costs, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.input_map import OUTSIDE_DOMAIN
from sparsekrylov.dynamics.whole_motion import WholeMotion
from sparsekrylov.reservoir.channels.interpolation import (
    Interpolation,
    contracted,
    interpolate,
    polynomials,
)
from sparsekrylov.reservoir.channels.whole_state import WholeStateChannel
from sparsekrylov.reservoir.drivers.driver import Driver
from sparsekrylov.reservoir.drivers.linear import LinearDriver
from sparsekrylov.reservoir.inputs import as_rows
from sparsekrylov.reservoir.setup import Setup

_PROBED_VALUES = 1024  # more than the terms of any interpolation
_FEWEST_TERMS = 12  # beyond those that the range of the phases asks for
_FEWEST_DEGREES, _PATIENCE = 128, 6  # tried in any case, and for each term that is expected
_WORTH_A_PROBE = 200  # steps; a shorter run is over before its interpolation would be ready
# Inputs at which an interpolation is checked. The user's own function may have a narrow window.
_TESTS, _TESTS_OF_USER_FUNCTION = 4, 256


class DrivenChannel(WholeStateChannel):
    @staticmethod
    def applies(setup: Setup) -> bool:
        return bool(setup.driven_columns)

    @cached_property
    def expansion(self) -> "_Expansion":
        return _Expansion(self)

    @property
    def terms(self) -> int:
        """An estimate, until the step has been probed."""
        found = vars(self).get("interpolation")
        return len(found.nodes) if found else self.rough_terms

    @property
    def rough_terms(self) -> int:
        each = int(_FEWEST_TERMS + self.motions.phase_range(self.clock.T) / 3)
        return each**self.setup.driven_columns

    @property
    def calls_user_function(self) -> bool:
        own_encoding = bool(self.setup.sites) and not self.setup.encoding.named
        return self.motions.calls_user_function or own_encoding

    @property
    def step_flops(self) -> float:
        direct = costs.FLOPS * self.cycle_cost.seconds
        return max(super().step_flops, direct * self.calls_user_function)

    def drivers(self) -> dict[str, Driver]:
        return super().drivers() | {"linear": _Interpolated(self)}

    def step_maps(self) -> np.ndarray:
        return self._combined(self._step_maps)

    def feature_maps(self, dtype: np.dtype) -> np.ndarray:
        R = self._combined(lambda motion: self._feature_maps(motion).swapaxes(0, 1))
        return np.ascontiguousarray(R.swapaxes(0, 1), dtype)

    def _maps_cost(self) -> Cost:
        one, size = super()._maps_cost(), float(self.state_dimension**2)
        return Cost(
            self.terms * one.seconds, one.bytes + 16 * self.terms * size * (size + self.width)
        )

    def _combined(self, maps: Callable[[WholeMotion], np.ndarray]) -> np.ndarray:
        """Of `maps` that have the coordinates of the input sites' state on their first axis."""
        if (found := self.interpolation) is None:
            raise ValueError(
                "the step is no smooth function of the input, so it has no linear maps; "
                "use method='direct'"
            )
        memory.require(self._maps_cost().bytes, "the maps of a driven step")
        encoding, at_nodes = self.setup.encoding, []
        for u in progress.track(found.nodes, "inputs"):
            e = encoding.coordinates(self._input_state(u)[None])[0]
            at_nodes.append(np.tensordot(e, maps(self._motion(u)), 1))
        return np.tensordot(found.mixing, at_nodes, 1)

    @cached_property
    def interpolation(self) -> Interpolation | None:
        """The probe is a few random states, and their features are among its values."""
        d, rng = self.state_dimension, np.random.default_rng(0)
        count = -(-min(_PROBED_VALUES, 4 * self.terms) // (d * d + self.width))
        states = rng.standard_normal((min(count, 2 * d * d), d, d))  # which already span all

        def probe(u: np.ndarray) -> np.ndarray:
            motion = self._motion(u)
            moved = (self.cycle(M, u, True, motion) for M in states)
            return np.concatenate([part for M, f in moved for part in (M.ravel(), f / d)])

        most = max(_FEWEST_DEGREES, _PATIENCE * self.rough_terms)
        rooted = bool(self.setup.sites) and self.setup.encoding.has_roots
        tests = _TESTS_OF_USER_FUNCTION if self.calls_user_function else _TESTS
        for angular in [True] if rooted else [False, True]:
            try:
                if found := interpolate(probe, self.setup.driven_columns, angular, most, tests):
                    return found
            except OUTSIDE_DOMAIN:
                break
        return None


class _Expansion:
    """Chebyshev polynomials, each times the size of its terms. Only the constant, if not smooth."""

    def __init__(self, channel: DrivenChannel) -> None:
        self._channel, self.columns = channel, channel.setup.driven_columns

    def checked(self, inputs: Any) -> np.ndarray:
        return as_rows(inputs, self.columns, "number that sets the dynamics")

    def factors(self, u: np.ndarray) -> np.ndarray:
        if (found := self._channel.interpolation) is None:
            return np.ones((len(u), 1))
        return polynomials(u, len(found.series), found.angular) * found.sizes

    def coefficients(self, factors: np.ndarray) -> np.ndarray:
        if (found := self._channel.interpolation) is None:
            return np.ones((len(factors), 1))
        return contracted(found.series, factors / found.sizes)


class _Interpolated(LinearDriver):
    """`auto` takes it only once the step has proved smooth.

    The user's own function may still treat one input specially, so it is called at each of theirs.
    """

    channel: DrivenChannel

    def cost(self, steps: int) -> Cost:
        channel, rough = self.channel, super().cost(steps)
        if channel.calls_user_function and not channel.random_inputs:
            return replace(rough, unasked=False)
        step = channel.cycle_cost.seconds
        long = steps + channel.direct_seconds / step >= _WORTH_A_PROBE
        promising = long and rough.seconds < steps * step and memory.fits(rough.bytes)
        if (promising or "interpolation" in vars(channel)) and channel.interpolation:
            return super().cost(steps)
        return replace(rough, unasked=False)
