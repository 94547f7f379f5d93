"""The command `observability`."""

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


def timescales(system: sk.System, observables: list[Any]) -> dict[str, float]:
    zeno = float(np.mean([sk.zeno_time(system, O) for O in observables]))
    return {"zeno_time": zeno, "heisenberg_time": sk.heisenberg_time(system)}
