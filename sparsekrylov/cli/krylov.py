"""The commands `observability` and `lanczos`."""

from typing import Annotated, Any

import numpy as np
from typer import Option

import sparsekrylov as sk
from sparsekrylov import plots
from sparsekrylov.cli import options, output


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
    names, observables = options.observables(observable, record)
    result = sk.observability(system, observables, times, counts, overlap, method, samples)
    scales = timescales(system, observables)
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
    name, O = options.observable(observable, "lanczos", record)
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


def timescales(system: sk.System, observables: list[Any]) -> dict[str, float]:
    zeno = float(np.mean([sk.zeno_time(system, O) for O in observables]))
    return {"zeno_time": zeno, "heisenberg_time": sk.heisenberg_time(system)}
