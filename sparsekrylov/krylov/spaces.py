"""Krylov spaces of operators: their dimensions and orthonormal bases."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.engines.choice import choose
from sparsekrylov.engines.engine import UNCAPPED, Engine
from sparsekrylov.engines.gram_schmidt import Bracket
from sparsekrylov.engines.independence import ceilings
from sparsekrylov.engines.sparse import Sparse
from sparsekrylov.engines.spectral import Spectral
from sparsekrylov.engines.system import System, as_system
from sparsekrylov.operators.convert import Hermitian
from sparsekrylov.result import Count, InexactWarning

METHODS: dict[str, type[Engine]] = {"spectral": Spectral, "sparse": Sparse}


class Family:
    """Observables whose dimensions are counted up to `limit`. Engines get the independent ones."""

    def __init__(self, system: System, observables: Sequence[Hermitian], limit: int) -> None:
        self._ceilings = ceilings(system, observables)
        self.members = np.flatnonzero(self._ceilings)
        self.independent = [observables[k] for k in self.members.tolist()]
        self.caps = np.minimum(self._ceilings[self.members], limit)

    def bracket(self, found: Bracket) -> Bracket:
        """An engine's answer, for all the observables."""
        lower, upper = np.zeros((2, len(self._ceilings)), np.int64)
        lower[self.members] = np.clip(found.lower, 1, self.caps)
        upper[self.members] = found.upper
        return Bracket(lower, np.clip(upper, lower, self._ceilings))


def krylov_grade(H: Any, O: Any, method: str = "auto", max_dimension: int | None = None) -> Count:
    """The dimension M of span{O, [H, O], [H, [H, O]], ...}.

    M is the number of distinct Bohr frequencies on which O has weight. Where rounding cannot
    decide, or counting stops at `max_dimension`, M lies between `.lower` and `.upper`.

    >>> import sparsekrylov as sk
    >>> sk.krylov_grade(sk.ising(4), "Z0")
    Count(113, method='spectral')
    """
    system = as_system(H)
    count = _count(system, [system.observable(O)], method, max_dimension)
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
    return _count(system, system.observables(observables), method, max_dimension)


def krylov_basis(
    H: Any,
    O: Any,
    kind: str = "snapshots",
    max_dimension: int | None = None,
    method: str = "auto",
) -> np.ndarray:
    """Hermitian matrices, of shape (M, D, D), that are an orthonormal basis of the Krylov space.

    They are the Gram-Schmidt vectors of snapshots O(t_j) with t_0 = 0, at most `max_dimension`.
    `O` may be several observables, which gives their joint space.

    >>> import sparsekrylov as sk
    >>> sk.krylov_basis(sk.ising(3), "Z0", kind="snapshots").shape
    (25, 8, 8)
    """
    arguments.one_of(kind, "kind", ["snapshots"])
    system, most = as_system(H), _limit(max_dimension)
    family = Family(system, system.observables(O), UNCAPPED)
    _, engine = choose(
        METHODS,
        method,
        lambda engine: engine.snapshot_basis_cost(family.caps, most),
        system,
        family.independent,
    )
    basis, found = engine.snapshot_basis(family.caps, most)
    possible = min(int(family.bracket(found).upper.sum()), engine.allowed)
    if len(basis) < min(most, possible):
        message = f"rounding leaves the dimension between {len(basis)} and {possible}"
        warnings.warn(f"{message}; the basis has the certain part", InexactWarning, stacklevel=2)
    return basis


def _count(system: System, observables: list[Hermitian], method: str, most: int | None) -> Count:
    family = Family(system, observables, _limit(most))
    method, engine = choose(
        METHODS, method, lambda each: each.dimensions_cost(family.caps), system, family.independent
    )
    found = family.bracket(engine.dimensions(family.caps))
    return Count(found.lower, found.upper - found.lower, method, engine.resolution)


def _limit(max_dimension: int | None) -> int:
    return UNCAPPED if max_dimension is None else arguments.integer(max_dimension, "max_dimension")
