"""Cells as numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable

_MISSING = {"na", "n/a", "n.a.", "nan", "<na>", "null", "?", "--"}
_NO_NUMBER = {"none", "-", "inf", "-inf", "infinity"}  # they may still name a class
_NUMERAL = re.compile(
    r"[-+(]?[$€£]? ?-?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?(?: ?[%$€£)-]| [^\W\d]\S{0,4})?"
)
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2}(\d\d)?|\d{4}\.\d\d\.\d\d")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: ".", other: "", "'": "", " ": ""}) for mark, other in (".,", ",.")
}


def is_numeral(cell: str) -> bool:
    """Whether a cell is meant as a number, even if it is no valid one, like 5% or 1.2.3."""
    return bool(_NUMERAL.fullmatch(cell)) and not _DATE.fullmatch(cell)


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a number or the mark of a missing one."""
    return not (is_numeral(cell) or is_missing(cell) or cell.lower() in _NO_NUMBER)


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says so. Na is sodium."""
    spreadsheet_error = cell.startswith("#") and cell.endswith(("!", "?", "N/A"))
    return not cell or (cell.lower() in _MISSING and cell != "Na") or spreadsheet_error


def parse_either(cell: str) -> float:
    """With a decimal point if that gives a number, and else with a comma."""
    return parse(cell, ",") if math.isnan(value := parse(cell, ".")) else value


def parse(cell: str, decimal: str) -> float:
    """NaN unless the cell is a finite number. Digits may be grouped in threes."""
    try:
        value = float(cell) if decimal == "." and "_" not in cell else _grouped(cell, decimal)
    except ValueError:
        value = _grouped(cell, decimal)
    return value if math.isfinite(value) else math.nan


def _grouped(cell: str, decimal: str) -> float:
    return float(cell.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(cell) else math.nan


def decimal_mark(cells: Iterable[tuple[int, str]], delimiter: str) -> str:
    """The mark that the first telling cell shows. Cells come with their line numbers."""
    doubtful = None
    for line, cell in cells:
        if "." not in cell and "," not in cell:
            continue
        marks = [mark for mark in ".," if not math.isnan(parse(cell, mark))]
        if len(marks) == 1:
            return marks[0]
        if marks and not doubtful and ("," in cell or delimiter == ";"):
            doubtful = line, cell
    if doubtful:
        raise ValueError(
            f"line {doubtful[0]}: {doubtful[1]!r} may have a decimal mark or a thousands "
            "separator, and no other number tells which; give the decimal mark (--decimal)"
        )
    return "."


def groupings(cells: Iterable[tuple[int, str]], decimal: str) -> list[str]:
    """A note on the first cell, if any, that would be a fraction under the other decimal mark."""
    for line, cell in cells:
        if decimal not in cell and _AMBIGUOUS.fullmatch(cell):
            value = parse(cell, decimal)
            return [
                f"{cell!r} on line {line} is read as {value:g}: the decimal mark is {decimal!r}."
            ]
    return []
