"""The commands `scaling`, `grade`, `observability` and `lanczos`."""

import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import sparsekrylov as sk
from sparsekrylov import memory, plots, progress
from sparsekrylov.cli import options, output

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
    settings: options.Settings = None,
    hamiltonian: Annotated[
        list[Path] | None, Option(help="A .npy or .npz matrix in place of a model; one per size.")
    ] = None,
    observable: options.Observables = None,
    T: Annotated[float, Option("--T", "-T", help="The clock cycle.")] = 20,
    V: Annotated[int, Option("--V", "-V", help="Samples per clock cycle.")] = 30,
    overlap: options.Overlap = "fidelity",
    method: options.Method = "auto",
    memory_limit: options.MemoryLimit = None,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Grade, observability, timescales and cost against size: a table and a figure."""
    source = options.Source(model, seed, settings, memory_limit)
    path, (names, observables) = (
        output.figure_path(figure, "scaling"),
        options.observables(observable),
    )
    if hamiltonian and qubits:
        raise ValueError("--hamiltonian replaces --qubits; give either")
    sizes = np.unique(options.grid(qubits or "4-10", "--qubits", whole=True))
    cases: list[Any] = [(None, f) for f in hamiltonian or []] or [(int(n), None) for n in sizes]
    for case in cases if hamiltonian else (cases[0], cases[-1]):  # fail now, not after the rest
        system = source.load(*case)[0]
        sk.plan(sk.observability, system, observables, T, V, overlap, method).require()
        sk.plan(sk.krylov_grade, system, observables[0], method).require()
    _measure(sk.System(sk.ising(3)), ["Z0"], 1, 2, overlap, method)  # loads the kernels, untimed
    if not as_json:
        output.print_row(_COLUMNS, _COLUMNS.values())
    rows = []
    for case in progress.track(cases, "sizes"):
        system, record = source.load(*case)
        rows.append(record | _measure(system, observables, T, V, overlap, method))
        if not as_json:
            output.print_row(_cells(rows[-1]), _COLUMNS.values())
    shared = {key: value for key, value in record.items() if key not in ("qubits", "dimension")}
    subject = "your Hamiltonians" if hamiltonian else output.title(shared)
    plots.scaling(rows, f"{subject}; {', '.join(names)}; T = {T:g}, V = {V}").savefig(path)
    if as_json:
        setup = {"observables": names, "T": T, "V": V, "overlap": overlap}
        output.print_json(setup | {"rows": rows, "figure": str(path)})
    else:
        print(f"Grade of {names[0]}; observability of {', '.join(names)} at T = {T:g}, V = {V}.")
        print(f"Figure: {path}")


def grade(
    qubits: options.Qubits = None,
    model: options.Model = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    hamiltonian: options.File = None,
    observable: options.Observables = None,
    method: options.Method = "auto",
    max_dimension: Annotated[int | None, Option(help="Stop counting here.")] = None,
    memory_limit: options.MemoryLimit = None,
    as_json: options.Json = False,
) -> None:
    """The Krylov grade of one observable."""
    system, record = options.Source(model, seed, settings, memory_limit).load(qubits, hamiltonian)
    name, O = options.observable(observable, "grade")
    result = sk.krylov_grade(system, O, method, max_dimension)
    if as_json:
        answer = {"observable": name, "grade": result.lower, "method": result.method}
        output.print_json(record | answer | output.count_record(result))
    else:
        print(f"{output.title(record)}\nKrylov grade of {name}: {result}")
        kind = "exact" if result.exact else "a bracket"
        print(f"({kind}; method {result.method}, frequency resolution {result.resolution:.1g})")


def observability(
    qubits: options.Qubits = None,
    model: options.Model = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    hamiltonian: options.File = None,
    observable: options.Observables = None,
    T: Annotated[str, Option("--T", "-T", help=f"Clock cycles. {options.GRID}")] = "1:40",
    V: Annotated[str, Option("--V", "-V", help="Samples per clock cycle, likewise.")] = "1:120",
    overlap: options.Overlap = "fidelity",
    method: options.Method = "auto",
    samples: options.Samples = None,
    memory_limit: options.MemoryLimit = None,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Krylov observability on a (T, V) grid: a table and a heat map."""
    path = output.figure_path(figure, "observability")
    times, counts = options.grid(T, "--T"), options.grid(V, "--V", whole=True)
    system, record = options.Source(model, seed, settings, memory_limit).load(qubits, hamiltonian)
    names, observables = options.observables(observable)
    result = sk.observability(system, observables, times, counts, overlap, method, samples)
    scales = _timescales(system, observables)
    title = f"{output.title(record)}; {', '.join(names)}"
    plots.observability_map(times, counts, result.value, **scales, title=title).savefig(path)
    if as_json:
        setup = {"observables": names, "T": times, "V": counts, "overlap": overlap}
        answer = {"observability": result.value, "error": result.error, "method": result.method}
        output.print_json(record | setup | answer | scales | {"figure": str(path)})
        return
    print(f"{title}\nKrylov observability (method {result.method}; --json has every point)")
    output.print_grid(times, counts, result.value, result.error)
    print(f"Zeno time {scales['zeno_time']:.4g}, Heisenberg time {scales['heisenberg_time']:.4g}")
    print(f"Figure: {path}")


