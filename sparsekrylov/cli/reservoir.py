"""The command `ipc`."""

from typing import Annotated, Any

from typer import Option

import sparsekrylov as sk
from sparsekrylov import arguments, plots
from sparsekrylov.cli import options, output
from sparsekrylov.studies.tasks import TASKS

_OPERATORS = "Pauli strings as in '0.3 X0 + 0.3 X1', or a matrix file."


def ipc(
    noise: Annotated[
        float | None, Option(help="The standard deviation on each feature, such as 1e-3.")
    ] = None,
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
    no_input_site: Annotated[
        bool, Option("--no-input-site", help="The input enters by --drive alone.")
    ] = False,
    encoding: Annotated[str, Option(help="amplitude, angle, mixed, fujii-nakajima.")] = "amplitude",
    input_range: Annotated[
        tuple[float, float] | None, Option(help="The ends of the inputs.  [default: -1 1]")
    ] = None,
    decay: Annotated[float | None, Option(help="Its rate on every site.")] = None,
    dephasing: Annotated[float | None, Option(help="Its rate on every site.")] = None,
    jump: Annotated[
        list[str] | None, Option(help=f"A jump operator, with its rate. {_OPERATORS} Repeatable.")
    ] = None,
    drive: Annotated[
        list[str] | None, Option(help=f"H1 in H + u H1. {_OPERATORS} Repeated strings are summed.")
    ] = None,
    shots: Annotated[int | None, Option(help="Outcomes that each feature is the mean of.")] = None,
    share_shots: Annotated[
        bool, Option("--share-shots", help="Observables that commute share their shots.")
    ] = False,
    backaction: Annotated[float | None, Option(help="The strength of weak measurements.")] = None,
    task: Annotated[
        list[str] | None, Option(help=f"Also score a task: {', '.join(TASKS)}. Repeatable.")
    ] = None,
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
    if noise is None and shots is None:
        raise ValueError("the capacity depends on the noise, so give --noise 1e-3, or --shots")
    if no_input_site and (input_site or not drive):
        raise ValueError("--no-input-site needs a --drive, and no --input-site")
    for name in task or []:
        arguments.one_of(name, "--task", TASKS)
    path, sites = output.figure_path(figure, "ipc"), [] if no_input_site else input_site or [0]
    times, counts = options.grid(T, "--T"), options.grid(V, "--V", whole=True)
    system, record = options.Source(model, seed, settings, memory_limit).load(qubits, hamiltonian)
    names, observables = options.observables(observable, record)
    opened = _given(decay=decay, dephasing=dephasing, jump=jump)
    if opened:
        jumps = options.observables(jump, record)[1] if jump else None
        system = sk.System(sk.Lindblad(system, jumps, dephasing or 0, decay or 0))
    measured = _given(shots=shots, share_shots=share_shots or None, backaction=backaction)
    entering = _given(input_sites=sites, encoding=encoding, input_range=input_range)
    reservoir = measured | entering | _given(drive=drive and _drive(drive, record), dtype=dtype)
    record |= opened | _given(drive=drive) | measured
    grid = system, observables, times, counts, noise
    result = sk.reservoir_ipc(
        *(*grid, method, input_seed),
        rtol=rtol,
        steps=steps,
        max_delay=max_delay,
        max_degree=max_degree,
        **reservoir,
    )
    scores = {name: TASKS[name](*grid, seed=input_seed, **reservoir) for name in task or []}
    title = f"{output.title(record)}; {', '.join(names)}"
    title += "" if noise is None else f"; noise {noise:g}"
    plots.capacity(times, counts, result, title).savefig(path)
    if as_json:
        setup = {"observables": names, "T": times, "V": counts, "noise": noise}
        inputs = entering | {"method": result.method}
        answer = {"ipc": result.value, "error": result.error, "by_degree": result.by_degree}
        remembered = "memory_time", "memory_time_error", "linear_memory"
        answer |= {name: getattr(result, name) for name in remembered}
        for name, x in scores.items():
            answer[name] = {"value": x.value, "error": x.error, "delay_line": x.delay_line}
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
    for name, score in scores.items():
        plain = score.delay_line[0, counts.argmax()]
        print(f"{name} (a delay line of {len(names) * counts.max()} taps has {plain:.3g})")
        output.print_grid(times, counts, score.value, score.error)
    print(f"Figure: {path}")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _drive(texts: list[str], record: dict[str, Any]) -> Any:
    terms = options.observables(texts, record)[1]
    if len(terms) > 1 and not all(isinstance(term, str) for term in terms):
        raise ValueError("--drive takes Pauli strings, or else one matrix file")
    signed = (term if term.lstrip().startswith(("+", "-")) else f"+ {term}" for term in terms)
    return " ".join(signed) if len(terms) > 1 else terms[0]
