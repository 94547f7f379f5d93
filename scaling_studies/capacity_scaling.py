"""What predicts the IPC: `krylov_capacity`, observability, or a guess that ignores H?

It asks against size, over a (T, V) grid, across Hamiltonians, and when choosing T or observables.
The settings of `krylov_capacity` were chosen on disordered chains, and on none of these models.
"""

import warnings
from itertools import combinations, product

import numpy as np
import pandas as pd
import xarray as xr
from options import parse

import sparsekrylov as sk
from sparsekrylov.plots.style import PALETTE, figure

POINT = {"T": 20, "V": 30, "noise": 1e-3}
COUPLINGS = [0.1, 0.2, 0.4, 0.7, 1]
FULL = {
    "size": range(4, 13),
    "grid": {"qubits": [4, 6, 8], "T": range(4, 41, 4), "V": [5, 10, 20, 30, 40, 60]},
    "fields": [0.25, 0.5, 1, 2],
    "family": {"qubits": [4, 6, 8], "T": [3, 20], "V": [10, 30], "noise": [1e-4, 1e-3, 1e-2]},
    "choice": 6,
}
QUICK = {
    "size": [3, 4],
    "grid": {"qubits": [3], "T": [4, 20], "V": [5, 30]},
    "fields": [1],
    "family": {"qubits": [3], "T": [20], "V": [10, 30], "noise": [1e-3]},
    "choice": 3,
}
MODELS = {"ising": "Ising", "mixed_field_ising": "chaotic chain"}
PREDICTORS = {
    "krylov_capacity": "Krylov capacity",
    "fidelity": "observability, fidelity",
    "sine": "observability, sine",
    "control": "control, min($V$, 2.5 $T$)",
}
TARGETS = {"ipc": "IPC", "memory": "memory task", "narma": "NARMA-5"}
ROUGH = {"rtol": 0.04, "steps": 2000}  # enough for a correlation, even where rtol is not met
TASK_STEPS, TASK_DELAYS = 2000, 30
TASK_QUBITS = 10  # the most at which readouts are trained, which takes a run of its own


def power_law(n, seed, h, decay):
    """The Ising model with couplings that fall as distance^-decay: chaotic at 0, free at 50."""
    rng = np.random.default_rng(seed)
    pairs = combinations(range(n), 2)
    bonds = {f"X{i} X{j}": rng.uniform(0.25, 0.75) / (j - i) ** decay for i, j in pairs}
    return sk.hamiltonian(n, bonds | {f"Z{i}": h for i in range(n)})


def random_graph(n, seed, h, coupling):
    """A random tree with two more bonds, each of two random Pauli products, in random fields."""
    rng = np.random.default_rng([seed, round(100 * h), round(100 * coupling)])
    bonds = [(rng.integers(j), j) for j in range(1, n)]
    bonds += [sorted(rng.choice(n, 2, replace=False)) for _ in range(2)]
    terms = {f"{P}{i}": h * rng.normal() for P, i in product("XZ", range(n))}
    for (i, j), (P, Q) in zip(bonds * 2, rng.choice([*"XYZ"], (2 * len(bonds), 2)), strict=True):
        terms[f"{P}{i} {Q}{j}"] = coupling * rng.normal()
    return sk.hamiltonian(n, terms)


FAMILIES = {power_law: {"decay": [0, 1, 2, 3, 50]}, random_graph: {"coupling": COUPLINGS}}


