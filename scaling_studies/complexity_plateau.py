"""The plateau of Krylov complexity in an integrable and a chaotic chain, averaged over disorder.

Both are XXZ chains with random fields, in their largest sector, so their Krylov spaces have the
same dimension M. Fields on the two end sites leave the chain integrable, and fields on all sites
make it chaotic. The operator is Z in the middle.
"""

import numpy as np
import options
import pandas as pd

import sparsekrylov as sk
from sparsekrylov.plots import style

SIZES, SEEDS, ANISOTROPY = (6, 7, 8, 9), 8, 0.7
COLOURS = {"integrable": style.BLUE, "chaotic": style.ORANGE}
PROFILE_BINS = 50


def chain(n, kind, seed):
    fields = np.random.default_rng(seed).uniform(-1, 1, n)
    sites = range(n) if kind == "chaotic" else (0, n - 1)
    H = {f"{p}{i} {p}{i + 1}": ANISOTROPY if p == "Z" else 1 for p in "XYZ" for i in range(n - 1)}
    H |= {f"Z{i}": fields[i] for i in sites}
    return sk.hamiltonian(n, H, sector={"magnetisation": n % 2})


def middle(n):
    return f"Z{n // 2}"


def run(n, seeds, times):
    measures = {"grade": True, "complexity": {"offset": 0}, "level_spacing_ratio": True}
    model = {"model": chain, "qubits": n, "seeds": seeds, "parameters": {"kind": list(COLOURS)}}
    study = model | {"observables": [middle], "times": times, "measures": measures}
    return sk.run_study(study).sel(qubits=n)


def mean_and_error(values):
    return values.mean("seed"), values.std("seed", ddof=1) / values.sizes["seed"] ** 0.5


def summarise(results):
    plateau = mean_and_error(results.complexity.sel(times=np.inf) / results.grade)
    ratio = mean_and_error(results.level_spacing_ratio)
    columns = {"qubits": int(results.qubits), "kind": results.kind}
    columns["krylov_dimension"] = results.grade.min("seed").astype(int)
    names = "plateau", "plateau_error", "spacing_ratio", "spacing_ratio_error"
    return pd.DataFrame(columns | dict(zip(names, (*plateau, *ratio), strict=True)))


def draw(largest, table):
    title = f"Krylov complexity of XXZ chains: means over {largest.sizes['seed']} sets of fields"
    figure, n = style.figure(title, 12, 4), int(largest.qubits)
    growth, profile, sizes = figure.subplots(1, 3)
    for kind, colour in COLOURS.items():
        own, rows = largest.sel(kind=kind), table[table.kind == kind]
        K, error = mean_and_error(own.complexity / own.grade)
        growth.plot(own.times[:-1], K[:-1], color=colour, label=kind)
        growth.fill_between(
            own.times[:-1],
            (K - error)[:-1],
            (K + error)[:-1],
            color=colour,
            alpha=0.25,
            linewidth=0,
        )
        growth.axhline(K[-1], color=colour, linestyle="--", linewidth=1)
        weights = own.complexity_profile.mean("seed").dropna("chain_site").values
        heights = [len(weights) * part.mean() for part in np.array_split(weights, PROFILE_BINS)]
        profile.stairs(heights, np.linspace(0, 1, PROFILE_BINS + 1), baseline=None, color=colour)
        sizes.errorbar(
            rows.qubits, rows.plateau, rows.plateau_error, fmt="o-", color=colour, capsize=2
        )
    growth.plot([], [], "--", color="0.35", linewidth=1, label="long-time average")
    growth.legend(loc="lower right")
    growth.set(xscale="log", xlabel="time $t$", ylabel="$K(t) / M$", title=f"Growth, {n} sites")
    profile.set(xlabel="$n / M$", ylabel=r"$M \, \overline{|\beta_n|^2}$", ylim=0)
    profile.set_title(f"Long-time profile, {n} sites")
    sizes.set(xlabel="sites", ylabel=r"$\overline{K} / M$", title="Plateau", ylim=(0, 0.5))
    sizes.set_xticks(table.qubits.unique())
    return figure


if __name__ == "__main__":
    given = options.parse(__doc__, "two small sizes and two seeds")
    sizes, seeds = ((5, 6), 2) if given.quick else (SIZES, SEEDS)
    times = [*np.geomspace(1, 1e6, 73), np.inf]
    results = [run(n, seeds, times if n == sizes[-1] else [np.inf]) for n in sizes]
    table = pd.concat(map(summarise, results))
    table.to_csv(given.out / "complexity_plateau.csv", index=False, float_format="%.4g")
    draw(results[-1], table).savefig(given.out / "complexity_plateau.png")
