"""Checks of what users write in a study: keys, axes and grids."""

import math
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.operators.pauli_sum import is_infinite

MOST_PIECES = 1_000_000  # and the most points on an axis
GRIDS = ("T", "V", "noise", "times", "omega")
_STEP_ROUNDING = 1e-9  # of a step: ends such as pi are rounded, and miss a whole number of steps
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
    items = _items(value, name)
    floating = any(type(item) is float for item in items)
    for item in items:
        if type(item) is int and abs(item) >= 2 ** (bits := 53 if floating else 63):
            raise ValueError(f"{name} must hold whole numbers below 2^{bits}, got {item}")
    if name == "beta" and any(map(_is_inf, items)):  # the ground state, which comes last
        finite = [item for item in items if not _is_inf(item)]
        items = _numbers(finite, name).tolist() + [math.inf] * (len(items) - len(finite))
    elif {type(item) for item in items} not in ({str}, {bool}, {int}):
        items = _numbers(items, name).tolist()
    repeated = [item for item, count in Counter(items).items() if count > 1]
    if repeated:
        raise ValueError(f"{name} must hold each value once, but {repeated[0]!r} is repeated")
    return items


def whole_axis(value: Any, name: str, minimum: int = 1) -> list[int]:
    """Of whole numbers. The inner points of a range are rounded."""
    points = _items(value, name)
    if isinstance(value, Mapping):
        points = rounded(points)
    # Integers do not pass through floats, which would round a large seed.
    arguments.integers(_numbers([x for x in points if type(x) is not int], name), name, minimum)
    if min(points) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {min(points)}")
    return axis([int(x) for x in points], name)


def sizes(value: Any) -> list[Any]:
    """Numbers of qubits, among which inf or "inf" stands for the infinite chain."""
    points = _items(value, "qubits")
    finite = [x for x in points if not _is_inf(x)]
    if len(finite) == len(points):
        return whole_axis(value, "qubits")
    return [*(whole_axis(finite, "qubits") if finite else []), math.inf]


def rounded(points: list[Any]) -> list[Any]:
    """The points of a range, with the inner ones rounded and repeats left out."""
    return list(dict.fromkeys([points[0], *map(round, points[1:-1]), points[-1]]))


def grid(value: Any, name: str) -> list[Any]:
    """Among times, inf or "inf" stands for the long-time average, and comes last."""
    if name == "V":
        return whole_axis(value, name)
    points = _items(value, name)
    finite = [x for x in points if name != "times" or not _is_inf(x)]
    labels = axis(_numbers(finite, name), name) if finite else []
    return labels + [math.inf] * (len(finite) < len(points))


def _is_inf(point: Any) -> bool:
    return is_infinite(point) or (isinstance(point, str) and point == "inf")


def _numbers(items: list[Any], name: str) -> np.ndarray:
    if not all(np.isscalar(item) and not isinstance(item, bool | str) for item in items):
        raise TypeError(
            f"{name} must be a number, a list of numbers, or a range such as "
            f"{{ start = 1, stop = 40, num = 40 }}; got {reprlib.repr(items)}"
        )
    return arguments.reals(items, name)


def _items(value: Any, name: str) -> list[Any]:
    if isinstance(value, Mapping):
        return range_points(value, name)
    listed = (
        not isinstance(value, str) and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    )
    items = value if listed else [value]
    if isinstance(items, range) and items:  # `len` overflows on a long enough range
        _check_count((items[-1] - items[0]) // items.step + 1, name)
    _check_count(len(items), name)
    return [item.item() if isinstance(item, np.generic) else item for item in items]


def range_points(table: Mapping[str, Any], name: str, must_reach: bool = True) -> list[Any]:
    """`num` points from `start` to `stop`, or one at each `step`, which is 1 unless given.

    Each is rounded once from exact decimals, so that 0.3 is the same label in every range.
    Unless the steps `must_reach` the stop, they end at the last point before it.
    """
    for key in table:
        known(key, ("start", "stop", "num", "step"), f"key of the range {name}")
    ends = table.get("start"), table.get("stop")
    start, stop = _exact(ends[0], f"{name}.start"), _exact(ends[1], f"{name}.stop")
    if "num" in table and "step" in table:
        raise ValueError(f"the range {name} takes num or step, not both")
    if "num" in table:
        count = arguments.integer(table["num"], f"{name}.num")
        if count == 1 and start != stop:
            raise ValueError(f"{name} cannot go from {ends[0]:g} to {ends[1]:g} in one point")
    else:
        size = abs(_exact(table.get("step", 1), f"{name}.step"))
        steps = abs(stop - start) / size if size else None
        if steps and steps < 1 - _STEP_ROUNDING:
            raise ValueError(
                f"the range {name} from {ends[0]:g} to {ends[1]:g} is shorter than its step of "
                f"{float(size):g}; give its number of points, as in "
                + ("num = 5" if must_reach else f"{ends[0]:g}:{ends[1]:g}:5")
            )
        if steps and not must_reach:
            steps = Fraction(math.floor(steps + _STEP_ROUNDING))
            stop = start + steps * size
        if steps is None or abs(steps - round(steps)) > _STEP_ROUNDING:
            raise ValueError(
                f"{name} needs num or another step, since steps of {float(size):g} "
                f"from {ends[0]:g} miss {ends[1]:g}"
            )
        count = round(steps) + 1
    _check_count(count, name)
    step = (stop - start) / max(count - 1, 1)
    scale = math.lcm(start.denominator, step.denominator)
    first, stride = int(start * scale), int(step * scale)
    points = [first + k * stride for k in range(count)]
    whole = scale == 1 and all(isinstance(end, int | np.integer) for end in ends)
    return points if whole else [point / scale for point in points]


def _exact(value: Any, name: str) -> Fraction:
    """The short decimal that was written, or else the number itself."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return Fraction(int(value))
    number = arguments.real(value, name)
    short = f"{number:.13g}"
    return Fraction(short) if float(short) == number else Fraction(number)


def _check_count(count: int, name: str) -> None:
    if not 0 < count <= MOST_PIECES:
        raise ValueError(f"{name} must hold 1 to {MOST_PIECES:,} values, got {count:,}")
