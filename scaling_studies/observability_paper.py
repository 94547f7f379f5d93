"""Figs. 1 to 3 of the observability paper: ten 4-qubit Ising reservoirs and their exact IPC."""

import numpy as np
import pandas as pd
import xarray as xr
from options import parse

import sparsekrylov as sk
from sparsekrylov.plots.style import PALETTE, figure

SITES, NOISE = (1, 2, 4), 1e-3
STUDY = {
    "qubits": 4,
    "noise": [1e-4, 1e-3, 1e-2],
    "overlap": ["fidelity", "sine"],
    "measures": ["ipc", "observability", "zeno_time", "heisenberg_time"],
}
FULL = {"seeds": 10, "T": range(1, 41), "V": range(5, 121, 5)}
QUICK = {"seeds": 2, "T": [5, 20, 40], "V": [10, 30, 60]}
LABELS = {"xlabel": "clock cycle $T$", "ylabel": "samples per cycle $V$"}


def measures(results) -> dict:
    seen = results.observability
    return {
        "IPC": results.ipc.sel(noise=NOISE),
        "observability, fidelity": seen.sel(overlap="fidelity"),
        "observability, sine": seen.sel(overlap="sine"),
    }


def correlations(results, sites: int) -> pd.DataFrame:
    """Pearson's r over the grid, between means over the reservoirs. The control ignores H."""
    ipc, seen = results.ipc.mean("seed"), results.observability.mean("seed")
    table = xr.corr(ipc, seen, ["T", "V"]).transpose("noise", "overlap").to_pandas()
    table["control"] = xr.corr(ipc, np.minimum(results["V"], 2.5 * results["T"]), ["T", "V"])
    return table.assign(largest_ipc=ipc.max(["T", "V"]), sites=sites)


def maps(runs: dict, slope: bool):
    subject = "Gain per sample; solid: Zeno line, dashed: Heisenberg time" if slope else "Means"
    whole = figure(f"{subject}. 4-qubit Ising reservoirs, noise {NOISE:g}", 11, 8.5)
    for row, (sites, results) in zip(whole.subplots(3, 3), runs.items(), strict=True):
        for axes, (name, values) in zip(row, measures(results).items(), strict=True):
            z, colours = values.mean("seed").transpose("V", "T"), {"cmap": "viridis"}
            if slope:
                z = z.diff("V") / z["V"].diff("V")
                colours = {"cmap": "RdBu_r", "vmin": -abs(z).max(), "vmax": abs(z).max()}
                axes.plot(float(results.zeno_time.mean()) * z["V"], z["V"], "k")
                axes.axvline(float(results.heisenberg_time.mean()), color="k", linestyle="--")
            mesh = axes.pcolormesh(z["T"], z["V"], z, rasterized=True, **colours)
            whole.colorbar(mesh, label=f"Δ({name}) / ΔV" if slope else name)
            axes.set(title=f"{sites} measured site{'s' * (sites > 1)}", xlim=(0.5, 40.5), **LABELS)
    return whole


def cuts(runs: dict):
    whole = figure(f"Mean and standard deviation over reservoirs, noise {NOISE:g}", 11, 6)
    for column, (sites, results) in zip(whole.subplots(2, 3).T, runs.items(), strict=True):
        for axes, along, (fixed, at), label in zip(
            column, "TV", [("V", 30), ("T", 20)], LABELS.values(), strict=True
        ):
            for (name, values), colour in zip(measures(results).items(), PALETTE, strict=False):
                line = values.sel({fixed: at})
                x, mean, spread = line[along], line.mean("seed"), line.std("seed")
                axes.plot(x, mean, color=colour, label=name)
                axes.fill_between(x, mean - spread, mean + spread, color=colour, alpha=0.25, lw=0)
            title = f"{sites} site{'s' * (sites > 1)}, ${fixed}$ = {at}"
            axes.set(xlabel=label, ylabel="IPC or observability", title=title)
    whole.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return whole


def main() -> None:
    options = parse(__doc__, "two reservoirs on a small grid")
    stem, runs = options.out / "observability_paper", {}
    for sites in SITES:
        study = STUDY | (QUICK if options.quick else FULL)
        study["observables"] = [f"Z{i}" for i in range(sites)]
        runs[sites] = sk.run_study(
            study, f"{stem}_{sites}.nc", workers=None if options.quick else 2
        )
        runs[sites] = runs[sites].sel(qubits=4)
    table = pd.concat(correlations(results, sites) for sites, results in runs.items())
    table = table.set_index("sites", append=True).swaplevel()
    table.to_csv(f"{stem}.csv", float_format="%.4g")
    for number, drawn in enumerate([maps(runs, False), cuts(runs), maps(runs, True)], 1):
        drawn.savefig(f"{stem}_fig{number}.png", dpi=100)
    print(table.to_string(float_format="%.4g"))


if __name__ == "__main__":
    main()
