"""Whether the Hamiltonians, observables and files of stored results are still the same."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparsekrylov.dynamics.system import System
from sparsekrylov.studies import inputs, results, values
from sparsekrylov.studies.measure import StudyMeasure
from sparsekrylov.studies.namespace import SKETCH
from sparsekrylov.studies.pieces import place
from sparsekrylov.studies.sketch import same_sketch, same_value, sketch_of
from sparsekrylov.studies.study import Study

if TYPE_CHECKING:
    from xarray import Dataset


def check_model(study: Study, stored: "Dataset") -> None:
    """Build the Hamiltonians of a user's model that have results, to see that they are the same."""
    if SKETCH not in stored:
        return
    sketches = stored[SKETCH]
    for index, point in results.points(sketches.notnull().all("sketch")):
        try:
            sketch = sketch_of(system := System(study.model.build(point)))
        except Exception as error:
            raise ValueError(
                "every Hamiltonian that has stored results is built again, to see that the model "
                f"is unchanged, and at {place(point)} that fails: {error}. "
                "Restore it, or choose another output file"
            ) from error
        for measure in study.measures.values():
            measure.check_system(system)
        if not same_sketch(sketches.values[index], sketch):
            raise ValueError(f"at {place(point)}, {results.CHANGED_MODEL}. {results.ELSEWHERE}")


def recorded_inputs(study: Study, stored: "Dataset") -> dict[str, tuple[inputs.Inputs, str]]:
    """Of each measure that has any, with the folder that the output lay in at the time."""
    notes = {name: results.notes(stored, name) for name in study.measures}
    return {
        name: (json.loads(x["inputs"]), x.get("folder", ""))
        for name, x in notes.items()
        if "inputs" in x
    }


def check_inputs(study: Study, recorded: dict[str, tuple[inputs.Inputs, str]], out: Path) -> None:
    """Raise ValueError if a file or an observable is not what the stored results came from."""
    for name, (items, folder) in recorded.items():
        measure = study.measures[name]
        for key, old in items.items():
            if old is None:
                continue
            if key.startswith(inputs.VALUE):
                _check_value(measure, values.sizes(float(key.removeprefix(inputs.VALUE)))[0], old)
            elif measure.version is None:
                path = Path(key.removeprefix(inputs.FILE))
                # The file may have been moved or copied together with the output.
                beside = out.parent / os.path.relpath(path, folder or out.parent)
                found = {*map(inputs.file_digest, [path, *[beside] * path.is_absolute()])} - {None}
                if found != {old}:
                    raise ValueError(
                        f"{name} read the file {path} for its stored results, and that file "
                        f"{'has changed' if found else 'is missing'}. {results.ELSEWHERE}"
                        + ("" if measure.built_in else results.STATE_A_VERSION)
                    )


def _check_value(measure: StudyMeasure, qubits: int, old: Any) -> None:
    subject = f"the function that gives an observable, state or drive of {measure.name}"
    try:
        new = measure.function_values(qubits)
    except Exception as error:
        raise ValueError(
            f"{subject} is called again for every size that has stored results, and at "
            f"{qubits} qubits that fails: {error}. Restore it, or choose another output file"
        ) from error
    if not same_value(old, new):
        raise ValueError(
            f"at {qubits} qubits, {subject} returns something else than for the stored results; it "
            f"or its data have changed. {results.ELSEWHERE}"
        )
