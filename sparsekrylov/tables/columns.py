"""Which columns are features, and which are an index, an identifier or a label.

Each feature becomes a qubit, so the same rules guard files and DataFrames. Columns are keyed by
position. A name is empty for an unnamed column, and is digits if there is no header.
"""

import re
from collections import Counter

import numpy as np

from sparsekrylov.tables.cells import MISSING
from sparsekrylov.tables.writing import MONTHS

Notes = dict[str, bool]  # each note, and whether it deserves a warning
_LABEL = re.compile("labels?|class(es)?|target")
# These match a name's words, in lower case with single spaces.
_OUTCOME = re.compile(
    r"y( true| train| test)?|outcome|quality|diagnosis|response|species"
    r"|(.* )?(label|class(es)?|target)s?( id| code)?"
)
_GROUP = re.compile(
    r"(.* )?(type|kind|group|category|cluster|variety|cultivar|status|result|digit|survived"
    r"|outcome|output)"
)
_INDEX = re.compile(r"|unnamed.*|level \d+|index|idx|row ?names?|(.* )?u?id( .*)?")
_IDENTIFIER = re.compile(
    r"((sample|patient|subject|participant|specimen|case|record|row|obs|observation|serial|run"
    r"|trial|user|customer|s[lr]?(?= ?n)|id|no|nr|num|number|code|index) ?){1,4}"
)
_DATE = re.compile(rf"\d+[-/.]\d+[-/.]\d+|\d+:\d\d|\d{{4}}[-/]\d\d$|(\d+\W+)?({MONTHS})\b")
_MOST_CLASSES = 26  # the letters; more different values are rather counts
_FEWEST_ROWS = 8  # in fewer, measured whole numbers often run in order or all differ


def find_label(names: dict[int, str], texts: dict[int, list[str]], notes: Notes) -> int | None:
    """The column that is called label, class or target, or else the one of repeating text.

    Among several of those, a name such as species or diagnosis decides.
    """
    if len(found := [k for k, name in names.items() if _LABEL.fullmatch(name.lower())]) > 1:
        raise ValueError(f"each of {[names[k] for k in found]} may be the label; choose (--label)")
    repeating = [] if found else [k for k in texts if _repeats(texts[k])]
    repeating = [k for k in repeating if _OUTCOME.fullmatch(_words(names[k]))] or repeating
    if len(repeating) == 1:
        k, found = repeating[0], repeating
        note = f"The column {names[k]!r} is taken for the label, as its text repeats"
        notes[f"{note} (--label, --no-label)."] = texts[k][0].lower() in ("true", "false")
    return found[0] if found else None


def find_features(
    names: dict[int, str], numbers: dict[int, np.ndarray], seek_label: bool, notes: Notes
) -> tuple[list[int], int | None]:
    """The features among columns of numbers, and a label if one is sought. A doubt is an error."""
    words = {k: _words(names[k]) for k in numbers}
    numbers = {k: x[np.isfinite(x)] for k, x in numbers.items()}
    headerless = all(names[k].isdecimal() for k in numbers if names[k])
    classes = {k for k, x in numbers.items() if _holds_classes(x)}
    features, label = list[int](), None
    # A column y beside x is a coordinate, unless it alone holds classes and there is no z.
    x_, y_, z_ = ({k for k in words if words[k] == axis} for axis in "xyz")
    coordinates = y_ if x_ and (z_ or x_ & classes or not y_ & classes) else set()
    for k, name in words.items():
        x, shown = numbers[k], names[k] or f"column {k + 1}"
        whole = _is_whole(x)
        distinct = whole and len(np.unique(x)) == len(x)
        outcome = _OUTCOME.fullmatch(name) and k not in coordinates
        index = _INDEX.fullmatch(name) and (names[k] or not features)
        numbered = (headerless and k == min(words)) or re.search(" (no|nr|number|code|key)$", name)
        if outcome and (k in classes or _LABEL.fullmatch(name)):
            if seek_label and label is not None:
                raise _may_be_label(shown, f"{names[label]!r} may")
            label, role = (k, "is taken for the") if seek_label else (None, "looks like a")
            notes[f"The column {shown!r} {role} label, and is no feature (--label)."] = True
        elif outcome and seek_label:
            raise _may_be_label(shown, "its name says so")
        elif whole and (index or (_IDENTIFIER.fullmatch(name) and (distinct or name[-2:] == "id"))):
            notes[f"The column {shown!r} looks like an index, and is no feature (--features)."] = (
                True
            )
        elif (index and "id " not in name) or (whole and _IDENTIFIER.fullmatch(name)):
            raise _may_be_index(shown, "an index, by its name")
        elif whole and not features and len(words) > 1 and _counts_rows(x):
            raise _may_be_index(shown, "an index, as it counts the rows")
        else:
            features.append(k)
            if whole and numbered and len(x) >= _FEWEST_ROWS and k not in classes:
                if distinct:
                    raise _may_be_index(shown, "an identifier, as its whole numbers all differ")
                notes[f"The column {shown!r} is a feature, but may be an identifier."] = True
    for k in features if seek_label and label is None and len(features) > 1 else ():
        x = numbers[k]
        codes = k in classes and (
            len(np.unique(x)) == 2 or -1 <= x.min() <= 1 <= x.max() <= _MOST_CLASSES
        )
        # Among bits or spins, a column of few values is nothing special.
        at_end = headerless and k in (features[0], features[-1]) and not classes >= {*features}
        if (codes and at_end) or (k in classes and _GROUP.fullmatch(words[k])):
            raise _may_be_label(names[k], "it holds a few whole numbers that repeat")
        if codes and (k == features[-1] or classes == {k}):
            notes[f"The column {names[k]!r} is a feature, but may be a label (--label)."] = True
    return features, label


def _may_be_label(name: str, reason: str) -> ValueError:
    remedy = f"say that it is (--label '{name}'), or that it is a feature (--no-label)"
    return ValueError(f"the column {name!r} may be the label, as {reason}; {remedy}")


def _may_be_index(name: str, role: str) -> ValueError:
    remedy = f"leave it out (--exclude '{name}'), or name the features (--features; '*' is all)"
    return ValueError(f"the column {name!r} may be {role}; {remedy}")


def _words(name: str) -> str:
    """PatientID, patient_id and Patient.Id all give "patient id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _repeats(cells: list[str]) -> bool:
    """Whether most cells are a few words, and no dates."""
    counts, half = Counter(map(str.lower, cells)), len(cells) / 2
    classes = [cell for cell in counts if not (MISSING.fullmatch(cell) or _DATE.match(cell))]
    return len(classes) <= max(half, 2) and sum(counts[cell] for cell in classes) > half


def _is_whole(x: np.ndarray) -> bool:
    return bool((np.rint(x) == x).all())


def _holds_classes(x: np.ndarray) -> bool:
    return _is_whole(x) and 2 <= len(np.unique(x)) <= min(_MOST_CLASSES, len(x) / 2)


def _counts_rows(x: np.ndarray) -> bool:
    """Whether it rises by one, perhaps starting anew, or is 0, 1, ... or 1, 2, ... shuffled."""
    restarts = x[1:][np.diff(x) != 1]
    rises = len(restarts) < len(x) / _FEWEST_ROWS and not restarts.any()
    return len(x) >= _FEWEST_ROWS and (
        rises or (x.min() in (0, 1) and {*np.diff(np.sort(x))} == {1})
    )
