"""Checks of what users write in a study: keys, axes and grids."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from sparsekrylov import arguments

MOST_PIECES = 1_000_000  # and the most points on an axis
GRIDS = ("T", "V", "noise", "times")
Axes = dict[str, list[Any]]


def known(key: Any, choices: Iterable[str], what: str) -> None:
    """Raise ValueError, with the nearest choice, unless `key` is one."""
    choices = list(dict.fromkeys(choices))
    if key not in choices:
        lowered = {choice.lower(): choice for choice in choices}
        near = get_close_matches(str(key).lower(), lowered, 1)
        hint = f"did you mean {lowered[near[0]]!r}? " if near else ""
        listed = f"The choices are {', '.join(choices)}" if choices else "There are none"
        raise ValueError(f"unknown {what} {key!r}{'; ' if near else '. '}{hint}{listed}")


def is_axis(value: Any) -> bool:
    """Whether `value` is a flat list or a range, which a study sweeps."""
    if isinstance(value, Mapping):
        return "start" in value or "stop" in value
    if isinstance(value, list | tuple):
        return all(np.isscalar(item) for item in value)
    return isinstance(value, range) or (isinstance(value, np.ndarray) and value.ndim == 1)


def axis(value: Any, name: str) -> list[Any]:
    """Distinct labels of one kind: numbers, texts, or true and false."""
    items = [item.item() if isinstance(item, np.generic) else item for item in _items(value, name)]
    if {type(item) for item in items} not in ({str}, {bool}, {int}):
        items = _numbers(items, name).tolist()
    repeated = [item for item, count in Counter(items).items() if count > 1]
    if repeated:
        raise ValueError(f"{name} must hold each value once, but {repeated[0]!r} is repeated")
    return items


def whole_axis(value: Any, name: str, minimum: int = 1) -> list[int]:
    """Of whole numbers. The inner points of a range are rounded."""
    points = _numbers(_items(value, name), name)
    if isinstance(value, Mapping):
        points[1:-1] = points[1:-1].round()
        points = np.array(list(dict.fromkeys(points)))
    return axis(arguments.integers(points, name, minimum), name)


def grid(value: Any, name: str) -> list[Any]:
    if name == "V":
        return whole_axis(value, name)
    return axis(_numbers(_items(value, name), name), name)


def _numbers(items: list[Any], name: str) -> np.ndarray:
    if not all(np.isscalar(item) and not isinstance(item, bool | str) for item in items):
        raise TypeError(
            f"{name} must be a number, a list of numbers, or a range such as "
            f"{{ start = 1, stop = 40, num = 40 }}; got {reprlib.repr(items)}"
        )
    return arguments.reals(items, name)


def _items(value: Any, name: str) -> list[Any]:
    if isinstance(value, Mapping):
        return _range(value, name).tolist()
    listed = (
        not isinstance(value, str) and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    )
    items = value if listed else [value]
    _check_count(len(items), name)
    return list(items)


def _range(table: Mapping[str, Any], name: str) -> np.ndarray:
    """`num` points from `start` to `stop`, or steps of 1 without it."""
    for key in table:
        known(key, ("start", "stop", "num"), f"key of the range {name}")
    start, stop = (arguments.real(table.get(key), f"{name}.{key}") for key in ("start", "stop"))
    if "num" in table:
        count = arguments.integer(table["num"], f"{name}.num")
    elif (stop - start) % 1:
        raise ValueError(f"{name} needs num, since steps of 1 from {start:g} miss {stop:g}")
    else:
        count = int(abs(stop - start)) + 1
    _check_count(count, name)
    return np.linspace(start, stop, count)


def _check_count(count: int, name: str) -> None:
    if not 0 < count <= MOST_PIECES:
        raise ValueError(f"{name} must hold 1 to {MOST_PIECES:,} values, got {count:,}")
