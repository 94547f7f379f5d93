"""The command `scaling`."""

import time
import warnings
from typing import Annotated, Any

import numpy as np
from typer import Option

import sparsekrylov as sk
from sparsekrylov import arguments, memory, plots, progress
from sparsekrylov.cli import files, options, output, report
from sparsekrylov.cli.krylov import timescales
from sparsekrylov.display import words
from sparsekrylov.dynamics.system import as_hamiltonian
from sparsekrylov.studies import values

_COLUMNS = {
    "qubits": 6,
    "grade": 20,
    "observability": 13,
    "Zeno time": 9,
    "Heisenberg time": 15,
    "seconds": 7,
    "est. memory": 11,
}


def scaling(
    qubits: Annotated[
        str | None, Option(help="Sizes, as in 4-12 or 4,6,8.  [default: 4-10]")
    ] = None,
    model: options.Model = None,
    seed: options.Seed = None,
    seeds: Annotated[
        str | None, Option(help="Average over so many seeds, or over a list such as 3,5 or 10-19.")
    ] = None,
    settings: options.Settings = None,
    hamiltonian: options.Files = None,
    observable: options.Observables = None,
    T: Annotated[float, Option("--T", "-T", help="The clock cycle.")] = 20,
    V: Annotated[int, Option("--V", "-V", help="Samples per clock cycle.")] = 30,
    noise: Annotated[
        float | None, Option(help="Also predict the IPC at this noise, such as 1e-3.")
    ] = None,
    overlap: options.Overlap = "fidelity",
    method: options.Method = "auto",
    memory_limit: options.MemoryLimit = None,
    figure: options.Figure = None,
    csv: options.Csv = None,
    as_json: options.Json = False,
) -> None:
    """Grade, observability and timescales against size: a table and a figure."""
    source = options.Source(model, seed, settings, memory_limit)
    path, csv = output.figure_path(figure, "scaling"), output.table_path(csv)
    if hamiltonian and qubits:
        raise ValueError("--hamiltonian replaces --qubits; give either")
    if seeds is not None and (hamiltonian or seed is not None):
        raise ValueError("--seeds replaces --seed, and needs a model; for files, run a study")
    ensemble = None if seeds is None else _seeds(seeds)
    sizes = np.unique(options.grid(qubits or "4-10", "--qubits", whole=True)).tolist()
    given = files.hamiltonians(hamiltonian or [], observable or [])
    cases: list[Any] = [(None, file) for file in given] or [(n, None) for n in sizes]
    for case in cases if given else (cases[0], cases[-1]):  # fail now, not after the rest
        system, record = source.load(*case)
        as_hamiltonian(system, "the Heisenberg time").require_width()
        observables = options.observables(observable, record)[1]
        sk.plan(sk.observability, system, observables, T, V, overlap, method).require()
        sk.plan(sk.krylov_grade, system, observables[0], method).require()
        if noise is not None:
            sk.plan(sk.krylov_capacity, system, observables, T, V, noise, method).require()
    names = observable or [options.DEFAULT_OBSERVABLE]
    setup = {"observables": names, "T": T, "V": V, "overlap": overlap}
    setup |= {} if noise is None else {"noise": noise}
    columns = _COLUMNS | ({} if noise is None else {"Krylov capacity": 15})
    hidden = ("qubits", "dimension", *["seed"] * bool(ensemble))
    shared = {key: value for key, value in record.items() if key not in hidden}
    subject = "your Hamiltonians" if given else output.title(shared)
    title = f"{subject}; {', '.join(names)}; T = {T:g}, V = {V}"
    legend = f"Grade of {names[0]}; observability of {', '.join(names)} at T = {T:g}, V = {V}."
    if noise is not None:
        legend += f" The Krylov capacity is a model's prediction of the IPC at noise {noise:g}."
    if ensemble:
        study = source.study(sizes, ensemble) | _measures(names, T, V, overlap, method, noise)
        found = _averaged(study, len(names))
        means = f"means over {len(ensemble)} seeds" if ensemble[1:] else f"seed {ensemble[0]}"
        plots.study(found, x="qubits", title=f"{title}; {means}").savefig(path)
        if not as_json:
            print(f"{legend} {means.capitalize()}.\n")
        report.show(found, shared | setup, path, csv, as_json)
        return
    small = options.Source("ising", None, None, None).load(3, None)[0]
    _measure(small, ["Z0"], 1, 2, overlap, method)  # loads the kernels, untimed
    if not as_json:
        output.print_row(columns, columns.values())
    rows = []
    for case in progress.track(cases, "sizes"):
        system, record = source.load(*case)
        observables = options.observables(observable, record)[1]
        rows.append(record | _measure(system, observables, T, V, overlap, method))
        if noise is not None:
            predicted = sk.krylov_capacity(system, observables, T, V, noise, method)
            rows[-1] |= {
                "krylov_capacity": predicted.value,
                "krylov_capacity_error": predicted.error,
            }
        if not as_json:
            output.print_row(_cells(rows[-1]), columns.values())
    output.write_counts(rows, csv)
    plots.scaling(rows, title).savefig(path)
    if as_json:
        output.print_json(setup | {"rows": rows, "figure": str(path)})
    else:
        print(f"{legend}\nFigure: {path}")


