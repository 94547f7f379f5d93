"""A data set as rows of features, from an array, a DataFrame or a file."""

import warnings
from os import PathLike
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.tables import TableWarning, read_table
from sparsekrylov.tables.columns import find_features

_REMEDIES = (
    "drop it from X, or pass X.to_numpy() if every column is a feature",
    "drop it from X (it may go in as y), or pass X.to_numpy() if every column is a feature",
)


def minmax_scale(X: Any) -> np.ndarray:
    """Each column moved and stretched onto [0, 1]. A constant one becomes 0."""
    halves = as_rows(X) / 2  # so that no difference overflows
    spans = np.ptp(halves, axis=0)
    return (halves - halves.min(axis=0)) / np.where(spans, spans, 1)


def as_rows(X: Any) -> np.ndarray:
    return as_data(X)[0]


def as_data(X: Any, y: Any = None) -> tuple[np.ndarray, Any]:
    """The features, and `y` or else the label that a file or a DataFrame holds.

    Every column of an array is a feature.
    """
    if isinstance(X, str | PathLike):
        table = read_table(X)
        return table.X, table.y if y is None else y
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        X, y = _from_frame(X, y)
    return _checked(X), y


def _from_frame(frame: Any, y: Any) -> tuple[np.ndarray, Any]:
    if text := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        raise TypeError(f"X must be numerical, but its columns {text} are not")
    X, names = _checked(frame.to_numpy(float, na_value=np.nan)), dict(enumerate(map(str, frame)))
    labels = np.asarray(y, object).ravel()
    # A column that was passed as y, under its own name, is still in X.
    copies = [
        k
        for k, name in names.items()
        if name == str(getattr(y, "name", None)) and np.array_equal(X[:, k], labels)
    ]
    notes = [f"The column {names.pop(k)!r} is y, and is no feature." for k in copies]
    used, label, said = find_features(names, lambda k: X[:, k], y is None, _REMEDIES)
    if not used:
        raise ValueError(f"X has no feature among {[*frame]}; pass X.to_numpy() if all are")
    for note in notes + said:
        warnings.warn(f"{note} X.to_numpy() keeps every column.", TableWarning, stacklevel=5)
    return X[:, used], y if label is None else X[:, label]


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
