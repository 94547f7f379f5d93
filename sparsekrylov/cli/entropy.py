"""The command `entropy`."""

import os
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from typer import Argument, Option

from sparsekrylov import tables
from sparsekrylov.cli import options, output
from sparsekrylov.entropy.comparison import DEFAULT_MAPS, analyse_feature_maps, prepared
from sparsekrylov.entropy.features import fidelity_kernel
from sparsekrylov.entropy.maps import MAPS
from sparsekrylov.plots.entropy import entropy_scatter

if TYPE_CHECKING:
    from pandas import DataFrame

_ONE_STATE = 1 - 1e-6  # a mean fidelity above this leaves the SVM nothing but rounding
_NO_GLYPH = "Matplotlib's font lacks some of the figure's characters; only .svg keeps those."
_SHOWN = {
    "qubits": "qubits",
    "re_S": "Re S",
    "im_S": "Im S",
    "abs_im_S": "|Im S|",
    "minus_one_rows": "rows with eigenvalue -1",
    "von_neumann": "von Neumann entropy",
    "re_transition": "Re transition entropy",
    "im_transition": "Im transition entropy",
    "orthogonal_rows": "rows without a transition",
    "meyer_wallach": "Meyer-Wallach entanglement",
    "expressibility": "expressibility",
    "kernel_mean": "kernel mean",
    "kernel_variance": "kernel variance",
    "accuracy": "SVM accuracy",
    "C": "  with the penalty C",
    "bandwidth": "  and the bandwidth",
    "rbf_accuracy": "classical RBF accuracy",
    "majority": "share of the largest class",
}


def entropy(
    file: Annotated[Path, Argument(help="Delimited text or a workbook, one data point to a row.")],
    maps: Annotated[
        list[str] | None,
        Option("--map", help=f"{', '.join(MAPS)}. Repeat for several.  [default: the first three]"),
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="As in RH,Ws, or *.  [default: the measurements]"),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Columns to leave out.")
    ] = None,
    label: Annotated[
        str | None, Option(help="[default: a column label, class or target, or the one of text]")
    ] = None,
    no_label: Annotated[bool, Option("--no-label", help="Read no label.")] = False,
    rows: Annotated[str | None, Option(help="Data rows from 1, as in 1-40,42.")] = None,
    table: Annotated[int | None, Option(help="Which of the file's tables.  [default: 1]")] = None,
    sheet: Annotated[str | None, Option(help="Of a workbook.  [default: the first]")] = None,
    pca: Annotated[int | None, Option(help="Keep this many principal components.")] = None,
    scale: Annotated[str, Option(help="minmax, sigmoid or unit.")] = "minmax",
    max_rows: Annotated[int, Option(help="Sampled for kernel and states; 0 takes all.")] = 2000,
    seed: Annotated[int, Option(help="Of that sample and of the SVM's folds.")] = 0,
    C: Annotated[
        float | None, Option("--C", "-C", help="The SVM's penalty.  [default: tuned]")
    ] = None,
    bandwidth: Annotated[
        float | None, Option(help="A factor on the SVM's inputs.  [default: tuned]")
    ] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="If in doubt.")] = None,
    delimiter: Annotated[str | None, Option(help="A character, or tab; if in doubt.")] = None,
    decimal: Annotated[str | None, Option(help="A point or a comma; if in doubt.")] = None,
    encoding: Annotated[str, Option(help="The file's.")] = "utf-8-sig",
    out: Annotated[Path | None, Option(help="A CSV file for the values of each row.")] = None,
    kernels: Annotated[Path | None, Option(help="An .npz file for each map's kernel.")] = None,
    against: Annotated[
        Path | None, Option(help="A second data set, for the columns of those kernels.")
    ] = None,
    figure: options.Figure = None,
    as_json: options.Json = False,
) -> None:
    """Compare quantum feature maps on a data file: a table, each row's values and a figure."""
    if label and no_label:
        raise ValueError("--label contradicts --no-label; give either")
    file, path = file.expanduser(), output.figure_path(figure, "entropy")
    out, kernels, against = (each and each.expanduser() for each in (out, kernels, against))
    if against and not kernels:
        raise ValueError("--against is for the kernels; give --kernels FILE.npz too")
    for source in filter(None, (file, against)):
        _check_files(source, path, out, kernels)
    if rows and (count := rows.strip()).isdecimal() and int(count) > 1:
        raise ValueError(
            f"--rows {count} may be a count or one row; write 1-{count} for the first {count} "
            f"rows, or {count}-{count} for that row alone"
        )
    chosen = options.grid(rows, "--rows", whole=True) - 1 if rows else None
    names = [name.strip().lower() for text in maps or DEFAULT_MAPS for name in text.split(",")]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", tables.TableWarning)  # they are among the table's notes
        read = partial(
            tables.read_table,
            header=header,
            delimiter="\t" if delimiter in ("tab", r"\t") else delimiter,
            decimal=decimal,
            encoding=encoding,
        )
        data = read(
            file, features, label or not no_label, chosen, table, exclude=exclude or (), sheet=sheet
        )
        other = read(against, data.features, False) if against else None
        summary, values = analyse_feature_maps(
            data,
            None,
            [*dict.fromkeys(names)],
            scale,
            max_rows or None,
            seed,
            C,
            bandwidth=bandwidth,
            pca=pca,
        )
        if kernels:
            _write_kernels(kernels, data, other, summary.index, scale, pca)
        entropy_scatter(values, data.y, f"{file.name}, {scale} scale").savefig(path)
    shown = (_NO_GLYPH if "Glyph" in str(each.message) else str(each.message) for each in caught)
    notes = [*data.notes, *_method_notes(summary, pca), *dict.fromkeys(shown)]
    notes += [f"{against}: {note}" for note in other.notes] if other else []
    notes += [f"Kernels, at bandwidth 1: {kernels}"] if kernels else []
    listed = values.reset_index()
    row = listed.pop("row")
    listed.insert(1, "line", data.lines[row])
    if data.y is not None:
        listed.insert(2, "label", data.y[row])
    if out:
        tables.write_table(out, listed)
    if as_json:
        output.print_json(
            {"file": str(file), "rows": len(data.X), "features": data.features, "label": data.label}
            | {"notes": notes, "maps": _records(summary.reset_index()), "values": _records(listed)}
            | {"figure": str(path)}
        )
        return
    first, last = data.lines.min(), data.lines.max()
    extent = f"{len(data.X)} rows, on lines {first} to" if last > first else "1 row, on line"
    print(f"{file}: {extent} {last}.")
    print(f"Features: {', '.join(data.features)}.\nLabel: {data.label or 'none'}.\n")
    _print_summary(summary)
    print(
        "",
        *notes,
        f"Figure: {path}",
        f"Each row's values: {out or 'give --out FILE.csv'}",
        sep="\n",
    )


