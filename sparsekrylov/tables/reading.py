"""Features and labels from a file."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory
from sparsekrylov.tables import cells, workbooks
from sparsekrylov.tables.cells import MISSING, is_word
from sparsekrylov.tables.columns import Notes, find_features
from sparsekrylov.tables.layout import Section, find_sections, usual_width
from sparsekrylov.tables.rows import NUMERAL, Row, Rows
from sparsekrylov.tables.selection import choose_columns, choose_rows

_FEW_CELLS = 1000  # are converted one by one in less time than pandas needs to start


class TableWarning(UserWarning):
    """A part of a table was left out, or was read in a way that deserves a look."""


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
    sheet: str | None = None,
) -> Table:
    """Read delimited text or a workbook. Whatever is left out unasked gives a `TableWarning`.

    Columns are named in any letter case. By default the features are the columns of numbers but
    for an index, an identifier and the label; `features="*"` keeps the first two. `label=False`
    reads no label. `rows` is a slice or indices from 0. `table` counts a file's tables from 1.
    Where the file leaves a doubt, the error names the option that decides.
    """
    path, notes = Path(path).expanduser(), Notes()
    arguments.one_of(decimal or ".", "decimal", (".", ","))
    memory.require(8.0 * path.stat().st_size, f"reading {path}")
    try:
        is_workbook = path.suffix.lower() in workbooks.SUFFIXES
        if (delimiter or encoding != "utf-8-sig") if is_workbook else sheet is not None:
            raise ValueError("sheet is for workbooks alone, and delimiter and encoding for text")
        if is_workbook:
            lines, delimiter = workbooks.read_sheet(path, sheet, decimal or ".", notes), ";"
        else:
            lines, delimiter = cells.read_rows(path, delimiter, encoding)
        section = _section(find_sections(lines, delimiter, header), table, notes)
        given = section.header.cells if section.header else []
        given = given or [str(k + 1) for k in range(usual_width(section.rows))]
        names = [name or f"column {k + 1}" for k, name in enumerate(given)]
        indices = choose_rows(section.rows, rows, len(names))
        chosen = section.rows.take(indices)
        # Columns are judged on the whole table, so that no choice of rows changes the features.
        used, target = choose_columns(given, section.rows, features, exclude, label, notes)
        mark = decimal or cells.decimal_mark(section.rows, used, delimiter)
        values = _numbers(section.rows, used, mark, notes)
        if features is None:
            seek = label is True and target is None
            used, outcome = find_features(dict(enumerate(given)), values, seek, notes)
            target = outcome if seek else target
        if not used:
            raise ValueError(f"no column of numbers is left as a feature, among {names}")
        X = np.column_stack([values[k][indices] for k in used])
        if np.isnan(X).any():
            i, j = np.argwhere(np.isnan(X))[0]
            cell = chosen[i].cell(used[j])
            raise ValueError(
                f"line {chosen[i].line}, column {names[used[j]]!r}: "
                + (f"{cell!r} is not a finite number" if cell else "the value is missing")
                + f" (the decimal mark is {mark!r}). Mend it, or leave it out (--rows, --exclude)"
            )
        y = None if target is None else _labels(chosen, target, notes)
    except ValueError as error:
        unread = "".join(f" ({note})" for note in notes if "--sheet" in note)
        raise ValueError(f"{path}: {error}{unread}") from None
    if len(X) > 1 and (flat := np.array(used)[(X == X[0]).all(axis=0)]).size:
        notes[f"Constant, and kept as features: {', '.join(names[k] for k in flat)}."] = False
    for note in filter(notes.get, notes):
        warnings.warn(f"{path}: {note}", TableWarning, stacklevel=2)
    name = None if target is None else names[target]
    return Table(X, y, tuple(names[k] for k in used), name, chosen.lines, tuple(notes))


def _section(sections: list[Section], table: Any, notes: Notes) -> Section:
    number = 1 if table is None else arguments.integer(table, "table")
    if number > len(sections):
        raise ValueError(f"table must be at most {len(sections)} for this file, got {number}")
    titles, header, rows, skipped = section = sections[number - 1]
    if table is None and len(sections) > 1:
        starts = _lines([each.header or each.rows[0] for each in sections])
        if usual_width(rows) <= 2 and is_word(rows[0].cells[0]):  # like Year,2012
            raise ValueError(
                f"tables start at {starts}; the first may be notes, so choose (--table)"
            )
        notes[f"Only the first of {len(sections)} tables, at {starts}, was read (--table)."] = True
    if titles:
        notes[f"Taken for a title: {_lines(titles)}."] = any(row.has_numbers for row in titles)
    if skipped:
        notes[f"Skipped as a comment, footer or header: {_lines(skipped)}."] = True
    if not header:
        notes[f"Line {rows[0].line} is read as data; columns are numbered from 1 (--header)."] = (
            False
        )
    return section


def _numbers(rows: Rows, columns: list[int], mark: str, notes: Notes) -> dict[int, np.ndarray]:
    """NaN marks a cell that is no finite number."""
    plain = rows.plain_numbers(columns, mark) if len(rows) * len(columns) > _FEW_CELLS else {}
    plain = {k: x for k, x in plain.items() if np.isfinite(x).all()}
    return {k: plain[k] if k in plain else _parsed(rows.column(k), mark, notes) for k in columns}


def _parsed(texts: list[str], mark: str, notes: Notes) -> np.ndarray:
    if grouped := re.search(rf"(?m)^[-+]?\d+[{'.,'.replace(mark, '')}]\d{{3}}$", "\n".join(texts)):
        notes[f"{grouped[0]!r} is read as thousands: the decimal mark is {mark!r}."] = True
    return np.array([cells.parse(cell, mark) for cell in texts])


def _labels(rows: Rows, column: int, notes: Notes) -> np.ndarray:
    """Equal numbers are one label, as are words that differ only in case. Letters are not."""
    texts = rows.column(column)
    lines = dict(zip(texts, rows.lines.tolist(), strict=True))
    numerical, spellings, labels = not any(map(is_word, lines)), dict[Any, str](), {}
    for cell, line in lines.items():
        if MISSING.fullmatch(cell) or (numerical and not NUMERAL.fullmatch(cell)):
            raise ValueError(
                f"line {line} has no label, only {cell!r}; mend it (--rows, --no-label)"
            )
        value = cells.parse_either(cell)
        key = value if abs(value) < 2**53 else cell.lower() if len(cell) > 1 else cell
        labels[cell] = spellings.setdefault(key, cell)
    notes |= {f"The label {a!r} is read as {b!r}.": True for a, b in labels.items() if a != b}
    return np.array([*map(labels.get, texts)], object)


def _lines(rows: list[Row]) -> str:
    listed = ", ".join(map(str, sorted(row.line for row in rows)[:10]))
    return f"line{'s' * (len(rows) > 1)} {listed}{f' and {len(rows) - 10} more' * (len(rows) > 10)}"
