"""Where the tables of a file are, with their titles, headers, comments and footers."""

import re
from dataclasses import dataclass, field
from itertools import islice, pairwise
from statistics import mode

import numpy as np

from sparsekrylov.tables.cells import Row, is_numeral, is_word, parse_either, split

_SAMPLE = 30  # rows that a line is compared with: enough to show the range of each column
_FAR = 3  # ranges of a column: data lie that far outside it too rarely to do so in every column
_CHANCE = 4  # so many numbers or rows may still fall into a pattern by chance
_ASK = "say whether there is a header (--header, --no-header)"


@dataclass
class Section:
    """One table. `skipped` are the comments, repeated headers and footers among its rows."""

    titles: list[Row]
    header: Row | None
    rows: list[Row] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)

    @property
    def start(self) -> Row:
        return self.header or self.rows[0]

    @property
    def width(self) -> int:
        return len(self.header.cells) if self.header else _usual_width(self.rows)

    @property
    def may_be_notes(self) -> bool:
        """Whether it could be a list such as Year,2012 that describes the next table."""
        keys = {row.cells[0] for row in self.rows}
        return self.width <= 2 and len(keys) == len(self.rows) and all(map(is_word, keys))


def find_sections(text: str, delimiter: str, header: bool | None) -> list[Section]:
    """The tables of a file. `header` says whether the first has one, if the user knows."""
    rows, comments = list[Row](), list[Row]()
    for row in split(text, delimiter):
        (comments if _is_comment(row, delimiter) else rows).append(row)
    if not any(row.has_numbers for row in rows):
        raise ValueError("no row holds a number" if rows else "the file is empty, or all comments")
    above = [row for row in comments if row.line < rows[0].line]
    if above and header is not False and is_numeral(rows[0].cells[0]):  # as numpy.savetxt writes
        names = [*filter(None, [above[-1].cells[0].lstrip("# ")]), *above[-1].cells[1:]]
        if 1 < len(names) == len(rows[0].cells) and all(map(is_word, names)):
            rows.insert(0, Row(comments.pop(len(above) - 1).line, names, len(names)))
    if re.match(r'(?:"[^"\n]*".)+(?<=\n)"[^"\n]*".[^"]', text, re.DOTALL) and (
        2 < len(rows[0].cells) + 1 == len(rows[1].cells)  # R's write.table skips the row names
    ):
        rows[0] = Row(rows[0].line, ["", *rows[0].cells], rows[0].length + 1)
    sections = _divide(rows, header)
    for comment in comments:
        earlier = [section for section in sections if section.start.line < comment.line]
        (earlier[-1].skipped if earlier else sections[0].titles).append(comment)
    return sections


def _divide(rows: list[Row], header: bool | None) -> list[Section]:
    """A header under a title or an empty line starts a new table."""
    top, named = _find_start(rows, header)
    sections, texts = [Section(rows[:top], rows[top] if named else None)], list[Row]()
    for k in range(top + named, len(rows)):
        row, last = rows[k], sections[-1]
        apart = bool(last.rows) and (texts[0] if texts else row).line > last.rows[-1].line + 1
        repeated = named and row.cells == last.start.cells and any(map(is_word, row.cells))
        if repeated or not row.has_numbers or ((apart or texts) and _is_caption(row, last)):
            texts.append(row)
            continue
        if texts and last.rows and _is_header(texts[-1], row):
            if len(texts) > 1 or (apart and texts[0].cells != last.start.cells):
                sections.append(Section(texts[:-1], texts[-1]))
                texts = []
            elif len(texts[0].cells) > last.width and last.may_be_notes:
                sections[-1] = Section(
                    [*last.titles, *filter(None, [last.header]), *last.rows], texts.pop()
                )
        if (apart or (named and not last.rows)) and _is_years(rows[k : k + _SAMPLE]):
            raise ValueError(
                f"line {row.line} may be names or data, as its numbers run in even steps; "
                "make it the file's first line (--header), or remove it"
            )
        for stray in texts:  # other text among the rows is a bad row, which the reader reports
            (last.skipped if stray.cells == last.start.cells else last.rows).append(stray)
        sections[-1].rows.append(row)
        texts = []
    last = sections[-1]
    if not last.rows:
        raise ValueError(f"no row of numbers follows the header on line {rows[top].line}")
    footer = texts and (
        texts[0].line > last.rows[-1].line + 1 or len(texts[0].cells) == 1 < last.width
    )
    (last.skipped if footer else last.rows).extend(texts)
    return sections


def _find_start(rows: list[Row], header: bool | None) -> tuple[int, bool]:
    """The index of the first table's first line, and whether that is a header."""
    if header is not False and (top := _find_names(rows)) is not None:
        return top, True
    width = _usual_width(list(islice((row for row in rows if row.has_numbers), _SAMPLE)))
    top = next(k for k, row in enumerate(rows) if len(row.cells) >= width)
    while top and rows[top - 1].has_numbers and not _is_title(rows[top - 1], rows[top]):
        top -= 1  # a first row that lacks values
    first, below = rows[top], rows[top + 1 :]
    numbered = first.cells == ["", *map(str, range(width - 1))]  # by pandas, above its index
    if header is not None or numbered or all(is_word(c) and c[0].isalpha() for c in first.cells):
        return top, header is not False
    above = rows[top - 1]
    if top and above.line + 1 == first.line and (len(above.cells) > 1 or width == 2):
        raise ValueError(
            f"line {above.line} has {len(above.cells)} cells, too few to be the header of {width} "
            "columns; a name is missing, or commas are both delimiters and decimal marks "
            "(--delimiter, --no-header)"
        )
    if below and (reason := _unlike_data(first, below[:_SAMPLE], below)):
        raise ValueError(f"line {first.line} may be names or data, as {reason}; {_ASK}")
    return top, False


