"""Grade, Lanczos coefficients, complexity, and Zeno and Heisenberg times of Z0 against size.

In long chains rounding decides the later b_n, and so K(t) at late times. The figure leaves out
every value whose error exceeds 1%.
"""

import pandas as pd
from options import parse

import sparsekrylov as sk
from sparsekrylov.plots.style import PALETTE, figure

MODELS = {
    "All-to-all Ising (chaotic)": ("ising", {}),
    "Mixed-field chain (chaotic)": ("mixed_field_ising", {}),
    "XXZ chain (integrable)": ("xxz", {}),
    "Transverse-field chain (free)": ("mixed_field_ising", {"hz": 0}),
}
STUDY = {
    "observables": ["Z0"],
    "times": {"start": 0, "stop": 10, "num": 51},
    "count": 40,
    "measures": ["grade", "lanczos", "complexity", "zeno_time", "heisenberg_time"],
}


def determined(results, name: str):
    return results[name].where(results[f"{name}_error"] <= 0.01 * results[name])


def summarise(results) -> pd.DataFrame:
    columns = {
        "grade_lower": results.grade_lower.astype(int),
        "grade_upper": results.grade_upper.astype(int),
        "largest_b_to_15": results.lanczos.sel(n=slice(15)).max("n"),
        "b_error": results.lanczos_error.sel(n=slice(15)).max("n"),
        "complexity_at_2": results.complexity.sel(times=2),
        "complexity_error": results.complexity_error.sel(times=2),
        "zeno_time": results.zeno_time,
        "heisenberg_time": results.heisenberg_time,
    }
    return pd.DataFrame({name: column.to_series() for name, column in columns.items()})


def draw(runs: dict, table: pd.DataFrame):
    whole = figure("Operator growth of Z0 in chaotic and integrable models", 11, 7)
    (grade, largest, early), (times, chain, growth) = whole.subplots(2, 3)
    for (name, results), colour, marker in zip(runs.items(), PALETTE, "os^D", strict=False):
        rows, last = table.loc[name], results.isel(qubits=-1)
        middle = results.sel(qubits=8, method="nearest")
        style = {"color": colour, "marker": marker, "markersize": 4}
        grade.semilogy(rows.grade_lower, label=name, **style)
        largest.plot(rows.largest_b_to_15, **style)
        early.plot(rows.complexity_at_2, **style)
        times.semilogy(rows.heisenberg_time, **style)
        times.semilogy(rows.zeno_time, "--", **style)
        chain.plot(last.n, determined(last, "lanczos"), markevery=2, **style)
        growth.semilogy(middle.times, determined(middle, "complexity"), markevery=5, **style)
    grade.set(xlabel="qubits", ylabel="Krylov grade (lower end of bracket)")
    largest.set(xlabel="qubits", ylabel="largest of $b_1$ to $b_{15}$")
    early.set(xlabel="qubits", ylabel="Krylov complexity $K(2)$")
    times.set(xlabel="qubits", ylabel="Heisenberg time; Zeno time (dashed)")
    chain.set(xlabel="$n$", ylabel=f"$b_n$ at {last.qubits.item()} qubits (error under 1%)")
    growth.set(xlabel=r"time $t$ ($\hbar = 1$)", ylabel=f"$K(t)$ at {middle.qubits.item()} qubits")
    for axes in (grade, largest, early, times):
        axes.locator_params(axis="x", integer=True)
    whole.legend(loc="outside lower center", ncols=4, frameon=False)
    return whole


def main() -> None:
    options = parse(__doc__, "to 5 qubits instead of 12")
    runs = {}
    for k, (name, (model, parameters)) in enumerate(MODELS.items(), 1):
        own = {"model": model, "parameters": parameters}
        sizes = {"qubits": range(4, 6 if options.quick else 13)}
        runs[name] = sk.run_study(STUDY | own | sizes, options.out / f"krylov_scaling_{k}.nc")
        runs[name] = runs[name].sel(seed=0)
    table = pd.concat({name: summarise(results) for name, results in runs.items()}, names=["model"])
    table.to_csv(options.out / "krylov_scaling.csv", float_format="%.5g")
    draw(runs, table).savefig(options.out / "krylov_scaling.png", dpi=100)
    print(table.to_string(float_format="%.5g"))


if __name__ == "__main__":
    main()
