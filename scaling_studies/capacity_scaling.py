"""Does observability predict the IPC beyond four qubits, and better than a guess that ignores H?

It asks twice: over a (T, V) grid for one Ising reservoir, and across Hamiltonians at one T and V.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from options import parse
from scipy import stats

import sparsekrylov as sk
from sparsekrylov.plots.style import PALETTE, figure

STUDY = {
    "observables": ["Z0"],
    "noise": 1e-3,
    "overlap": ["fidelity", "sine"],
    "measures": {"observability": {}, "ipc": {"dtype": "float32"}},
}
POINT = {"T": 20, "V": 30}
FULL = {
    "grid": {"qubits": range(4, 11), "T": range(4, 41, 4), "V": [5, 10, 20, 30, 40, 60]},
    "large": {"qubits": [11, 12], **POINT},
    "family": {"qubits": [4, 6, 8], "seeds": 2, **POINT},
}
QUICK = {
    "grid": {"qubits": [3, 4], "T": [4, 20, 40], "V": [5, 30]},
    "large": {"qubits": [5], **POINT},
    "family": {"qubits": [3], **POINT},
}
FIELDS, DECAYS = [0.25, 0.5, 1, 2], [0, 1, 2, 3, 50]


def power_law(n, seed, h, decay):
    """The Ising model with couplings that fall as distance^-decay: chaotic at 0, free at 50."""
    rng = np.random.default_rng(seed)
    pairs = combinations(range(n), 2)
    bonds = {f"X{i} X{j}": rng.uniform(0.25, 0.75) / (j - i) ** decay for i, j in pairs}
    return sk.hamiltonian(n, bonds | {f"Z{i}": h for i in range(n)})


def points(results) -> pd.DataFrame:
    seen = results.observability.to_dataset("overlap")
    table = seen.assign(ipc=results.ipc, ipc_error=results.ipc_error).to_dataframe().reset_index()
    return table.assign(control=np.minimum(table["V"], 2.5 * table["T"]))


def correlations(table: pd.DataFrame, predictors: list[str]) -> pd.DataFrame:
    """Pearson's r with the IPC at each size, and its bootstrap error over the points."""
    rows = {}
    for qubits, own in table.dropna().groupby("qubits"):
        rows[qubits] = {"points": len(own)}
        samples = np.random.default_rng(0).integers(len(own), size=(2000, len(own)))
        for name in predictors:
            x, y = own[name].to_numpy(), own.ipc.to_numpy()
            varied = samples[(np.ptp(x[samples], axis=1) > 0) & (np.ptp(y[samples], axis=1) > 0)]
            again = stats.pearsonr(x[varied], y[varied], axis=1).statistic
            rows[qubits] |= {name: stats.pearsonr(x, y).statistic, f"{name}_error": again.std()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("qubits")


def draw(tables: dict, point: pd.DataFrame, family: pd.DataFrame):
    whole = figure("Krylov observability of Z0 as a predictor of the IPC, noise 0.001", 10, 7.5)
    (grid, size), (across, scatter) = whole.subplots(2, 2)
    for name, colour, marker in zip(("fidelity", "sine", "control"), PALETTE, "os^", strict=False):
        style = {"color": colour, "marker": marker, "capsize": 3}
        label = "control, min($V$, 2.5 $T$)" if name == "control" else f"observability, {name}"
        size.errorbar(point.qubits, point[name], label=label, **style)
        for axes, table in ((grid, tables["grid"]), (across, tables["family"])):
            if name in table:
                axes.errorbar(table.index, table[name], table[f"{name}_error"], **style)
    size.errorbar(point.qubits, point.ipc, point.ipc_error, fmt="kD-", capsize=3, label="IPC")
    last = family[family.qubits == family.qubits.max()]
    for (decay, own), colour, marker in zip(
        last.groupby("decay"), PALETTE[2:], "vD<P*", strict=False
    ):
        name = "free chain" if decay == DECAYS[-1] else f"decay {decay:g}"
        scatter.errorbar(own.sine, own.ipc, own.ipc_error, fmt=marker, color=colour, label=name)
    grid.set(title="Over the ($T$, $V$) grid", ylabel="correlation with the IPC")
    size.set(title="At $T$ = 20, $V$ = 30", ylabel="IPC or its predictor")
    across.set(
        title="Across Hamiltonians, at $T$ = 20, $V$ = 30", ylabel="correlation with the IPC"
    )
    scatter.set(title=f"Those Hamiltonians at {last.qubits.max()} qubits", ylabel="IPC")
    scatter.set_xlabel("observability, sine")
    scatter.legend()
    for axes in (grid, size, across):
        axes.set_xlabel("qubits")
        axes.locator_params(axis="x", integer=True)
    whole.legend(*size.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return whole


def main() -> None:
    options = parse(__doc__, "to 5 qubits instead of 12")
    stem, parts = options.out / "capacity_scaling", QUICK if options.quick else FULL
    own = {"family": {"model": power_law, "parameters": {"h": FIELDS, "decay": DECAYS}}}
    runs = {
        name: points(sk.run_study(STUDY | part | own.get(name, {}), f"{stem}_{name}.nc"))
        for name, part in parts.items()
    }
    tables = {
        "grid": correlations(runs["grid"], ["fidelity", "sine", "control"]),
        "family": correlations(runs["family"], ["fidelity", "sine"]),
    }
    point = pd.concat([runs["grid"], runs["large"]]).query("T == 20 and V == 30")
    tables["point"] = point.set_index("qubits")[["ipc", "ipc_error", "fidelity", "sine"]]
    for name, table in tables.items():
        table.to_csv(f"{stem}_{name}.csv", float_format="%.4g")
        print(name, table.to_string(float_format="%.4g"), sep="\n")
    draw(tables, point, runs["family"]).savefig(f"{stem}.png", dpi=100)


if __name__ == "__main__":
    main()