def lanczos(
    qubits: options.Qubits = None,
    model: options.Model = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    hamiltonian: options.File = None,
    observable: options.Observables = None,
    count: Annotated[
        int | None, Option(help="How many coefficients.  [default: all to 8 qubits, then 100]")
    ] = None,
    times: Annotated[str, Option(help=f"For K(t). {options.GRID}")] = "0:10:201",
    method: options.Method = "auto",
    memory_limit: options.MemoryLimit = None,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Lanczos coefficients b_n and Krylov complexity K(t): tables and a figure."""
    path, t = output.figure_path(figure, "lanczos"), options.grid(times, "--times")
    system, record = options.Source(model, seed, settings, memory_limit).load(qubits, hamiltonian)
    name, O = options.observable(observable, "lanczos")
    count = 100 if count is None and system.dimension > 256 else count
    b = sk.lanczos_coefficients(system, O, count, method)
    K = sk.krylov_complexity(system, O, t, method)
    title = f"{output.title(record)}; {name}"
    plots.lanczos(b, t, K, title).savefig(path)
    if as_json:
        setup = {"observable": name, "method": b.method, "grade": output.count_record(b.grade)}
        chain = {"b": b.value, "b_error": b.error, "times": t, "complexity": K.value}
        packet = {"complexity_error": K.error, "entropy": K.entropy, "figure": str(path)}
        output.print_json(record | setup | chain | packet)
        return
    print(f"{title}\n{len(b)} coefficients; grade {b.grade} (method {b.method}; --json has all)")
    output.print_row(["n", "b_n"], [8, 18])
    for i in np.unique(np.geomspace(1, len(b), 12).round().astype(int)) if len(b) else []:
        output.print_row([i, output.uncertain(b.value[i - 1], b.error[i - 1])], [8, 18])
    output.print_row(["t", "K(t)"], [8, 18])
    for i in output.some(t):
        output.print_row([f"{t[i]:.4g}", output.uncertain(K.value[i], K.error[i])], [8, 18])
    print(f"Figure: {path}")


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
        **_timescales(system, observables),
        "method": grade.method,
        "seconds": time.perf_counter() - start,
        "estimated_bytes": round(plan.costs[plan.require()].bytes),
    }


def _timescales(system: sk.System, observables: list[Any]) -> dict[str, float]:
    zeno = float(np.mean([sk.zeno_time(system, O) for O in observables]))
    return {"zeno_time": zeno, "heisenberg_time": sk.heisenberg_time(system)}


def _cells(row: dict[str, Any]) -> list[Any]:
    return [
        f"D={row['dimension']}" if row["qubits"] is None else row["qubits"],
        row["lower"] if row["exact"] else f"{row['lower']} to {row['upper']}",
        output.uncertain(row["observability"], row["observability_error"]),
        f"{row['zeno_time']:.4g}",
        f"{row['heisenberg_time']:.4g}",
        f"{row['seconds']:.2f}",
        memory.format_size(row["estimated_bytes"]),
    ]
