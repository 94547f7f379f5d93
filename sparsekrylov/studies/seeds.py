"""Seeds that change nothing: their average would look like a disorder average with no error."""

from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.dynamics.system import System
from sparsekrylov.studies import results
from sparsekrylov.studies.namespace import SKETCH
from sparsekrylov.studies.pieces import place
from sparsekrylov.studies.sketch import same_sketch, sketch_of
from sparsekrylov.studies.sources import Model

if TYPE_CHECKING:
    from xarray import Dataset

_SAMPLE_QUBITS = 3  # enough for a built-in model to have every kind of term
_PLACES_SHOWN = 3


def ignores_seed(model: Model, parameters: dict[str, Any]) -> bool:
    """Whether a built-in model has no disorder at these values of its swept parameters."""
    with suppress(ValueError, TypeError):  # the run itself reports bad parameters
        at = parameters | {"qubits": _SAMPLE_QUBITS}
        pair = (model.build(at | {"seed": seed}, matrix_free=True) for seed in (0, 1))
        return same_sketch(*(sketch_of(System(H)) for H in pair))
    return False


def note_on_built_in(model: Model) -> str:
    if not model.built_in or len(model.axes["seed"]) < 2:
        return ""
    swept = {key: x for key, x in model.axes.items() if key not in ("qubits", "seed")}
    points = (dict(zip(swept, labels, strict=True)) for labels in product(*swept.values()))
    return _note([point for point in points if ignores_seed(model, point)])


def note_on_stored(stored: "Dataset") -> str:
    """For a user's model, from the sketches of the Hamiltonians that have results."""
    if SKETCH not in stored:
        return ""
    sketches, alike = stored[SKETCH].transpose(..., "seed", "sketch"), []
    for index, point in results.points(sketches.notnull().all("sketch").sum("seed") > 1):
        first, *others = (x for x in sketches.values[index] if not np.isnan(x[0]))
        if all(same_sketch(first, other) for other in others):
            alike.append(point)
    return _note(alike)


def _note(points: list[dict[str, Any]]) -> str:
    if not points:
        return ""
    where = "; ".join(map(place, points[:_PLACES_SHOWN])) + "; ..." * (len(points) > _PLACES_SHOWN)
    return (
        f"all seeds give the same Hamiltonian{where and ' at '}{where}, so a mean over them is no "
        "disorder average; give the model disorder that depends on the seed, or use one seed"
    )
