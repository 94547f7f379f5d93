"""A stand-in for one parameter that holds its value in every sample.

A function of parameters that is called with these builds its circuit once for all samples. They
do arithmetic and nothing else, so no sample can be mixed with another or steer the function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

import numpy as np

_FUNCTIONS = (
    *("sqrt", "exp", "expm1", "log", "log1p", "conjugate", "deg2rad", "radians"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"),
)
_OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "pow": np.power,
    "mod": np.mod,
}
_NEED_ONE_VALUE = ("bool", "float", "int", "complex", "index", "round", "hash", "str", "format")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class NotBatched(Exception):
    """The circuit must be built for one sample at a time."""


class Samples:
    """`refusals` is shared, and records each use that needs one value, even if that is caught."""

    def __init__(self, values: np.ndarray, refusals: list[bool]) -> None:
        self._values, self._refusals = values, refusals

    def _refuse(self, *_: Any) -> NoReturn:
        self._refusals.append(True)
        raise NotBatched


@dataclass(frozen=True)
class BatchedGate:
    """A named gate with one angle for each sample. `terms` are the parts of its matrix."""

    terms: np.ndarray
    sites: np.ndarray
    angles: np.ndarray

    @classmethod
    def of(cls, terms: np.ndarray, sites: Any, angle: Samples) -> "BatchedGate":
        sites = np.array(sites, np.int64, ndmin=1)
        if terms.shape != (4, 2 ** len(sites), 2 ** len(sites)):
            angle._refuse()
        return cls(terms, sites, np.ascontiguousarray(angle._values, float))


def _elementwise(function: Any, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Samples, *others: Any) -> Any:
        if not all(isinstance(other, Samples | Real) for other in others):
            return NotImplemented
        operands = [x._values if isinstance(x, Samples) else float(x) for x in (self, *others)]
        with np.errstate(all="ignore"):
            values = function(*operands[:: -1 if reflected else 1])
        return Samples(values, self._refusals) if np.isfinite(values).all() else self._refuse()

    return method


for _name in _FUNCTIONS:  # NumPy calls the method of that name on an object
    setattr(Samples, _name, _elementwise(getattr(np, _name)))
for _name, _function in {"neg": np.negative, "pos": np.positive, "abs": np.abs}.items():
    setattr(Samples, f"__{_name}__", _elementwise(_function))
for _name, _operator in _OPERATORS.items():
    setattr(Samples, f"__{_name}__", _elementwise(_operator))
    setattr(Samples, f"__r{_name}__", _elementwise(_operator, reflected=True))
for _name in (*_NEED_ONE_VALUE, *_COMPARISONS):
    setattr(Samples, f"__{_name}__", Samples._refuse)
