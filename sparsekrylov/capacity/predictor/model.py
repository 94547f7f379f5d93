"""The covariance of a reservoir's features, modelled from correlations at infinite temperature.

An input sets the Pauli operators P of its site, whose means then have the covariance S over the
inputs. With c(t) = Tr(P O(t)) / D for each P and observable O, the features' covariance has

- the present input's part, c(t)^T S c(t'), which is exact for a maximally mixed rest;
- the earlier inputs' part, c(t + s)^T S c(t' + s) averaged over their ages s. Replacing a site
  keeps half the weight of a scrambled operator, and 1/2 + 1/4 + ... = 1;
- the part of products of inputs, which spread evenly over the D^2 directions of operator space. It
  is proportional to the Gram matrix of the sampled observables, Tr(O(t) O'(t')) / D.

Under dissipation the operators decay, and the last part takes them at the mean age of the inputs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekrylov import progress
from sparsekrylov.capacity.grid import Cycle
from sparsekrylov.capacity.of_reservoir import total
from sparsekrylov.capacity.of_reservoir.moments import InputMoments
from sparsekrylov.costs import Cost
from sparsekrylov.engines.capabilities import Correlates
from sparsekrylov.reservoir.setup import Setup

CYCLES = 12  # over which inputs are followed, about the memory time of a scrambling reservoir
# The variance along one direction of operator space, in units of Tr(S) / D^2. It is the one fitted
# constant: to disordered mixed-field Ising and XXZ chains of 4, 6 and 8 qubits.
_SPREAD = 0.18
_MEAN_AGE = 2  # in cycles, of earlier inputs with the weights 1/2, 1/4, ...
_PAULIS = {"X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": [[1, 0], [0, -1]]}
_CONSTANT = 1e-20  # the variance under which the input does not set a Pauli operator


@dataclass(frozen=True)
class FeatureModel:
    """At one T and V: response[source, k, time] over all cycles, and gram[k, l, i, j] within one.

    Sources are combinations of the input's Pauli operators with variance 1 and no covariance. Each
    array has the variance of its sampling error for each observable beside it. The observables have
    the rms `sizes`.
    """

    response: np.ndarray
    response_variance: np.ndarray
    gram: np.ndarray
    gram_variance: np.ndarray
    sizes: np.ndarray

    def over(self, units: np.ndarray) -> "FeatureModel":
        """With each observable divided by its unit."""
        return FeatureModel(
            self.response / units[:, None],
            self.response_variance / units**2,
            self.gram / np.outer(units, units)[..., None, None],
            self.gram_variance / units.min() ** 4,
            self.sizes / units,
        )

    def capacity(self, chosen: list[int], noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """sum l / (l + noise^2) for the `chosen` observables, and its error, at each noise."""
        V = self.gram.shape[-1]
        windows = sliding_window_view(self.response[:, chosen], V, axis=2)
        windows = np.moveaxis(windows, 2, 0).reshape(
            windows.shape[2], len(windows), len(chosen) * V
        )
        present, earlier = windows[0], windows[V:].reshape(-1, len(chosen) * V)
        gram = self.gram[np.ix_(chosen, chosen)].swapaxes(1, 2).reshape(len(chosen) * V, -1)
        ages, size = len(windows) - V, len(gram)
        covariance = present.T @ present + earlier.T @ earlier / ages + (gram + gram.T) / 2
        variance, sizes = self.response_variance[chosen], self.sizes[chosen]
        if not variance.any():
            return _total(np.linalg.eigvalsh(covariance), noise, sizes), np.zeros(len(noise))
        # Sampling adds its variance to each eigenvalue of `earlier`, and scatters them about that
        # by the Marchenko-Pastur law. The variance itself stands for its correlation in time.
        eigenvalues = np.linalg.eigvalsh(covariance - np.diag(np.repeat(variance, V)))
        scatter = variance.max() * (1 + 2 * np.sqrt(size / ages))
        scatter += 2 * np.sqrt(size * self.gram_variance[chosen].max())
        low, value, high = (_total(eigenvalues + z * scatter, noise, sizes) for z in (-1, 0, 1))
        return value, np.maximum(high - value, value - low) / 2


def _total(eigenvalues: np.ndarray, noise: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A noise so low that rounding would decide is refused, as it is by `reservoir_ipc`."""
    unit = sizes.max() or 1.0
    l = eigenvalues.clip(0) / unit**2
    level = total.rounding_level(l[-1], len(l), np.dtype(float))
    return total.weights(sizes, unit, l, noise, level) @ l


class Sources:
    """The Pauli `operators` that the input sets, and the `weights` that make sources of them."""

    def __init__(self, setup: Setup) -> None:
        factors = InputMoments(setup.encoding, 1).factors
        states = np.ascontiguousarray(factors).view(complex).reshape(-1, 2, 2)
        means = np.einsum("cij,aji->ca", states, np.array([*_PAULIS.values()])).real
        varies = (means**2).sum(axis=0) > _CONSTANT
        names = [f"{P}{site}" for site in setup.sites for P in np.array([*_PAULIS])[varies]]
        self.operators = [setup.operator(name) for name in names]
        self.weights = np.kron(np.eye(len(setup.sites)), means[:, varies])


