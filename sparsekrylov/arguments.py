"""Checks of plain numerical arguments."""

import math
import reprlib
from typing import Any

import numpy as np

from sparsekrylov import memory

_BYTES_PER_NUMBER = 48  # NumPy reads a range through a list of Python's integers
_ALWAYS_FITS = 2**20  # so few numbers are not worth asking the system about


def as_numpy(value: Any, name: str) -> np.ndarray:
    """`numpy.asarray` of what may stand for more numbers than fit. Ragged lists give None."""
    count, first = 1, value
    while isinstance(first, list | tuple) and first:
        count, first = count * len(first), first[0]
    if isinstance(first, range):  # len() overflows on a long one
        count *= max(0, -((first.start - first.stop) // first.step))
    if count > _ALWAYS_FITS and isinstance(first, range):
        _require_numbers(count, _BYTES_PER_NUMBER, name)
    try:
        array = np.asarray(value)
    except ValueError:
        return np.asarray(None)
    if array.size > _ALWAYS_FITS and 0 in array.strides:  # as from numpy.broadcast_to
        _require_numbers(array.size, array.itemsize, name)
    return array


def _require_numbers(count: int, itemsize: int, name: str) -> None:
    advice = "give fewer values, as with a larger step or numpy.geomspace"
    memory.require(
        float(min(count, 10**30) * itemsize), f"{name}, with {count:,} values,", advice=advice
    )


def reals(value: Any, name: str) -> np.ndarray:
    """`value` as an array of finite floats, of any shape."""
    array = as_numpy(value, name)
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise ValueError(f"{name} must have no masked entries")
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be real and numerical, got {reprlib.repr(value)}")
    array = array.astype(float, copy=False)
    expect(np.isfinite(array), array, name, "finite")
    return array


def integers(value: Any, name: str, minimum: int = 1) -> np.ndarray:
    """`value` as an array of whole numbers, of any shape."""
    array = reals(value, name)
    expect(array == np.rint(array), array, name, "a whole number")
    expect(array >= minimum, array, name, f"at least {minimum}")
    expect(array <= 2**53, array, name, "at most 2^53")
    return array.astype(np.int64)


def real(value: Any, name: str) -> float:
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return _single(reals(value, name), name)


def integer(value: Any, name: str, minimum: int = 1) -> int:
    return _single(integers(value, name, minimum), name)


def sites(value: Any, name: str, qubits: int) -> list[int]:
    """Distinct sites, in the order given."""
    value = sorted(value) if isinstance(value, set) else value
    plain = isinstance(value, list | tuple | range) and all(
        type(site) is int for site in value[: qubits + 1]
    )
    if not (plain and all(0 <= site < qubits for site in value[: qubits + 1])):
        # A range with more entries than there are sites is wrong within the first of them.
        array = integers(value[: qubits + 1] if plain else value, name, 0).ravel()
        expect(array < qubits, array, name, f"a site in the range 0 to {qubits - 1}")
        value = array.tolist()
    if len(set(value)) < len(value):
        raise ValueError(f"{name} names a site twice: {list(value)}")
    return list(value)


def seed(value: Any) -> np.random.SeedSequence:
    if isinstance(value, range):
        as_numpy(value, "seed")
    try:
        return np.random.SeedSequence(value)
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a non-negative integer or None, got {value!r}") from None


def stream(value: Any, *key: int) -> np.random.Generator:
    """The generator for one use of a seed, independent of those with another `key`."""
    return np.random.default_rng(np.random.SeedSequence(seed(value).entropy, spawn_key=key))


def expect(good: np.ndarray, array: np.ndarray, name: str, expected: str) -> None:
    """Raise ValueError with the first entry of `array` that is not `good`."""
    if not good.all():
        raise ValueError(f"{name} must be {expected}, got {array[~good].flat[0]:g}")


def one_of(value: Any, name: str, choices: Any) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def _single(array: np.ndarray, name: str) -> Any:
    if array.ndim:
        raise TypeError(f"{name} must be one number, got an array of shape {array.shape}")
    return array.item()
