"""A data set as rows of features, from an array, a DataFrame or a file."""

import re
import warnings
from os import PathLike
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.tables import Table, TableWarning, read_table
from sparsekrylov.tables.columns import Notes, find_features, find_label

_NO_VARIATION = 1e-10  # of the largest singular value: scaling a smaller one up would show rounding


def minmax_scale(X: Any) -> np.ndarray:
    """Each column moved and stretched onto [0, 1]. A constant one becomes 0."""
    halves = as_rows(X) / 2  # so that no difference overflows
    spans = np.ptp(halves, axis=0)
    return (halves - halves.min(axis=0)) / np.where(spans, spans, 1)


def principal_components(X: np.ndarray, count: Any) -> np.ndarray:
    """The rows on the `count` leading principal axes of the standardised columns."""
    count, X = arguments.integer(count, "pca"), minmax_scale(X)
    X = (X - X.mean(axis=0)) / np.where(X.any(axis=0), X.std(axis=0), 1)
    _, sizes, axes = np.linalg.svd(X, full_matrices=False)
    if count > (rank := np.count_nonzero(sizes > _NO_VARIATION * sizes[0])):
        raise ValueError(f"pca must be at most {rank}, the rank of these features; got {count}")
    axes = axes[:count]
    # An axis has no sign of its own, but a map's entropy depends on it.
    leading = np.argmax(np.abs(axes).round(9), axis=1)
    return X @ axes.T * np.sign(axes[np.arange(count), leading])


def as_rows(X: Any) -> np.ndarray:
    return as_data(X)[0]


def as_data(X: Any, y: Any = None) -> tuple[np.ndarray, Any, Any]:
    """The features, `y` or else the label that a file or a DataFrame holds, and their names.

    Every column of an array is a feature, and has no name.
    """
    names = None
    if isinstance(X, str | PathLike | Table):
        table = X if isinstance(X, Table) else read_table(X)
        return table.X, table.y if y is None else y, [*table.features]
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        X, y, names = _from_frame(X, y)
    return _checked(X), y, names


def stacked(X: Any, Y: Any) -> tuple[np.ndarray, int]:
    """The rows of two data sets with the same features, and how many are of the first."""
    (first, _, ours), (second, _, theirs) = as_data(X), as_data(Y)
    if first.shape[1] != second.shape[1] or (ours and theirs and ours != theirs):
        raise ValueError(
            "both data sets must have the same features in the same order, "
            f"got {ours or first.shape[1]} and {theirs or second.shape[1]}"
        )
    return np.vstack([first, second]), len(first)


def _from_frame(frame: Any, y: Any) -> tuple[np.ndarray, Any, list[str]]:
    """By the rules for a file's columns, but text that is not the label is an error."""
    names, notes = dict(enumerate(map(str, frame))), Notes()
    for k, name in [*names.items()]:  # a column that was passed as y may still be in X
        if name == str(getattr(y, "name", None)) and np.array_equal(frame.iloc[:, k], y):
            notes[f"The column {names.pop(k)!r} is y, and is no feature."] = True
    texts = {
        k: [*map(str, frame.iloc[:, k])] for k in names if frame.dtypes.iloc[k].kind not in "biuf"
    }
    try:
        label = (
            find_label(names, texts, notes) if y is None and 0 < len(texts) < len(names) else None
        )
        if text := [names[k] for k in texts if k != label]:
            raise TypeError(f"X must be numerical, but its columns {text} are not")
        numbers = {
            k: frame.iloc[:, k].to_numpy(float, na_value=np.nan) for k in names if k != label
        }
        used, outcome = find_features(names, numbers, y is None and label is None, notes)
    except ValueError as error:
        raise ValueError(
            f"{str(error).rpartition(';')[0]}; drop it from X (a label goes in as y), "
            "or pass X.to_numpy() if every column is a feature"
        ) from None
    if not used:
        raise ValueError(f"X has no feature among {[*frame]}; pass X.to_numpy() if all are")
    for note in filter(notes.get, notes):
        note = re.sub(r" \(--.*\)", "", note)  # the options of files
        warnings.warn(f"{note} X.to_numpy() keeps every column.", TableWarning, stacklevel=5)
    label = outcome if label is None else label
    X = np.column_stack([numbers[k] for k in used])
    return X, y if label is None else frame.iloc[:, label].to_numpy(), [names[k] for k in used]


def _checked(X: Any) -> np.ndarray:
    if isinstance(X, np.ndarray) and X.dtype == bool:
        X = X.astype(float)
    try:
        rows = arguments.reals(X, "X")
    except ValueError as error:
        masked = np.ma.is_masked(X)
        place = np.argwhere(np.atleast_2d(X.mask if masked else ~np.isfinite(X)))[0]
        fault = ", but has one" if masked else " (NaN or infinity)"
        raise ValueError(f"{error}{fault} in row {place[0]}, column {place[1]}") from None
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"X must have the shape (rows, features), got shape {rows.shape}")
    return rows
