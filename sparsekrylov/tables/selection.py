"""The rows and columns of a table that the options ask for."""

import difflib
import re
from itertools import filterfalse, islice
from statistics import mode
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.tables import cells
from sparsekrylov.tables.cells import is_word
from sparsekrylov.tables.columns import Notes, find_label
from sparsekrylov.tables.rows import NUMERAL, Rows

_TEXT_SAMPLE = 200  # filled cells that tell a column of text from one of numbers
_LAST_ROWS = 10  # where a spreadsheet's totals stand
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|mean|average|avg|median|variance|std?\.? ?dev|std|min"
    r"|standard (deviation|error)|minimum|maximum)[.:]?"
)


def choose_rows(table: Rows, wanted: Any, width: int) -> np.ndarray:
    """The indices of the wanted rows, each of which must fit the table."""
    if isinstance(wanted, int | np.integer):
        raise ValueError(f"rows must be a slice or a list, such as slice({wanted}) or [{wanted}]")
    every = indices = np.arange(len(table))
    if wanted is not None:
        indices = every[wanted] if isinstance(wanted, slice) else wanted
        indices = arguments.integers(indices, "rows", 0).ravel()
        if not 0 < len(indices) == len(np.intersect1d(indices, every)):
            raise ValueError(f"rows must be some of the table's {len(table)} rows, each named once")
    filled, length = table.filled[indices], table.lengths[indices]
    unfit = (filled > width) | (length < width)
    if (filled < width).any() and width < (usual := mode(table.lengths.tolist())):
        unfit |= (filled < width) & (length != usual)
    if unfit.any():
        row = table[indices[unfit][0]]
        raise ValueError(
            f"line {row.line} has {len(row.cells)} cells, but the table has {width} columns; "
            "a delimiter may be missing or extra. Mend it, or choose other rows (--rows)"
        )
    for row in table.between(-_LAST_ROWS, None) if wanted is None else ():
        name = next(filter(None, row.cells))
        if _SUMMARY.fullmatch(name) and sum(name in other.cells for other in table) == 1:
            raise ValueError(f"line {row.line} looks like a summary; choose the rows (--rows)")
    return indices


def choose_columns(
    header: list[str], table: Rows, features: Any, exclude: Any, label: Any, notes: Notes
) -> tuple[list[int], int | None]:
    """The named features, or else the columns of numbers, and a label that is named or text."""
    names = [name or f"column {k + 1}" for k, name in enumerate(header)]
    free = sorted({*range(len(names))} - {*_find(exclude, names)})
    every = features is None or [*features] == ["*"]
    used = [] if every else [k for k in _find(features, names) if k in free]
    others = {k: header[k] for k in free if k not in used}
    texts = {k: table.column(k) for k in others if _is_text(table, k)}
    target = find_label(others, texts, notes) if label is True else None
    if label not in (True, False, None):
        target, *more = _find([label], names)
        if more or target in used:
            raise ValueError(f"label must be one column, and not both label and feature: {label!r}")
    for k in (k for k in texts if every and k != target):
        reason = "holds text" if any(texts[k]) else "is empty"
        notes[f"The column {names[k]!r} {reason}, and is no feature (--features)."] = True
    return [k for k in free if k != target and k not in texts] if every else used, target


def _find(wanted: Any, names: list[str]) -> list[int]:
    """The positions of columns, from a name, a list of names, or names joined by commas."""
    found = []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        if not isinstance(name, str):
            raise TypeError(f"a column must be given by its name, got {name!r}")
        name = " ".join(cells.normal(name).split())
        matches = [k for k, own in enumerate(names) if own.lower() == name.lower()]
        matches = [k for k in matches if names[k] == name] or matches
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are called {name!r}; rename them")
        if not matches and "," not in name:
            near = difflib.get_close_matches(name, names, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"there are {names}"
            raise ValueError(f"no column is called {name!r}; {hint}")
        found += matches or _find(name.split(","), names)
    if len({*found}) < len(found):
        raise ValueError(f"a column is chosen twice in {wanted!r}")
    return found


def _is_text(rows: Rows, column: int) -> bool:
    """Whether it is empty, or has more words than numbers."""
    filled = filter(None, (row.cell(column) for row in rows))
    sample = [*islice(filled, _TEXT_SAMPLE // 2)]
    if others := [*filterfalse(NUMERAL.fullmatch, sample)]:  # else the other half cannot outvote it
        sample += (more := [*islice(filled, _TEXT_SAMPLE // 2)])
        others += filterfalse(NUMERAL.fullmatch, more)
    return not sample or sum(map(is_word, others)) > len(sample) - len(others)
