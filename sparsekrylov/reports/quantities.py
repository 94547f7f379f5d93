"""The quantities in a study's Dataset, each with its error or its bracket."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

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


def names(stored: "Dataset") -> list[str]:
    """Of all quantities: the measures, and their parts such as `complexity_entropy`."""
    measures, found = results.names(stored), []
    for name, array in stored.data_vars.items():
        if array.dtype.kind in "biufc" and name != SKETCH:
            ending = next((x for x in _EVIDENCE if str(name).endswith(x)), "")
            found.append(str(name) if name in measures else str(name).removesuffix(ending))
    return [x for x in dict.fromkeys(found) if x in stored or f"{x}_lower" in stored]


def measure_of(stored: "Dataset", name: str) -> str | None:
    """The measure that stored a quantity. None for one that the user added."""
    held = {name, f"{name}_lower"}
    return next((x for x in results.names(stored) if held & {*results.variables(stored, x)}), None)


def read(stored: "Dataset", name: str) -> dict[str, "Dataset"]:
    """`value`, `error` or `upper`, and whether each piece is `finished`, for every seed.

    A complex quantity gives two, NAME_real and NAME_imag.
    """
    import xarray as xr

    def part(ending: str) -> Any:
        return None if name + ending in results.names(stored) else stored.get(name + ending)

    value = stored[name if name in stored else f"{name}_lower"]
    data, measure = xr.Dataset({"value": value}), measure_of(stored, name)
    if (upper := part("_upper")) is not None:
        data["upper"] = upper
    elif (error := part("_error")) is not None:
        data["error"] = error
    finished = results.finished(stored, measure) if measure else value.notnull()
    data["finished"] = finished.all([x for x in finished.dims if x not in value.dims])
    if measure:
        data = _on_own_labels(data, results.notes(stored, measure))
    data = data.drop_vars([x for x in data.coords if x not in data.dims])
    data = data.assign_coords({x: data[x].values for x in data.dims})
    data = data if "seed" in data.dims else data.expand_dims(seed=[0])
    if value.dtype.kind != "c":
        return {name: data}
    known = data["value"].notnull()
    return {
        f"{name}_real": data.assign(value=data["value"].real),
        f"{name}_imag": data.assign(value=data["value"].imag.where(known)),
    }


def without_clashes(stored: "Dataset") -> "Dataset":
    """With other names for the axes that are named like a column of the report."""
    return stored.rename({x: f"{x}_" for x in stored.dims if x in _RESERVED})


def _on_own_labels(data: "Dataset", notes: Mapping[str, Any]) -> "Dataset":
    """Without the labels that only other measures asked for."""
    own = json.loads(notes["asked"]) | json.loads(notes["grids"])
    for axis in own.keys() & data["value"].dims:
        others = [x for x in data["value"].dims if x != axis]
        filled = data["value"].notnull().any(others).values
        data = data.isel({axis: filled | np.isin(data[axis].values, own[axis])})
    return data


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
