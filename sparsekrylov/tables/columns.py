"""Which columns of a table are the features, and which is the label."""

import difflib
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sparsekrylov.tables.layout import Row
from sparsekrylov.tables.numbers import is_numeral, is_word

_LABEL_NAMES = ("label", "labels", "class", "classes", "target")
_INDEX_NAMES = ("id", "index", "unnamed: 0", "column 1")


@dataclass
class Columns:
    """`omissions` tell of each column that was left out unasked."""

    names: list[str]
    rows: list[Row]
    omissions: list[str] = field(default_factory=list)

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
        named = [k for k in free if self.names[k].lower() in _LABEL_NAMES]
        if len(named) > 1:
            names = [self.names[k] for k in named]
            raise ValueError(f"each of {names} may be the label; choose one (--label)")
        most = max(len(self.rows) / 2, 2)
        candidates = named or [
            k for k in free if self._is_text(k) and len({r.cell(k) for r in self.rows}) <= most
        ]
        return candidates[0] if len(candidates) == 1 else None

    def _is_text(self, column: int) -> bool:
        cells = [row.cell(column) for row in self.rows[:200]]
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
