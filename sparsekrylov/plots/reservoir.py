"""Figures of the information processing capacity."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sparsekrylov.result import Capacity


def capacity(T: Any, V: Any, result: "Capacity", title: str = "") -> "Figure":
    """The IPC on a (T, V) grid, stacked by degree: along T at the largest V, and the other way."""
    from matplotlib import colormaps

    T, V = np.ravel(T), np.ravel(V)
    degrees = result.by_degree or {}
    grid = np.reshape([result.value, result.error, *degrees.values()], (-1, len(T), len(V)))
    cuts = [
        (T, grid[:, :, V.argmax()], "clock cycle $T$", f"$V$ = {V.max()}"),
        (V, grid[:, T.argmax()], "samples per cycle $V$", f"$T$ = {T.max():g}"),
    ]
    cuts = [cut for cut in cuts if np.ptp(cut[0])] or cuts[:1]
    figure = style.figure(title, 2.5 + 4.5 * len(cuts), 4.5)
    colours = colormaps["viridis"](np.linspace(0, 1, len(degrees)))
    panels = figure.subplots(1, len(cuts), squeeze=False)[0]
    for axes, (x, values, label, fixed) in zip(panels, cuts, strict=True):
        x, order = np.unique(x, return_index=True)
        total, error, *parts = values[:, order]
        width, bottom = 0.85 * min(np.diff(x), default=1), np.zeros(len(x))
        for degree, part, colour in zip(degrees, parts, colours, strict=True):
            if np.ptp(x) > 60 * width:  # bars would be too thin to see
                axes.fill_between(x, bottom, bottom + part, color=colour, label=f"degree {degree}")
            else:
                axes.bar(x, part, width, bottom, color=colour, label=f"degree {degree}")
            bottom = bottom + part
        axes.errorbar(x, total, error, fmt="k.-", linewidth=1, label="total")
        axes.set(
            xlabel=label, ylabel="information processing capacity", title=fixed, ylim=(0, None)
        )
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[::-1], labels[::-1], loc="outside right center", frameon=False)
    return figure
