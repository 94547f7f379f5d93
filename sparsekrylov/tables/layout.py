"""Where the tables of a file are, with their titles, headers and footers."""

from dataclasses import dataclass, field
from itertools import pairwise

from sparsekrylov.tables.header import commented_header, find_start
from sparsekrylov.tables.numbers import is_numeral, is_word
from sparsekrylov.tables.rows import Row, find_comments, split, usual_width


@dataclass
class Section:
    """One table. `skipped` are the lines of text that stand between its rows or under them."""

    titles: list[Row]
    header: Row | None
    rows: list[Row] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)

    @property
    def start(self) -> Row:
        return self.header or self.rows[0]

    def names(self) -> list[str]:
        if self.header:
            return [name or f"column {k + 1}" for k, name in enumerate(self.header.cells)]
        return [str(k + 1) for k in range(usual_width(self.rows[:30]))]


def find_sections(text: str, delimiter: str, header: bool | None) -> list[Section]:
    rows = list(split(text, delimiter))
    if comments := find_comments(rows, delimiter):
        lines = {comment.line for comment in comments}
        rows = [row for row in rows if row.line not in lines]
    leading = [comment for comment in comments if rows and comment.line < rows[0].line]
    if leading and header is not False and (names := commented_header(leading[-1], rows[0])):
        comments.remove(leading[-1])
        rows.insert(0, names)
    sections = _sections(rows, header)
    for comment in comments:
        above = [section for section in sections if section.start.line < comment.line]
        (above[-1].skipped if above else sections[0].titles).append(comment)
    return sections


def _sections(rows: list[Row], header: bool | None) -> list[Section]:
    """A title or an empty line, followed by a header, starts a new table."""
    top, named = find_start(rows, header)
    sections, start = [Section(rows[:top], rows[top] if named else None)], top + named
    pending: list[tuple[Row, bool]] = []
    for previous, row in pairwise([rows[start], *rows[start:]]):
        apart, section = row.line > previous.line + 1, sections[-1]
        remark = (apart or pending) and section.rows and _is_remark(row, section.rows[-1])
        if remark or row.is_text or _repeats(row, section.header):
            pending.append((row, apart))
            continue
        if pending:
            texts, last = [text for text, _ in pending], sections[-1].header
            apart = len(texts) > 1 or pending[0][1]
            if apart and texts[-1].is_text and len(texts[-1].cells) >= max(len(row.cells), 2):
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
        comment = row.cells[0].startswith("#") and all(map(is_word, filter(None, row.cells)))
        harmless = footer or comment or _repeats(row, section.header)
        (section.skipped if harmless else section.rows).append(row)


def _is_remark(row: Row, data: Row) -> bool:
    """Whether a line is a sentence with a number in it, like Source: UCI, 2019."""
    first, usual = row.cells[0], data.cells[0]
    captioned = ": " in f"{first} " and ":" not in usual
    return is_word(first) and (captioned or (row.length != data.length and is_numeral(usual)))


def _repeats(row: Row, header: Row | None) -> bool:
    return header is not None and row.cells == header.cells and not all(map(is_numeral, row.cells))
