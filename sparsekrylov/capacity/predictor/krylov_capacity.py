"""A prediction of a reservoir's capacity from a few steps, and the choices that it ranks."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import combinations, product
from typing import Any, TypeVar

import numpy as np

from sparsekrylov import arguments, costs, memory, progress
from sparsekrylov.capacity.grid import cycle_grid
from sparsekrylov.capacity.of_reservoir.total import hides_single_precision
from sparsekrylov.capacity.predictor.model import FeatureModel, ShortRun
from sparsekrylov.capacity.predictor.random_states import RandomStates
from sparsekrylov.capacity.predictor.simulation import Simulation, exact_simulations
from sparsekrylov.costs import Cost
from sparsekrylov.engines.chooser import Calculation, Choice, planned
from sparsekrylov.krylov.methods import sampling_options
from sparsekrylov.operators.observables import listed
from sparsekrylov.reservoir.channels.registry import channel_for
from sparsekrylov.reservoir.measurements.gaussian import GaussianNoise
from sparsekrylov.reservoir.setup import Clock, Setup, cycles
from sparsekrylov.result import Prediction, Selection, warn_inexact

Answer = TypeVar("Answer")
_EVERY_SET = 500  # the number of sets of observables up to which all are tried
_SINGLE_FROM = 128  # the dimension of the state from which single precision saves time here
_ROUGH = 0.1  # the relative error of sampling from which it outweighs that of the model
_SHARPER = "give more samples or a larger noise, or the memory for method='spectral'"


@planned
def krylov_capacity(
    H: Any,
    observables: Any,
    T: Any = None,
    V: Any = None,
    noise: Any = None,
    method: str = "auto",
    seed: int | None = 0,
    *,
    samples: int | None = None,
    input_sites: Any = 0,
    encoding: str | Callable[[float], Any] = "amplitude",
    input_range: tuple[float, float] | None = None,
    dims: Any = None,
    shots: Any = None,
    drive: None = None,
    backaction: None = None,
) -> Calculation[Prediction]:
    """A prediction of `reservoir_ipc`, of its shape, from 56 steps in place of a long run.

    It is sum l / (l + noise^2) over the eigenvalues l of a model of the features' covariance. That
    is the Gram matrix of the sampled observables, weighted by how the state varies with the inputs.
    `.error` is that of the stochastic method's `samples` random states. The model itself typically
    misses the IPC by 5%, one time in ten by 20%, and is blind to memory of over 20 steps. With
    a hundred features that the noise limits, it can be high by 80%.

    H may be a `Lindblad`, which takes four steps for each feature. `shots` add the noise that they
    have in the maximally mixed state. A `drive` and `backaction` are refused.

    >>> import sparsekrylov as sk
    >>> round(sk.krylov_capacity(sk.ising(4), "Z0", T=20, V=30, noise=1e-3))
    29
    """
    if drive is not None or backaction is not None:
        raise _not_modelled("backaction" if drive is None else "a drive")
    job = _Job(H, observables, T, V, noise, input_sites, encoding, input_range, dims, shots)

    def predict(models: list[FeatureModel], chosen: str) -> Prediction:
        found = job.on_the_grid(models, chosen)
        if method == "auto" and np.any(found.error > _ROUGH * found.value):
            warn_inexact(
                f"only the stochastic method fits in memory, and its {found} is little more than "
                f"a lower bound on the prediction; {_SHARPER}"
            )
        return found

    return job.then(predict, 1, method, samples, seed)


@planned
def best_clock_cycle(
    H: Any,
    observables: Any,
    T: Any,
    V: int,
    noise: float,
    method: str = "auto",
    seed: int | None = 0,
    *,
    samples: int | None = None,
    input_sites: Any = 0,
    encoding: str | Callable[[float], Any] = "amplitude",
    input_range: tuple[float, float] | None = None,
    dims: Any = None,
) -> Calculation[Selection]:
    """The one of the candidates `T` with the largest `krylov_capacity`.

    >>> import sparsekrylov as sk
    >>> sk.best_clock_cycle(sk.ising(4), "Z0", T=[0.1, 1, 10], V=10, noise=1e-3).chosen
    10.0
    """
    candidates = arguments.reals(T, "T")
    if candidates.ndim != 1 or not candidates.size:
        raise ValueError(f"T must be a list of candidates, got shape {candidates.shape}")
    V, noise = arguments.integer(V, "V"), arguments.real(noise, "noise")
    job = _Job(H, observables, candidates, V, noise, input_sites, encoding, input_range, dims)

    def select(models: list[FeatureModel], chosen: str) -> Selection:
        found = job.on_the_grid(models, chosen)
        best = _best(found.value, found.error)
        return Selection(found.value[best], found.error[best], chosen, candidates[best], best)

    return job.then(select, 1, method, samples, seed)


@planned
def best_observables(
    H: Any,
    candidates: Any,
    k: int,
    T: Any = None,
    V: Any = None,
    noise: Any = None,
    method: str = "auto",
    seed: int | None = 0,
    *,
    samples: int | None = None,
    input_sites: Any = 0,
    encoding: str | Callable[[float], Any] = "amplitude",
    input_range: tuple[float, float] | None = None,
    dims: Any = None,
) -> Calculation[Selection]:
    """The `k` of the `candidates` that together have the largest `krylov_capacity`.

    Up to 500 sets are all tried. Among more, observables are added one at a time.

    >>> import sparsekrylov as sk
    >>> sk.best_observables(sk.ising(4), ["Z0", "Z0", "Z1"], 2, T=20, V=10, noise=1e-3).chosen
    ['Z0', 'Z1']
    """
    given = listed(candidates)
    job = _Job(H, given, T, V, noise, input_sites, encoding, input_range, dims)
    k, count = arguments.integer(k, "k"), len(given)
    if job.shape:
        raise ValueError(f"T, V and noise must be single numbers, got a grid of shape {job.shape}")
    if k > count:
        raise ValueError(f"k must be at most the {count} candidates, got {k}")
    every = math.comb(count, k) <= _EVERY_SET

    def select(models: list[FeatureModel], chosen: str) -> Selection:
        def best_of(sets: list[list[int]]) -> list[int]:
            tried = progress.track(sets, "sets of observables")
            values, errors = np.hstack([models[0].capacity(own, job.noise) for own in tried])
            return sets[_best(values, errors)]

        best = best_of([list(own) for own in combinations(range(count), k)]) if every else []
        while len(best) < k:
            best = best_of([sorted([*best, new]) for new in range(count) if new not in best])
        (value,), (error,) = models[0].capacity(best, job.noise)
        return Selection(value, error, chosen, [given[place] for place in best], best)

    return job.then(select, math.comb(count, k) if every else k * count, method, samples, seed, k)


def _best(values: np.ndarray, errors: np.ndarray) -> int:
    """The place of the largest value. Sampling noise must not make the choice unnoticed."""
    best = int(np.argmax(values))
    if len(values) == 1 or not errors.any():
        return best
    if not values.any():
        raise ValueError(
            "the stochastic method cannot rank the candidates, since all their signals lie under "
            f"its sampling noise; {_SHARPER}"
        )
    if (rival := np.delete(values + errors, best).max()) > values[best]:
        warn_inexact(
            f"sampling noise may have made this choice: it has {values[best]:.3g}, and another "
            f"candidate up to {rival:.3g}; {_SHARPER}"
        )
    return best


def _not_modelled(what: str) -> TypeError:
    return TypeError(
        "krylov_capacity models an input that replaces sites and undisturbed readings, "
        f"not {what}; use reservoir_ipc"
    )


class _Job:
    """The checked arguments that the three functions share."""

    def __init__(
        self,
        H: Any,
        observables: Any,
        T: Any,
        V: Any,
        noise: Any,
        input_sites: Any,
        encoding: Any,
        input_range: Any,
        dims: Any,
        shots: Any = None,
    ) -> None:
        self.setup = Setup(
            H, observables, input_sites, encoding, None, float, None, input_range, dims
        )
        if self.setup.driven_columns:
            raise _not_modelled("an input that sets the dynamics")
        times, counts = cycles(system := self.setup.system, T, V)
        if noise is None and shots is None:
            raise TypeError("the predicted capacity depends on the noise, so give one; try 1e-3")
        levels = GaussianNoise(0.0 if noise is None else noise).levels
        self.shots = None if shots is None else arguments.integers(shots, "shots")
        axes = {"noise": None if noise is None else levels, "shots": self.shots}
        self.noise, self.axes = levels.ravel(), {"T": times, "V": counts} | axes
        self.grid, self.shape = cycle_grid(times, counts, *axes.values())
        for cycle in self.grid:
            system.check_cycle(*cycle)

    def on_the_grid(self, models: list[FeatureModel], method: str) -> Prediction:
        found = [self._capacities(each) for each in progress.track(models, "capacities")]
        value, error = (np.reshape([x[part] for x in found], self.shape) for part in (0, 1))
        return Prediction(value, error, method).labelled("krylov_capacity", **self.axes)

    def _capacities(self, features: FeatureModel) -> Any:
        """The values and the errors. With shots, each observable has a noise of its own."""
        every = list(range(len(self.setup.observables)))
        if self.shots is None:
            return features.capacity(every, self.noise)
        variances, found = _shot_variances(self.setup), []
        for noise, shots in product(self.noise, self.shots.ravel()):
            units = np.where(variances > 0, np.sqrt(noise**2 + variances / shots), self.setup.unit)
            found.append(features.over(units).capacity(every, np.ones(1)))
        return np.reshape(found, (-1, 2)).T

    def then(
        self,
        compute: Callable[[list[FeatureModel], str], Answer],
        sets: int,
        method: str,
        samples: int | None,
        seed: Any,
        together: int = 0,
    ) -> Calculation[Answer]:
        """`compute` tries so many `sets` of observables at each point, of all or `together`."""
        setup, together = self.setup, together or len(self.setup.observables)
        run, V = ShortRun(setup, together), np.array([x for _, V in self.grid for x in V], float)
        most = run.signals(int(V.max(initial=1)))
        features, rows = together * V, most * (run.shift * V + 2)
        seconds = costs.FEATURE_SET + costs.MOMENT_PRODUCT * (rows + features) * features**2
        signals = 32.0 * (most + run.present) * len(setup.observables) * V.sum()
        windows = 8.0 * np.max((rows + 8 * features) * features, initial=0)
        counting = Cost(sets * float(seconds.sum()), float(signals + windows))
        memory.require(counting.bytes, f"the covariance of {features.max(initial=0):,.0f} features")
        if self.grid and setup.d >= _SINGLE_FROM:
            largest = max(self.grid, key=lambda cycle: max(cycle[1]))
            channel = channel_for(setup, Clock(setup.system, *largest))
            if hides_single_precision(channel, self.noise):
                setup.dtype = np.dtype(np.float32)

        def cost(simulation: Simulation) -> Cost:
            each = (run.cost(simulation, *cycle) for cycle in self.grid)
            running = reduce(Cost.after, each, Cost(0, 0))
            return running + counting + Cost(simulation.preparation_seconds(), 0)

        def models(simulation: Simulation) -> list[FeatureModel]:
            grid = progress.track(self.grid, "clock cycles")
            return [x for cycle in grid for x in run.models(simulation, *cycle)]

        simulations = exact_simulations(setup)
        options = sampling_options(setup.system, method, samples, seed)
        if "stochastic" in setup.system.engines:
            simulations["stochastic"] = RandomStates(setup, **options)
        choice = Choice(simulations, method, cost, setup.system.size)
        return choice.then(lambda name, simulation: compute(models(simulation), name))


def _shot_variances(setup: Setup) -> np.ndarray:
    """Of one outcome of each observable in the maximally mixed state."""
    observables = setup.observables
    centres = (O.centre if O.paulis else O.array.diagonal().real.mean() for O in observables)
    means = np.array([centre / O.rms for centre, O in zip(centres, observables, strict=True)])
    return setup.sizes**2 * (1 - means**2).clip(0)
