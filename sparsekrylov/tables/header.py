"""Where the first table of a file starts, and whether it has a header."""

import math
from itertools import pairwise

from sparsekrylov.tables.columns import LABEL_NAMES
from sparsekrylov.tables.numbers import is_numeral, is_word, parse_either
from sparsekrylov.tables.rows import Row, usual_width

_USUAL_NAMES = (*LABEL_NAMES, "name", "id", "sample")
_ASK = "say whether there is a header (--header, --no-header)"


def find_start(rows: list[Row], header: bool | None) -> tuple[int, bool]:
    """The index of the first table's first line, and whether that is a header."""
    numerical = _first_numbers(rows)
    if not numerical:
        raise ValueError("no row holds a number" if rows else "the file is empty, or all comments")
    width = usual_width(numerical)
    full = [row for row in numerical if len(row.cells) >= width]
    body = rows.index(full[0])
    if header is False:
        wide = (k for k in range(body) if _may_be_data(rows[k], width, max(width / 2, 1)))
        return next(wide, body), False
    wide_text = [
        k
        for k in range(body)
        if len(rows[k].cells) >= width and not any(map(is_numeral, rows[k].cells))
    ]
    if names := [k for k in wide_text if rows[k].is_text and _names(rows[k], full)]:
        top = names[-1]
        above, own = rows[top - 1], rows[top]
        stacked = top - 1 in names and above.line + 1 == own.line and above.cells[0][:1] != "#"
        if stacked and 1 < width == len(above.cells):
            raise ValueError(
                f"lines {above.line} and {own.line} both look like the header, or one holds "
                "units; remove one, or set a title apart with an empty line"
            )
    elif header:
        top = wide_text[-1] if wide_text else body
    elif _is_mostly_names(full):
        top = body
    else:
        _check_above(rows[:body], full[0], width)
        if reason := _doubt(full, rows[body + 1 :]):
            raise ValueError(f"line {full[0].line} may be names or data, as {reason}; {_ASK}")
        return body, False
    if top + 1 == len(rows):
        raise ValueError(f"no row follows the header on line {rows[top].line}")
    return top, True


def commented_header(comment: Row, first: Row) -> Row | None:
    """The names in a comment right above the first row of numbers, as NumPy writes them."""
    name, *others = comment.cells
    bare = [*filter(None, [name.lstrip("#").strip()]), *others]
    for cells in (bare, comment.cells):
        names = Row(comment.line, cells, len(cells))
        if names.is_text and 1 < len(cells) == len(first.cells) and is_numeral(first.cells[0]):
            return names
    return None


def check_stray_headers(rows: list[Row], header: Row | None) -> None:
    """Refuse a line such as country,2019,2020 under a title or an empty line among the data."""
    for k, row in enumerate(rows[:-1]):
        starts = row.line > rows[k - 1].line + 1 if k else header is not None
        if starts and is_word(row.cells[0]):
            own = _values([row])[0]
            years = len(own) == 2 and abs(own[0] - own[1]) == 1 and 1900 < own[0] < 2100
            if (years or _is_even(own)) and _is_unlike(*_values(rows[k : k + 30])):
                raise ValueError(
                    f"line {row.line} may be names or data, as its numbers run in even steps; "
                    "make it the file's first line (--header), or choose other rows (--rows)"
                )


def is_key_list(rows: list[Row]) -> bool:
    """Whether rows could be notes such as Year,2012 above a table."""
    keys = {row.cells[0] for row in rows}
    return usual_width(rows) <= 2 and len(keys) == len(rows) and all(map(is_word, keys))


def _first_numbers(rows: list[Row]) -> list[Row]:
    """Some rows with numbers from the first table. Titles and notes above it may have them too."""
    found: list[Row] = []
    headed = False
    for k, row in enumerate(rows):
        if any(map(is_numeral, row.cells)):
            wordy = sum(map(is_word, row.cells)) > len(row.cells) / 2
            if not found:
                headed = k > 0 and rows[k - 1].is_text and len(rows[k - 1].cells) == len(row.cells)
            if found or not (wordy and k + 1 < len(rows) and rows[k + 1].is_text):
                found.append(row)
        elif row.is_text and found:
            apart = row.line > rows[k - 1].line + 1 or len(row.cells) == 1
            if is_key_list(found):
                if headed and apart and len(found) > 1:
                    break
            elif len(found) > 1 or (headed and len(found[0].cells) > 1):
                break
        if len(found) == 30:
            break
    return found


