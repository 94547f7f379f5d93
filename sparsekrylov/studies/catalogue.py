"""The library's measures by name, and the arrays that are stored of each one's result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekrylov.capacity.of_reservoir.ipc import reservoir_ipc
from sparsekrylov.capacity.predictor.krylov_capacity import krylov_capacity
from sparsekrylov.dynamics.propagator import Propagator
from sparsekrylov.dynamics.system import System, as_hamiltonian
from sparsekrylov.engines.chooser import Calculation, Choice, planned
from sparsekrylov.engines.spectral.engine import Spectral
from sparsekrylov.entropy import pseudo
from sparsekrylov.krylov.arnoldi import arnoldi_coefficients
from sparsekrylov.krylov.complexity import krylov_complexity, spread_complexity
from sparsekrylov.krylov.evolution import autocorrelation, correlation
from sparsekrylov.krylov.lanczos import lanczos_coefficients
from sparsekrylov.krylov.level_statistics import level_spacing_ratio
from sparsekrylov.krylov.observability import observability
from sparsekrylov.krylov.spaces import krylov_dimensions, krylov_grade
from sparsekrylov.krylov.spectral_function import moments, spectral_function
from sparsekrylov.krylov.timescales import heisenberg_time, zeno_time
from sparsekrylov.result import (
    Arnoldi,
    Complexity,
    Count,
    Lanczos,
    Observability,
    ReservoirCapacity,
    Result,
)
from sparsekrylov.studies.namespace import COUNT, VARIABLE, Claim
from sparsekrylov.studies.tasks import TASKS, TaskScore

# An ending of the variable's name -> the axes and the values.
Parts = dict[str, tuple[tuple[str, ...], np.ndarray]]


@planned
def pseudo_entropy(H: System, times: Any, method: str = "auto") -> Calculation[Result]:
    """That of exp(-iHt) at each time, from the one diagonalisation."""
    system = as_hamiltonian(H, "pseudo_entropy")

    def compute(chosen: str, _: Spectral) -> Result:
        system.spectrum  # noqa: B018
        entropies = np.array([pseudo.pseudo_entropy(Propagator(system, t)) for t in times])
        return Result(entropies, np.zeros(len(entropies)), chosen)

    engines = {"spectral": Spectral(system, [])}
    choice = Choice(engines, method, lambda _: system.diagonalisation_cost(), system.dimension)
    return choice.then(compute)


MEASURES: dict[str, Callable[..., Any]] = {
    "grade": krylov_grade,
    "dimensions": krylov_dimensions,
    "observability": observability,
    "autocorrelation": autocorrelation,
    "correlation": correlation,
    "spectral_function": spectral_function,
    "moments": moments,
    "lanczos": lanczos_coefficients,
    "arnoldi": arnoldi_coefficients,
    "complexity": krylov_complexity,
    "spread_complexity": spread_complexity,
    "level_spacing_ratio": level_spacing_ratio,
    "ipc": reservoir_ipc,
    "krylov_capacity": krylov_capacity,
    **TASKS,
    "pseudo_entropy": pseudo_entropy,
    "zeno_time": zeno_time,
    "heisenberg_time": heisenberg_time,
}
ALIASES = MEASURES | {function.__name__: function for function in MEASURES.values()}
STAND_INS = {pseudo.pseudo_entropy: pseudo_entropy}  # for functions that do not take H
COUNTED_FROM_ONE = ("n", "degree")  # other axes without labels count from 0
_STORED_DELAYS = 100  # of the linear memory, which would otherwise make up nearly all of a file
_SLOW_ALONG: dict[Any, str] = {reservoir_ipc: "T"}  # each label is a piece of its own
# The endings and counted axes that `parts` may give, so that a clash shows before anything runs.
_EXTRAS: dict[Any, str] = {
    krylov_grade: "_lower _upper _resolution",
    krylov_dimensions: "_lower _upper _resolution",
    observability: "_per_observable",
    lanczos_coefficients: "_grade_lower _grade_upper n",
    arnoldi_coefficients: "_subdiagonal _subdiagonal_error n row column",
    moments: "k",
    krylov_complexity: "_entropy _entropy_error _profile",
    spread_complexity: "_entropy _entropy_error _profile",
    reservoir_ipc: "_by_degree degree _linear_memory delay _memory_time _memory_time_error",
    **dict.fromkeys(TASKS.values(), "_delay_line"),
}


def is_built_in(function: Any) -> bool:
    return any(function is each for each in MEASURES.values())


def slow_axis(function: Any) -> str | None:
    return _SLOW_ALONG.get(function) if is_built_in(function) else None


def claims(function: Any, name: str) -> list[Claim]:
    """The names that a measure is known to need before it has a result."""
    extras = _EXTRAS.get(function, "").split() if is_built_in(function) else []
    endings = ["", "_error", "_method", "_failure", *(x for x in extras if x[0] == "_")]
    return [(name + x, VARIABLE) for x in endings] + [(x, COUNT) for x in extras if x[0] != "_"]


def parts(result: Any, name: str, grids: dict[str, int], members: str | None) -> Parts:
    """What is stored of a result. `grids` has the position of each grid among the result's axes.

    Several observables lie along `members`. The stored arrays have the grids first.
    """
    value = _numbers(result.value if isinstance(result, Result) else result, name)
    own = [f"{name}_axis{k}" for k in range(value.ndim - len(grids))]
    own = ["n"] if isinstance(result, Lanczos) else own
    own = ["k"] if isinstance(result, Result) and result.quantity == "moments" else own
    own = ["row", "column"] if isinstance(result, Arnoldi) else own
    for grid in sorted(grids, key=grids.__getitem__):
        own.insert(grids[grid], grid)
    axes = tuple(own)
    found: dict[str, tuple[tuple[str, ...], Any]] = {"": (axes, value)}
    if isinstance(result, Result):
        found["_error"] = axes, np.broadcast_to(result.error, value.shape)
    if isinstance(result, Count):
        found |= {"_lower": (axes, result.lower), "_upper": (axes, result.upper)}
        if value.ndim == 1 and not grids and members is not None:
            shape, axes = (value.shape, (members,)) if members else ((), ())
            found = {ending: (axes, np.reshape(x, shape)) for ending, (_, x) in found.items()}
        found["_resolution"] = (), result.resolution
    if isinstance(result, Lanczos):
        found["_grade_lower"], found["_grade_upper"] = (
            ((), end) for end in (result.grade.lower, result.grade.upper)
        )
        if result.a.any():
            found["_a"] = ("chain_site",), result.a
    if isinstance(result, Arnoldi):
        found["_subdiagonal"] = ("n",), result.subdiagonal.value
        found["_subdiagonal_error"] = ("n",), result.subdiagonal.error
    if isinstance(result, Observability) and members:
        found["_per_observable"] = (members, *axes), result.per_observable
    if isinstance(result, Complexity):
        found["_entropy"] = axes, result.entropy
        found["_entropy_error"] = axes, result.entropy_error
        if (profile := result.profile) is not None:
            found["_profile"] = ("chain_site",), profile
    if isinstance(result, ReservoirCapacity):
        found["_memory_time"] = axes, result.memory_time
        found["_memory_time_error"] = axes, result.memory_time_error
        found["_linear_memory"] = (*axes, "delay"), result.linear_memory[..., :_STORED_DELAYS]
    if isinstance(result, TaskScore):
        found["_delay_line"] = axes, result.delay_line
    if by_degree := getattr(result, "by_degree", None):
        missing = np.full(value.shape, np.nan)
        degrees = [by_degree.get(degree, missing) for degree in range(1, max(by_degree) + 1)]
        found["_by_degree"] = ("degree", *axes), degrees
    order = (*grids, *(axis for axis in axes if axis not in grids))
    return {end: _ordered(dims, _numbers(x, name), order) for end, (dims, x) in found.items()}


def _ordered(
    dims: tuple[str, ...], array: np.ndarray, order: tuple[str, ...]
) -> tuple[tuple[str, ...], np.ndarray]:
    """With its last axes in this `order`, if it has them."""
    if not {*order} <= {*dims}:
        return dims, array
    new = (*(axis for axis in dims if axis not in order), *order)
    return new, array.transpose([dims.index(axis) for axis in new])


def _numbers(value: Any, name: str) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must return a number or an array, got {type(value).__name__}")
    return array.astype(complex if array.dtype.kind == "c" else float)
