"""What the command `lanczos` shows of a kicked or an open system."""

from pathlib import Path
from typing import Any

import numpy as np

import sparsekrylov as sk
from sparsekrylov import plots
from sparsekrylov.cli import output

_COUNT, _LONGEST = 100, 10.0  # by default: coefficients or kicks, and the time of an open system


def show(
    system: sk.System,
    record: dict[str, Any],
    name: str,
    O: Any,
    count: int | None,
    times: np.ndarray | None,
    method: str,
    figure: Path,
    as_json: bool,
) -> None:
    """Arnoldi's coefficients and the complexity of the observable O, which has this `name`."""
    h = sk.arnoldi_coefficients(system, O, _COUNT if count is None else count, method)
    if times is None:
        times = np.linspace(0, _COUNT if system.period else _LONGEST, _COUNT + 1)
    K, below = sk.krylov_complexity(system, O, times, method), h.subdiagonal
    title = f"{output.title(record)}; {name}"
    plots.lanczos(below, times, K, title).savefig(figure)
    if as_json:
        setup = {"observable": name, "method": h.method, "figure": str(figure)}
        matrix = {"arnoldi": h.value, "subdiagonal": below.value, "subdiagonal_error": below.error}
        output.print_json(record | setup | matrix | output.complexity_record(K))
        return
    print(f"{title}\n{len(below)} columns of Arnoldi's matrix (method {h.method}; --json has all)")
    output.print_row(["n", "h_(n,n-1)", "h_(n-1,n-1)"], [8, 18, 18])
    for i in output.some(below.value):
        cells = (output.uncertain(x, below.error[i]) for x in h.value[[i + 1, i], i])
        output.print_row([i + 1, *cells], [8, 18, 18])
    output.print_complexity(K)
    print(f"Figure: {figure}")