def correlations_cost(
    engine: Correlates, setup: Setup, sources: Sources, grid: list[Cycle]
) -> Cost:
    count, longest = sum(sum(V) for _, V in grid), max((T for T, _ in grid), default=0)
    observables, paulis = len(setup.observables), len(sources.operators)
    once = engine.correlation_cost(CYCLES * count, CYCLES * longest)
    # That is for one correlation of each operator, and those within one cycle are shorter.
    times = observables * (paulis + observables / CYCLES) / (observables + paulis)
    more = once.seconds - engine.correlation_cost(0, 0).seconds
    held = 32.0 * count * observables * (CYCLES * paulis + observables)
    cost = once + Cost(max(times - 1, 0) * more, held)
    if setup.system.keeps_norms or not grid:
        return cost
    time, most = (1 + _MEAN_AGE) * sum(T * len(V) for T, V in grid), max(max(V) for _, V in grid)
    moving = setup.system.motion_cost(setup.observables, count, time)
    stored = observables * most * (2 * setup.system.dimension**2 + observables * count)
    return cost + Cost(observables * moving.seconds, moving.bytes + 8.0 * stored)


def feature_models(
    engine: Correlates, setup: Setup, sources: Sources, grid: list[Cycle]
) -> list[FeatureModel]:
    """For each T and V in turn. The engine has the observables, and then the sources' operators."""
    points, sizes = [(T, count) for T, V in grid for count in V], setup.sizes
    observables, paulis = range(len(sizes)), len(sizes) + np.arange(len(sources.operators))
    late = [T * np.arange(1, CYCLES * V + 1) / V for T, V in points]
    spread = _SPREAD * np.sum(sources.weights**2) / setup.system.dimension**2
    scales = spread * np.outer(sizes, sizes)
    responses = _correlations(engine, paulis.tolist(), observables, late)
    if setup.system.keeps_norms:
        grams = _stationary_grams(engine, setup, points, scales)
    else:
        grams = (_decaying_gram(setup, T, V, scales) for T, V in points)
    return [
        FeatureModel(
            np.tensordot(sources.weights, c, 1) * sizes[:, None],
            np.sum(sources.weights**2, axis=0) @ np.mean(c_error**2, axis=2) * sizes**2,
            *gram,
            sizes,
        )
        for (c, c_error), gram in zip(responses, grams, strict=True)
    ]


def shot_variances(setup: Setup) -> np.ndarray:
    """Of one outcome of each observable in the maximally mixed state."""
    return setup.sizes**2 * (1 - _means(setup) ** 2).clip(0)


def _stationary_grams(
    engine: Correlates, setup: Setup, points: list[tuple[float, int]], scales: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Unitary motion makes each a block Toeplitz matrix, which is a view of its first rows."""
    observables, means = range(len(scales)), _means(setup)
    early = [T * np.arange(V) / V for T, V in points]
    for G, error in _correlations(engine, observables, observables, early):
        G = scales[..., None] * (G - np.outer(means, means)[..., None])
        by_lag = np.concatenate([G.swapaxes(0, 1)[..., :0:-1], G], axis=2)
        gram = sliding_window_view(by_lag, G.shape[2], axis=2)[:, :, ::-1]
        yield gram, np.mean((scales[..., None] * error) ** 2, axis=(1, 2))


def _decaying_gram(
    setup: Setup, T: float, V: int, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the operators themselves, less their multiples of the identity."""
    motion, size = setup.system.motion(setup.observables), setup.system.dimension
    one, rows = motion.vectorise(np.eye(size)), np.empty((len(scales), V, motion.length))
    times = T * (_MEAN_AGE + np.arange(1, V + 1) / V)
    for own, O in zip(rows, setup.observables, strict=True):
        moved = motion.trajectory(motion.vectorise(O.array / O.norm), times)
        for row, x in zip(own, moved, strict=True):
            row[:] = x - one * (x @ one) / size
    gram = np.tensordot(rows, rows, (2, 2)).swapaxes(1, 2)
    return scales[..., None, None] * gram, np.zeros(len(scales))


def _correlations(
    engine: Correlates, rows: Sequence[int], columns: range, times: list[np.ndarray]
) -> list[np.ndarray]:
    """For each array of times, [value or error, row, column, time], from one pass over them all."""
    if not times:
        return []
    distinct, where = np.unique(np.concatenate(times), return_inverse=True)
    found = np.empty((2, len(rows), len(columns), len(distinct)))
    for i, l in progress.track(list(product(range(len(rows)), columns)), "correlations"):
        found[:, i, l] = engine.correlation(rows[i], l, distinct)
    return np.split(
        found[..., where], np.cumsum([len(each) for each in times[:-1]], dtype=int), axis=-1
    )


def _means(setup: Setup) -> np.ndarray:
    """Tr(O) / D, which no input changes, in units of each observable's rms."""
    observables = setup.observables
    centres = (O.centre if O.paulis else O.array.diagonal().real.mean() for O in observables)
    return np.array([centre / O.rms for centre, O in zip(centres, observables, strict=True)])
