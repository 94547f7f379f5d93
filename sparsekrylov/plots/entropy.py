"""Figures of feature maps."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

QUANTITIES = {
    "re_S": "Re S",
    "im_S": "Im S",
    "von_neumann": "von Neumann\nentropy",
    "re_transition": "Re transition\nentropy",
    "im_transition": "Im transition\nentropy",
}
_MARKERS = "ox^s+v"
_HEAVY_TAIL = 20  # times the median: beyond it, a linear axis would flatten all other points
_RASTER = 2000  # points, above which a vector format holds them as an image


def entropy_scatter(rows: "DataFrame", labels: Any = None, title: str = "") -> "Figure":
    """Each row's entropies under each map, from `analyse_feature_maps`, coloured by label.

    With more than six different labels, all points have one colour.
    """
    names = rows.index.unique("map")
    figure = style.figure(title, max(3.2 * len(names), 5), 9)
    grid = figure.subplots(len(QUANTITIES), len(names), sharex=True, squeeze=False)
    count = len(rows) // len(names)
    labels = np.array([""] * count if labels is None else [str(label) for label in labels])
    classes = list(dict.fromkeys(labels))
    groups = [labels == c for c in classes] if len(classes) <= len(_MARKERS) else [labels == labels]
    for name, column in zip(names, grid.T, strict=True):
        column[0].set_title(_literal(name))
        column[-1].set_xlabel("row")
        column[-1].xaxis.get_major_locator().set_params(integer=True)
        for axes, quantity in zip(column, QUANTITIES, strict=True):
            values = rows.loc[name, quantity].to_numpy().round(10)
            for group, colour, marker in zip(groups, style.PALETTE, _MARKERS, strict=False):
                look = {"color": colour, "markersize": 3, "rasterized": count > _RASTER}
                axes.plot(np.flatnonzero(group) + 1, values[group], marker, **look)
            sizes = np.abs(values[np.isfinite(values) & (values != 0)])
            if sizes.size and sizes.max() > _HEAVY_TAIL * (typical := max(np.median(sizes), 1)):
                axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
    for axes, text in zip(grid[:, 0], QUANTITIES.values(), strict=True):
        axes.set_ylabel(text)
    if len(groups) > 1:
        texts = [_literal(each) for each in classes]
        figure.legend(grid[0, 0].lines, texts, loc="outside lower center", ncols=3, markerscale=2)
    return figure


def _literal(text: Any) -> str:
    text = str(text)
    return (text if len(text) <= 30 else f"{text[:29]}…").replace("$", r"\$")
