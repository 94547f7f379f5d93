"""The usual tasks as measures: a reservoir is driven, and its readout is trained and scored."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from itertools import product
from typing import Any

import numpy as np

from sparsekrylov import arguments, progress
from sparsekrylov.reservoir import tasks
from sparsekrylov.reservoir.readout import Readout, delay_line, scores, train_readout
from sparsekrylov.reservoir.reservoir import Reservoir
from sparsekrylov.reservoir.tasks import Task
from sparsekrylov.result import Result

_STEPS = 4000  # by default, of which about a thousand score the readout
_BLOCKS = 10  # of the test rows, for the jackknife
Score = Callable[[Any, Any], float]  # from the NMSE and the capacity of each target


@dataclass(frozen=True, repr=False, eq=False)
class TaskScore(Result):
    """On the test rows. `delay_line` is the score of as many past inputs as there are features."""

    delay_line: Any


def _total_capacity(nmse: Any, capacity: Any) -> float:
    return np.sum(capacity)


def _mean_nmse(nmse: Any, capacity: Any) -> float:
    return np.mean(nmse)


def _measure(score: Score) -> Callable[[Callable[..., Task]], Callable[..., TaskScore]]:
    """Makes a measure of a task, with the options of `Reservoir`, the task and the readout."""

    def decorate(make_task: Callable[..., Task]) -> Callable[..., TaskScore]:
        own = _parameters(make_task, without=("seed", "input_range"))

        def measure(
            H: Any,
            observables: Any,
            T: Any = None,
            V: Any = None,
            noise: Any = None,
            *,
            seed: int | None = 0,
            washout: int = 100,
            ridge: float | str = "cv",
            **options: Any,
        ) -> TaskScore:
            given = {name: options.pop(name) for name in own if name in options}
            axes, rows, task = {"T": T, "V": V, "noise": noise}, [], None
            points = list(product(*(np.ravel(np.array(x)).tolist() for x in axes.values())))
            for point in progress.track(points, make_task.__name__):
                reservoir = Reservoir(H, observables, *point, **options)
                task = task or make_task(seed, reservoir.input_range, **given)
                states = reservoir.run(task.inputs, seed=seed)
                taps = delay_line(task.inputs, states.shape[1])
                ours, plain = (
                    train_readout(x, task.targets, washout, ridge=ridge) for x in (states, taps)
                )
                baseline = score(plain.test_nmse, plain.capacity)
                rows.append([*_jackknife(score, ours, states, task.targets), baseline])
            shape = sum(map(np.shape, axes.values()), ())
            value, error, baseline = np.transpose(rows).reshape(3, *shape)
            return TaskScore(value, error, "direct", baseline).labelled(make_task.__name__, **axes)

        first = _parameters(measure, without=("options",))
        more = [*own.values(), *_parameters(Reservoir, without=(*first,)).values()]
        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in more]
        vars(measure)["__signature__"] = inspect.Signature([*first.values(), *keywords])
        return wraps(make_task)(measure)

    return decorate


def _parameters(function: Any, without: tuple[str, ...]) -> dict[str, inspect.Parameter]:
    found = inspect.signature(function).parameters
    return {name: each for name, each in found.items() if name not in without}


def _jackknife(
    score: Score, readout: Readout, states: np.ndarray, targets: np.ndarray
) -> tuple[float, float]:
    """The score, and its standard error over the test rows."""
    fitted, y = readout.predict(states[readout.test]), targets[readout.test]
    if len(y) < 2 * _BLOCKS:
        raise ValueError(f"too few steps: a score needs {2 * _BLOCKS} test rows, got {len(y)}")
    block = np.arange(len(y)) * _BLOCKS // len(y)
    others = [score(*scores(fitted[block != b], y[block != b])) for b in range(_BLOCKS)]
    return score(*scores(fitted, y)), float(np.std(others)) * (_BLOCKS - 1) ** 0.5


@_measure(_total_capacity)
def memory_capacity(seed: Any, input_range: Any, steps: int = _STEPS, delays: int = 30) -> Task:
    """The capacities of `memory_task`, summed over the delays from 1."""
    return tasks.memory_task(steps, delays, seed, input_range=input_range)


@_measure(_total_capacity)
def parity_capacity(seed: Any, input_range: Any, steps: int = _STEPS, delays: int = 10) -> Task:
    """Those of `parity_task`, likewise."""
    every = range(1, arguments.integer(delays, "delays") + 1)
    return tasks.parity_task(steps, every, seed, input_range=input_range)


@_measure(_mean_nmse)
def narma_nmse(seed: Any, input_range: Any, steps: int = _STEPS, order: int = 10) -> Task:
    """The NMSE of `narma_task`."""
    return tasks.narma_task(steps, order, seed=seed, input_range=input_range)


@_measure(_mean_nmse)
def prediction_nmse(
    seed: Any, input_range: Any, steps: int | None = None, horizon: int = 1, series: Any = None
) -> Task:
    """That of `prediction_task` on the first `steps` of a `series`, by default Mackey-Glass."""
    horizon = arguments.integer(horizon, "horizon")
    rows = None if steps is None else arguments.integer(steps, "steps") + horizon
    series = tasks.mackey_glass(rows or _STEPS + horizon) if series is None else series
    if rows and len(series := arguments.reals(series, "series")) < rows:
        raise ValueError(f"steps and horizon need {rows} rows of the series, got {len(series)}")
    return tasks.prediction_task(series[:rows], horizon, input_range=input_range)


TASKS = {x.__name__: x for x in (memory_capacity, parity_capacity, narma_nmse, prediction_nmse)}
