"""Features and labels from a file."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.tables import cells
from sparsekrylov.tables.cells import Row
from sparsekrylov.tables.columns import TableWarning
from sparsekrylov.tables.layout import Section, find_sections
from sparsekrylov.tables.selection import choose_columns

_SUMMARY_ROWS = 10  # at the end of a table, where a spreadsheet's totals stand
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg|median|variance|std|std?\.? ?dev"
    r"|standard (deviation|error)|(?P<name>s\.?d|sem?|var|min(imum)?|max(imum)?|count|n))[.:]?",
    re.IGNORECASE,
)


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """Features `X` and labels `y` (or None), with their names and each row's line in the file.

    `notes` tell of everything that was left out or assumed.
    """

    X: np.ndarray
    y: np.ndarray | None
    features: tuple[str, ...]
    label: str | None
    lines: np.ndarray
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Table({len(self.X)} rows, {len(self.features)} features, label={self.label!r})"


def read_table(
    path: str | PathLike[str],
    features: Sequence[str] | str | None = None,
    label: str | bool = True,
    rows: Any = None,
    table: int | None = None,
    *,
    exclude: Sequence[str] | str = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> Table:
    """Read a data set from delimited text. Whatever is left out unasked gives a `TableWarning`.

    Columns are named in any letter case. By default the features are the columns of numbers but
    for an index, an identifier and the label; `features="*"` keeps the first two. `label=False`
    reads no label. `rows` is a slice or indices from 0. `table` counts a file's tables from 1.
    Where the file leaves a doubt, the error names the option that decides.
    """
    path, doubts, notes = Path(path).expanduser(), list[str](), list[str]()
    if decimal is not None:
        arguments.one_of(decimal, "decimal", (".", ","))
    if delimiter is not None and len(delimiter) != 1:
        raise ValueError(f"delimiter must be one character, got {delimiter!r}")
    memory.require(8.0 * path.stat().st_size, f"reading {path}")
    try:
        text = cells.read_text(path, encoding)
        delimiter = delimiter or cells.find_delimiter(text)
        need = 7.0 * len(text) + 70 * text.count(delimiter) + 330 * text.count("\n")
        memory.require(need, f"reading {path}")
        section = _section(find_sections(text, delimiter, header), table, doubts, notes)
        given = (
            section.header.cells if section.header else [str(k + 1) for k in range(section.width)]
        )
        names = [name or f"column {k + 1}" for k, name in enumerate(given)]
        chosen = _select(section.rows, rows)
        _check_rows(chosen, len(names))
        used, target, said, plain = choose_columns(
            given, section.rows, chosen, features, exclude, label
        )
        doubts += said
        notes += plain
        mark = decimal or cells.decimal_mark(_cells(section.rows, used), delimiter)
        X = _numbers(chosen, used, names, mark)
        y = None if target is None else _labels(chosen, target, names[target], doubts)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    other = "," if mark == "." else "."
    may_group = decimal is None and ('"' if other == delimiter else other) in text
    for line, cell in _cells(chosen, used) if may_group else ():
        if cell[-4:-3] == other and cell.count(other) == 1 and mark not in cell:
            doubts.append(
                f"{cell!r} on line {line} is read as {cells.parse(cell, mark):g}: "
                f"the decimal mark is {mark!r}."
            )
            break
    if len(X) > 1 and (flat := np.array(used)[(X == X[0]).all(axis=0)]).size:
        notes.append(f"Constant, and kept as features: {', '.join(names[k] for k in flat)}.")
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", TableWarning, stacklevel=2)
    name, lines = None if target is None else names[target], np.array([r.line for r in chosen])
    return Table(X, y, tuple(names[k] for k in used), name, lines, (*doubts, *notes))


def _section(sections: list[Section], table: Any, doubts: list[str], notes: list[str]) -> Section:
    number = 1 if table is None else arguments.integer(table, "table")
    if number > len(sections):
        raise ValueError(f"table must be at most {len(sections)} for this file, got {number}")
    section = sections[number - 1]
    if table is None and len(sections) > 1:
        starts = _lines([each.start for each in sections])
        if section.may_be_notes:
            raise ValueError(
                f"tables start at {starts}, but the first may be notes on the second; "
                "choose one (--table)"
            )
        doubts.append(f"Only the first of {len(sections)} tables, at {starts}, was read (--table).")
    if section.titles:
        plain = not any(row.has_numbers for row in section.titles)
        (notes if plain else doubts).append(f"Taken for a title: {_lines(section.titles)}.")
    if section.skipped:
        doubts.append(f"Skipped as a comment, footer or header: {_lines(section.skipped)}.")
    if section.header and section.header.has_numbers:
        notes.append(f"Taken for the header, with its numbers: {_lines([section.header])}.")
    if not section.header:
        notes.append(
            f"Line {section.start.line} is read as data; columns are numbered from 1 (--header)."
        )
    return section


def _select(rows: list[Row], wanted: Any) -> list[Row]:
    if wanted is None:
        return rows
    if isinstance(wanted, int | np.integer):
        raise ValueError(f"rows must be a slice or a list, such as slice({wanted}) or [{wanted}]")
    indices = range(len(rows))[wanted] if isinstance(wanted, slice) else wanted
    indices = arguments.integers(indices, "rows", 0).ravel()
    if not indices.size or indices.max() >= len(rows):
        raise ValueError(f"rows must be some of the table's {len(rows)} rows, and none beyond them")
    if len(np.unique(indices)) < len(indices):
        raise ValueError("rows names a row twice")
    return [rows[index] for index in indices]


def _check_rows(rows: list[Row], width: int) -> None:
    usual = Counter(row.length for row in rows).most_common(1)[0][0]
    for row in rows:
        filled = len(row.cells)
        if filled > width or row.length < width or filled < width < usual != row.length:
            raise ValueError(
                f"line {row.line} has {filled} cell{'s' * (filled > 1)}, but the table has {width} "
                "columns; a delimiter may be missing or extra. "
                "Mend it, or choose other rows (--rows)"
            )
    _check_summaries(rows)


def _check_summaries(rows: list[Row]) -> None:
    """Among the last rows. Max or SD may also be a name, so they count only with another."""
    found = [
        (row.line, match)
        for row in rows[-_SUMMARY_ROWS:]
        if (match := _SUMMARY.fullmatch(next(filter(None, row.cells))))
        and sum(match[0] in other.cells for other in rows) == 1
    ]
    if len(found) > 1 or (found and not found[0][1]["name"]):
        raise ValueError(
            f"line {found[0][0]} looks like a summary, {found[0][1][0]!r}. "
            "Remove it, or choose the other rows (--rows)"
        )


def _cells(rows: list[Row], columns: list[int]) -> Iterator[tuple[int, str]]:
    return ((row.line, row.cell(k)) for row in rows for k in columns)


def _numbers(rows: list[Row], columns: list[int], names: list[str], mark: str) -> np.ndarray:
    values = (cells.parse(row.cell(k), mark) for row in rows for k in columns)
    X = np.fromiter(values, float, len(rows) * len(columns)).reshape(len(rows), -1)
    if not np.isnan(X).any():
        return X
    i, j = np.argwhere(np.isnan(X))[0]
    cell = rows[i].cell(columns[j])
    fault = f"{cell!r} is not a finite number" if cell else "the value is missing"
    if not math.isnan(cells.parse(cell, "," if mark == "." else ".")):
        fault += f" with the decimal mark {mark!r} of the others"
    elif not rows[i].has_numbers:
        fault += "; the line holds no number, like a row of units or a subheading"
    raise ValueError(
        f"line {rows[i].line}, column {names[columns[j]]!r}: {fault}. "
        "Mend it, or choose other rows or columns (--rows, --exclude)"
    )


def _labels(rows: list[Row], column: int, name: str, doubts: list[str]) -> np.ndarray:
    """Equal numbers are one label, as are words that differ only in case. Letters are not."""
    texts = [row.cell(column) for row in rows]
    values = {cell: cells.parse_either(cell) for cell in dict.fromkeys(texts)}
    numerical = not any(map(cells.is_word, values))
    spellings: dict[str | float, str] = {}
    labels = {}
    for cell, value in values.items():
        if cells.is_missing(cell) or (numerical and not cells.is_numeral(cell)):
            mark = f", only {cell!r}, which marks a missing value" if cell else ""
            raise ValueError(
                f"line {rows[texts.index(cell)].line} has no label in the column {name!r}{mark}. "
                "Mend it, or choose other rows (--rows) or no label (--no-label)"
            )
        key = value if abs(value) < 2**53 else cell.lower() if len(cell) > 1 else cell
        labels[cell] = spellings.setdefault(key, cell)
    doubts += [f"The label {a!r} is read as {b!r}." for a, b in labels.items() if a != b]
    return np.array([labels[cell] for cell in texts], object)


def _lines(rows: list[Row]) -> str:
    listed = ", ".join(map(str, sorted(row.line for row in rows)[:10]))
    return f"line{'s' * (len(rows) > 1)} {listed}{f' and {len(rows) - 10} more' * (len(rows) > 10)}"
