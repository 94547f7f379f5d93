"""The command `ipc`."""

from typing import Annotated

from typer import Option

import sparsekrylov as sk
from sparsekrylov import plots
from sparsekrylov.cli import options, output


def ipc(
    noise: Annotated[float, Option(help="The standard deviation on each feature, such as 1e-3.")],
    qubits: options.Qubits = None,
    model: options.Model = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    hamiltonian: options.File = None,
    observable: options.Observables = None,
    T: Annotated[str, Option("--T", "-T", help=f"Clock cycles. {options.GRID}")] = "4:40:10",
    V: Annotated[str, Option("--V", "-V", help="Samples per clock cycle, likewise.")] = "30",
    input_site: Annotated[
        list[int] | None, Option(help="Repeat for several, each with its own input.  [default: 0]")
    ] = None,
    encoding: Annotated[str, Option(help="amplitude, angle or mixed.")] = "amplitude",
    method: Annotated[str, Option(help="auto, exact, covariance or regression.")] = "auto",
    max_degree: Annotated[int | None, Option(help="The highest degree told apart.")] = None,
    rtol: Annotated[float | None, Option(help="A run's relative error.  [default: 0.03]")] = None,
    steps: Annotated[int | None, Option(help="The length of the run, unless exact.")] = None,
    max_delay: Annotated[int | None, Option(help="The oldest input that counts.")] = None,
    input_seed: Annotated[int, Option(help="Of the inputs and the noise.")] = 0,
    dtype: Annotated[str | None, Option(help="float64 or float32.  [default: by noise]")] = None,
    memory_limit: options.MemoryLimit = None,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """A reservoir's information processing capacity: tables, and a figure by degree."""
    path, sites = output.figure_path(figure, "ipc"), input_site or [0]
    times, counts = options.grid(T, "--T"), options.grid(V, "--V", whole=True)
    system, record = options.Source(model, seed, settings, memory_limit).load(qubits, hamiltonian)
    names, observables = options.observables(observable, record)
    result = sk.reservoir_ipc(
        *(system, observables, times, counts, noise, method, input_seed),
        rtol=rtol,
        steps=steps,
        max_delay=max_delay,
        max_degree=max_degree,
        input_sites=sites,
        encoding=encoding,
        dtype=dtype,
    )
    title = f"{output.title(record)}; {', '.join(names)}; noise {noise:g}"
    plots.capacity(times, counts, result, title).savefig(path)
    if as_json:
        setup = {"observables": names, "T": times, "V": counts, "noise": noise}
        inputs = {"input_sites": sites, "encoding": encoding, "method": result.method}
        answer = {"ipc": result.value, "error": result.error, "by_degree": result.by_degree}
        answer |= {"memory_time": result.memory_time, "linear_memory": result.linear_memory}
        output.print_json(record | setup | inputs | answer | {"figure": str(path)})
        return
    print(f"{title}\nIPC (method {result.method}; --json has every point)")
    output.print_grid(times, counts, result.value, result.error)
    print(f"Memory time: up to {result.memory_time.max():.3g} steps")
    if result.by_degree:
        print(f"By degree, at V = {counts.max()}")
        widths = [6] + [7] * len(result.by_degree)
        output.print_row(["T", *result.by_degree], widths)
        for i in output.some(times):
            cells = (f"{part[i, counts.argmax()]:.3f}" for part in result.by_degree.values())
            output.print_row([f"{times[i]:.4g}", *cells], widths)
    print(f"Figure: {path}")
