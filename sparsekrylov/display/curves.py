"""Curves with their errors and brackets."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.display import words
from sparsekrylov.display.view import PALETTE, View, is_geometric, is_numeric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset

_MOST_INSIDE = 6  # entries of a legend; a longer one would hide the curves
_FADED = 1e-3  # of the largest value: a memory function is shown until it stays under this
_MOST_MARKERS = 40  # points of a curve; more get a line, and a band for their errors
_MOST_TICKS = 12  # whole numbers on an axis that each get a tick
_MARKERS = "osD^vP<>"
_GREY = "0.35"
# What the legend says of each special mark, and how it looks.
_BRACKET, _UNBOUNDED, _INCOMPLETE = "upper end of a bracket", "lower bound only", "seeds missing"
_AVERAGE, _INFINITE = "long-time average", "infinite chain"
_MARKS: dict[str, dict[str, Any]] = {
    _BRACKET: {"marker": "_", "markersize": 11, "linestyle": "none"},
    _UNBOUNDED: {"marker": "$\u2191$", "markersize": 16, "linestyle": "none", "mew": 0},
    _INCOMPLETE: {"marker": "o", "markersize": 11, "linestyle": "none", "fillstyle": "none"},
    _AVERAGE: {"linestyle": "--", "linewidth": 1},
    _INFINITE: {"linestyle": "-.", "linewidth": 1},
}


def draw(
    ax: "Axes", data: "Dataset", view: View, name: str, joined: bool = True
) -> list[tuple[dict[str, Any], Any]]:
    """Returns the labels and the colour of each curve. `legend` adds their key."""
    data = data.sel(view.held, drop=True)
    if view.x is None:
        data = data.expand_dims({" ": [""]})
    axis = view.x or " "
    if axis == "delay" and (data["value"] > 0).any():
        visible = (data["value"] > _FADED * data["value"].max()).any(view.curves)
        data = data.isel(delay=(data[axis] <= data[axis][visible].max() + 1).values)
    numeric = is_numeric(data[axis].values)
    data = (data.sortby(axis) if numeric else data).transpose(*view.curves, axis)
    ticks = data[axis].values
    x = ticks.astype(float) if numeric else np.arange(len(ticks), dtype=float)
    labels = product(*(data[each].values.tolist() for each in view.curves))
    places = [dict(zip(view.curves, each, strict=True)) for each in labels]
    colours, keyed = _colours(ax, data, view, len(places))
    marks, joined = set(), joined and numeric and axis not in ("observable", "member")
    for k, (at, colour) in enumerate(zip(places, colours, strict=True)):
        index = np.unravel_index(k, data["value"].shape[:-1])
        curve = {str(key): array.values[index] for key, array in data.data_vars.items()}
        key = words.literal(words.place(at)) if keyed else ""
        look = {"color": colour, "marker": _MARKERS[k % len(_MARKERS)] * keyed, "label": key}
        marks |= _curve(ax, x, curve, look, joined)
        for height in curve["value"][(x == np.inf) & np.isfinite(curve["value"])]:
            marks.add(limit := _INFINITE if axis == "qubits" else _AVERAGE)
            ax.axhline(height, color=colour, **_MARKS[limit])
    for mark in (mark for mark in _MARKS if mark in marks):
        ax.plot([], [], color=_GREY, label=mark, **_MARKS[mark])
    ax.set(xlabel=words.title(axis), ylabel=words.title(name, view.held.get("degree")))
    if not numeric:
        texts = [words.literal(words.label(tick)) for tick in ticks.tolist()]
        slanted: Any = {"rotation": 30, "ha": "right"} if len("".join(texts)) > 40 else {}
        ax.set_xticks(x, texts, **slanted)
        ax.set_xlim(-0.5, len(x) - 0.5)
    elif is_geometric(x):
        ax.set_xscale("log")
    elif x[0] == 0 and is_geometric(x[1:]):
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(x[1])))
        ax.set_xlim(left=0)
    elif ticks.dtype.kind in "iu" or axis == "qubits":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=_MOST_TICKS)
    return list(zip(places, colours, strict=True))


def legend(ax: "Axes") -> None:
    count = len(ax.get_legend_handles_labels()[0])
    if count > _MOST_INSIDE:
        ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    elif count:
        ax.legend(fontsize="small")


def _colours(ax: "Axes", data: "Dataset", view: View, count: int) -> tuple[list[Any], bool]:
    """And whether the legend names them. Too many for the palette get a colour bar instead."""
    if count <= len(PALETTE) or not is_numeric(labels := data[view.curves[0]].values):
        first = sum(any(line.get_color() == c for line in ax.lines) for c in PALETTE)  # in use
        return [PALETTE[(first + k) % len(PALETTE)] for k in range(count)], True
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm, Normalize

    scale = ScalarMappable(LogNorm() if is_geometric(labels) else Normalize(), "viridis")
    colours = list(scale.to_rgba(np.ma.masked_invalid(labels)))
    ax.figure.colorbar(scale, ax=ax, label=words.title(view.curves[0]))
    return [tuple(colour) for colour in colours], False


def _curve(
    ax: "Axes", x: np.ndarray, curve: dict[str, np.ndarray], look: dict[str, Any], joined: bool
) -> set[str]:
    """Returns the special marks that it used."""
    y, error = (np.where(np.isfinite(curve[k]), curve[k], np.nan) for k in ("value", "error"))
    colour, marks = look["color"], set()
    x = np.where(np.isfinite(x), x, np.nan)
    upper = curve.get("upper", y)
    joined &= not (upper > y).any()  # a line through lower bounds would look like saturation
    if len(x) <= _MOST_MARKERS or not joined:
        look = look if joined else look | {"marker": look["marker"] or "o"}
        ax.plot(x, y, linestyle="-" if joined else "none", linewidth=1, markersize=4, **look)
        ax.errorbar(x, y, np.where(error > 0, error, np.nan), fmt="none", color=colour, capsize=2)
    else:
        ax.plot(x, y, linewidth=1.2, color=colour, label=look["label"])
        ax.fill_between(x, y - error, y + error, color=colour, alpha=0.25, linewidth=0)
    bounded = np.isfinite(upper) & (upper > y)
    if bounded.any():
        ax.vlines(x[bounded], y[bounded], upper[bounded], color=colour, linewidth=5, alpha=0.3)
    special = {
        _BRACKET: (bounded, upper),
        _UNBOUNDED: (np.isinf(upper) & np.isfinite(y), y),
        _INCOMPLETE: (curve.get("incomplete", False) & np.isfinite(y), y),
    }
    for mark, (chosen, height) in special.items():
        if chosen.any():
            every = max(int(chosen.sum()) // _MOST_MARKERS, 1)
            ax.plot(x[chosen], height[chosen], color=colour, markevery=every, **_MARKS[mark])
            marks.add(mark)
    return marks
