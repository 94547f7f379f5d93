"""Lanczos coefficients of Z in the middle of the mixed-field chain, from 6 sites to infinity."""

import numpy as np
import options
import pandas as pd
from matplotlib import colormaps

import sparsekrylov as sk
from sparsekrylov.plots import style

SIZES, COUNT, INFINITE_COUNT = (6, 8, 10, 12), 60, 32


def coefficients(n, count):
    """Of Z in the middle, which on the infinite chain is any site."""
    H = sk.mixed_field_ising(n)
    b = sk.lanczos_coefficients(H, "Z0" if n == np.inf else f"Z{n // 2}", count)
    return pd.DataFrame({"qubits": n, "n": np.arange(len(b)) + 1, "b": b.value, "error": b.error})


def draw(table):
    figure = style.figure("Operator growth on the mixed-field Ising chain: Z in the middle", 7, 4.5)
    axes, groups = figure.subplots(), table.groupby("qubits")
    colours = [*colormaps["Blues"](np.linspace(0.4, 1, len(groups) - 1)), style.ORANGE]
    for (n, rows), colour in zip(groups, colours, strict=True):
        label = "infinite" if n == np.inf else f"{n:g} sites"
        axes.errorbar(rows.n, rows.b, rows.error, fmt=".-", color=colour, linewidth=1, label=label)
    axes.set(xlabel="$n$", ylabel="Lanczos coefficient $b_n$", xlim=0, ylim=0)
    axes.legend()
    return figure


if __name__ == "__main__":
    given = options.parse(__doc__, "twelve coefficients at three sizes")
    jobs = [(n, COUNT) for n in SIZES] + [(np.inf, INFINITE_COUNT)]
    if given.quick:
        jobs = [(4, 12), (6, 12), (np.inf, 12)]
    table = pd.concat([coefficients(*job) for job in jobs])
    table.to_csv(given.out / "operator_growth.csv", index=False, float_format="%.11g")
    draw(table).savefig(given.out / "operator_growth.png")