def tasks(H, T, V, noise):
    """The memory capacity, and the R^2 on NARMA-5, of trained readouts. Each V divides the last."""
    axes = {"T": np.atleast_1d(T), "V": np.atleast_1d(V), "noise": np.atleast_1d(noise)}
    task, most = sk.narma_task(TASK_STEPS, order=5), axes["V"][-1]
    past = np.column_stack([np.roll(task.inputs, delay) for delay in range(TASK_DELAYS)])
    rng, scores = np.random.default_rng(0), []
    for cycle in axes["T"]:
        clean = sk.Reservoir(H, "Z0", cycle, most, noise=0, dtype="float32").run(task.inputs)
        for count, level in product(axes["V"], axes["noise"]):
            states = rng.normal(clean[:, most // count - 1 :: most // count], level)
            memory, narma = (sk.train_readout(states, y) for y in (past, task.targets))
            scores.append([memory.capacity.sum(), 1 - float(narma.test_nmse)])
    shape = [*map(len, axes.values()), 2]
    return xr.DataArray(np.reshape(scores, shape), dims=[*axes, "task"])


def points(path: str, settings: dict, measures: dict) -> pd.DataFrame:
    """One row for each Hamiltonian, T, V and noise, with the predictors and these `measures`."""
    measures = {"observability": {}, "krylov_capacity": {}} | measures
    study = {"observables": ["Z0"], "overlap": ["fidelity", "sine"], "measures": measures}
    results = sk.run_study(study | settings, f"{path}.nc")
    found = results.observability.to_dataset("overlap")
    found = found.assign(
        {x: results[x] for x in ("krylov_capacity", "ipc", "ipc_error") if x in results}
    )
    if "tasks" in results:
        found["memory"], found["narma"] = results.tasks.transpose(results.tasks.dims[-1], ...)
    table = found.to_dataframe().reset_index()
    return table.assign(control=np.minimum(table["V"], 2.5 * table["T"]))


def against_size(stem: str, model: str, sizes: range, steps: dict[int, int]) -> pd.DataFrame:
    """At the POINT. The IPC is the default one, except at the sizes that have `steps`."""
    rows, point = [], {name: [value] for name, value in POINT.items()}
    for n in sizes:
        measures = {} if steps.get(n) == 0 else {"ipc": {"steps": steps[n]} if n in steps else {}}
        measures |= {"tasks": tasks} if n <= TASK_QUBITS else {}
        rows.append(points(f"{stem}_{model}_{n}", {"model": model, "qubits": n} | point, measures))
    return pd.concat(rows).set_index("qubits")[["ipc", "ipc_error", "memory", "narma", *PREDICTORS]]


def correlations(table: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r of each predictor that varies, with each target."""
    varies = [name for name in PREDICTORS if table[name].nunique() > 1]
    targets = [name for name in TARGETS if name in table]
    return table[targets + varies].corr().loc[targets, varies].rename_axis("target")


def across(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each value of `by`, the median r across Hamiltonians at fixed size, T, V and noise."""
    fixed = table.groupby(["family", "qubits", *POINT]).apply(correlations, include_groups=False)
    return fixed.groupby([*by, "target"]).median()


def choices(n: int, fields: list[float]) -> pd.DataFrame:
    """The mean share of the best IPC that each way of choosing gets, on the random graphs."""
    times, candidates, rows = [0.5, 1, 2, 4, 8, 16, 32], ["X0", "Z0", "X1", "Z1", f"Z{n - 1}"], []
    pairs = [*map(list, combinations(candidates, 2))]
    for h, coupling in product(fields, COUPLINGS):
        H, at = sk.System(random_graph(n, 0, h, coupling)), (10, 1e-2)
        for what, trials, best in (
            (
                "T",
                [("Z0", T) for T in times],
                times.index(sk.best_clock_cycle(H, "Z0", times, *at).chosen),
            ),
            (
                "observables",
                [(pair, 5) for pair in pairs],
                pairs.index(sk.best_observables(H, candidates, 2, 5, *at).chosen),
            ),
        ):
            ipc = np.array([sk.reservoir_ipc(H, *trial, *at, **ROUGH).value for trial in trials])
            row = {"krylov_capacity": ipc[best], "chance": ipc.mean()}
            for overlap in ("fidelity", "sine"):
                seen = [sk.observability(H, *trial, at[0], overlap).value for trial in trials]
                row[overlap] = ipc[np.argmax(seen)]
            rows.append(pd.Series(row, name=what) / ipc.max())
    return pd.DataFrame(rows).groupby(level=0).mean().rename_axis("choice")


def draw(sizes: dict[str, pd.DataFrame], families: pd.DataFrame):
    whole = figure("What predicts the capacity of a reservoir that measures Z0", 13, 7.5)
    (*against, scatter), (overall, fixed, other) = whole.subplots(2, 3)
    for axes, (model, table) in zip(against, sizes.items(), strict=True):
        axes.errorbar(table.index, table.ipc, table.ipc_error, fmt="kD-", capsize=3, label="IPC")
        for (name, label), colour, marker in zip(PREDICTORS.items(), PALETTE, "os^.", strict=False):
            axes.plot(table.index, table[name], color=colour, marker=marker, label=label)
        axes.set(title=f"{MODELS[model]}; $T$ = 20, $V$ = 30, noise 0.001", ylim=(0, 32))
        axes.set(xlabel="qubits", ylabel="IPC or its predictor")
        axes.locator_params(axis="x", integer=True)
    for axes, name, colour in zip((scatter, other), PREDICTORS, PALETTE, strict=False):
        axes.plot([0, 30], [0, 30], color="0.7", linewidth=1)
        axes.plot(families[name], families.ipc, ".", color=colour, markersize=4, alpha=0.5)
        title = f"Other Hamiltonians: $r$ = {families[name].corr(families.ipc):.2f}"
        axes.set(title=title, xlabel=PREDICTORS[name], ylabel="IPC")
    for axes, table, title, label in (
        (overall, correlations(families), "Over Hamiltonians and settings", "correlation $r$"),
        (fixed, across(families, []), "Over Hamiltonians alone", "median correlation $r$"),
    ):
        table = table.rename(index=TARGETS)
        table.plot.bar(ax=axes, color=PALETTE[: table.shape[1]], rot=0, width=0.8, legend=False)
        axes.set(title=title, xlabel="", ylabel=label, ylim=(min(1.2 * table.min(axis=None), 0), 1))
    whole.legend(*against[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return whole


def main() -> None:
    shorter = {
        "nargs": "+",
        "default": [],
        "metavar": "QUBITS:STEPS",
        "help": "shorten this model's run at a size; 0 steps leave its IPC out",
    }
    options = parse(__doc__, "to 4 qubits instead of 12", **dict.fromkeys(MODELS, shorter))
    warnings.filterwarnings("ignore", ".* still above rtol")
    stem, parts = options.out / "capacity_scaling", QUICK if options.quick else FULL
    runs = {}
    for model, parameters in FAMILIES.items():
        family = {"model": model, "parameters": {"h": parts["fields"]} | parameters}
        name, measures = model.__name__, {"ipc": ROUGH, "tasks": tasks}
        runs[name] = points(f"{stem}_{name}", parts["family"] | family, measures)
    families = pd.concat(runs, names=["family"]).reset_index("family")
    grid = points(f"{stem}_grid", POINT | parts["grid"], {"ipc": ROUGH})
    tables = {
        "grid": grid.groupby("qubits").apply(correlations, include_groups=False),
        "overall": families.groupby("family").apply(correlations, include_groups=False),
        "family": across(families, ["family", "qubits"]),
        "choice": choices(parts["choice"], parts["fields"]),
    }
    sizes = {}
    for model in MODELS:
        steps = dict(map(int, each.split(":")) for each in getattr(options, model))
        sizes[model] = against_size(stem, model, parts["size"], steps)
    tables["point"] = pd.concat(sizes, names=["model"])
    for name, table in tables.items():
        table.to_csv(f"{stem}_{name}.csv", float_format="%.4g")
        print(name, table.to_string(float_format="%.4g"), sep="\n")
    draw(sizes, families).savefig(f"{stem}.png", dpi=100)


if __name__ == "__main__":
    main()
