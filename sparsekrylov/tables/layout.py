"""Where the tables of a file are: a header is a line without numbers above a row of numbers."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise
from statistics import mode
from typing import NamedTuple

import numpy as np

from sparsekrylov.tables.cells import is_word, parse_either
from sparsekrylov.tables.rows import NUMERAL, Row, Rows

_CAPTION = re.compile(r"[^\W\d][\w ]*:( |$)")  # Source: UCI, 2019
_USUAL_NAMES = ("name", "id", "sample", "label", "class", "target", "kind", "type")
_SAMPLE = 30  # rows that a line is compared with: enough to show the range of each column
_FAR = 3  # ranges of a column: data lie that far outside it too rarely to do so in every column
_CHANCE = 4  # so many rows may still fall into a pattern by chance


class Section(NamedTuple):
    """One table. `skipped` are the comments, repeated headers and footers among its rows."""

    titles: list[Row]
    header: Row | None
    rows: Rows
    skipped: list[Row]


class _Outline(NamedTuple):
    """A `Section` that lacks the middle of each long stretch of ordinary rows."""

    titles: list[Row]
    header: Row | None
    rows: list[Row]
    skipped: list[Row]


def find_sections(lines: Rows, delimiter: str, header: bool | None) -> list[Section]:
    """The tables of a file. `header` says whether the first has one, if the user knows."""
    ordinary, kept = _are_ordinary(lines), np.ones(len(lines), bool)
    for k in np.flatnonzero(~ordinary).tolist():
        kept[k] = not _is_comment(lines[k], delimiter)
    rows, start = lines.take(kept), int(kept.argmax()) if kept.any() else 0
    if not any(row.has_numbers for row in rows):
        raise ValueError("no row holds a number" if rows else "the file is empty, or all comments")
    first, above = rows[0], lines[start - 1]
    names = [cell for cell in (above.cells[0].lstrip("# "), *above.cells[1:]) if cell]
    commented = above.line < first.line and 1 < len(names) == len(first.cells)
    if header is not False and commented and first.has_numbers and all(map(is_word, names)):
        kept[start - 1] = True  # numpy.savetxt writes its header as a comment
        rows = lines.take(kept).with_first(names)
    elif header is not False and delimiter in " \t" and _has_unnamed_index(rows):
        rows = rows.with_first(["", *first.cells])
    if header is None and delimiter == "," and _may_be_one_column(rows.between(0, _SAMPLE)):
        raise ValueError("the commas may be decimal marks (--delimiter ';'), or not (--no-header)")
    sections = _divide(rows, ordinary[kept], header)
    for comment in lines.take(~kept):
        earlier = [each for each in sections if (each.header or each.rows[0]).line < comment.line]
        (earlier[-1].skipped if earlier else sections[0].titles).append(comment)
    return sections


def usual_width(rows: Iterable[Row]) -> int:
    return mode(sorted((len(row.cells) for row in islice(rows, _SAMPLE)), reverse=True))


def _are_ordinary(rows: Rows) -> np.ndarray:
    """Which rows surely hold a number, and are neither a comment nor a caption."""
    mark, point = re.escape(rows.separator), "[.]" if rows.separator == "," else "[.,]"
    number = rf" *+-?+[0-9]++{point}?+[0-9]*+(?:[eE][-+]?+[0-9]++)?+ *+(?:{mark}|\Z)"
    no_remark = rf"(?! *+[\s#])(?:[^{mark}:]*+{mark}|(?= *+[0-9])[^{mark}]*+{mark})"
    return rows.matching(rf"{number}|{no_remark}(?:[^{mark}]*+{mark})*?{number}")


def _divide(rows: Rows, ordinary: np.ndarray, header: bool | None) -> list[Section]:
    """A header under a title or an empty line starts a new table. Other text is a bad row.

    An ordinary row right below another only continues its table, so most need no look.
    """
    top, named = _find_start(rows, header)
    if named and rows[top].has_numbers:  # then its repeats look ordinary too
        ordinary = ordinary & (np.array(rows.column(0), object) != rows[top].cells[0])
    continues = np.append(False, ordinary[1:] & ordinary[:-1] & (np.diff(rows.lines) == 1))
    continues[: top + named + 1] = False
    # Where a stretch starts and ends, its rows are compared with others.
    near_an_end = np.convolve(~np.append(continues, False), np.ones(_SAMPLE + 1))[1 : len(rows) + 1]
    table, texts = _Outline(rows.between(0, top), rows[top] if named else None, [], []), list[Row]()
    sections = [table]
    for k in np.flatnonzero(near_an_end)[top + named :].tolist():
        row = rows[k]
        if continues[k]:
            table.rows.append(row)
            continue
        names = table.header.cells if table.header else []
        repeated = row.cells == names and not all(map(NUMERAL.fullmatch, names))
        caption = _CAPTION.match(row.cells[0]) and ":" not in (table.rows or [row])[0].cells[0]
        if repeated or caption or not row.has_numbers:
            texts.append(row)
            continue
        apart = table.rows and (texts or [row])[0].line > table.rows[-1].line + 1
        other = (
            texts
            and texts[0].cells != names
            and (apart or len(row.cells) > usual_width(table.rows or [row]))
        )
        if table.rows and (other or len(texts) > 1) and _is_header(texts[-1], row):
            sections.append(table := _Outline(texts[:-1], texts[-1], [], []))
            texts = []
        for text in texts:
            (table.skipped if text.cells == names else table.rows).append(text)
        may_start = header is None and (apart or not table.rows) and is_word(row.cells[0])
        if may_start and all(_oddities(rows.between(k, k + _SAMPLE))[:2]):  # like country,2019,2020
            raise _names_or_data(row)
        table.rows.append(row)
        texts = []
    if not table.rows:
        raise ValueError(f"no row of numbers follows the header on line {rows[top].line}")
    last = table.rows[-1]
    footer = texts and (texts[0].line > last.line + 1 or len(texts[0].cells) == 1 < len(last.cells))
    (table.skipped if footer else table.rows).extend(texts)
    return [_filled_in(each, rows) for each in sections]


def _filled_in(table: _Outline, rows: Rows) -> Section:
    inside = (table.rows[0].line <= rows.lines) & (rows.lines <= table.rows[-1].line)
    inside[np.searchsorted(rows.lines, [row.line for row in table.skipped])] = False
    return Section(table.titles, table.header, rows.take(inside), table.skipped)


def _find_start(rows: Rows, header: bool | None) -> tuple[int, bool]:
    """The index of the first line below the titles, and whether that is a header."""
    for k, (row, below) in enumerate(pairwise(rows if header is not False else [])):
        above = rows[k - 1]
        if _is_header(row, below) and all(_is_title(title, row) for title in islice(rows, k)):
            stacked = above.line + 1 == row.line and 1 < len(above.cells) == len(row.cells)
            if stacked and not above.has_numbers and above.cells[0][:1] != "#":
                raise ValueError(
                    f"lines {above.line} and {row.line} both look like the header; remove one"
                )
            return k, True
        if row.has_numbers and not is_word(row.cells[0]) and len(row.cells) > 1:
            break
        if len(row.cells) > 2 and not _is_title(row, row):  # nor a title of any later header
            break
    width = usual_width(row for row in rows if row.has_numbers)
    top = next(k for k, r in enumerate(rows) if len(r.cells) >= width or not is_word(r.cells[0]))
    above = rows[top - 1]
    if all(is_word(cell) and cell[0].isalpha() for cell in rows[top].cells):
        return top, header is not False
    if header is None and above.line + 1 == rows[top].line and (above.cells[1:] or width == 2):
        raise ValueError(
            f"line {above.line} has too few cells to be the header of {width} columns; a name is "
            "missing, or commas are both delimiters and decimal marks (--delimiter, --no-header)"
        )
    if header is None and any(_oddities(rows.between(top, top + _SAMPLE))):
        raise _names_or_data(rows[top])
    return top, bool(header)


def _is_comment(row: Row, delimiter: str) -> bool:
    """It starts with # and a space, or with #word and has no delimiter. #,a,b is a header."""
    first, alone = row.cells[0], len(row.cells) == 1 or delimiter == " "
    return first[:1] == "#" and bool(re.match(r"#[\s#]", first) or (alone and is_word(first)))


