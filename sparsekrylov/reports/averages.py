"""Means over the seeds of a disorder ensemble."""

from typing import TYPE_CHECKING

import numpy as np

from sparsekrylov.reports.quantities import Samples

if TYPE_CHECKING:
    from xarray import Dataset


def over_seeds(data: Samples, is_ensemble: bool) -> "Dataset":
    """The mean of the seeds that have a `value`, at each point of the other axes.

    `seeds` counts them, `spread` is their standard deviation, and `own_error` is the mean of their
    own errors. Those may all have one sign, as a truncation has, so they are not taken to average
    out: error^2 = spread^2 / seeds + own_error^2. One seed of an ensemble leaves the error unknown.

    Counts also get `lower` and `upper`, the means of their brackets' ends. Where those differ there
    is no `mean`, and the spread is that of the end which varies more.
    """
    import xarray as xr

    labels, arrays = data
    known = ~np.isnan(arrays["value"])
    seeds = known.sum(axis=-1)
    mean, spread = _moments(arrays["value"], known)
    own_error = (
        _moments(arrays["error"], known)[0] if "error" in arrays else np.where(seeds, 0, np.nan)
    )
    ends = {}
    if "upper" in arrays:
        upper, upper_spread = _moments(arrays["upper"], known)
        ends = {"lower": mean, "upper": upper}
        mean, spread = np.where(upper == mean, mean, np.nan), np.fmax(spread, upper_spread)
    error = (
        np.hypot(spread / np.sqrt(np.maximum(seeds, 1)), own_error) if is_ensemble else own_error
    )
    found = {"mean": mean, "error": error, **ends, "seeds": seeds, "spread": spread}
    found |= {"own_error": own_error, "incomplete": seeds < data.seeds}
    found["finished"] = arrays["finished"].all(axis=-1)
    axes = (*labels,)[:-1]
    variables = {k: xr.Variable(axes, np.asarray(x), fastpath=True) for k, x in found.items()}
    return xr.Dataset(variables, {x: labels[x] for x in axes})


def _moments(values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the `known` values along the last axis."""
    count = known.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):  # no seed, one seed, or infinite values
        mean = np.sum(values, axis=-1, where=known, dtype=float) / count
        squares = np.sum((values - mean[..., None]) ** 2, axis=-1, where=known)
        return mean, np.where(count > 1, np.sqrt(squares / (count - 1)), np.nan)
