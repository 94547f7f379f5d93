"""Figures of the Krylov measures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.display.heat_map import edges
from sparsekrylov.plots import studies, style
from sparsekrylov.plots.style import BLUE, ORANGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sparsekrylov.result import Result


def scaling(rows: Any, title: str = "") -> "Figure":
    """Panels against size, from the rows of `sparsekrylov scaling --json` or from a study."""
    if not isinstance(rows, Sequence) or isinstance(rows, str):
        return studies.study(rows, x="qubits", title=title or None)
    figure = style.figure(title, 9, 6.5)
    (grade, seen), (times, cost) = figure.subplots(2, 2)
    by_qubits = all(row.get("qubits") for row in rows)  # a matrix from a file may not tell them
    rows = sorted(rows, key=lambda row: row["qubits" if by_qubits else "dimension"])

    def column(name: str) -> np.ndarray:
        return np.array([row[name] for row in rows], float)

    size = column("qubits") if by_qubits else np.log2(column("dimension"))
    lower, upper = column("lower"), column("upper")
    grade.semilogy(size, lower, "o-", color=BLUE, label="lower bound")
    if (upper > lower).any():
        grade.semilogy(size, upper, "v:", color=ORANGE, markersize=4, label="upper bound")
        grade.legend()
    seen.errorbar(
        size, column("observability"), column("observability_error"), fmt="o-", color=BLUE
    )
    if "krylov_capacity" in rows[0]:
        predicted = column("krylov_capacity"), column("krylov_capacity_error")
        seen.errorbar(size, *predicted, fmt="s--", color=ORANGE, label="predicted IPC")
        seen.legend()
    times.plot(size, column("heisenberg_time"), "o-", color=BLUE, label="Heisenberg")
    times.plot(size, column("zeno_time"), "s--", color=ORANGE, label="Zeno")
    if np.isfinite([column("heisenberg_time"), column("zeno_time")]).any():
        times.set_yscale("log")
    times.legend()
    cost.semilogy(size, column("seconds"), "o-", color=BLUE)
    labels = "Krylov grade", "Krylov observability", r"time ($\hbar = 1$)", "run time (s)"
    for axes, label in zip((grade, seen, times, cost), labels, strict=True):
        axes.set(xlabel="qubits" if by_qubits else r"$\log_2 D$", ylabel=label)
        axes.locator_params(axis="x", integer=True)
    return figure


def observability_map(
    T: Any, V: Any, values: Any, zeno_time: float, heisenberg_time: float, title: str = ""
) -> "Figure":
    """The heat map of `values[T, V]`, with the Zeno line T = tau V and the Heisenberg time."""
    figure = style.figure(title, 7, 5.5)
    axes = figure.subplots()
    (T, rows), (V, columns) = np.unique(T, return_index=True), np.unique(V, return_index=True)
    values = np.reshape(values, (-1, np.shape(values)[-1]))[np.ix_(rows, columns)]
    x, y = edges(T), edges(V)
    mesh = axes.pcolormesh(x, y, values.T, cmap="viridis", rasterized=True)
    figure.colorbar(mesh, label="Krylov observability")
    zeno = rf"Zeno line $T = \tau_z V$, $\tau_z$ = {zeno_time:.3g}"
    axes.plot(
        zeno_time * y[[0, -1]] if np.isfinite(zeno_time) else [np.nan] * 2,
        y[[0, -1]],
        color=ORANGE,
        linewidth=2.5,
        label=zeno,
    )
    beyond = "" if x[0] <= heisenberg_time <= x[-1] else " (off the map)"
    heisenberg = f"Heisenberg time {heisenberg_time:.3g}{beyond}"
    axes.plot([heisenberg_time] * 2, y[[0, -1]], "k--", linewidth=2, label=heisenberg)
    axes.set(
        xlabel="clock cycle $T$", ylabel="samples per cycle $V$", xlim=x[[0, -1]], ylim=y[[0, -1]]
    )
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def lanczos(b: "Result", times: Any, K: "Result", title: str = "") -> "Figure":
    """The coefficients b_n and the complexity K(t), each with its error as a band."""
    figure = style.figure(title, 10, 4)
    left, right = figure.subplots(1, 2)
    late, n = np.isinf(times), np.arange(1, len(b) + 1)
    order = np.argsort(times)[: np.count_nonzero(~late)]
    for average in K.value[late][:1]:
        right.axhline(average, color=BLUE, linestyle="--", linewidth=1, label="long-time average")
        right.legend()
    curves = [(left, n, b.value, b.error), (right, times[order], K.value[order], K.error[order])]
    for axes, x, y, error in curves:
        axes.plot(x, y, ".-" if len(x) <= 100 else "-", color=BLUE, linewidth=1)
        if (error > 1e-3 * y).any():
            band = np.maximum(y - error, 0), y + error
            axes.fill_between(
                x, *band, color=ORANGE, alpha=0.3, linewidth=0, label="rounding error"
            )
            axes.set_ylim(0, 1.5 * y.max())
            axes.legend()
    name = (
        "Arnoldi coefficient $h_{n,n-1}$"
        if b.quantity == "arnoldi"
        else "Lanczos coefficient $b_n$"
    )
    left.set(xlabel="$n$", ylabel=name, xscale="log" if len(n) > 300 else "linear")
    right.set(xlabel=r"time $t$ ($\hbar = 1$)", ylabel="Krylov complexity $K(t)$")
    return figure