def _has_unnamed_index(rows: Rows) -> bool:
    """R's write.table writes one name too few, and starts each row with a number of its own."""
    first = rows[0]
    if first.length == 1 or first.has_numbers or (rows.lengths[1:] != first.length + 1).any():
        return False
    return len({*filter(str.isdecimal, rows.column(0)[1:])}) == len(rows) - 1


def _may_be_one_column(rows: list[Row]) -> bool:
    """Whether all lines are like 26,28, with equally many digits after the comma."""
    rows = [row for row in rows if row.has_numbers or len(row.cells) > 1]
    shapes = {re.sub(r"\d", "0", re.sub(r"^-?\d+,", ",", ",".join(row.cells))) for row in rows}
    return len(shapes) == 1 < len(rows) and bool(re.fullmatch(",0+", shapes.pop()))


def _is_title(row: Row, header: Row) -> bool:
    """Whether it is mostly words, or starts with one and is much narrower than the header."""
    words, size = sum(map(is_word, row.cells)), len(row.cells)
    return 2 * words > size or (is_word(row.cells[0]) and size <= 2 < len(header.cells))


def _is_header(row: Row, below: Row) -> bool:
    """Whether it has no number and a name above one, or is the ",0,1" of pandas."""
    pairs = [*zip(row.cells, below.cells, strict=False)]
    if any(a == b and is_word(a) for a, b in pairs):  # two rows of one class
        return False
    named = not row.has_numbers and any(is_word(a) and NUMERAL.fullmatch(b) for a, b in pairs)
    return (named or row.cells[:3] == ["", "0", "1"]) and len(row.cells) >= len(below.cells)


def _oddities(rows: list[Row]) -> list[bool]:
    """The ways in which the first of some rows may differ from the others, as a header would."""
    values = np.array([[parse_either(r.cell(k)) for k in range(usual_width(rows))] for r in rows])
    numerical = np.isfinite(values[1:]).any(axis=0)
    first, rest = values[0, numerical], values[1:, numerical]
    if not rest.size:
        return [False]
    low, high, steps = np.nanmin(rest, 0), np.nanmax(rest, 0), np.diff(values[:, numerical])
    margin = _FAR * np.where(high > low, high - low, abs(high))
    ordered, many = abs(np.sign(steps).sum(axis=1)) == len(first) - 1, len(rest) > _CHANCE
    even = len(first) > 2 and ordered[0] and np.allclose(steps[0], steps[0, 0])
    return [
        ((first < low - margin) | (first > high + margin)).all(),  # far off in every column
        even or abs(steps[0]).tolist() == [1],  # in even steps, as years or wavelengths are
        len(first) > _CHANCE and ordered[0] and not ordered[1:].any(),  # alone in order
        many
        and len({*first}) == len(first)
        and not (first % 1).any()
        and (rest % 1).all(),  # whole numbers
        np.isnan(first).any(),  # a gap or a word above numbers
        any(cell.lower() in _USUAL_NAMES for cell in rows[0].cells),
    ]


def _names_or_data(row: Row) -> ValueError:
    return ValueError(
        f"line {row.line} may be names or data, as it is unlike the rows below; say whether the "
        "table's first line is a header (--header, --no-header)"
    )
