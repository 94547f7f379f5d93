"""A file as rows of cells, and cells as numbers with a decimal point or a decimal comma."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, starmap
from pathlib import Path

import numpy as np

from sparsekrylov import memory
from sparsekrylov.tables.rows import NUMERAL, Row, Rows

_DELIMITERS = "\t;,| "  # the earlier one wins a tie
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 200_000, 200  # reach past any title, and take no time
_OTHER_FORMATS = (".gz", ".zip", ".npy", ".npz", ".parquet", ".h5", ".nc", ".mat", ".pdf", ".pkl")
MISSING = re.compile(r"(?!Na$)(?i:|n[/.]?a\.?|nan|<na>|null|\?|--|#.*([!?]|N/A))")  # Na: sodium


def read_rows(path: Path, delimiter: str | None, encoding: str) -> tuple[Rows, str]:
    """The rows of a text file that are not empty, and its delimiter."""
    if delimiter is not None and len(delimiter) != 1:
        raise ValueError(f"delimiter must be one character, got {delimiter!r}")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"a {path.suffix} file is neither text nor a workbook; save it as CSV")
    try:
        text = normal(path.read_text(encoding))
        if "\0" in text:
            raise UnicodeError
    except LookupError:
        raise ValueError(f"encoding must name one, such as cp1252, got {encoding!r}") from None
    except UnicodeError:
        raise ValueError(
            f"this is a binary file, or text in another encoding than {encoding}; save it as "
            "'CSV UTF-8' or .xlsx, or name its encoding (--encoding), such as cp1252 or utf-16"
        ) from None
    delimiter = delimiter or _find_delimiter(text)
    codes = np.frombuffer(text.encode(), np.uint8)  # counting these is faster than `str.count`
    cells, rows = (np.count_nonzero(codes == x.encode()[-1]) for x in (delimiter, "\n"))
    memory.require(7.0 * len(text) + 80 * cells + 330 * rows, f"reading {path}")
    if '"' in text or delimiter not in _DELIMITERS.strip(" "):
        return Rows.of_cells(_split(text, delimiter)), delimiter
    lines = text.split("\n")
    return Rows.of_texts(lines, delimiter, np.arange(1, len(lines) + 1)), delimiter


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells. Those may be quoted, and a run of spaces is one delimiter."""
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for raw in reader:
            if reader.line_num > line and any("\n" in c and c.count(delimiter) > 1 for c in raw):
                raise csv.Error("a quotation mark is not closed")
            yield line, raw
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None


def _find_delimiter(text: str) -> str:
    """The one that leaves most digits in numbers. Titles and comments have no say."""
    sample = text[:_SAMPLE_CHARACTERS]
    if not any(x in sample for x in _DELIMITERS if x != ","):
        return ","
    sample = re.sub(r"(?m)^(# |[A-Za-z ]+: ).*|\A[A-Za-z].*(?=\n.)", "", sample)
    digits = dict.fromkeys(_DELIMITERS, 0)
    for delimiter in filter(sample.__contains__, digits):
        with suppress(ValueError):  # a wrong delimiter may leave a quotation open
            for row in starmap(Row.of, islice(_split(sample, delimiter), _SAMPLE_ROWS)):
                # Between commas, "1 350" is rather the halves of two numbers with decimal commas.
                whole = [
                    c for c in row.cells if c[-1:] != "," and not (delimiter == "," and " " in c)
                ]
                numbers = [cell for cell in whole if not math.isnan(parse_either(cell))]
                rest = "".join({*row.cells} - {*numbers})
                if len(row.cells) > 1 and not (delimiter == " " and re.search("[\t;,|]", rest)):
                    digits[delimiter] += sum(map(str.isdigit, "".join(numbers)))
    return max(digits, key=digits.__getitem__) if any(digits.values()) else ","


def normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{MINUS SIGN}", "-")


def is_word(cell: str) -> bool:
    no_value = MISSING.fullmatch(cell) or cell.lower() in ("none", "-", "inf", "-inf", "infinity")
    return not (no_value or NUMERAL.fullmatch(cell))


def parse(cell: str, decimal: str) -> float:
    """NaN unless the cell is a finite number. Digits may be grouped in threes."""
    other = "," if decimal == "." else "."
    if other in cell or " " in cell or "'" in cell:
        if not re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{other}' ]\d{{3}})+([{decimal}]\d*)?", cell):
            return math.nan
        cell = re.sub(f"[{other}' ]", "", cell)
    try:
        value = float(cell if decimal == "." else cell.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in cell else math.nan


def parse_either(cell: str) -> float:
    return parse(cell, ",") if math.isnan(value := parse(cell, ".")) else value


def decimal_mark(rows: Rows, columns: Iterable[int], delimiter: str) -> str:
    """The mark of the first number that can be read in one way only."""
    doubtful, comma = "", "." if rows.separator == "," else ","
    marked = (rows[k] for k, text in enumerate(rows.texts) if "." in text or comma in text)
    for line, cell in ((row.line, row.cell(k)) for row in marked for k in columns):
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if not math.isnan(parse(cell, mark))]
            if len(marks) == 1:
                return marks[0]
            if marks and not doubtful and ("," in cell or delimiter == ";"):
                doubtful = f"line {line}: {cell!r} may have a decimal mark or a thousands separator"
    if doubtful:
        raise ValueError(f"{doubtful}, and no other number tells which; give the mark (--decimal)")
    return "."
