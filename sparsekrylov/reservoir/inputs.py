"""The range of a reservoir's inputs. Inside the library it is always [-1, 1]."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov import arguments

UNIT = (-1.0, 1.0)
ROUNDING = 1e-12  # by which an input may pass an end of [-1, 1]


@dataclass(frozen=True, eq=False)
class Scaling:
    """The linear map that takes the two ends of `source` to those of `target`. Call it on values.

    >>> scaling = Scaling(source=(10, 50), target=(-1, 1))
    >>> scaling(20), scaling.inverse(1)
    (-0.5, 50.0)
    """

    source: tuple[Any, Any] = UNIT
    target: tuple[Any, Any] = UNIT

    def __call__(self, values: Any) -> Any:
        return _mapped(values, self.source, self.target)

    def inverse(self, values: Any) -> Any:
        return _mapped(values, self.target, self.source)


def _mapped(values: Any, source: tuple[Any, Any], target: tuple[Any, Any]) -> Any:
    values = np.asarray(values) if isinstance(values, list | tuple) else values
    if source is target:
        return values
    return (target[1] - target[0]) * ((values - source[0]) / (source[1] - source[0])) + target[0]


def as_range(value: Any) -> tuple[float, float]:
    ends = UNIT if value is None else tuple(arguments.reals(value, "input_range").ravel().tolist())
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise ValueError(f"input_range must be a lower and a higher number, got {value!r}")
    return UNIT if ends == UNIT else (ends[0], ends[1])


def in_unit_range(u: np.ndarray, ends: tuple[float, float] = UNIT) -> np.ndarray:
    """The inputs u, which must lie between the `ends`, mapped to [-1, 1]."""
    x = Scaling(ends)(u)
    arguments.expect(np.abs(x) <= 1 + ROUNDING, u, "inputs", f"in [{ends[0]:g}, {ends[1]:g}]")
    return x.clip(-1, 1)


def as_rows(inputs: Any, columns: int, meaning: str) -> np.ndarray:
    """One row for each step, with a number for each of the `columns` or one for them all."""
    u = arguments.reals(inputs, "inputs")
    if u.ndim not in (1, 2) or u.shape[1:] not in ((), (1,), (columns,)):
        raise ValueError(
            f"inputs must have shape (steps,) or (steps, {columns}), with a column for each "
            f"{meaning}, got shape {u.shape}"
        )
    return u[:, None] if u.ndim == 1 else u
