"""Results as CSV that a spreadsheet opens without changing them."""

import re
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparsekrylov.tables.workbooks import SUFFIXES

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_SAFE = re.compile(
    rf"0|[1-9]\d{{0,10}}|(?!(true|false)$|({MONTHS})[a-z]*\W*\d)[^\W\d].*|",
    re.IGNORECASE | re.DOTALL,
)


def write_table(path: str | PathLike[str], frame: "DataFrame") -> None:
    """Write a DataFrame as CSV, with its index if that has a name. A failure keeps the old file.

    Text that a spreadsheet would take for a formula, a date or a number that it shows otherwise,
    such as =A1, 3/4 or 007, gets an apostrophe in front.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() in SUFFIXES:
        raise ValueError(f"tables are written as CSV, so path must not name a workbook: {path}")
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=_as_text)
    text = frame.apply(_cells)
    partial = path.with_name(f".{path.name}.partial")
    try:
        text.to_csv(partial, index=False, encoding="utf-8-sig")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _cells(column: "Series") -> "Series":
    if column.dtype == float:
        return column.astype(object)  # Python writes the same digits as NumPy, in less time
    return column if column.dtype.kind in "biufc" else column.map(_as_text)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and not _SAFE.fullmatch(cell) else cell
