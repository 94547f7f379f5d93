"""The quantities in a study's Dataset, each with its error or its bracket."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparsekrylov.display.view import is_numeric
from sparsekrylov.studies import results, values
from sparsekrylov.studies.namespace import SKETCH

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

_EVIDENCE = ("_error", "_lower", "_upper", "_resolution")
_SAME_LABEL = 1e-5  # relative: a label that is typed as a report prints it has six digits
# A parameter that has one of these names gets _ at its end.
_COLUMNS = ("measure", "value", "mean", "error", "seeds", "spread", "own_error", "lower", "upper")
_RESERVED = (*_COLUMNS, "finished", "incomplete")


class Samples(NamedTuple):
    """A quantity for every seed: `value`, `error` or `upper`, and whether a piece is `finished`.

    The `arrays` have an axis for each of the `labels`, of which the seeds come last.
    """

    labels: dict[str, np.ndarray]
    arrays: dict[str, np.ndarray]

    @property
    def seeds(self) -> int:
        return len(self.labels["seed"])


def names(stored: "Dataset") -> list[str]:
    """Of all quantities: the measures, and their parts such as `complexity_entropy`."""
    measures, found = results.names(stored), []
    for name in stored.data_vars:
        if stored.variables[name].dtype.kind in "biufc" and name != SKETCH:
            ending = next((x for x in _EVIDENCE if str(name).endswith(x)), "")
            found.append(str(name) if name in measures else str(name).removesuffix(ending))
    return [x for x in dict.fromkeys(found) if x in stored or f"{x}_lower" in stored]


def measure_of(stored: "Dataset", name: str) -> str | None:
    """The measure that stored a quantity. None for one that the user added."""
    held = {name, f"{name}_lower"}
    return next((x for x in results.names(stored) if held & {*results.variables(stored, x)}), None)


def read(stored: "Dataset", name: str) -> dict[str, Samples]:
    """A complex quantity gives two, NAME_real and NAME_imag."""
    held, measure, measures = stored.variables, measure_of(stored, name), results.names(stored)
    value = held[name if name in stored else f"{name}_lower"]
    labels = {
        str(x): held[x].values if x in held else np.arange(size) for x, size in value.sizes.items()
    }
    labels["seed"] = labels.pop("seed", np.zeros(1, int))
    arrays = {"value": _along(labels, value.dims, value.values)}
    parts = (x for x in ("upper", "error") if f"{name}_{x}" in held)
    if part := next((x for x in parts if f"{name}_{x}" not in measures), None):
        evidence = held[f"{name}_{part}"]
        arrays[part] = _along(labels, evidence.dims, evidence.values)
    if measure:
        method = held[f"{measure}_method"]
        lost = tuple(k for k, x in enumerate(method.dims) if x not in value.dims)
        kept = [x for x in method.dims if x in value.dims]
        arrays["finished"] = _along(labels, kept, np.all(method.values != "", axis=lost))
        labels, arrays = _on_own_labels(Samples(labels, arrays), value.dims, method.attrs)
    else:
        arrays["finished"] = ~np.isnan(arrays["value"])
    if value.dtype.kind != "c":
        return {name: Samples(labels, arrays)}
    z = arrays["value"]
    halves = {"real": z.real, "imag": np.where(np.isnan(z), np.nan, z.imag)}
    return {f"{name}_{key}": Samples(labels, arrays | {"value": x}) for key, x in halves.items()}


def without_clashes(stored: "Dataset") -> "Dataset":
    """With other names for the axes that are named like a column of the report."""
    renamed = {x: f"{x}_" for x in stored.dims if x in _RESERVED}
    return stored.rename(renamed) if renamed else stored


def _along(labels: Mapping[str, np.ndarray], dims: Sequence[Any], array: Any) -> np.ndarray:
    """The array with these `dims` in the order of the `labels`, repeated along those it lacks."""
    every = [*dims, *(x for x in labels if x not in dims)]
    array = np.reshape(array, np.shape(array) + (1,) * (len(every) - len(dims)))
    turned = array.transpose([every.index(x) for x in labels])
    return np.broadcast_to(turned, [*map(len, labels.values())])


def _on_own_labels(data: Samples, dims: Sequence[Any], notes: Mapping[str, Any]) -> Samples:
    """Without the labels that only other measures asked for."""
    own = json.loads(notes["asked"]) | json.loads(notes["grids"])
    labels, arrays = data
    for k, axis in enumerate(labels):
        if axis in own and axis in dims and not {*labels[axis].tolist()} <= {*own[axis]}:
            empty = np.isnan(arrays["value"]).all(axis=(*{*range(len(labels))} - {k},))
            kept = ~empty | np.isin(labels[axis], own[axis])
            labels = labels | {axis: labels[axis][kept]}
            arrays = {key: x.compress(kept, k) for key, x in arrays.items()}
    return Samples(labels, arrays)


def select(stored: "Dataset", at: Mapping[str, Any]) -> "Dataset":
    """The part at these labels, which may be written as text. It keeps every axis."""
    for axis, given in at.items():
        values.known(axis, [str(x) for x in stored.dims if x != "sketch"], "axis")
        wanted = list(given) if values.is_axis(given) else [given]
        positions = dict.fromkeys(_position(stored[axis], label) for label in wanted)
        if not positions:
            raise ValueError(f"at must give {axis} a label, got none")
        stored = stored.isel({axis: list(positions)})
    return stored


def _position(axis: "DataArray", label: Any) -> int:
    labels = axis.values
    if is_numeric(labels):
        try:
            number = int(label) if str(label).isdigit() else float(label)
        except (TypeError, ValueError):
            number = np.nan
        same = labels == number
        if not same.any() and labels.dtype.kind == "f":
            same = np.isclose(labels, number, rtol=_SAME_LABEL, atol=0)
    else:
        same = labels.astype(str) == (str(label).title() if labels.dtype == bool else str(label))
    if same.sum() != 1:
        listed = np.array2string(labels, separator=", ", threshold=20, max_line_width=10**6)
        raise ValueError(f"{axis.name} has no label {label!r}; its labels are {listed}")
    return int(same.argmax())
