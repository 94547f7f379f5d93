"""The rows of the table against plain scripts, and their inputs, which nothing was tuned to."""

import atexit
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import sparsekrylov as sk

COMPLEX, BLOCKS, RING, REAL = KINDS = (
    "complex, no symmetry",
    "many blocks, non-local O",
    "degenerate, dense O",
    "real, no symmetry",
)
THREE, ONCE = (COMPLEX, BLOCKS, RING), (REAL,)
CHEAPER = (REAL, BLOCKS, RING)  # a real diagonalisation takes a third as long as a complex one
LARGE = 11  # qubits from which a row has its `large` kinds
TIMES = np.linspace(0, 2, 101)


@dataclass(frozen=True)
class Row:
    """`ours` and `plain` are timed on `arguments(n, H, O)`, for each of the `kinds` of H and O.

    The answers must agree to `tolerance` times the largest entry, or within our stated error.
    An array of tolerances has one for each entry. Before that, and untimed, `read` turns our answer
    into numbers, and `read_plain` the script's.
    """

    arguments: Callable[..., tuple]
    ours: Callable[..., Any]
    plain: Callable[..., Any]
    tolerance: Any = 1e-8
    kinds: tuple[str, ...] = THREE
    large: tuple[str, ...] | None = None
    read: Callable[[Any], Any] = np.asarray
    read_plain: Callable[[Any], Any] = np.asarray

    def kinds_at(self, n):
        return self.kinds if n < LARGE or self.large is None else self.large


def once(arguments, *others, **options):
    """A row that needs no H, so that its `arguments` depend on n alone."""
    return Row(lambda n, H, O: arguments(n), *others, kinds=ONCE, **options)


def random_terms(n, strings, seed):
    """Each string, such as "XY", on every run of sites with a random coupling."""
    rng = np.random.default_rng(seed)
    places = [(s, i) for s in strings for i in range(n - len(s) + 1)]
    names = [" ".join(f"{p}{i + j}" for j, p in enumerate(s)) for s, i in places]
    return dict(zip(names, rng.uniform(0.5, 1.5, len(names)), strict=True))


@cache
def problem(kind, n):
    if kind in (COMPLEX, REAL):
        strings = ["XY" if kind == COMPLEX else "XZ", "ZZ", "X", "Z"]
        return sk.hamiltonian(n, random_terms(n, strings, n)), f"Z{n // 2}"
    if kind == BLOCKS:
        dimers = {f"{p}{i} {p}{i + 1}": 1 + i / 7 for p in "XY" for i in range(0, n - 1, 2)}
        O = " ".join(f"{'XZZ'[i % 3]}{i}" for i in range(n))
        return sk.hamiltonian(n, dimers | random_terms(n, ["ZZ", "Z"], n)), O
    A = np.random.default_rng(n).normal(size=(2**n, 2**n))
    return sk.xxz(n, delta=1, periodic=n > 2), A + A.T


def array(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)).view(complex)[..., 0]


def reals(*shape):
    return np.random.default_rng(0).normal(size=shape)


def unitary(*shape):
    return np.linalg.qr(array(*shape, shape[-1]))[0]


def labelled(rows, n):
    X = reals(rows, n)
    return X, (X[:, 0] + X[:, 1] > 0).astype(int)


@cache
def folder():
    made = tempfile.TemporaryDirectory()
    atexit.register(made.cleanup)
    return Path(made.name)
