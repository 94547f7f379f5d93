"""A sheet of a workbook as rows of cells, through pandas."""

import re
from pathlib import Path
from typing import Any

from sparsekrylov.tables.cells import normal
from sparsekrylov.tables.rows import Rows

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheet(path: Path, sheet: str | None, decimal: str, notes: dict[str, bool]) -> Rows:
    """The rows that are not empty, of the first sheet unless one is named."""
    import pandas as pd

    def text(value: Any) -> str:
        """A number gets a fourth decimal where, like 1.234, it could be taken for a thousand."""
        if not isinstance(value, float):
            return normal(str(value))
        return re.sub(r"\.\d{3}$", r"\g<0>0", str(value)).replace(".", decimal)

    try:
        with pd.ExcelFile(path) as book:
            names = book.sheet_names
            which = sheet if sheet in names else 0
            frame = pd.read_excel(book, which, header=None, dtype=object, na_filter=False)
    except Exception as error:  # each format's reader has errors of its own
        raise ValueError(f"pandas cannot open this workbook ({error}); save it as CSV") from None
    if sheet is not None and sheet not in names:
        raise ValueError(f"sheet must be one of {names}, got {sheet!r}")
    if sheet is None and len(names) > 1:
        notes[f"Only the first of the sheets {names} was read; choose with --sheet."] = True
    return Rows.of_cells((line, [*map(text, raw)]) for line, raw in enumerate(frame.to_numpy(), 1))
