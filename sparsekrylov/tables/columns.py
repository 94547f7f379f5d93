"""Which columns of a table are the features, and which is the label."""

import difflib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sparsekrylov.tables.numbers import is_missing, is_numeral, is_word
from sparsekrylov.tables.rows import Row
from sparsekrylov.tables.writing import MONTHS

LABEL_NAMES = ("label", "labels", "class", "classes", "target")
_INDEX_NAMES = ("#", "id", "index", "unnamed: 0", "column 1")
_MONTH = rf"(?:{MONTHS})[a-z]*"
_DATE = re.compile(
    rf"\d+[-/.]\d+[-/.]\d+|\d+:\d\d|\d{{4}}[-/]\d\d$|\d+\W+{_MONTH}\b|{_MONTH}\W+\d", re.IGNORECASE
)


@dataclass
class Columns:
    """`omissions` tell of each column that was left out unasked, and `notes` of a guessed label."""

    names: list[str]
    rows: list[Row]
    omissions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def choose(self, features: Any, exclude: Any, label: Any) -> tuple[list[int], int | None]:
        excluded = set(self._find(exclude))
        free = [k for k in range(len(self.names)) if k not in excluded]
        asked = [] if features is None else [k for k in self._find(features) if k not in excluded]
        target = self._label(label, sorted({*free} - {*asked}))
        chosen = (
            [k for k in free if k != target and self._is_feature(k)] if features is None else asked
        )
        if not chosen:
            raise ValueError(f"no column of numbers is left as a feature, among {self.names}")
        if target in chosen:
            raise ValueError(f"{self.names[target]!r} cannot be both a feature and the label")
        return chosen, target

    def _find(self, wanted: Any) -> list[int]:
        found = []
        for name in [wanted] if isinstance(wanted, str) else wanted:
            if not isinstance(name, str):
                raise TypeError(f"a column must be given by its name, got {name!r}")
            name = " ".join(unicodedata.normalize("NFC", name).split())
            matches = [k for k, own in enumerate(self.names) if own.lower() == name.lower()]
            matches = [k for k in matches if self.names[k] == name] or matches
            if len(matches) > 1:
                raise ValueError(f"{len(matches)} columns are called {name!r}; rename them")
            if not matches and "," not in name:
                near = difflib.get_close_matches(name, self.names, 1)
                hint = f"did you mean {near[0]!r}?" if near else f"there are {self.names}"
                raise ValueError(f"no column is called {name!r}; {hint}")
            found += matches or self._find(name.split(","))
        if twice := [k for k, count in Counter(found).items() if count > 1]:
            raise ValueError(f"the column {self.names[twice[0]]!r} is chosen twice")
        return found

    def _label(self, label: Any, free: list[int]) -> int | None:
        if label is False or label is None:
            return None
        if label is not True:
            if len(found := self._find([label])) != 1:
                raise ValueError(f"label must name one column, got {label!r}")
            return found[0]
        named = [k for k in free if self.names[k].lower() in LABEL_NAMES]
        if len(named) > 1:
            names = [self.names[k] for k in named]
            raise ValueError(f"each of {names} may be the label; choose one (--label)")
        if named:
            return named[0]
        if len(candidates := list(filter(self._holds_classes, free))) != 1:
            return None
        # Truth values may as well be a feature, so they deserve a warning.
        flags = self.rows[0].cell(candidates[0]).lower() in ("true", "false")
        (self.omissions if flags else self.notes).append(
            f"The column {self.names[candidates[0]]!r} is taken for the label, "
            "as the only one of repeating text (--label, --no-label)."
        )
        return candidates[0]

    def _holds_classes(self, column: int) -> bool:
        """Whether it is repeating text that fills most rows, and no dates."""
        if not self._is_text(column):
            return False
        counts, half = Counter(row.cell(column) for row in self.rows), len(self.rows) / 2
        classes = [cell for cell in counts if not (is_missing(cell) or _DATE.match(cell))]
        few = len({cell.lower() for cell in classes}) <= max(half, 2)
        return few and sum(counts[cell] for cell in classes) > half

    def _is_text(self, column: int) -> bool:
        cells = list(islice(filter(None, (row.cell(column) for row in self.rows)), 200))
        return sum(map(is_word, cells)) > sum(map(is_numeral, cells))

    def _is_feature(self, column: int) -> bool:
        name = self.names[column]
        if not any(row.cell(column) for row in self.rows):
            reason = "is empty"
        elif self._is_text(column):
            reason = "holds text"
        elif name.lower() in _INDEX_NAMES and self._counts(column):
            reason = "looks like an index"
        else:
            return True
        self.omissions.append(f"The column {name!r} {reason}, and is no feature (--features).")
        return False

    def _counts(self, column: int) -> bool:
        cells = {row.cell(column) for row in self.rows}
        return len(cells) == len(self.rows) and all(map(str.isdecimal, cells))
