"""Which columns of numbers are features, and which are an index, an identifier or a label.

Each feature becomes a qubit, so the same rules guard files and DataFrames.
"""

import re
from collections.abc import Callable, Mapping

import numpy as np

LABEL_NAMES = ("label", "labels", "class", "classes", "target")
# These match a name's words, in lower case with single spaces.
_OUTCOME = re.compile(
    r"y( true| train| test)?|outcome|quality|diagnosis|response|species"
    r"|(.* )?(label|class|target)s?( id| code)?"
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
_MOST_CLASSES = 26  # the letters; more different values are rather counts
_FEWEST_ROWS = 8  # in fewer, measured whole numbers often run in order or all differ


class TableWarning(UserWarning):
    """A part of a table was left out, or was read in a way that deserves a look."""


def find_features(
    names: Mapping[int, str],
    numbers: Callable[[int], np.ndarray],
    seek_label: bool,
    remedies: tuple[str, str],
) -> tuple[list[int], int | None, list[str]]:
    """The features among columns of numbers, a label if one is sought, and notes on the choice.

    `names` are by position, empty for an unnamed column and digits if there is no header.
    `numbers(k)` is column k. A column in doubt is an error, which ends in the caller's
    `remedies`: one for what may be an identifier, and one for what may be the label.
    """
    words = {k: _words(name) for k, name in names.items()}
    headerless = all(name.isdecimal() for name in names.values() if name)
    features, labels, notes = list[int](), list[int](), list[str]()

    def ask(k: int, role: str, reason: str) -> ValueError:
        remedy = remedies[role == "the label"].format(name=names[k] or f"column {k + 1}")
        return ValueError(f"the column {names[k] or k + 1!r} may be {role}, as {reason}; {remedy}")

    for k, name in words.items():
        first = k == min(names)
        unnamed_inside = not names[k] and features
        if _OUTCOME.fullmatch(name) and not (name == "y" and _is_coordinate(k, words, numbers)):
            if name in LABEL_NAMES or _holds_classes(numbers(k)):
                labels.append(k)
                continue
            if seek_label:
                raise ask(k, "the label", "its name says so")
            notes.append(f"The column {names[k]!r} is kept as a feature, despite its name.")
        elif (_INDEX.fullmatch(name) and not unnamed_inside) or _IDENTIFIER.fullmatch(name):
            x, plain = numbers(k), _INDEX.fullmatch(name)
            if _is_whole(x) and (plain or name.endswith("id") or _all_differ(x)):
                shown = names[k] or f"column {k + 1}"
                notes.append(f"The column {shown!r} looks like an index, and is no feature.")
                continue
            if _is_whole(x) or name in ("", "id", "index") or name.startswith("unnamed"):
                raise ask(k, "an index", "its name says so" if name else "it has no name")
        elif not features and len(names) > 1 and _numbers_rows(numbers(k)):
            raise ask(k, "an index", "it counts the rows")
        elif (first and headerless) or re.search(r" (no|nr|number|code|key)$", name):
            x = numbers(k)
            last = numbers(max(names)) if _is_whole(x) else x
            like_last = first and _is_whole(last) and _all_differ(last)
            if len(x) >= _FEWEST_ROWS and _is_whole(x) and _all_differ(x) and not like_last:
                raise ask(k, "an identifier", "its whole numbers all differ")
            if (
                len(x) >= _FEWEST_ROWS
                and _is_whole(x)
                and not (_is_whole(last) or _holds_classes(x))
            ):
                notes.append(f"The column {names[k]!r} is a feature, but may be an identifier.")
        features.append(k)
    if seek_label and len(labels) > 1:
        shown = ", ".join(repr(names[k]) for k in labels)
        raise ask(labels[0], "the label", f"each of {shown} is named like one")
    label = labels.pop() if seek_label and labels else None
    if label is not None:
        notes.append(f"The column {names[label]!r} is taken for the label, and is no feature.")
    notes += [f"The column {names[k]!r} looks like a label, and is no feature." for k in labels]
    if seek_label and label is None and len(features) > 1:
        ends = [features[-1], features[0]] if headerless else features[-1:]
        for k in dict.fromkeys([*(k for k in features if _GROUP.fullmatch(words[k])), *ends]):
            if not _holds_classes(x := numbers(k)):
                continue
            codes = len(np.unique(x)) == 2 or (-1 <= x.min() <= 1 and x.max() <= _MOST_CLASSES)
            # Among bits, spins or pixels, a column of few values is nothing special.
            if _GROUP.fullmatch(words[k]) or (
                headerless and codes and not all(_holds_classes(numbers(j)) for j in features)
            ):
                raise ask(k, "the label", "it holds a few whole numbers that repeat")
            if codes and k == features[-1]:
                notes.append(f"The last column, {names[k]!r}, is a feature but may be a label.")
    return features, label, notes


def _words(name: str) -> str:
    """PatientID, patient_id and Patient.Id all give "patient id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _is_coordinate(y: int, words: Mapping[int, str], numbers: Callable[[int], np.ndarray]) -> bool:
    """A column y beside x is one, unless it alone holds classes and there is no z."""
    x = next((k for k, name in words.items() if name == "x"), None)
    return x is not None and (
        "z" in words.values() or not _holds_classes(numbers(y)) or _holds_classes(numbers(x))
    )


def _is_whole(x: np.ndarray) -> bool:
    return bool((x % 1 == 0).all())


def _all_differ(x: np.ndarray) -> bool:
    return len(np.unique(x)) == len(x)


def _holds_classes(x: np.ndarray) -> bool:
    return _is_whole(x) and 2 <= len(np.unique(x)) <= min(_MOST_CLASSES, len(x) / 2)


def _numbers_rows(x: np.ndarray) -> bool:
    """Whether it rises by one, perhaps starting anew, or is 0, 1, ... or 1, 2, ... shuffled."""
    if len(x) < _FEWEST_ROWS or not _is_whole(x):
        return False
    restarts = x[1:][np.diff(x) != 1]
    counts = len(restarts) < len(x) / _FEWEST_ROWS and not restarts.any()
    return counts or (x.min() in (0, 1) and bool((np.diff(np.sort(x)) == 1).all()))
