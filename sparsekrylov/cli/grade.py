"""The command `grade`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import sparsekrylov as sk
from sparsekrylov import progress
from sparsekrylov.cli import files, options, output
from sparsekrylov.display import words


def grade(
    more: Annotated[
        list[Path] | None, Argument(metavar="FILE", help="The same as --hamiltonian.")
    ] = None,
    qubits: options.Qubits = None,
    model: options.Model = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    hamiltonian: options.Files = None,
    observable: options.Observables = None,
    method: options.Method = "auto",
    max_dimension: Annotated[int | None, Option(help="Stop counting here.")] = None,
    memory_limit: options.MemoryLimit = None,
    csv: options.Csv = None,
    as_json: options.Json = False,
) -> None:
    """The Krylov grade of one observable, for one Hamiltonian or a table of several."""
    source, csv = options.Source(model, seed, settings, memory_limit), output.table_path(csv)
    given = [*(hamiltonian or []), *(more or [])]
    options.require_one(observable, "grade")
    source.require_no_model(given)

    def count(file: files.MatrixFile | None) -> tuple[dict[str, Any], sk.Count]:
        system, record = source.load(qubits, file)
        name, O = options.observable(observable, "grade", record)
        result = sk.krylov_grade(system, O, method, max_dimension)
        answer = {"observable": name, "grade": result.lower, "method": result.method}
        return record | answer | output.count_record(result), result

    if len(given) > 1 or not all(map(files.is_plain, given)):
        rows = []
        for file in progress.track(files.hamiltonians(given, observable or []), "files"):
            try:
                rows.append(count(file)[0])
            except (ValueError, TypeError, MemoryError, ArithmeticError) as error:
                rows.append({"hamiltonian": str(file.path), "failure": str(error)})
        _print_table(rows, csv, as_json)
        return
    row, result = count(files.MatrixFile(given[0], {}) if given else None)
    output.write_counts([row], csv)
    if as_json:
        output.print_json(row)
    else:
        record = dict(list(row.items())[: list(row).index("observable")])
        print(f"{output.title(record)}\nKrylov grade of {row['observable']}: {result}")
        kind = "exact" if result.exact else "a bracket"
        print(f"({kind}; method {result.method}, frequency resolution {result.resolution:.1g})")


def _print_table(rows: list[dict[str, Any]], csv: Path | None, as_json: bool) -> None:
    """A file that failed does not stop the others, but sets the exit status."""
    output.write_counts(rows, csv)
    if as_json:
        output.print_json({"rows": rows})
    elif counted := [row for row in rows if "failure" not in row]:
        heads = ["hamiltonian", "qubits", "dimension", "observable", "grade", "method"]
        shown = [row | {"grade": words.bracket(row["lower"], row["upper"])} for row in counted]
        table = [heads, *([str("-" if row[x] is None else row[x]) for x in heads] for row in shown)]
        for cells in table:
            output.print_row(cells, (max(map(len, column)) for column in zip(*table, strict=True)))
    failed = [row for row in rows if "failure" in row]
    for row in failed:
        output.print_warning(f"{row['hamiltonian']}: {row['failure']}")
    if failed:
        raise Exit(1)
