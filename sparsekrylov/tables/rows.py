"""The lines of a file as rows of cells: the delimiter, and comments."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sparsekrylov.tables.numbers import is_numeral, is_word, parse_either

_DELIMITERS = "\t;,| "  # the earlier one wins a tie


class Row(NamedTuple):
    """Cells without stray spaces, up to the last filled one. `length` counts the empty ones too."""

    line: int
    cells: list[str]
    length: int

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def is_text(self) -> bool:
        """Without numbers, and with more words than marks such as NA."""
        if any(map(is_numeral, self.cells)):
            return False
        return 2 * sum(map(is_word, self.cells)) > sum(map(bool, self.cells))


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def find_delimiter(text: str) -> str:
    """The one that Excel's sep= line names, or else the one that leaves most digits in numbers."""
    if named := re.match(r'"?sep=(.)"?\r?\n', text):
        return named[1]
    sample = re.sub(r"(?m)^(# |[A-Za-z ]+: ).*", "", text[:200_000])  # comments and captions

    def score(delimiter: str) -> tuple[int, int]:
        rows = islice(split(sample, delimiter, strict=False), 200)
        parted = [row.cells for row in rows if len(row.cells) > 1]
        if delimiter == " ":  # spaces also stand in the text of other files
            return sum(_digits(row, " ") for row in parted if not any(map(_is_joined, row))), -1
        return sum(_digits(row, delimiter) for row in parted), len(parted)

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS if delimiter in sample}
    best = max(scores, key=scores.__getitem__, default=",")
    return best if scores and scores[best] > (0, 0) else ","


def _digits(cells: list[str], delimiter: str) -> int:
    """In valid numbers. Between commas, 1 350 is rather the halves of two with decimal commas."""
    numbers = (
        cell for cell in cells if _is_number(cell) and not (delimiter == "," and " " in cell)
    )
    return sum(map(str.isdigit, "".join(numbers)))


def _is_number(cell: str) -> bool:
    return not (cell.endswith(",") or math.isnan(parse_either(cell)))


def _is_joined(cell: str) -> bool:
    return any(mark in cell for mark in _DELIMITERS[:-1]) and not _is_number(cell)


def split(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() if "\t" in cell else " ".join(cell.split()) for cell in raw]
            if (
                strict
                and reader.line_num > line
                and any(c.count(delimiter) > 1 for c in raw if "\n" in c or "\r" in c)
            ):
                raise csv.Error("a quotation mark is not closed")
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells, len(raw))
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(f"line {line}: {error}") from None


def find_comments(rows: list[Row], delimiter: str) -> list[Row]:
    """Lines that start with # and a space, or with # and text but are unlike their neighbours."""

    def is_comment(k: int) -> bool:
        first = rows[k].cells[0]
        if first.startswith(("# ", "#\t", "##")):
            return bool(first.strip("#")) or len(rows[k].cells) == 1 or delimiter == " "
        if len(rows[k].cells) == 1:
            return is_word(first) and not first[1:2].isdigit()
        if first == "#":
            return delimiter == " "
        near = rows[max(k - 1, 0) : k] + rows[k + 1 : k + 2]
        return (
            first[1].isalpha() and is_word(first) and all(r.length != rows[k].length for r in near)
        )

    return [row for k, row in enumerate(rows) if row.cells[0].startswith("#") and is_comment(k)]