def _may_be_data(row: Row, width: int, title_cells: float) -> bool:
    padded = row.length >= width and any(map(is_numeral, row.cells[:1]))
    return padded or len(row.cells) > title_cells


def _over_numbers(row: Row, below: list[Row]) -> list[str]:
    """The cells that stand above columns of numbers."""
    return [
        cell
        for k, cell in enumerate(row.cells)
        if 2 * sum(is_numeral(other.cell(k)) for other in below) >= max(len(below), 1)
    ]


def _names(row: Row, below: list[Row]) -> list[str]:
    """The words above numbers, unless they are like 2.5x in a row whose label recurs."""
    words = list(filter(is_word, _over_numbers(row, below)))
    recurs = any(
        cell and cell == other.cell(k) for other in below for k, cell in enumerate(row.cells)
    )
    return [] if recurs and all(word[0].isdigit() for word in words) else words


def _is_mostly_names(rows: list[Row]) -> bool:
    """Whether the first row is like a,b,2020, or is pandas' ,0,1,2."""
    first, *below = rows
    names = {name for name in _names(first, below) if name[0].isalpha()}
    numbered = first.cells == ["", *map(str, range(len(first.cells) - 1))]
    counted = [row.cells[0] for row in below[:2]] == ["0", "1"]
    return len(names) > sum(map(is_numeral, first.cells)) or (numbered and counted)


def _check_above(above: list[Row], first: Row, width: int) -> None:
    if not above or not (_may_be_data(last := above[-1], width, 1) or width == 2):
        return
    if last.length >= width:
        raise ValueError(f"line {last.line} may be names, or data with values missing; {_ASK}")
    raise ValueError(
        f"line {last.line} has {len(last.cells)} cells, too few to be the header of "
        f"line {first.line} with {len(first.cells)}; a name is missing, or commas are both "
        "delimiters and decimal marks (--delimiter, --no-header)"
    )


def _doubt(sample: list[Row], rest: list[Row]) -> str | None:
    """Why the first row of the sample does not pass for data, if it does not."""
    first, *below = sample
    for cell in _over_numbers(first, below):
        if not is_numeral(cell):
            return f"it has {repr(cell) if cell else 'an empty cell'} above numbers"
    for k, cell in enumerate(first.cells):
        if below and not is_numeral(cell) and (cell or not k):
            column = {row.cell(k) for row in rest}
            odd = not cell or cell.lower() in _USUAL_NAMES or 2 * len(column) <= len(rest)
            if odd and cell not in column:
                return f"no other row has {cell!r} in that column"
    own, *others = _values(sample)
    if _is_ordered(own) and (
        all(map(str.isdecimal, filter(is_numeral, first.cells)))
        or _is_even(own)
        or (len(own) > 4 and not any(map(_is_ordered, others)))
    ):
        return "its numbers run in order"
    return "its numbers are unlike those below" if _is_unlike(own, *others) else None


def _values(rows: list[Row]) -> list[list[float]]:
    """In the columns where the first row has numbers."""
    columns = [k for k, cell in enumerate(rows[0].cells) if is_numeral(cell)]
    return [[parse_either(row.cell(k)) for k in columns] for row in rows]


def _is_even(values: list[float]) -> bool:
    steps = [b - a for a, b in pairwise(values)]
    return len(steps) > 1 and all(steps) and math.isclose(min(steps), max(steps))


def _is_unlike(own: list[float], *others: list[float]) -> bool:
    return bool(others) and all(map(_is_far, own, zip(*others, strict=True)))


def _is_ordered(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _is_far(value: float, column: tuple[float, ...]) -> bool:
    low, high = min(column), max(column)
    margin = 3 * (high - low or abs(high))
    return value < low - margin or value > high + margin