def _check_files(file: Path, figure: Path, out: Path | None, kernels: Path | None) -> None:
    if not file.exists() or file.is_dir():
        raise ValueError(f"there is no file {file}")
    for option, path in (("--figure", figure), ("--out", out), ("--kernels", kernels)):
        if path and path.exists() and path.samefile(file):
            raise ValueError(f"{option} {path} would overwrite the input; choose another name")
    for option, path, suffix in (("--out", out, ".csv"), ("--kernels", kernels, ".npz")):
        if path and path.suffix.lower() != suffix:
            raise ValueError(f"{option} must end in {suffix}, got {path}")
        if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
            raise ValueError(f"cannot write {path}; choose another place with {option}")


def _write_kernels(
    path: Path,
    data: tables.Table,
    other: tables.Table | None,
    names: Any,
    scale: str,
    pca: int | None,
) -> None:
    """Two data sets are scaled together, so that equal rows get equal states."""
    rows = prepared(np.vstack([data.X, other.X]) if other else data.X, scale, pca)
    X, Y = rows[: len(data.X)], rows[len(data.X) :] if other else None
    found: Any = {
        name: fidelity_kernel(X, name, scale.replace("minmax", "unit"), Y=Y) for name in names
    }
    with path.open("wb") as file:
        np.savez(file, **found)


def _method_notes(summary: "DataFrame", pca: int | None) -> list[str]:
    notes, first = [], summary.iloc[0]
    if pca:
        notes.append(f"The features were replaced by {pca} principal components (--pca).")
    if first["scale"] == "minmax":
        notes.append("Each feature was min-max scaled onto [0, 1] (--scale).")
    if first["kernel_rows"] < first["rows"]:
        notes.append(f"Kernel and accuracy are of {first['kernel_rows']} random rows (--max-rows).")
    for name, row in summary.iterrows():
        if row["state_rows"] < row["rows"]:
            notes.append(
                f"State entropies of {name} are of {row['state_rows']} random rows (--max-rows)."
            )
        if row["kernel_mean"] > _ONE_STATE:
            notes.append(f"The {name} map puts all rows on nearly one state.")
    if "accuracy" in summary:
        notes.append(
            "Accuracies are cross-validated, and what --C and --bandwidth leave open is tuned "
            "within each fold. The other lines are at bandwidth 1."
        )
    return notes


def _print_summary(summary: "DataFrame") -> None:
    def cell(row: Any, column: str) -> str:
        value, error = row[column], row.get(f"{column}_error", 0)
        text = f"{value:d}" if isinstance(value, int) else f"{value:.4g}".replace("nan", "-")
        return f"{text} +- {error:.2g}" if error > 0 else text

    lines, records = [["mean over rows", *summary.index]], summary.to_dict("records")
    for column in (column for column in _SHOWN if column in summary):
        lines.append([_SHOWN[column], *(cell(row, column) for row in records)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        output.print_row([name.ljust(widths[0]), *cells], widths)


def _records(frame: "DataFrame") -> list[dict[str, Any]]:
    """With null for what is undefined or was not sampled."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
