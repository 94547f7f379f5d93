"""Tables, JSON and figure files."""

import json
import math
import os
import sys
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov.display.view import spread_indices
from sparsekrylov.display.words import uncertain
from sparsekrylov.result import Complexity, Count

_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg")


def print_json(document: dict[str, Any]) -> None:
    """Strict JSON, in which an infinite or unknown number is null."""
    print(json.dumps(_plain(document), allow_nan=False))


def print_row(cells: Iterable[Any], widths: Iterable[int]) -> None:
    """One line of a table, clear of any progress bar."""
    from tqdm import tqdm

    tqdm.write("  ".join(f"{cell!s:>{width}}" for cell, width in zip(cells, widths, strict=False)))


def print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    """The text alone, without the line of source code that Python would add."""
    print(message, file=sys.stderr)


def print_grid(T: np.ndarray, V: np.ndarray, values: np.ndarray, errors: np.ndarray) -> None:
    """Some rows and columns of values[T, V]."""
    columns = some(V)
    widths = [6] + [15 if errors.any() else 9] * len(columns)
    print_row(["T \\ V", *V[columns]], widths)
    for i in some(T):
        print_row(
            [f"{T[i]:.4g}", *(uncertain(values[i, j], errors[i, j]) for j in columns)], widths
        )


def some(values: np.ndarray) -> np.ndarray:
    """Evenly spread indices, few enough to print."""
    return spread_indices(len(values), 7)


def count_record(result: Count) -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("lower", "upper", "exact", "resolution")}


def complexity_record(K: Complexity) -> dict[str, Any]:
    record = {"times": K.axes["times"], "complexity": K.value, "complexity_error": K.error}
    profile = K.profile
    return record | {"entropy": K.entropy} | ({} if profile is None else {"profile": profile})


def print_complexity(K: Complexity) -> None:
    print_row(["t", "K(t)"], [8, 18])
    for i in some(times := K.axes["times"]):
        print_row([f"{times[i]:.4g}", uncertain(K.value[i], K.error[i])], [8, 18])


def title(record: dict[str, Any]) -> str:
    """What a record from `Source.load` describes, in words."""
    name = record.get("model") or record["hamiltonian"]
    hidden = ("model", "hamiltonian", "fields", "dimension" if record.get("qubits") else "qubits")
    return ", ".join([name, *(f"{key} {record[key]}" for key in record if key not in hidden)])


def figure_path(given: Path | None, command: str) -> Path:
    """Checked before any work is done. The default never replaces a file."""
    names = (Path(f"{command}{f'-{number}' * (number > 1)}.png") for number in count(1))
    path = given.expanduser() if given else next(name for name in names if not name.exists())
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"--figure must end in one of {', '.join(_FORMATS)}, got {path}")
    return _writable(path, "the figure", "--figure")


def table_path(given: Path | None) -> Path | None:
    """Checked before any work is done. The ending keeps a slip from replacing a study."""
    if given and given.suffix.lower() != ".csv":
        raise ValueError(f"--csv must end in .csv, got {given}")
    return given and _writable(given.expanduser(), "the table", "--csv")


def _writable(path: Path, what: str, option: str) -> Path:
    if not path.parent.is_dir() or path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot write {what} {path}; choose another place with {option}")
    return path


def write_counts(rows: list[dict[str, Any]], csv: Path | None) -> None:
    """The column `grade` is empty where there is only a bracket."""
    if csv:
        import pandas as pd

        from sparsekrylov.tables import write_table

        cells = [row if row.get("exact") else row | {"grade": None} for row in rows]
        cells = [{key: x for key, x in row.items() if key != "fields"} for row in cells]
        write_table(csv, pd.DataFrame(cells, dtype=object))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
