"""The rate at which Lanczos coefficients grow."""

from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.result import Result

_FEWEST = 4  # coefficients: two for the line, and two to show the scatter about it


def growth_rate(b: Any, window: Any = None, logarithmic: bool = False) -> Result:
    """alpha in b_n = alpha n + gamma, by least squares over the `window` (first n, last n).

    `b` is the result of `lanczos_coefficients`, or an array that starts with b_1. The default
    window is its later half. On a finite system it should end before the coefficients level off.
    With `logarithmic`, the fit is b_n = alpha n / W(n) + gamma, with Lambert's W: the fastest
    growth that one dimension allows (Parker et al., Phys. Rev. X 9, 041017 (2019)).

    `.error` is the standard error from the scatter about the line, plus the most that the
    coefficients' own errors could do. It does not cover a bend outside the window.

    >>> round(growth_rate([1, 3, 5, 7, 9, 11], (2, 6)), 9)
    2.0
    """
    values = arguments.reals(b.value if isinstance(b, Result) else b, "b")
    if values.ndim != 1:
        raise ValueError(f"b must be one sequence of coefficients, got shape {values.shape}")
    if logarithmic not in (True, False):
        raise TypeError(f"logarithmic must be True or False, got {logarithmic!r}")
    n = _window(window, len(values))
    errors = np.broadcast_to(getattr(b, "error", 0), values.shape)[n - 1]
    x, y = n.astype(float), values[n - 1]
    if logarithmic:
        from scipy.special import lambertw

        x /= lambertw(x).real
    x -= x.mean()
    weights = x / (x @ x)
    slope = weights @ y
    scatter = np.linalg.norm(y - y.mean() - slope * x) / np.sqrt((len(n) - 2) * (x @ x))
    return Result(slope, scatter + np.abs(weights) @ errors, getattr(b, "method", "given"))


def _window(window: Any, count: int) -> np.ndarray:
    if window is None:
        window = max(min(count // 2 + 1, count - _FEWEST + 1), 1), max(count, 1)
    elif isinstance(window, range) and window.step == 1:
        window = window.start, window.stop - 1
    ends = arguments.integers(window, "window")
    if ends.shape != (2,):
        raise ValueError(f"window must be the first and the last n, got {window!r}")
    if ends[1] > count or ends[1] - ends[0] + 1 < _FEWEST:
        raise ValueError(
            f"window must hold at least {_FEWEST} of the {count} coefficients, "
            f"got n = {ends[0]} to {ends[1]}"
        )
    return np.arange(ends[0], ends[1] + 1)
