"""Figures of a study: its means over seeds, against one axis or over two."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.display import curves, heat_map, view, words
from sparsekrylov.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from xarray import Dataset

    from sparsekrylov.reports.fits import Fit
    from sparsekrylov.reports.report import Report

_MAP_FROM = 3  # labels on each of two parameters; fewer are clearer as curves
_PANEL = 5.0, 4.0  # inches


def study(
    results: Any,
    measures: str | Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    title: str | None = None,
) -> "Figure":
    """A panel for each measure of a study: its file, its Dataset or its `Report`.

    The means over seeds are drawn against the axis `x`, with their errors and brackets, and
    against `qubits` with their fits. With `y` they are a phase diagram, beside a map of its errors.
    By default x is time, n or size if there are several, and two parameters make a phase diagram.
    Axes for which there is no room are held at their last label, or at that given in `at`.
    The default `title` gives the number of seeds.
    """
    report = _report(results, measures, at)
    drawn = {name: _drawable(means) for name, means in report.means.items()}
    wanted = {x, y} - {None}
    having = {name: data for name, data in drawn.items() if wanted <= {*data.dims}}
    if not having:
        axes = "; ".join(f"{name} has {', '.join(map(str, d.dims))}" for name, d in drawn.items())
        raise ValueError(
            f"no measure has the axes {' and '.join(sorted(map(str, wanted)))}: {axes}"
        )
    panels = []
    for name, data in having.items():
        chosen = view.choose(data, x, y, _MAP_FROM)
        panels.append((name, data, chosen, False))
        if chosen.y and (data["error"].sel(chosen.held) > 0).any():
            panels.append((name, data, chosen, True))
    columns = 2 if len(panels) == 4 or any(p[-1] for p in panels) else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    seeds = f"means over {report.seeds} seeds" if report.seeds > 1 else ""
    heading = seeds if title is None else title
    figure = style.figure(heading, _PANEL[0] * columns + 0.5, _PANEL[1] * rows + 0.3)
    for k, (name, data, chosen, errors) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, k)
        if not errors:
            ax.set_title(words.literal(words.place(chosen.held)), fontsize="medium", wrap=True)
        if chosen.y:
            heat_map.draw(ax, data, chosen, name, errors)
        else:
            _curves(ax, data, chosen, name, report)
    return figure


def phase_diagram(
    results: Any,
    measure: str,
    x: str,
    y: str,
    at: Mapping[str, Any] | None = None,
    title: str | None = None,
) -> "Figure":
    """One measure of a study over two of its axes, as a mean over seeds, beside its error."""
    return study(results, measure, x, y, at, title)


def _report(results: Any, measures: Any, at: Mapping[str, Any] | None) -> "Report":
    from sparsekrylov.reports.report import Report, report_study

    if not isinstance(results, Report):
        return report_study(results, measures, at)
    if measures is not None or at:
        raise ValueError("a Report is drawn whole; give measures and at to report_study")
    return results


def _drawable(means: "Dataset") -> "Dataset":
    data = means[["error", "incomplete", *["upper"] * ("upper" in means)]]
    return data.assign(value=means.get("lower", means["mean"]))


def _curves(ax: "Axes", data: "Dataset", chosen: view.View, name: str, report: "Report") -> None:
    fits = [x for x in report.fits if x.measure == name and chosen.held.items() <= x.at.items()]
    few = math.prod(data.sizes[axis] for axis in chosen.curves) <= len(view.PALETTE)
    fits = fits if chosen.x == "qubits" and few else []
    drawn = curves.draw(ax, data, chosen, name, joined=not fits)
    if chosen.x == "qubits":
        if view.spans_decades(data["value"].sel(chosen.held).values) or "upper" in data:
            positive = (data["value"].sel(chosen.held) > 0).any() and not (data["value"] <= 0).any()
            ax.set_yscale("log" if positive else "linear")
        for at, colour in drawn:
            laws = [x for x in fits if x.at == chosen.held | at]
            for fit in laws[: 2 if len(drawn) == 1 else 1]:
                _draw_fit(ax, fit, view.PALETTE[1] if len(drawn) == 1 else colour)
    curves.legend(ax)


def _draw_fit(ax: "Axes", fit: "Fit", colour: Any) -> None:
    sizes = np.linspace(fit.sizes[0], fit.sizes[-1], 50)
    digits = int(np.clip(1 - np.floor(np.log10(max(fit.exponent_error, 1e-9))), 0, 5))
    exponent = rf"{fit.exponent:z.{digits}f} \pm {fit.exponent_error:.{digits}f}"
    exponential = fit.law == "exponential"
    label = (
        rf"$\propto e^{{aN}}$, $a = {exponent}$"
        if exponential
        else rf"$\propto N^a$, $a = {exponent}$"
    )
    ax.plot(sizes, fit(sizes), "--" if exponential else ":", color=colour, lw=1.2, label=label)
