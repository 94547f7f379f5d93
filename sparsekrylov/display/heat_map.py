"""Values over two axes, as colours."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.display import words
from sparsekrylov.display.view import View, is_geometric, is_numeric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset

_MOST_TICKS = 10  # labels of an axis that each get a tick
_MARK = {"linestyle": "none", "color": "white", "markeredgecolor": "black", "markersize": 6}


def draw(ax: "Axes", data: "Dataset", view: View, name: str, errors: bool = False) -> None:
    """The values, or their `errors`. A cell without a number is grey."""
    axes = str(view.x), str(view.y)
    data = data.sel(view.held, drop=True)
    for axis in axes:
        if is_numeric(data[axis].values):
            data = data.isel({axis: np.isfinite(data[axis].values)}).sortby(axis)
    data = data.transpose(*axes[::-1])
    (x, x_edges), (y, y_edges) = (
        _place(side, data[axis].values, scale)
        for side, axis, scale in zip(
            (ax.xaxis, ax.yaxis), axes, (ax.set_xscale, ax.set_yscale), strict=True
        )
    )
    shown = np.ma.masked_invalid(data["error" if errors else "value"].values)
    colours: Any = {"cmap": "magma", "vmin": 0} if errors else {"cmap": "viridis"}
    mesh = ax.pcolormesh(x_edges, y_edges, shown, rasterized=True, **colours)
    quantity = words.title(name, view.held.get("degree"))
    ax.figure.colorbar(mesh, ax=ax, label=f"error of the {quantity}" if errors else quantity)
    ax.set(xlabel=words.title(axes[0]), ylabel=words.title(axes[1]), facecolor="0.85")
    marks = {
        ("lower bound only", "^"): data.get("upper", data["value"]) > data["value"],
        ("seeds missing", "."): data["value"].notnull() & data.get("incomplete", False),
    }
    for (text, marker), chosen in marks.items():
        rows, columns = np.nonzero(chosen.values)
        if len(rows) and not errors:
            ax.plot(x[columns], y[rows], marker=marker, label=text, **_MARK)  # type: ignore[arg-type]
            ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)


def edges(centres: np.ndarray) -> np.ndarray:
    """Of the cells around rising `centres`."""
    half = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    return np.concatenate(
        [centres[:1] - half[0], centres + np.append(half, half[-1])[: len(centres)]]
    )


def _place(side: Any, labels: np.ndarray, set_scale: Any) -> tuple[np.ndarray, np.ndarray]:
    """The centres and edges of the cells. A few labels get cells of one size, and a tick each."""
    if not is_numeric(labels) or len(labels) <= _MOST_TICKS:
        centres = np.arange(len(labels), dtype=float)
        rounded = (float(f"{x:.4g}") if isinstance(x, float) else x for x in labels.tolist())
        side.set_ticks(centres, [words.literal(words.label(x)) for x in rounded])
        return centres, edges(centres)
    if is_geometric(labels):
        set_scale("log")
        return labels, np.exp(edges(np.log(labels)))
    return labels, edges(labels.astype(float))
