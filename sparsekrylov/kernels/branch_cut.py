"""The branch cut of the logarithm, as NumPy code and compiled kernels both see it."""

from typing import Any

import numpy as np


def on_cut(phase: Any, width: Any) -> Any:
    """Whether a phase in [-pi, pi] counts as -pi."""
    return np.abs(phase) >= np.pi - width
