"""The rows of a file, kept as text. A row or a column is split into cells only when asked for."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

SEPARATOR = "\x1f"  # ASCII's unit separator, between cells that may hold any delimiter
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # Unicode has none above
_FIRST_COLUMNS = 8  # for later ones a row is split whole and kept, lest each split it anew
NUMERAL = re.compile(  # what is meant as a number, even if it is no valid one, like 5% or 1.2.3
    r"(?!\d\d?\.\d\d?\.\d\d(\d\d)?$|\d{4}\.\d\d\.\d\d$)"  # no date
    r"[-+(]?[$€£]? ?-?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?( ?[%$€£)-]| [^\W\d]\S{0,4})?"
)


class Row(NamedTuple):
    """Cells without stray spaces, up to the last filled one. `length` counts the empty ones too."""

    line: int
    cells: list[str]
    length: int

    @classmethod
    def of(cls, line: int, raw: list[str]) -> "Row":
        cells = _tidy(raw)
        while cells and not cells[-1]:
            cells.pop()
        return cls(line, cells, len(raw))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def has_numbers(self) -> bool:
        return any(map(NUMERAL.fullmatch, self.cells))


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows that are not empty. Each of the `texts` has the cells up to the last `filled` one.

    `lengths` count the empty cells at the end too, and `lines` are the places in the file.
    """

    separator: str
    texts: np.ndarray
    lines: np.ndarray
    filled: np.ndarray
    lengths: np.ndarray
    _split: dict[int, Row] = field(default_factory=dict)

    @classmethod
    def of_texts(cls, texts: list[str], separator: str, lines: Any) -> "Rows":
        """From texts in which every `separator` is one, since nothing is quoted."""
        own = np.array([*map(str.rstrip, texts, repeat(_SPACES + separator))], object)
        lengths = np.fromiter(map(str.count, texts, repeat(separator)), int, len(texts)) + 1
        filled, cut = lengths.copy(), own != np.array(texts, object)
        filled[cut] = [text.count(separator) + 1 for text in own[cut]]
        return cls(separator, own, np.asarray(lines), filled, lengths).take(own != "")

    @classmethod
    def of_cells(cls, rows: Iterator[tuple[int, list[str]]]) -> "Rows":
        """From each row's line and cells."""
        texts = {line: "\0".join(cells) for line, cells in rows}
        joined = (x.replace(SEPARATOR, " ").replace("\0", SEPARATOR) for x in texts.values())
        return cls.of_texts([*joined], SEPARATOR, [*texts])

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, k: int) -> Row:
        if k not in self._split:
            cells = _tidy(self.texts[k].split(self.separator))
            self._split[k] = Row(int(self.lines[k]), cells, int(self.lengths[k]))
        return self._split[k]

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def between(self, start: int | None, stop: int | None) -> list[Row]:
        return [self[k] for k in range(len(self))[start:stop]]

    def take(self, which: Any) -> "Rows":
        """A copy of those at these indices, or under this mask."""
        arrays = self.texts, self.lines, self.filled, self.lengths
        return Rows(self.separator, *(x[which] for x in arrays))

    def with_first(self, cells: list[str]) -> "Rows":
        """A copy whose first row has these cells."""
        rows = self.take(np.arange(len(self)))
        rows.texts[0] = self.separator.join(cells)
        rows.filled[0] = rows.lengths[0] = len(cells)
        return rows

    def column(self, k: int) -> list[str]:
        mark, texts = self.separator, self.texts.tolist()
        if (self.filled == k + 1).all():  # labels mostly come last
            return _tidy([text.rpartition(mark)[2] for text in texts])
        if k >= _FIRST_COLUMNS:
            return [row.cell(k) for row in self]
        there = zip(texts, (self.filled > k).tolist(), strict=True)
        return _tidy([text.split(mark, k + 1)[k] if filled else "" for text, filled in there])

    def matching(self, pattern: str) -> np.ndarray:
        """Whether each text starts with this regular expression."""
        found = map(re.compile(pattern).match, self.texts.tolist())
        return np.fromiter(map(bool, found), bool, len(self))

    def plain_numbers(self, columns: Sequence[int], decimal: str) -> dict[int, np.ndarray]:
        """Those of the columns in which pandas reads every cell as a number, like -1.5e-3."""
        import pandas as pd

        text = "\r".join(self.texts.tolist())  # a cell may hold a line feed
        if decimal == ",":  # points then group digits, which is not plain
            text = text.replace(".", "'").replace(",", "," if self.separator == "," else ".")
        version = tuple(map(int, pd.__version__.split(".")[:2]))
        # From pandas 3.1 the default parser rounds correctly. The older one can be a digit off.
        precision: Any = "round_trip" if version < (3, 1) else None
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=self.separator,
            lineterminator="\r",
            quoting=csv.QUOTE_NONE,
            names=range(width := self.filled.max()),
            usecols=[k for k in columns if k < width],
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,
            float_precision=precision,
        )
        found = frame.items() if len(frame) == len(self) else ()
        return {k: x.to_numpy(float) for k, x in found if x.dtype.kind in "iuf"}


def _tidy(cells: list[str]) -> list[str]:
    if " " not in (text := "".join(cells)) and text.isprintable():  # no white space of any kind
        return cells.copy()
    return [cell.strip() if "\t" in cell else " ".join(cell.split()) for cell in cells]
