"""Krylov observability: the effective dimension that V samples in a time T explore."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.engines.choice import Cost, choose
from sparsekrylov.engines.engine import Engine
from sparsekrylov.engines.sparse import Sparse
from sparsekrylov.engines.spectral import Spectral
from sparsekrylov.engines.system import as_system
from sparsekrylov.krylov.spaces import Family
from sparsekrylov.result import Observability

Overlap = Callable[[np.ndarray], np.ndarray]
METHODS: dict[str, type[Engine]] = {"spectral": Spectral, "sparse": Sparse}
OVERLAPS: dict[str, Overlap] = {"fidelity": lambda F: F, "sine": lambda F: 1 - np.sqrt(1 - F**2)}
_CANDIDATES = 64  # values of R that are tried across a bracket


def observability(
    H: Any,
    observables: Any,
    T: Any,
    V: Any,
    overlap: str | Overlap = "fidelity",
    method: str = "auto",
) -> Observability:
    """sum_k p_k, with p_k = 1 + (R_k - 1)(1 - f(F_k)), of shape `T.shape + V.shape`.

    Observable k is sampled R_k = min(V, M_k) times, with M_k from `krylov_dimensions`, and
    F_k = |C_k(T / R_k)| is the fidelity of one sample to the next. The `overlap` f is F itself
    ("fidelity"), 1 - sqrt(1 - F^2) ("sine"), or your own function of an array of F. Where M_k is
    only bracketed and V reaches into the bracket, `.error` covers the bracket.

    >>> import sparsekrylov as sk
    >>> sk.observability(sk.ising(4), "Z0", T=20, V=30)
    Observability(12.05592845, method='spectral')
    """
    system, T, V = as_system(H), arguments.reals(T, "T"), arguments.integers(V, "V")
    arguments.expect(T >= 0, T, "T", "at least 0")
    system.check_times(T, "T")
    f, observables = _overlap(overlap), system.observables(observables)
    family = Family(system, observables, int(V.max(initial=1)))
    grid = Cost(0, 8.0 * T.size * V.size * (len(observables) + 12))
    memory.require(grid.bytes, f"a grid of {T.size} x {V.size} points", system.memory_limit)

    def cost(engine: Engine) -> Cost:
        longest = T.max(initial=0) / V[V > 1].min(initial=2**53)
        motion = engine.autocorrelation_cost(T.size * V.size, longest)
        return motion.after(engine.dimensions_cost(family.caps)) + grid

    method, engine = choose(METHODS, method, cost, system, family.independent)
    dimensions = family.bracket(engine.dimensions(family.caps))
    shares, error = np.zeros((len(observables), T.size, V.size)), np.zeros((T.size, V.size))
    for place, k in enumerate(progress.track(family.members, "observables")):
        low, high = (np.minimum(V.ravel(), M[k]) for M in (dimensions.lower, dimensions.upper))
        others = np.linspace(dimensions.lower[k], high.max(initial=1), _CANDIDATES).round()
        R = np.unique([*low, *high, *others[others > low.max(initial=1)]])
        p = _share(engine, place, T.ravel(), R, f)
        shares[k] = p[:, np.searchsorted(R, low)]
        error += _spread(p, R, dimensions.lower[k], high)
    shape = T.shape + V.shape
    shares = shares.reshape(len(observables), *shape)
    return Observability(shares.sum(axis=0), error.reshape(shape), method, shares)


def _share(engine: Engine, k: int, T: np.ndarray, R: np.ndarray, f: Overlap) -> np.ndarray:
    """p_k for each T and R. Unitary evolution makes the R - 1 overlaps in it equal."""
    steps = np.where(R > 1, T[:, None] / R, 0)
    times, where = np.unique(steps, return_inverse=True)
    F = np.minimum(np.abs(engine.autocorrelation(k, times)), 1)
    F[times == 0] = 1
    return 1 + (R - 1) * (1 - f(F))[where].reshape(steps.shape)


def _spread(p: np.ndarray, R: np.ndarray, lower: int, high: np.ndarray) -> np.ndarray:
    """How far p moves as R goes from the dimension's `lower` bound to each value of `high`."""
    doubtful = R > lower
    if not doubtful.any():
        return np.zeros((len(p), len(high)))
    change = np.abs(p - p[:, [np.searchsorted(R, lower)]]) * doubtful
    return np.maximum.accumulate(change, axis=1)[:, np.searchsorted(R, high)]


def _overlap(overlap: str | Overlap) -> Overlap:
    if not callable(overlap):
        arguments.one_of(overlap, "overlap", OVERLAPS)
        return OVERLAPS[overlap]

    def checked(F: np.ndarray) -> np.ndarray:
        try:
            values = overlap(F)
        except (TypeError, ValueError):  # written for one number, as with math.sqrt
            values = np.array([overlap(each) for each in F])
        if np.shape(values) != F.shape:
            raise ValueError(f"overlap must return one number for each F, got {np.shape(values)}")
        return arguments.reals(values, "the result of overlap")

    at_one = checked(np.ones(1))[0]
    if abs(at_one - 1) > 1e-12:
        raise ValueError(f"overlap must be 1 for equal operators (F = 1), got {at_one:g}")
    return checked
