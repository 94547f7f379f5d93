"""The columns of a file that are asked for by name, and those that hold text."""

import difflib
import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from sparsekrylov.tables import cells
from sparsekrylov.tables.cells import Row
from sparsekrylov.tables.columns import LABEL_NAMES, find_features
from sparsekrylov.tables.writing import MONTHS

_TEXT_SAMPLE = 200  # filled cells that tell a column of text from one of numbers
_DATE = re.compile(
    rf"\d+[-/.]\d+[-/.]\d+|\d+:\d\d|\d{{4}}[-/]\d\d$|\d+\W+({MONTHS})|({MONTHS})[a-z]*\W+\d",
    re.IGNORECASE,
)
_REMEDIES = (
    "leave it out (--exclude '{name}'), or name the features (--features, where '*' takes all)",
    "say that it is (--label '{name}'), or that it is a feature (--no-label)",
)


def choose_columns(
    header: list[str], table: list[Row], rows: list[Row], features: Any, exclude: Any, label: Any
) -> tuple[list[int], int | None, list[str], list[str]]:
    """The features and the label for these `rows` of a `table`, with warnings and plain notes."""
    names = [name or f"column {k + 1}" for k, name in enumerate(header)]
    doubts, notes = list[str](), list[str]()
    free = sorted({*range(len(names))} - {*_find(exclude, names)})
    every = features is None or [*features] == ["*"]
    used = [] if every else [k for k in _find(features, names) if k in free]
    target = _label(label, names, sorted({*free} - {*used}), rows, doubts, notes)
    if every:
        used = [k for k in free if k != target and _holds_numbers(rows, k, names[k], doubts)]

    @cache
    def numbers(k: int) -> np.ndarray:
        """Of the whole table, so that a choice of rows does not change the features."""
        values = np.array([cells.parse_either(row.cell(k)) for row in table])
        return values[~np.isnan(values)]

    if features is None:
        seek = label is True and target is None
        used, found, said = find_features({k: header[k] for k in used}, numbers, seek, _REMEDIES)
        target = found if seek else target
        doubts += [f"{note[:-1]} (--features, --label)." for note in said]
    if not used:
        raise ValueError(f"no column of numbers is left as a feature, among {names}")
    if target in used:
        raise ValueError(f"{names[target]!r} cannot be both a feature and the label")
    return used, target, doubts, notes


def _find(wanted: Any, names: list[str]) -> list[int]:
    """The positions of columns, from a name, a list of names, or names joined by commas."""
    found = []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        if not isinstance(name, str):
            raise TypeError(f"a column must be given by its name, got {name!r}")
        name = " ".join(unicodedata.normalize("NFC", name).split())
        matches = [k for k, own in enumerate(names) if own.lower() == name.lower()]
        matches = [k for k in matches if names[k] == name] or matches
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are called {name!r}; rename them")
        if not matches and "," not in name:
            near = difflib.get_close_matches(name, names, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"there are {names}"
            raise ValueError(f"no column is called {name!r}; {hint}")
        found += matches or _find(name.split(","), names)
    if twice := [k for k, count in Counter(found).items() if count > 1]:
        raise ValueError(f"the column {names[twice[0]]!r} is chosen twice")
    return found


def _label(
    label: Any,
    names: list[str],
    free: list[int],
    rows: list[Row],
    doubts: list[str],
    notes: list[str],
) -> int | None:
    """The column that is asked for, is called label, or is the only one of repeating text."""
    if label is False or label is None:
        return None
    if label is not True:
        if len(found := _find([label], names)) != 1:
            raise ValueError(f"label must name one column, got {label!r}")
        return found[0]
    if len(named := [k for k in free if names[k].lower() in LABEL_NAMES]) > 1:
        raise ValueError(
            f"each of {[names[k] for k in named]} may be the label; choose one (--label)"
        )
    if named or len(found := [k for k in free if _repeats_text(rows, k)]) != 1:
        return named[0] if named else None
    # Truth values may as well be a feature, so they deserve a warning.
    (doubts if rows[0].cell(found[0]).lower() in ("true", "false") else notes).append(
        f"The column {names[found[0]]!r} is taken for the label, "
        "as the only one of repeating text (--label, --no-label)."
    )
    return found[0]


def _is_text(rows: list[Row], column: int) -> bool:
    sample = list(islice(filter(None, (row.cell(column) for row in rows)), _TEXT_SAMPLE))
    return sum(map(cells.is_word, sample)) > sum(map(cells.is_numeral, sample))


def _repeats_text(rows: list[Row], column: int) -> bool:
    if not _is_text(rows, column):
        return False
    counts, half = Counter(row.cell(column).lower() for row in rows), len(rows) / 2
    classes = [cell for cell in counts if not (cells.is_missing(cell) or _DATE.match(cell))]
    return len(classes) <= max(half, 2) and sum(counts[cell] for cell in classes) > half


def _holds_numbers(rows: list[Row], column: int, name: str, doubts: list[str]) -> bool:
    empty = not any(row.cell(column) for row in rows)
    if left_out := empty or _is_text(rows, column):
        reason = "is empty" if empty else "holds text"
        doubts.append(f"The column {name!r} {reason}, and is no feature (--features).")
    return not left_out