def _seeds(text: str) -> list[int]:
    """One number is how many, as in a study."""
    seeds = options.grid(text, "--seeds")
    if len(seeds) == 1 and not {*text} & {*":-,"}:
        return values.whole_axis(range(arguments.integer(seeds[0], "--seeds")), "--seeds", 0)
    return values.whole_axis(seeds, "--seeds", 0)


def _measures(
    names: list[str], T: float, V: int, overlap: str, method: str, noise: float | None
) -> dict[str, Any]:
    """The columns of the table, as a study's settings."""
    measures = {
        "grade": {"observables": names[:1], "method": method},
        "observability": {"T": T, "V": V, "overlap": overlap, "method": method},
        "zeno_time": True,
        "heisenberg_time": True,
    }
    if noise is not None:
        measures["krylov_capacity"] = {"T": T, "V": V, "noise": noise, "method": method}
    return {"observables": names, "measures": measures}


def _averaged(study: dict[str, Any], observables: int) -> "sk.Report":
    """With several observables the Zeno time is their mean, as it is without --seeds."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", sk.StudyWarning)
        warnings.filterwarnings("ignore", ".* is only a lower bound")  # the report shows brackets
        try:
            found = sk.run_study(study)
        except sk.StudyWarning as failure:
            raise ValueError(str(failure).splitlines()[1].strip()) from None
    if observables > 1:
        for name in ("zeno_time", "zeno_time_error"):
            found[name] = found[name].mean("observable")
    return sk.report_study(
        found.squeeze([x for x in ("T", "V", "noise") if x in found.dims], drop=True)
    )


def _measure(
    system: sk.System, observables: list[Any], T: float, V: int, overlap: str, method: str
) -> dict[str, Any]:
    """One row of `scaling`. The grade is that of the first observable."""
    plan = sk.plan(sk.krylov_grade, system, observables[0], method)
    start = time.perf_counter()
    grade = sk.krylov_grade(system, observables[0], method)
    seen = sk.observability(system, observables, T, V, overlap, method)
    return {
        "grade": grade.lower,
        "lower": grade.lower,
        "upper": grade.upper,
        "exact": grade.exact,
        "observability": seen.value,
        "observability_error": seen.error,
        **timescales(system, observables),
        "method": grade.method,
        "seconds": time.perf_counter() - start,
        "estimated_bytes": round(plan.costs[plan.require()].bytes),
    }


def _cells(row: dict[str, Any]) -> list[Any]:
    cells = [
        f"D={row['dimension']}" if row["qubits"] is None else row["qubits"],
        words.bracket(row["lower"], row["upper"]),
        output.uncertain(row["observability"], row["observability_error"]),
        f"{row['zeno_time']:.4g}",
        f"{row['heisenberg_time']:.4g}",
        f"{row['seconds']:.2f}",
        memory.format_size(row["estimated_bytes"]),
    ]
    if "krylov_capacity" in row:
        cells.append(output.uncertain(row["krylov_capacity"], row["krylov_capacity_error"]))
    return cells
