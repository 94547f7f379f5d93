"""Where the tables of a file are: delimiter, titles, headers and rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from sparsekrylov.tables.numbers import is_numeral, is_word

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
        return all(is_word(cell) for cell in self.cells if cell)


@dataclass
class Section:
    """One table. `skipped` are the lines of text that stand between its rows or under them."""

    titles: list[Row]
    header: Row | None
    rows: list[Row] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)

    def names(self) -> list[str]:
        if self.header:
            return [name or f"column {k + 1}" for k, name in enumerate(self.header.cells)]
        return [str(k + 1) for k in range(_usual_width(self.rows[:30]))]


def find_delimiter(text: str) -> str:
    """The one that Excel's sep= line names, or else the one that yields the most numbers."""
    if named := re.match(r'"?sep=(.)"?\r?\n', text):
        return named[1]

    def numbers(delimiter: str) -> int:
        rows = islice(split(text[:200_000], delimiter, strict=False), 200)
        return sum(sum(map(is_numeral, row.cells)) for row in rows)

    counts = {delimiter: numbers(delimiter) for delimiter in _DELIMITERS}
    best = max(_DELIMITERS[:-1], key=counts.__getitem__)
    if counts[" "] > counts[best] and not any(mark in text[-2000:] for mark in "\t;,|"):
        return " "
    return best if best in text else ","


def split(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [" ".join(cell.split()) for cell in raw]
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


def find_sections(rows: list[Row], header: bool | None) -> list[Section]:
    """A title or an empty line, followed by a header, starts a new table."""
    first, start = _first_section(rows, header)
    sections, pending = [first], []
    for previous, row in pairwise([rows[start], *rows[start:]]):
        if row.is_text or _repeats(row, sections[-1].header):
            pending.append((row, row.line > previous.line + 1))
            continue
        if pending:
            texts, last = [text for text, _ in pending], sections[-1].header
            apart = len(texts) > 1 or pending[0][1]
            if apart and len(texts[-1].cells) >= max(len(row.cells), 2):
                titled = len(texts) > 1
                if titled or not _repeats(texts[-1], last):
                    sections.append(Section(texts[:-1], texts[-1]))
                    pending = []
            _settle(sections[-1], pending, at_end=False)
        sections[-1].rows.append(row)
        pending = []
    _settle(sections[-1], pending, at_end=True)
    return sections


def _settle(section: Section, texts: list[tuple[Row, bool]], at_end: bool) -> None:
    """Comments, repeated headers and a footer set apart are skipped. Other text is a bad row."""
    footer = False
    for row, apart in texts:
        footer = footer or (at_end and (apart or row.length == 1 < section.rows[-1].length))
        harmless = footer or row.cells[0].startswith("#") or _repeats(row, section.header)
        (section.skipped if harmless else section.rows).append(row)


def _repeats(row: Row, header: Row | None) -> bool:
    return header is not None and row.cells == header.cells and not all(map(is_numeral, row.cells))


def _first_section(rows: list[Row], header: bool | None) -> tuple[Section, int]:
    """The first table without its rows, and where they start."""
    numerical = _first_numbers(rows)
    if not numerical:
        raise ValueError("no row holds a number" if rows else "the file is empty")
    width = _usual_width(numerical)
    full = [row for row in numerical if len(row.cells) >= width]
    body = rows.index(full[0])
    if header is False:
        wide = (k for k in range(body) if len(rows[k].cells) > max(width / 2, 1))
        start = next(wide, body)
        return Section(rows[:start], None), start
    names = [k for k in range(body) if len(rows[k].cells) >= width and rows[k].is_text]
    if names:
        top = names[-1]
        above, own = rows[top - 1], rows[top]
        if top - 1 in names and above.line + 1 == own.line and 1 < width == len(above.cells):
            raise ValueError(
                f"lines {above.line} and {own.line} both look like the header, or one holds "
                "units; remove one, or set a title apart with an empty line"
            )
    elif header or _names_numbers(full):
        top = body
    else:
        _check_is_data(rows[:body], full[0], width)
        return Section(rows[:body], None), body
    if top + 1 == len(rows):
        raise ValueError(f"no row follows the header on line {rows[top].line}")
    return Section(rows[:top], rows[top]), top + 1


def _first_numbers(rows: list[Row]) -> list[Row]:
    """Some rows with numbers from the first table. Titles and notes above it may have them too."""
    found: list[Row] = []
    for row, after in zip(rows, [*rows[1:], None], strict=False):
        if any(map(is_numeral, row.cells)):
            wordy = sum(map(is_word, row.cells)) > len(row.cells) / 2
            if found or not (wordy and after and after.is_text):
                found.append(row)
        elif row.is_text and len(found) > 1 and _usual_width(found) > 2:
            break
        if len(found) == 30:
            break
    return found


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _names_numbers(rows: list[Row]) -> bool:
    """Whether the first row has text, or an empty corner, above a column of numbers."""
    return len(rows) > 1 and any(
        (is_word(cell) or not (cell or k)) and all(is_numeral(row.cell(k)) for row in rows[1:])
        for k, cell in enumerate(rows[0].cells)
    )


def _check_is_data(above: list[Row], first: Row, width: int) -> None:
    if above and (len(above[-1].cells) > 1 or width == 2):
        raise ValueError(
            f"line {above[-1].line} has {len(above[-1].cells)} cells, too few to be the header of "
            f"line {first.line} with {len(first.cells)}; a name is missing, or commas are both "
            "delimiters and decimal marks (--delimiter, --no-header)"
        )
    counts = [int(cell) for cell in first.cells if cell.isdecimal()]
    rising = all(a < b for a, b in pairwise(counts))
    if rising and len(counts) == sum(map(is_numeral, first.cells)):
        raise ValueError(
            f"the rising whole numbers on line {first.line} may be names or data; "
            "say whether there is a header (--header, --no-header)"
        )
