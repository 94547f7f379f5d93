"""Wightman Lanczos coefficients of a Majorana fermion in the SYK model, at three temperatures."""

import numpy as np
import options
import pandas as pd

import sparsekrylov as sk
from sparsekrylov.display.view import PALETTE
from sparsekrylov.plots import style

QUBITS, SEEDS, COUNT, BETAS = 10, 20, 24, (0.0, 10.0, 40.0)


def averages(qubits, seeds, count):
    """The mean of b_n over the couplings, its standard error, and the largest rounding error."""
    rows = []
    for seed in range(seeds):
        system = sk.System(sk.syk(qubits, seed=seed))
        for beta in BETAS:
            b = sk.lanczos_coefficients(system, "X0", count, "spectral", beta=beta)
            columns = {"beta": beta, "n": np.arange(len(b)) + 1, "b": b.value, "error": b.error}
            rows.append(pd.DataFrame(columns))
    groups = pd.concat(rows).groupby(["beta", "n"], as_index=False)
    return groups.agg(b=("b", "mean"), error=("b", "sem"), rounding=("error", "max"))


def draw(table, qubits, seeds):
    title = f"SYK with {2 * qubits} Majorana fermions, q = 4 and J = 1: mean of {seeds} samples"
    figure = style.figure(title, 7, 4.5)
    axes = figure.subplots()
    for (beta, rows), colour in zip(table.groupby("beta"), PALETTE, strict=False):
        label = rf"$\beta$ = {beta:g}"
        axes.errorbar(rows.n, rows.b, rows.error, fmt=".-", color=colour, linewidth=1, label=label)
        if beta:
            axes.axline((0, 0), slope=np.pi / beta, color=colour, linewidth=0.8, linestyle="--")
    axes.plot([], [], "--", color="grey", linewidth=0.8, label=r"$\pi n / \beta$")
    axes.set(
        xlabel="$n$", ylabel="Lanczos coefficient $b_n$", xlim=0, ylim=(0, 1.1 * table.b.max())
    )
    axes.legend()
    return figure


if __name__ == "__main__":
    given = options.parse(__doc__, "three samples of ten fermions")
    qubits, seeds, count = (5, 3, 8) if given.quick else (QUBITS, SEEDS, COUNT)
    table = averages(qubits, seeds, count)
    table.to_csv(given.out / "syk_temperature.csv", index=False, float_format="%.6g")
    draw(table, qubits, seeds).savefig(given.out / "syk_temperature.png")
