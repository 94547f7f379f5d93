"""Krylov spaces of operators: their dimensions and orthonormal bases."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System, as_system
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import BuildsBases, FindsDimensions, FindsGrade
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.krylov.independence import ObservableSet
from sparsekrylov.krylov.methods import choice
from sparsekrylov.operators.operator import Operator
from sparsekrylov.result import Count, warn_inexact


@planned
def krylov_grade(
    H: Any, O: Any, method: str = "auto", max_dimension: int | None = None
) -> Calculation[Count]:
    """The Krylov dimension M, or grade: that of span{O, [H, O], [H, [H, O]], ...}.

    M is the number of distinct Bohr frequencies on which O has weight. Where rounding cannot
    decide, or counting stops at `max_dimension`, M lies between `.lower` and `.upper`. Exact
    arithmetic gives M for rational entries ("modular") and for Pauli sums ("strings"); "auto" adds
    it if it takes a second or so.

    >>> import sparsekrylov as sk
    >>> sk.krylov_grade(sk.ising(4), "Z0")
    Count(113, method='spectral')
    """
    system = as_system(H)
    return _count(system, FindsGrade, [system.observable(O)], method, max_dimension, ())


@planned
def krylov_dimensions(
    H: Any, observables: Any, method: str = "auto", max_dimension: int | None = None
) -> Calculation[Count]:
    """[M_1, ..., M_K]: how many snapshots each observable adds to their joint Krylov space.

    At each of a series of generic times, each observable in turn adds O_k(t) if it is new.
    Counting stops at `max_dimension` for each.

    >>> import sparsekrylov as sk
    >>> sk.krylov_dimensions(sk.ising(4), ["Z0", "Z1", "Z0"])
    Count([57, 57, 0], method='spectral')
    """
    system = as_system(H)
    checked = system.observables(observables)
    return _count(system, FindsDimensions, checked, method, max_dimension, (len(checked),))


@planned
def krylov_basis(
    H: Any,
    O: Any,
    kind: str = "lanczos",
    max_dimension: int | None = None,
    method: str = "auto",
) -> Calculation[np.ndarray]:
    """An orthonormal basis of the Krylov space, of shape (M, D, D), or its first `max_dimension`.

    The "lanczos" basis is the W_n of `lanczos_coefficients`. The "snapshots" basis is Hermitian:
    the Gram-Schmidt vectors of O(t_j) with t_0 = 0. It also takes several observables, and gives
    their joint space. Under a `Floquet` unitary the two kinds are the same.

    >>> import sparsekrylov as sk
    >>> sk.krylov_basis(sk.ising(3), "Z0").shape
    (25, 8, 8)
    """
    arguments.one_of(kind, "kind", ["lanczos", "snapshots"])
    system, most = as_system(H), _limit(max_dimension)
    observables = system.observables(O)
    counted = ObservableSet(system, observables, UNCAPPED)

    def cost(engine: BuildsBases) -> Cost:
        price = engine.lanczos_basis_cost if kind == "lanczos" else engine.basis_cost
        return price(counted.caps, most)

    def compute(_: str, engine: BuildsBases) -> np.ndarray:
        build = engine.lanczos_basis if kind == "lanczos" else engine.snapshot_basis
        basis, found = build(counted.caps, most)
        doubtful = len(basis) < most and bool((found.lower < found.upper).any())
        possible = counted.count(engine, found, certify=doubtful).upper.sum()
        if len(basis) < min(most, possible, engine.allowed):
            warn_inexact(
                f"rounding determines only {len(basis)} of up to {possible} basis operators"
            )
        return basis

    among = choice(system, (BuildsBases,), (counted.independent,), method, cost, "krylov_basis")
    several = all(engine.several_lanczos for engine in among.engines.values())
    if kind == "lanczos" and len(observables) > 1 and not several:
        raise ValueError("the Lanczos basis is that of one observable; use kind='snapshots'")
    return among.then(compute)


def _count(
    system: System,
    capability: type,
    observables: list[Operator],
    method: str,
    most: int | None,
    shape: tuple[int, ...],
) -> Calculation[Count]:
    counted = ObservableSet(system, observables, _limit(most))

    def cost(engine: FindsGrade) -> Cost:
        return engine.dimensions_cost(counted.caps)

    def compute(_: str, engine: FindsGrade) -> Count:
        count = counted.count(engine, engine.dimensions(counted.caps), certify=method == "auto")
        value, error = count.value.reshape(shape), count.error.reshape(shape)
        name, axes = ("dimensions", {"observable": np.arange(*shape)}) if shape else ("grade", {})
        return replace(count, value=value, error=error, quantity=name, axes=axes)

    return choice(system, (capability,), (counted.independent,), method, cost).then(compute)


def _limit(max_dimension: int | None) -> int:
    return UNCAPPED if max_dimension is None else arguments.integer(max_dimension, "max_dimension")
