"""Exponential and power-law scaling with the number of qubits."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.display import words

if TYPE_CHECKING:
    from xarray import Dataset

FEWEST_SIZES = 3  # two for the line, and one to show the scatter about it
WIDEST_BRACKET = 1.1  # upper over lower end; a wider one would say more than the exact points do
EXPONENTIAL, POWER = "exponential", "power"


@dataclass(frozen=True)
class Fit:
    """A `law` of the number of qubits N: A exp(exponent N) if "exponential", or A N^exponent.

    A is the `prefactor`. `misfit` is the standard deviation of the means' logarithms about the law,
    over the `sizes` that took part. `at` holds the labels of the measure's other axes.
    """

    measure: str
    at: dict[str, Any]
    law: str
    exponent: float
    exponent_error: float
    prefactor: float
    prefactor_error: float
    misfit: float
    sizes: list[int]

    def __call__(self, qubits: Any) -> np.ndarray:
        return self.prefactor * np.exp(self.exponent * _abscissa(self.law, qubits))

    def __str__(self) -> str:
        exponent = words.uncertain(self.exponent, self.exponent_error)
        growth = f"exp(({exponent}) N)" if self.law == EXPONENTIAL else f"N^({exponent})"
        return f"({words.uncertain(self.prefactor, self.prefactor_error)}) {growth}"


def scaling_laws(name: str, means: "Dataset") -> list[Fit]:
    """Both laws at each point of the other axes, the closer one first.

    A size takes part if its mean is above its error, and any bracket is narrow. A negative mean
    rules out both laws: to leave it out would fit the upward fluctuations of a quantity near 0.
    """
    if means.sizes.get("qubits", 0) < FEWEST_SIZES:
        return []
    held = means.variables
    qubits, dims = held["qubits"].values, held["mean"].dims
    finite = np.flatnonzero(np.isfinite(qubits))  # not the infinite chain
    order = finite[qubits[finite].argsort()]
    lower, upper, error, own = (
        np.moveaxis(held.get(x, held["mean"]).values, dims.index("qubits"), -1)[..., order]
        for x in ("lower", "upper", "error", "own_error")
    )
    sizes = qubits[order].astype(int)
    usable = (lower > error) & np.isfinite(upper) & (upper <= WIDEST_BRACKET * lower)
    usable &= ~(lower < 0).any(axis=-1, keepdims=True)
    labels = {str(axis): held[axis].values.tolist() for axis in dims if axis != "qubits"}
    found = []
    for index in map(tuple, np.argwhere(usable.sum(axis=-1) >= FEWEST_SIZES)):
        at = {axis: labels[axis][k] for axis, k in zip(labels, index, strict=True)}
        low, high, total, bias = (x[index][usable[index]] for x in (lower, upper, error, own))
        random = np.sqrt(np.maximum(total**2 - bias**2, 0)) / low
        logarithms = np.log(low * high) / 2, random, bias / low + np.log(high / low) / 2
        both = (
            _fit(name, at, law, sizes[usable[index]], *logarithms) for law in (EXPONENTIAL, POWER)
        )
        found += sorted(both, key=lambda fit: fit.misfit)
    return found


def _abscissa(law: str, qubits: Any) -> np.ndarray:
    return np.asarray(qubits, float) if law == EXPONENTIAL else np.log(qubits)


@lru_cache
def _least_squares(law: str, sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The design matrix and its pseudo-inverse, which all points with these sizes share."""
    design = np.column_stack([np.ones(len(sizes)), _abscissa(law, sizes)])
    return design, np.linalg.pinv(design)


def _fit(
    name: str,
    at: dict[str, Any],
    law: str,
    sizes: np.ndarray,
    y: np.ndarray,
    random: np.ndarray,
    bias: np.ndarray,
) -> Fit:
    """A line through the logarithms y, which have `random` errors and a `bias` of either sign.

    All sizes weigh alike: errors from a few seeds are too rough to serve as weights, and an exact
    count has none. A parameter's error is the larger of what the random errors and the scatter
    about the line give, plus the most that the biases could do.
    """
    design, weights = _least_squares(law, tuple(sizes.tolist()))
    offset, slope = line = weights @ y
    misfit = np.linalg.norm(y - design @ line) / np.sqrt(len(y) - 2)
    variances = np.maximum(weights**2 @ random**2, misfit**2 * (weights**2).sum(axis=1))
    offset_error, slope_error = np.sqrt(variances) + np.abs(weights) @ bias
    numbers = slope, slope_error, np.exp(offset), np.exp(offset) * offset_error, misfit
    exponent, exponent_error, prefactor, prefactor_error, misfit = map(float, numbers)
    return Fit(
        name, at, law, exponent, exponent_error, prefactor, prefactor_error, misfit, sizes.tolist()
    )
