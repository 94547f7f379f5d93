"""The command `report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sparsekrylov as sk
from sparsekrylov import plots
from sparsekrylov.cli import options, output


def report(
    study: Annotated[Path, Argument(help="The netCDF file of a study, finished or not.")],
    measure: Annotated[
        list[str] | None,
        Option(help="A measure, or a part such as ipc_by_degree. Repeat for several."),
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="AXIS=LABELS", help="Keep these labels, as in T=20 or qubits=6-10."),
    ] = None,
    x: Annotated[str | None, Option("--x", help="The figure's horizontal axis.")] = None,
    y: Annotated[str | None, Option("--y", help="The vertical axis of a phase diagram.")] = None,
    title: Annotated[str | None, Option(help="Of the figure; '' for none.")] = None,
    figure: Annotated[Path | None, Option(help="Draw a figure here.")] = None,
    csv: options.Csv = None,
    as_json: options.Json = False,
) -> None:
    """Means over a study's seeds, fits against size, and a figure or a phase diagram."""
    path = output.figure_path(figure, "report") if figure or x or y or title else None
    csv = output.table_path(csv)
    stored = sk.load_study(study.with_suffix(".nc") if study.suffix == ".toml" else study)
    found = sk.report_study(stored, measure or None, _labels(at or [], stored))
    if path:
        plots.study(found, x=x, y=y, title=title).savefig(path)
    show(found, {"study": str(study), "missing": int(stored.attrs["missing"])}, path, csv, as_json)


def show(
    found: "sk.Report", record: dict[str, Any], figure: Path | None, csv: Path | None, as_json: bool
) -> None:
    """Print a report, and write its table. `record` says what it is of."""
    if csv:
        sk.write_table(csv, found.table)
    if as_json:
        rows = [
            {
                key: cell
                for key, cell in row.items()
                if key in ("measure", *found.means[row["measure"]].variables)
            }
            for row in found.table.to_dict("records")
        ]
        answer = {"seeds": found.seeds, "means": rows, "fits": list(map(asdict, found.fits))}
        files = {"figure": figure and str(figure), "csv": csv and str(csv)}
        output.print_json(record | answer | {"notes": found.notes} | files)
        return
    print(found)
    for name, path in (("Figure", figure), ("Table", csv)):
        if path:
            print(f"{name}: {path}")


def _labels(texts: list[str], stored: Any) -> dict[str, list[Any]]:
    chosen: dict[str, list[Any]] = {}
    for text in texts:
        axis, equals, labels = (part.strip() for part in text.partition("="))
        if not equals:
            raise ValueError(f"--at needs an axis and its labels, as in T=20; got {text!r}")
        if axis in chosen:
            raise ValueError(f"--at gives {axis} twice; list its labels, as in {axis}=1,2")
        known = stored.indexes[axis].tolist() if axis in stored.indexes else []
        items = [labels] if labels in known else [item.strip() for item in labels.split(",")]
        chosen[axis] = [label for item in items for label in _within(item, known) or [item]]
    return chosen


def _within(text: str, labels: list[Any]) -> list[Any]:
    """The labels in a range such as 6-12 or 6:12. Other text gives none."""
    try:
        start, stop = options.numbers_of_range(text)
        return [label for label in labels if start <= label <= stop]
    except (ValueError, TypeError):
        return []
