"""exp(tG) as a Chebyshev series, for a map G whose numerical range lies in a rectangle.

The Chebyshev polynomials are the Faber polynomials of an ellipse, so the series holds to rounding
on an ellipse around that rectangle, whether or not G is normal.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekrylov.linalg.bessel import LONGEST_STEP, series_degree

_BEYOND = 1.05  # the foci lie so far out, since a corner next to one would need a wide ellipse
_CANCELLATION = math.log(1e4)  # terms may exceed their sum so much, which leaves 12 digits
_DAMPING = 60  # of the exponent in one step, so that the polynomials cannot overflow
_NEGLIGIBLE = 1e-13  # of a term's bound, which lies far above the term itself


@dataclass(frozen=True)
class Ellipse:
    """Around all z with |Re z - `centre`| <= `damping` and |Im z| <= `frequency`."""

    centre: float
    damping: float
    frequency: float

    @cached_property
    def focus(self) -> float:
        """The foci are centre +- i focus."""
        return _BEYOND * self.frequency + self.damping

    @cached_property
    def _growth(self) -> float:
        """The polynomial of degree k is at most exp(k times this) on the ellipse."""
        return abs(cmath.acosh(complex(self.frequency, self.damping) / (self.focus or 1)).real)

    def steps(self, time: float) -> int:
        """The number of equal series in which to cover this time."""
        return math.ceil(time * self._steps_per_time)

    @cached_property
    def _steps_per_time(self) -> float:
        half_width = self.focus * math.sinh(self._growth)
        cancelling = (half_width + self.centre) / _CANCELLATION
        return max(self.focus / LONGEST_STEP, cancelling, half_width / _DAMPING)

    def degree(self, time: float) -> int:
        """One that is enough for a single series."""
        return series_degree(time * self.focus * math.exp(self._growth)) + 4

    def series(self, times: np.ndarray) -> np.ndarray:
        """c with exp(times[j] G) = sum_k c[j, k] i^k T_k(-i (G - centre) / focus)."""
        from scipy.special import jv

        k, t = np.arange(self.degree(times.max())), times[:, None]
        c = jv(k, t * self.focus) * np.where(k, 2, 1) * np.exp(t * self.centre)
        needed = (
            np.abs(c).max(axis=0) * np.exp(k * self._growth) > _NEGLIGIBLE * np.abs(c[-1]).max()
        )
        return np.ascontiguousarray(c[:, : np.flatnonzero(needed)[-1] + 1])
