"""A file as rows of cells, and cells as numbers with a decimal point or a decimal comma."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

_DELIMITERS = "\t;,| "  # the earlier one wins a tie
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 200_000, 200  # reach past any title, and take no time
_BINARY = {
    b"PK\x03\x04": "a workbook (.xlsx, .ods) or another zip archive; save the sheet as 'CSV UTF-8'",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls); save the sheet as 'CSV UTF-8'",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"\x93NUMPY": "a NumPy array; write it as text with numpy.savetxt",
    b"PAR1\x15": "a Parquet file; convert it with pandas.read_parquet and to_csv",
    b"\x89HDF": "an HDF5 or netCDF file; export the table as CSV",
    b"MATLAB ": "a MATLAB file; export the table as CSV with writematrix",
    b"%PDF-": "a PDF document; export the table as CSV from its source",
    (b"\x80\x04", b"\x80\x05"): "a Python pickle; load it and write the table as CSV",
}
_MISSING = {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "?", "--"}
_NO_NUMBER = {"none", "-", "inf", "-inf", "infinity"}  # these may still name a class
_NUMERAL = re.compile(
    r"(?!\d\d?\.\d\d?\.\d\d(\d\d)?$|\d{4}\.\d\d\.\d\d$)"  # no date
    r"[-+(]?[$€£]? ?-?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?( ?[%$€£)-]| [^\W\d]\S{0,4})?"
)


class Row(NamedTuple):
    """Cells without stray spaces, up to the last filled one. `length` counts the empty ones too."""

    line: int
    cells: list[str]
    length: int

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def has_numbers(self) -> bool:
        return any(map(is_numeral, self.cells))


def read_text(path: Path, encoding: str) -> str:
    """The text, or an error that says what the file is instead."""
    data = path.read_bytes()
    for signature, kind in _BINARY.items():
        if data.startswith(signature):  # type: ignore[arg-type]
            raise ValueError(f"this is not delimited text, but {kind}")
    try:
        if "\0" not in (text := io.TextIOWrapper(io.BytesIO(data), encoding).read()):
            return unicodedata.normalize("NFC", text).replace("\N{MINUS SIGN}", "-")
    except LookupError:
        raise ValueError(f"encoding must name one, such as cp1252, got {encoding!r}") from None
    except UnicodeError:
        pass
    raise ValueError(
        f"this is a binary file, or text in another encoding than {encoding.removesuffix('-sig')}; "
        "save it as 'CSV UTF-8', or name its encoding (--encoding), such as cp1252 or utf-16"
    )


def split(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() if "\t" in cell else " ".join(cell.split()) for cell in raw]
            spans_lines = strict and reader.line_num > line
            if spans_lines and any("\n" in cell and cell.count(delimiter) > 1 for cell in raw):
                raise csv.Error("a quotation mark is not closed")
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells, len(raw))
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(f"line {line}: {error}") from None


def find_delimiter(text: str) -> str:
    """The one that Excel's sep= line names, or else the one that leaves most digits in numbers."""
    if named := re.match(r'"?sep=(.)"?\n', text):
        return named[1]
    sample = re.sub(r"(?m)^(# |[A-Za-z ]+: ).*", "", text[:_SAMPLE_CHARACTERS])  # no captions

    def score(delimiter: str) -> tuple[int, int]:
        rows = islice(split(sample, delimiter, strict=False), _SAMPLE_ROWS)
        parted, digits = [row.cells for row in rows if len(row.cells) > 1], 0
        for cells in parted:
            valid = [c for c in cells if c[-1:] != "," and not math.isnan(parse_either(c))]
            if delimiter == " " and re.search("[\t;,|]", "".join({*cells} - {*valid})):
                continue  # spaces also stand in the text of files with other delimiters
            # Between commas, "1 350" is rather the halves of two numbers with decimal commas.
            digits += sum(
                sum(map(str.isdigit, c)) for c in valid if delimiter != "," or " " not in c
            )
        return digits, -1 if delimiter == " " else len(parted)

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS if delimiter in sample}
    return max((d for d in scores if scores[d] > (0, 0)), key=scores.__getitem__, default=",")


def is_numeral(cell: str) -> bool:
    """Whether a cell is meant as a number, even if it is no valid one, like 5% or 1.2.3."""
    return bool(_NUMERAL.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says so, as #DIV/0! does. Na is sodium."""
    return (cell.lower() in _MISSING and cell != "Na") or bool(re.match(r"#.*([!?]|N/A)$", cell))


def is_word(cell: str) -> bool:
    return not (is_numeral(cell) or is_missing(cell) or cell.lower() in _NO_NUMBER)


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


def decimal_mark(cells: Iterable[tuple[int, str]], delimiter: str) -> str:
    """The mark of the first number that can be read in one way only. Cells come with their line."""
    doubtful = ""
    for line, cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if not math.isnan(parse(cell, mark))]
            if len(marks) == 1:
                return marks[0]
            if marks and not doubtful and ("," in cell or delimiter == ";"):
                doubtful = f"line {line}: {cell!r} may have a decimal mark or a thousands separator"
    if doubtful:
        raise ValueError(f"{doubtful}, and no other number tells which; give the mark (--decimal)")
    return "."
