"""Krylov spaces of operators: their dimensions and orthonormal bases."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.engines.choice import choose
from sparsekrylov.engines.engine import UNCAPPED, Counter
from sparsekrylov.engines.gram_schmidt import Bracket
from sparsekrylov.engines.independence import ceilings
from sparsekrylov.engines.methods import correlators, evolvers, graders
from sparsekrylov.engines.modular import Modular
from sparsekrylov.engines.system import System, as_system
from sparsekrylov.operators.operator import Operator
from sparsekrylov.result import Count, InexactWarning


class Family:
    """Observables whose dimensions are counted up to `limit`. Engines get the independent ones."""

    def __init__(self, system: System, observables: Sequence[Operator], limit: int) -> None:
        self._ceilings = ceilings(system, observables)
        self.members = np.flatnonzero(self._ceilings)
        self.independent = [observables[k] for k in self.members.tolist()]
        self.caps = np.minimum(self._ceilings[self.members], limit)

    def count(self, engine: Counter, found: Bracket, method: str, certify: bool) -> Count:
        """What the engine found. With `certify`, exact arithmetic replaces it where cheap."""
        resolution = engine.resolution
        if certify and len(self.caps) == 1 and found.lower[0] < self.caps[0]:
            exact = Modular(engine.system, self.independent)
            if certified := exact.certify(int(found.lower[0]), int(self.caps[0])):
                found, method, resolution = certified, "modular", exact.resolution
        lower, upper = np.zeros((2, len(self._ceilings)), np.int64)
        upper[self.members] = np.maximum(found.upper, 1)
        upper = np.minimum(upper, self._ceilings)
        lower[self.members] = np.clip(found.lower, 1, self.caps)
        return Count(lower, np.maximum(upper - lower, 0), method, resolution)


def krylov_grade(H: Any, O: Any, method: str = "auto", max_dimension: int | None = None) -> Count:
    """The dimension M of span{O, [H, O], [H, [H, O]], ...}.

    M is the number of distinct Bohr frequencies on which O has weight. Where rounding cannot
    decide, or counting stops at `max_dimension`, M lies between `.lower` and `.upper`. For
    rational entries, "modular" gives M exactly; "auto" adds it if it takes a second or so.

    >>> import sparsekrylov as sk
    >>> sk.krylov_grade(sk.ising(4), "Z0")
    Count(113, method='spectral')
    """
    system = as_system(H)
    count = _count(graders(system), system, [system.observable(O)], method, max_dimension)
    return Count(count.value[0], count.error[0], count.method, count.resolution)


def krylov_dimensions(
    H: Any, observables: Any, method: str = "auto", max_dimension: int | None = None
) -> Count:
    """[M_1, ..., M_K]: how many snapshots each observable adds to their joint Krylov space.

    At each of a series of generic times, each observable in turn adds O_k(t) if it is new.
    Counting stops at `max_dimension` for each.

    >>> import sparsekrylov as sk
    >>> sk.krylov_dimensions(sk.ising(4), ["Z0", "Z1", "Z0"])
    Count([57, 57, 0], method='spectral')
    """
    system = as_system(H)
    return _count(
        correlators(system), system, system.observables(observables), method, max_dimension
    )


def krylov_basis(
    H: Any,
    O: Any,
    kind: str = "lanczos",
    max_dimension: int | None = None,
    method: str = "auto",
) -> np.ndarray:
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
    if kind == "lanczos" and len(observables) > 1 and not system.periodic:
        raise ValueError("the Lanczos basis is that of one observable; use kind='snapshots'")
    family = Family(system, observables, UNCAPPED)
    chosen, engine = choose(
        evolvers(system),
        method,
        lambda e: (e.lanczos_basis_cost if kind == "lanczos" else e.basis_cost)(family.caps, most),
        system,
        family.independent,
    )
    build = engine.lanczos_basis if kind == "lanczos" else engine.snapshot_basis
    basis, found = build(family.caps, most)
    doubtful = len(basis) < most and bool((found.lower < found.upper).any())
    possible = family.count(engine, found, chosen, certify=doubtful).upper.sum()
    if len(basis) < min(most, possible, engine.allowed):
        message = f"rounding determines only {len(basis)} of up to {possible} basis operators"
        warnings.warn(message, InexactWarning, stacklevel=2)
    return basis


def _count(
    table: Mapping[str, Callable[..., Counter]],
    system: System,
    observables: list[Operator],
    method: str,
    most: int | None,
) -> Count:
    family = Family(system, observables, _limit(most))
    chosen, engine = choose(
        table, method, lambda each: each.dimensions_cost(family.caps), system, family.independent
    )
    return family.count(engine, engine.dimensions(family.caps), chosen, certify=method == "auto")


def _limit(max_dimension: int | None) -> int:
    return UNCAPPED if max_dimension is None else arguments.integer(max_dimension, "max_dimension")
