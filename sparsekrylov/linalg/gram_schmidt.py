"""Gram-Schmidt orthogonalisation, of NumPy arrays or of any other vectors."""

from collections.abc import Iterator
from typing import Any, Protocol, Self

import numpy as np

_CACHED = 2**15  # entries of a temporary that stays in the cache, and needs no fresh pages
_NO_FRESH_PAGES = 2**19  # and of one that the allocator reuses, but BLAS still gives its threads
_CANCELLATION = 0.01  # a vector that shrinks by more has lost its orthogonality to older ones


class Vector(Protocol):
    """What the recurrences need of a vector that is not a NumPy array."""

    def __add__(self, other: Self, /) -> Self: ...

    def __mul__(self, factor: Any, /) -> Self: ...

    def inner(self, other: Self, /) -> Any:
        """The inner product, conjugate-linear in `self`."""


def inner(u: Any, v: Any) -> Any:
    return np.vdot(u, v) if isinstance(u, np.ndarray) else u.inner(v)


def length(v: Any) -> float:
    return float(inner(v, v).real) ** 0.5


def add_multiple(w: Any, factor: Any, v: Any) -> Any:
    """w + factor v. An array is changed in place.

    SciPy's `axpy` is avoided. Its BLAS has other threads than NumPy's, and in a loop that calls
    both, each call waits milliseconds for the other's threads to give up the cores.
    """
    if not isinstance(w, np.ndarray):
        return w + v * factor
    for start in range(0, len(w), _CACHED):
        w[start : start + _CACHED] += factor * v[start : start + _CACHED]
    return w


def room_for(count: int, like: Any) -> Any:
    """A sequence of `count` places for vectors. Arrays are the rows of one matrix, for BLAS."""
    return (
        np.zeros((count, len(like)), like.dtype) if isinstance(like, np.ndarray) else [like] * count
    )


def orthogonalise(w: Any, known: Any, entries: int | None = None) -> Any:
    """`w` less its parts along the orthonormal `known`. An array, or a stack, is changed in place.

    This is classical Gram-Schmidt done twice, which is enough for orthogonality to rounding
    (Giraud, Langou and Rozloznik, Comput. Math. Appl. 50, 1069 (2005)). With `entries`, only so
    many leading entries count in the inner product, and the others follow along.
    """
    for _ in range(2 if len(known) else 0):
        if isinstance(known, np.ndarray):
            overlaps = (w[..., :entries].conj() @ known[:, :entries].T).conj()
            for start in range(0, w.shape[-1], _NO_FRESH_PAGES):
                strip = slice(start, start + _NO_FRESH_PAGES)
                w[..., strip] -= overlaps @ known[:, strip]
        else:
            for v, overlap in [(v, inner(v, w)) for v in known]:
                w = w + v * -overlap
    return w


class Basis:
    """At most `most` real orthonormal vectors of some `length`, grown one at a time.

    Each vector is stored with its expansion in the inputs that were kept. The length of that
    expansion is the factor by which the vector magnifies the inputs' rounding.
    """

    def __init__(self, length: int, most: int) -> None:
        self._rows = np.zeros((most, length + most))
        self.length, self.most, self.size = length, most, 0

    @staticmethod
    def bytes(length: float, most: float) -> float:
        return 8.0 * most * (length + most)

    @property
    def vectors(self) -> np.ndarray:
        return self._rows[: self.size, : self.length]

    def extend(self, batch: np.ndarray, rounding: float) -> Iterator[float]:
        """Yield each row's distance from making the inputs dependent; keep it if > `rounding`."""
        old = self.size
        rows = np.zeros((len(batch), self.length + min(old + len(batch), self.most)))
        rows[:, : self.length] = batch
        self._project(rows, 0)
        for row in rows:
            if self.size == self.most:
                return
            row[self.length + self.size] = 1
            before = np.linalg.norm(row[: self.length])
            self._project(row, old)
            residual = np.linalg.norm(row[: self.length])
            distance = float(residual / np.linalg.norm(row[self.length :]))
            if distance > rounding:
                if residual < _CANCELLATION * before:
                    self._project(row, 0)
                self._rows[self.size, : len(row)] = row / np.linalg.norm(row[: self.length])
                self.size += 1
            yield distance

    def _project(self, rows: np.ndarray, start: int) -> None:
        orthogonalise(rows, self._rows[start : self.size, : rows.shape[-1]], self.length)
