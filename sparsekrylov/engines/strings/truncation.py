"""How long the first Lanczos coefficients alone decide the motion of an operator.

A result has converged when dropping the last few coefficients does not change it. To foresee that
before the dear steps are taken, the coefficients are continued along a straight line.
"""

import bisect
import math
from collections.abc import Callable

import numpy as np

from sparsekrylov.engines.capabilities import FallsShort
from sparsekrylov.linalg.jacobi import Chain

# How much a result at a time changes without the last coefficients.
Change = Callable[[np.ndarray, float], float]
LAST = 2  # coefficients that are dropped, since even and odd ones differ
_CONVERGED = 1e-9  # a change at which no more coefficients are computed
_ACCEPTABLE = 1e-4  # and one that is given as the error, once coefficients are dear
MANY_STRINGS = 20_000  # from which steps are dear, and the coefficients already show their slope
_FORESEEN = 2000  # the most coefficients that are continued; so many come only from free particles
_ROUND_TRIPS = 2  # of a packet along those, past which no bend in them could help
_MARGIN = 0.9  # of the longest time that is foreseen, so that asking for it succeeds
# Shares of the longest time. A packet may have left the last site again, and on a short chain it
# revives, so their ratios are irrational.
_TIMES = np.sqrt(np.array([1, 2, 5, 7, 11, 13, 17]) / 17)


def change_of_packet(b: np.ndarray, time: float) -> float:
    """The weight that reaches the last sites, times their distance from the first."""
    packets = np.vstack([*_chain(b).packets(time * _TIMES)])
    return float((np.abs(packets[:, -LAST:]) ** 2).sum(axis=1).max() * len(b)) * leak(b, time)


def change_of_return(b: np.ndarray, time: float) -> float:
    """That of the autocorrelation, which holds until the packet is back from the last site."""
    whole, cut = (_chain(x).return_amplitude(time * _TIMES) for x in (b, b[:-LAST]))
    return float(np.abs(whole - cut).max()) * leak(b, time)


def leak(b: np.ndarray, time: float) -> float:
    """The factor by which a faint weight at the end of the chain may draw more after it.

    It matters for an operator that is nearly conserved. That stays near the first site for much
    longer than it takes to cross the chain, and a resonance further on grows as the time squared.
    """
    return max(float(b.max(initial=0)) * time / max(len(b), 1), 1) ** 2


def tolerance(count: int, easy: int) -> float:
    """The change that is enough with `count` coefficients, if the first `easy` are cheap."""
    return _CONVERGED if count < easy else _ACCEPTABLE


def coefficients_needed(b: np.ndarray, most: int, easy: int, time: float, change: Change) -> int:
    """About so many, or `most` + 1 if that is not enough."""
    longest, count = _continued(b, min(most, _FORESEEN)), 4

    def enough(count: int) -> bool:
        return count >= len(longest) or change(longest[:count], time) < tolerance(count, easy)

    while not enough(count):
        count *= 2
    tried = range(count // 2, count + 1, 1 + count // 32)
    count = tried[bisect.bisect(tried[:-1], False, key=enough)]
    return count if count < len(longest) else most + 1


def require_reach(b: np.ndarray, most: int, time: float, change: Change) -> None:
    """Raise FallsShort unless the coefficients, continued to `most`, decide this time."""
    b = _continued(b, most)
    if most > _FORESEEN:  # too long a chain to try, which the packet crosses in a known time
        longest = _two_digits(_MARGIN * (crossing := float((0.5 / b).sum())))
        if time <= _ROUND_TRIPS * 2 * crossing:
            return
    elif change(b, time) <= _ACCEPTABLE:
        return
    else:
        longest = longest_time(b, time, change)
    raise FallsShort(
        f"t = {time:g} needs more than the {len(b)} Lanczos coefficients that Pauli strings can "
        f"give here, in the memory that is free and in double precision; the longest time that "
        f"can be had is {longest:.2g}"
    )


def longest_time(b: np.ndarray, time: float, change: Change = change_of_packet) -> float:
    """The longest up to `time` that these coefficients decide, rounded down to two digits."""
    time = min(time, len(b) / b[len(b) // 2]) if len(b) else time  # the packet is through by then
    times = time * 0.98 ** np.arange(3000)[::-1]
    beyond = bisect.bisect(times, False, key=lambda t: change(b, t) > _ACCEPTABLE)
    return _two_digits(_MARGIN * times[max(beyond - 1, 0)])


def _two_digits(time: float) -> float:
    digit = 10 ** (math.floor(math.log10(time)) - 1)
    return time // digit * digit


def _continued(b: np.ndarray, count: int) -> np.ndarray:
    """Along the line through their later half, or level if that falls."""
    n, later = np.arange(count), np.arange(len(b) // 2, len(b))
    if count <= len(b) or not len(b):
        return b
    slope = max(np.polyfit(later, b[later], 1)[0], 0) if len(later) > 2 else b[-1] / len(b)
    return np.append(b, b[later].mean() + slope * (n[len(b) :] - later.mean()))


def _chain(b: np.ndarray) -> Chain:
    return Chain(np.zeros(len(b) + 1), b)
