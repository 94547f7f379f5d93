"""What complexity needs at late times, up to t = inf, which stands for the long-time average."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import Certify, FallsShort, HasChain
from sparsekrylov.engines.coefficients import Coefficients
from sparsekrylov.linalg import jacobi_modes
from sparsekrylov.linalg.bessel import series_degree
from sparsekrylov.linalg.jacobi import Chain, spreading_seconds

SHORT_CHAIN = 2000  # sites, on which any wave packet takes a fraction of a second
_RUNS = 2  # the chain, and the perturbed one that gives the errors
# Hidden symmetries can make a chain far shorter than its bound. So more memory than this is asked
# for only once the length is known.
_MOST_PLANNED_BYTES = 2.0**29


def times_or_inf(system: System, values: Any) -> np.ndarray:
    """The checked times, among which inf may be."""
    given = arguments.as_numpy(values, "times")
    if given.dtype.kind != "f" or not (late := given == np.inf).any():
        return system.times(values, "times")
    if system.qubits == math.inf:
        raise ValueError("on an infinite lattice the complexity grows for ever; give finite times")
    return np.where(late, np.inf, system.times(np.where(late, 0, given), "times"))


def packets_cost(engine: HasChain, times: np.ndarray) -> Cost:
    """Of the coefficients, and of the wave packets at the ascending `times` >= 0."""
    if (longest := times.max(initial=0)) == np.inf:
        cost, size = engine.coefficients_cost(UNCAPPED), engine.most_sites
    else:
        cost = engine.packet_cost(longest)
        size = engine.most_sites and min(
            engine.most_sites, series_degree(engine.radius_bound * longest)
        )
    if not size:  # a method for short chains seldom reaches the end of one
        return cost + Cost(0, 0, fallback=longest == np.inf)
    whole = engine.most_sites
    if size > SHORT_CHAIN:
        whole = int(whole * engine.allowed_share)
    size = min(size, whole)
    stepping, diagonalising = spreading_seconds(size, engine.radius_bound, times, size == whole)
    if stepping < diagonalising:
        return cost + Cost(_RUNS * stepping, 0)
    held = min(jacobi_modes.working_bytes(size, len(times)), _MOST_PLANNED_BYTES)
    return cost + Cost(_RUNS * diagonalising, held)


def packets_coefficients(engine: HasChain, longest: float, certify: Certify) -> Coefficients:
    """Those that fix the wave packet up to this time. The long-time average needs all."""
    if longest < np.inf:
        return engine.packet_coefficients(longest, certify)
    found = engine.coefficients(UNCAPPED, certify)
    if found.determined is not None and found.determined < found.upper - 1:
        raise FallsShort(
            "the long-time average needs all Lanczos coefficients, but the recurrence determines "
            f"only {found.determined} in double precision; use method='spectral'"
        )
    return found


def before_the_end(found: Coefficients, times: np.ndarray) -> np.ndarray:
    """The times at which better leading coefficients, from a second method, would help.

    They no longer do once the packet has crossed a long chain, whose eigenvalues they would move.
    """
    sites = len(found.chain.b)
    return (
        times * found.width <= sites
        if sites > SHORT_CHAIN and found.chain.energies is not None
        else times >= 0
    )


@dataclass(frozen=True)
class Handover:
    """The wave packets of the `early` chain up to a `time`, and then those of the `late` one."""

    early: Chain
    late: Chain
    time: float

    @property
    def a(self) -> np.ndarray:
        return max(self.early.a, self.late.a, key=len)

    def packets(self, times: np.ndarray) -> Iterator[np.ndarray]:
        for chain, own in ((self.early, times <= self.time), (self.late, times > self.time)):
            for stack in chain.packets(times[own]):
                yield np.pad(stack, ((0, 0), (0, len(self.a) - len(chain.a))))
