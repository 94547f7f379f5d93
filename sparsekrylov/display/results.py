"""A result as a Dataset, a plot and a table."""

import sys
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.display import curves, heat_map, view, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset

    from sparsekrylov.result import Result

# What a result may hold beside its value, with the axes that it has before and after the value's.
_PARTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **dict.fromkeys(["lower", "upper", "entropy", "entropy_error"], ((), ())),
    **dict.fromkeys(["memory_time", "memory_time_error"], ((), ())),
    "per_observable": (("observable",), ()),
    "linear_memory": ((), ("delay",)),
}
_MAP_FROM = len(view.PALETTE) + 1  # labels on each of two axes; fewer fit as curves with errors
_ROWS, _COLUMNS = 24, 8  # of a table, so that it fits on a screen


def as_dataset(result: "Result") -> "Dataset":
    import xarray as xr

    dims, coords = _axes(result)
    error = np.broadcast_to(result.error, result.shape)
    found: dict[str, Any] = {"value": (dims, result.value), "error": (dims, error)}
    for name, (before, after) in _PARTS.items():
        if (part := getattr(result, name, None)) is not None:
            found[name] = (*before, *dims, *after), part
    if by_degree := getattr(result, "by_degree", None):
        found["by_degree"] = ("degree", *dims), list(by_degree.values())
        coords["degree"] = list(by_degree)
    if np.any(a := getattr(result, "a", 0)):
        found["a"] = ("chain_site",), a
    copies = {name: (axes, np.array(x)) for name, (axes, x) in found.items()}
    data = xr.Dataset(copies, coords, {"method": result.method})
    return data.assign_coords({x: np.arange(n) for x, n in data.sizes.items() if x not in coords})


def _axes(result: "Result") -> tuple[list[str], dict[str, Any]]:
    """One number is a label without an axis, and a grid of several dimensions has as many axes."""
    dims: list[str] = []
    coords = {}
    for name, labels in result.axes.items():
        own = [name] if labels.ndim == 1 else [f"{name}_{k}" for k in range(labels.ndim)]
        coords[name] = own, labels.copy()
        dims += own
    return dims + [f"axis{k}" for k in range(len(dims), len(result.shape))], coords


def plot(result: "Result", ax: "Axes | None", part: str, x: str | None, y: str | None) -> "Axes":
    import xarray as xr

    whole = as_dataset(result)
    arguments.one_of(part, "part", list(map(str, whole.data_vars)))
    value = whole[part]
    data = xr.Dataset({"value": value, "error": whole.get(f"{part}_error", xr.zeros_like(value))})
    if part == "value":
        data.update({"upper": whole["upper"]} if "upper" in whole else {"error": whole["error"]})
    if value.dtype.kind == "c":
        halves = data.assign(value=value.real), data.assign(value=value.imag)
        data = xr.concat(halves, xr.DataArray(["real", "imaginary"], dims="part"))
    if not value.size:
        raise ValueError(f"there is nothing to plot in {result!r}")
    chosen, name = view.choose(data, x, y, _MAP_FROM), result.quantity if part == "value" else part
    ax = _new_axes() if ax is None else ax
    fixed = {key: labels.item() for key, labels in result.axes.items() if not labels.ndim}
    heading = [words.place(fixed | chosen.held)]
    if chosen.y:
        heat_map.draw(ax, data, chosen, name)
        if largest := float(data["error"].sel(chosen.held).max()):
            heading.append(f"errors up to {largest:.2g}")
    else:
        curves.draw(ax, data, chosen, name)
        curves.legend(ax)
    if text := "; ".join(filter(None, heading)):
        ax.set_title(words.literal(text), fontsize="medium")
    return ax


def _new_axes() -> "Axes":
    """A notebook shows only pyplot's figures. Elsewhere pyplot would keep each one for ever."""
    if {"ipykernel", "IPython"} <= sys.modules.keys() and sys.modules["IPython"].get_ipython():
        from matplotlib import pyplot

        return pyplot.figure(layout="constrained").subplots()
    from sparsekrylov.display.figure import StandaloneFigure

    return StandaloneFigure((6, 4), dpi=150, layout="constrained").subplots()


def html(result: "Result") -> str:
    """Evenly spread rows and columns, with the last of several axes across the top."""
    import pandas as pd

    whole = as_dataset(result)
    data = whole[["value", "upper" if "upper" in whole else "error"]]
    *down, across = dims = list(map(str, data["value"].dims))
    room = dict.fromkeys(dims, max(round(_ROWS ** (1 / max(len(down), 1))), 2))
    room |= {across: _COLUMNS} if down else {}
    data = data.isel({axis: view.spread_indices(data.sizes[axis], room[axis]) for axis in dims})
    write = words.bracket if "upper" in data else words.uncertain
    cells = list(map(write, *(x.values.ravel().tolist() for x in data.data_vars.values())))
    labels = {axis: [words.label(x) for x in data[axis].values.tolist()] for axis in dims}
    columns = pd.Index(labels.pop(across), name=across) if down else [result.quantity]
    rows = pd.MultiIndex.from_product(list(labels.values()), names=list(labels))
    table = pd.DataFrame(np.reshape(cells, (len(rows), -1)), rows, columns).to_html()
    cut = f"; {len(cells)} of {np.size(result.value)} values" * (len(cells) < np.size(result.value))
    return f"<div>{escape(repr(result))}{cut}</div>{table.replace('+-', '±')}"
