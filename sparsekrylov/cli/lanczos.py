"""The command `lanczos`."""

from typing import Annotated, Any

import numpy as np
from typer import Option

import sparsekrylov as sk
from sparsekrylov import plots
from sparsekrylov.cli import arnoldi, options, output
from sparsekrylov.engines.strings.truncation import longest_time
from sparsekrylov.krylov.arnoldi import has_arnoldi_basis
from sparsekrylov.operators.states import is_state
from sparsekrylov.studies import operands

# The default count: all coefficients up to the first size, and the last number where a matrix of
# an operator would not fit.
_WHOLE_QUBITS, _MATRIX_QUBITS, _COUNT, _STRING_COUNT = 8, 14, 100, 16
_LONGEST, _TIMES = 10.0, 201  # of K(t) by default


def lanczos(
    qubits: options.Qubits = None,
    model: options.Model = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    hamiltonian: options.File = None,
    observable: options.Observables = None,
    state: Annotated[
        str | None,
        Option(help="In place of --observable: bits such as 01, thermofield, or a file."),
    ] = None,
    beta: Annotated[float, Option(help="The inverse temperature.")] = 0.0,
    inner: Annotated[str, Option(help="The inner product: wightman or standard.")] = "wightman",
    count: Annotated[
        int | None,
        Option(help="How many coefficients.  [default: all to 8 qubits, 100 to 14, then 16]"),
    ] = None,
    times: Annotated[
        str | None,
        Option(
            help=f"For K(t); inf is the long-time average. {options.GRID}  "
            "[default: to 10, or as far as the count decides]"
        ),
    ] = None,
    window: Annotated[
        str | None, Option(metavar="FIRST:LAST", help="Fit the growth rate over these n.")
    ] = None,
    logarithmic: Annotated[
        bool, Option("--logarithmic", help="Fit it with the correction of one dimension.")
    ] = False,
    method: options.Method = "auto",
    memory_limit: options.MemoryLimit = None,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Lanczos coefficients b_n and Krylov complexity K(t): tables and a figure.

    A kicked or an open system has Arnoldi's coefficients in their place.
    """
    path = output.figure_path(figure, "lanczos")
    t = None if times is None else _times(times)
    if logarithmic and window is None:
        raise ValueError("--logarithmic is for the growth rate; give --window too")
    ends = None if window is None else options.grid(window, "--window", whole=True)[[0, -1]]
    system, record = options.Source(model, seed, settings, memory_limit).load(qubits, hamiltonian)
    name, O = _seed(observable, state, record)
    thermal = {"beta": beta, "inner": inner}
    if has_arnoldi_basis(system):
        if state or window or beta or inner != "wightman":
            raise ValueError(
                f"--state, --beta, --inner and --window need a Hamiltonian, "
                f"got {system.description}"
            )
        arnoldi.show(system, record, name, O, count, t, method, path, as_json)
        return
    if count is None and system.qubits > _WHOLE_QUBITS:
        count = _COUNT if system.qubits <= _MATRIX_QUBITS else _STRING_COUNT
    b = sk.lanczos_coefficients(system, O, count, method, beta, inner)
    rate = None if ends is None else sk.growth_rate(b, ends, logarithmic)
    if t is None:
        only_strings = system.qubits > _MATRIX_QUBITS or method == "strings"
        cut_short = only_strings and len(b) and len(b) < b.grade.upper - 1
        t = np.linspace(0, longest_time(b.value, _LONGEST) if cut_short else _LONGEST, _TIMES)
    K = sk.krylov_complexity(system, O, t, method, 0 if is_state(O) else 1, beta, inner)
    title = f"{output.title(record)}; {name}"
    if beta:
        title += f"; beta = {beta:g}" + ("" if is_state(O) else f" ({inner})")
    plots.lanczos(b, t, K, title).savefig(path)
    if as_json:
        setup = {
            "state" if is_state(O) else "observable": name,
            "method": b.method,
            "grade": output.count_record(b.grade),
        }
        chain = {"a": b.a, "b": b.value, "b_error": b.error}
        packet = output.complexity_record(K) | {"figure": str(path)}
        fit = {} if rate is None else {"growth_rate": rate.value, "growth_rate_error": rate.error}
        output.print_json(record | setup | thermal | chain | packet | fit)
        return
    print(f"{title}\n{len(b)} coefficients; grade {b.grade} (method {b.method}; --json has all)")
    columns = 3 if b.a.any() else 2
    output.print_row(["n", "b_n", "a_(n-1)"][:columns], [8, 18, 18][:columns])
    for i in np.unique(np.geomspace(1, len(b), 12).round().astype(int)) if len(b) else []:
        cells = [i, *(output.uncertain(x[i - 1], b.error[i - 1]) for x in (b.value, b.a))]
        output.print_row(cells[:columns], [8, 18, 18][:columns])
    if rate is not None:
        print(f"Growth rate over n = {window}: {output.uncertain(rate.value, rate.error)}")
    output.print_complexity(K)
    print(f"Figure: {path}")


def _times(text: str) -> np.ndarray:
    items = text.split(",")
    finite = [item for item in items if item.strip().lower() != "inf"]
    times = options.grid(",".join(finite), "--times") if finite else np.zeros(0)
    return np.append(times, [np.inf] * (len(finite) < len(items)))


def _seed(
    observable: list[str] | None, state: str | None, record: dict[str, Any]
) -> tuple[str, Any]:
    """The name of the observable or the state, and what it stands for."""
    if state is None:
        return options.observable(observable, "lanczos", record)
    if observable:
        raise ValueError("--state replaces --observable; give either")
    name, given = options.observable([state], "lanczos", record)
    if isinstance(given, str):
        return name, operands.state(given, record["qubits"] or len(given))
    if not is_state(given):
        raise ValueError(f"--state must be a vector, but {name} has shape {given.shape}")
    return name, given