def _find_names(rows: list[Row]) -> int | None:
    """The index of the first header that has only titles above it."""
    for k, (row, below) in enumerate(pairwise(rows)):
        if row.has_numbers and not is_word(row.cells[0]) and len(row.cells) > 1:
            break
        if not _is_header(row, below) or any(_is_header(below, r) for r in rows[k + 2 : k + 3]):
            continue
        if not all(_is_title(above, row) for above in rows[:k]):
            break
        above = rows[k - 1]
        stacked = above.line + 1 == row.line and 1 < len(above.cells) == len(row.cells)
        if stacked and not above.has_numbers and above.cells[0][:1] != "#":
            raise ValueError(
                f"lines {above.line} and {row.line} both look like the header, or one holds "
                "units; remove one, or set a title apart with an empty line"
            )
        return k
    return None


def _is_title(row: Row, table: Row) -> bool:
    """Whether it is mostly words, or starts with one and is much narrower than the table."""
    words, size = sum(map(is_word, row.cells)), len(row.cells)
    return 2 * words > size or (is_word(row.cells[0]) and size <= 2 < len(table.cells))


def _is_header(row: Row, below: Row) -> bool:
    """Whether it is wide enough, and has more names than numbers above the numbers below it."""
    over = [row.cell(k) for k, cell in enumerate(below.cells) if is_numeral(cell)]
    names = sum(is_word(c) and not (c[0].isdigit() and row.has_numbers) for c in over)
    same_label = names == 1 and any(is_word(c) and c in below.cells for c in row.cells)
    wide = len(row.cells) >= len(below.cells)
    return wide and names > sum(map(is_numeral, row.cells)) and not same_label


def _unlike_data(first: Row, sample: list[Row], rest: list[Row]) -> str:
    """Why the first line of a table without a plain header does not pass for data, if so."""
    for k in range(_usual_width(sample)):
        if is_numeral(cell := first.cell(k)):
            continue
        if 2 * sum(is_numeral(row.cell(k)) for row in sample) >= len(sample):
            return f"it has {repr(cell) if cell else 'an empty cell'} above numbers"
        column = {row.cell(k) for row in rest}
        usual_name = cell.lower() in ("", "name", "id", "sample", "label", "class", "target")
        if cell not in column and (usual_name or 2 * len(column) <= len(rest)):
            return f"no other row has {cell!r} in that column"
    values = _values([first, *sample])
    steps = np.diff(values)
    ordered = abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    whole = all(map(str.isdecimal, filter(is_numeral, first.cells)))
    alone = values.shape[1] > _CHANCE and not ordered[1:].any()
    if ordered[0] and (whole or alone or _is_even(steps[0])):
        return "its numbers run in order"
    fractions = len(sample) > _CHANCE and (values[1:] % 1 > 0).all()
    if _is_far(values) or (whole and fractions and len({*values[0]}) == values.shape[1]):
        return "its numbers are unlike those below"
    return ""


def _is_years(rows: list[Row]) -> bool:
    """Whether the first row is like country,2019,2020."""
    if not is_word(rows[0].cells[0]):
        return False
    steps = np.diff(_values(rows[:1])[0])
    return (_is_even(steps) or abs(steps).tolist() == [1]) and _is_far(_values(rows))


def _values(rows: list[Row]) -> np.ndarray:
    columns = [k for k, cell in enumerate(rows[0].cells) if is_numeral(cell)]
    return np.array([[parse_either(row.cell(k)) for k in columns] for row in rows])


def _is_even(steps: np.ndarray) -> bool:
    return len(steps) > 1 and bool(steps[0]) and np.allclose(steps, steps[0], atol=0)


def _is_far(values: np.ndarray) -> bool:
    """Whether the first row lies far outside the others in every column."""
    if len(values) < 2:
        return False
    low, high = values[1:].min(axis=0), values[1:].max(axis=0)
    margin = _FAR * np.where(high > low, high - low, abs(high))
    return bool(((values[0] < low - margin) | (values[0] > high + margin)).all())


def _is_comment(row: Row, delimiter: str) -> bool:
    """It starts with # and a space, or with #word and has no delimiter. #,a,b is a header."""
    first, alone = row.cells[0], len(row.cells) == 1 or delimiter == " "
    return first[:1] == "#" and (
        first[1:2] in (" ", "\t", "#") or (alone and is_word(first) and not first[1:2].isdigit())
    )


def _is_caption(row: Row, table: Section) -> bool:
    """Whether a line is a sentence with a number in it, like Source: UCI, 2019."""
    first, usual = row.cells[0], (table.rows or [row])[-1]
    captioned = ": " in f"{first} " and ":" not in usual.cells[0]
    other_shape = row.length != usual.length and is_numeral(usual.cells[0])
    return is_word(first) and (captioned or other_shape)


def _usual_width(rows: list[Row]) -> int:
    return mode(sorted((len(row.cells) for row in rows[:_SAMPLE]), reverse=True))
