"""Krylov observability: the effective dimension that V samples in a time T explore."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import as_system
from sparsekrylov.engines.capabilities import ComparesSnapshots, Correlates, FindsDimensions
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.krylov.independence import ObservableSet
from sparsekrylov.krylov.methods import choice, sampling_options
from sparsekrylov.result import Count, Observability

Overlap = Callable[[np.ndarray], np.ndarray]
OVERLAPS: dict[str, Overlap] = {"fidelity": lambda F: F, "sine": lambda F: 1 - np.sqrt(1 - F**2)}
_NORMAL_QUANTILES = [NormalDist().inv_cdf((i + 0.5) / 32) for i in range(32)]
_CANDIDATES = 64  # values of R that are tried across a bracket


@planned
def observability(
    H: Any,
    observables: Any,
    T: Any = None,
    V: Any = None,
    overlap: str | Overlap = "fidelity",
    method: str = "auto",
    samples: int | None = None,
    seed: int | None = 0,
) -> Calculation[Observability]:
    """Krylov observability: how many of V samples within the time T can be told apart.

    It is sum_k p_k, with p_k = 1 + (R_k - 1)(1 - f(F_k)), of shape `T.shape + V.shape`.
    Observable k is sampled R_k = min(V, M_k) times, with M_k from `krylov_dimensions`, and
    F_k = |C_k(T / R_k)| is the fidelity of one sample to the next. The `overlap` f is F itself
    ("fidelity"), 1 - sqrt(1 - F^2) ("sine"), or your own function of an array of F. Where M_k is
    only bracketed and V reaches into the bracket, `.error` covers the bracket.

    Under a `Lindblad` the R_k - 1 fidelities differ, and p_k is 1 plus the sum of their 1 - f(F).
    A `Floquet` unitary takes no T: its samples are one application apart. The stochastic method
    averages over `samples` random states, drawn from `seed`.

    >>> import sparsekrylov as sk
    >>> sk.observability(sk.ising(4), "Z0", T=20, V=30)
    Observability(12.05592845, method='spectral')
    """
    system = as_system(H)
    T, V = system.sampling(T, V, "observability", any_count=True)
    f, observables = _overlap(overlap), system.observables(observables)
    counted = ObservableSet(system, observables, int(V.max(initial=1)))
    cycles = 1 if T is None else T.size
    grid = Cost(0, 8.0 * cycles * (V.size + _CANDIDATES) * (len(observables) + 12))
    memory.require(grid.bytes, f"a grid of {cycles} x {V.size} points")

    def cost(engine: Any) -> Cost:
        if isinstance(engine, ComparesSnapshots):
            time = np.sum(T) * V.size * len(observables)
            motion = engine.fidelities_cost(cycles * V.sum() * len(observables), time)
        else:
            longest = _spacings(T, np.unique(V)[:2]).max(initial=0)
            motion = engine.correlation_cost(cycles * V.size, longest)
        return motion.after(engine.dimensions_cost(counted.caps)) + grid

    def compute(_: str, engine: Any) -> Observability:
        dimensions = counted.count(engine, engine.dimensions(counted.caps), method == "auto")
        return _definition_one(engine, dimensions, counted.members, T, V, f)

    options = sampling_options(system, method, samples, seed)
    needs = Correlates, FindsDimensions
    return choice(system, needs, (counted.independent,), method, cost, **options).then(compute)


def _definition_one(
    engine: Correlates,
    dimensions: Count,
    members: np.ndarray,
    T: np.ndarray | None,
    V: np.ndarray,
    f: Overlap,
) -> Observability:
    """The engine's observables are those `members` of all that have `dimensions`."""
    cycles = () if T is None else T.shape
    shares = np.zeros((len(dimensions), math.prod(cycles), V.size))
    variance, bias, spread = np.zeros((3, *shares.shape[1:]))
    for place, k in enumerate(progress.track(members, "observables")):
        low, high = (np.minimum(V.ravel(), M[k]) for M in (dimensions.lower, dimensions.upper))
        others = np.linspace(dimensions.lower[k], high.max(initial=1), _CANDIDATES).round()
        R = np.unique([*low, *high, *others[others > low.max(initial=1)]])
        if isinstance(engine, ComparesSnapshots):
            terms = _summed_novelty(engine, place, _spacings(T, R), R, f)
        else:  # unitary evolution makes the R - 1 overlaps in p_k equal
            terms = (R - 1) * _novelty(engine, place, _spacings(T, R), f)
        p, shift, scatter = terms[:, :, np.searchsorted(R, low)]
        shares[k], bias, variance = 1 + p, bias + shift, variance + scatter**2
        spread += _spread(terms[0], R, dimensions.lower[k], high)
    shape = cycles + V.shape
    shares, error = shares.reshape(len(shares), *shape), np.sqrt(variance + bias**2) + spread
    result = Observability(shares.sum(axis=0), error.reshape(shape), engine.method, shares)
    return result.labelled("observability", T=T, V=V)


def _spacings(T: np.ndarray | None, R: np.ndarray) -> np.ndarray:
    """The time from one of R samples to the next, for each T and R. Without T it is one step."""
    return (np.ones((1, 1)) if T is None else T.reshape(-1, 1) / R) * (R > 1)


def _novelty(engine: Correlates, k: int, steps: np.ndarray, f: Overlap) -> np.ndarray:
    """1 - f(|C|) after each of `steps`, stacked with the bias and the scatter that C's error makes.

    Near C = 0, a sampling error can only raise |C|. That bias has one sign for all observables, so
    it adds up.
    """
    times, where = np.unique(steps, return_inverse=True)
    C, errors = engine.correlation(k, k, times)
    out = np.zeros((3, len(times)))
    out[0] = 1 - f(np.where(times > 0, np.minimum(np.abs(C), 1), 1))
    if errors.any():
        likely = np.sqrt(np.clip(C**2 - errors**2, 0, 1))
        draws = np.array([f(np.minimum(np.abs(likely + z * errors), 1)) for z in _NORMAL_QUANTILES])
        out[1], out[2] = f(likely) - draws.mean(axis=0), draws.std(axis=0)
    return out[:, where.reshape(steps.shape)]


def _summed_novelty(
    engine: ComparesSnapshots, k: int, steps: np.ndarray, R: np.ndarray, f: Overlap
) -> np.ndarray:
    """Like `_novelty`, but summed over the R - 1 pairs of samples. Rounding makes the bias."""
    out = np.zeros((3, *steps.shape))
    for i, j in np.argwhere(steps > 0):
        values, perturbed = map(f, engine.fidelities(k, steps[i, j], int(R[j])))
        out[:2, i, j] = (1 - values).sum(), np.abs(values - perturbed).sum()
    return out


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
            values = overlap(F) if len(F) > 1 else overlap(np.repeat(F, 2))[:1]
        except (TypeError, ValueError, IndexError):  # written for one number, as with math.sqrt
            values = np.array([overlap(each) for each in F])
        if np.shape(values) != F.shape:
            raise ValueError(f"overlap must return one number for each F, got {np.shape(values)}")
        return arguments.reals(values, "the result of overlap")

    at_one = checked(np.ones(1))[0]
    if abs(at_one - 1) > 1e-12:
        raise ValueError(f"overlap must be 1 for equal operators (F = 1), got {at_one:g}")
    return checked
