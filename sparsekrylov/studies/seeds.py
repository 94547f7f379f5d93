"""Seeds that change nothing: their average would look like a disorder average with no error."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.studies import results
from sparsekrylov.studies.namespace import SKETCH
from sparsekrylov.studies.pieces import place
from sparsekrylov.studies.sketch import same_sketch
from sparsekrylov.studies.sources import Model

if TYPE_CHECKING:
    from xarray import Dataset

_PLACES_SHOWN = 3


def note_on_built_in(model: Model) -> str:
    if not model.built_in or len(model.axes["seed"]) < 2:
        return ""
    if 0 in model.axes.get("disorder", ()) and model.only_fields_are_random:
        return _note([{"disorder": 0}])
    return _note([{}]) if model.ignores_seed else ""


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
