"""A study, read from a TOML file or a mapping, and checked before anything runs."""

import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov import arguments, costs, memory
from sparsekrylov.studies import catalogue, measure, namespace, sources, values
from sparsekrylov.studies.fingerprint import describe
from sparsekrylov.studies.measure import StudyMeasure
from sparsekrylov.studies.signature import signature

_KEYS = ("model", "qubits", "seeds", "parameters", "measures", "observables", "memory_limit")


@dataclass(frozen=True)
class Study:
    """`settings` holds each measure's, as they were when the study was read.

    The keys in `unused` were given for all measures, and none takes them from there.
    """

    model: sources.Model
    measures: dict[str, StudyMeasure]
    memory_limit: float | None
    settings: dict[str, list[dict[str, Any]]]
    model_settings: list[dict[str, Any]]
    as_given: dict[str, Any]
    unused: list[str]

    @property
    def axes(self) -> values.Axes:
        """Every label that the study asks for. Measures with different grids share their union."""
        axes = dict(self.model.axes)
        for each in self.measures.values():
            for key, labels in (each.swept | each.axes).items():
                axes[key] = joined(axes.get(key, []), labels)
        return axes

    @property
    def may_need_quspin(self) -> bool:
        return any(each.may_need_quspin for each in self.measures.values())

    def piece_axes(self, name: str) -> values.Axes:
        return self.model.axes | self.measures[name].swept


def joined(old: list[Any], new: list[Any]) -> list[Any]:
    """All labels: in the order of either list that has them all, or else rising."""
    both = dict.fromkeys([*new, *old])
    if len({isinstance(label, str) for label in both}) > 1:
        raise ValueError(f"an axis cannot mix texts and numbers, got {old[0]!r} and {new[0]!r}")
    for labels in (new, old):
        if len(labels) == len(both):
            return labels
    return list(both) if any(isinstance(label, str) for label in both) else sorted(both)


def parse_study(source: Any) -> Study:
    given, folder = _read(source)
    entries = measure.entries(given["measures"]) if "measures" in given else []
    functions = [*catalogue.MEASURES.values(), *(entry["measure"] for entry in entries)]
    options = {key: None for function in functions for key in signature(function).takes}
    not_options = ("O", "observable", "seed", "hamiltonian", *_table_keys(given))
    of_models = {key for model in sources.MODELS.values() for key in signature(model).takes}
    for key in given:
        if key in (*of_models, *sources.RATES) and key not in options:
            raise ValueError(f"{key} is a parameter of a model; give it under [parameters]")
        values.known(
            key, [*_KEYS, *values.GRIDS, *(x for x in options if x not in not_options)], "key"
        )
    for key in ("qubits", "measures"):
        if key not in given:
            raise ValueError(f"a study needs {key}, which in a file must stand above every [table]")
    qubits, parameters = values.sizes(given["qubits"]), given.get("parameters", {})
    seeds = _seeds(given["seeds"]) if "seeds" in given else None
    model = sources.parse_model(given.get("model", "ising"), qubits, seeds, parameters, folder)
    listed = [measure.parse_measure(entry, given, model, folder) for entry in entries]
    holders = namespace.of_model(model.axes)
    for each in listed:
        holders = namespace.granted(holders, each.claims, f"the measure {each.name}")
    limit = memory.parse_size(given["memory_limit"]) if "memory_limit" in given else None
    settings = {each.name: each.settings() for each in listed}
    measures = {each.name: each for each in listed}
    unused = _unused(given, listed)
    study = Study(model, measures, limit, settings, model.settings(), _summary(given), unused)
    _check_size(study)
    return study


def _unused(given: Mapping[str, Any], measures: list[StudyMeasure]) -> list[str]:
    """An option that no measure has is an error. Grids and observables often stay in a file
    while its measures come and go, so those are only reported."""
    shared = [key for key in given if key not in _KEYS or key == "observables"]
    unused = [key for key in shared if not any(key in x.from_study for x in measures)]
    for key in unused:
        if key not in (*values.GRIDS, "observables") and not any(key in x.takes for x in measures):
            names = ", ".join(x.name for x in measures)
            raise ValueError(f"{key} is an option of none of the measures ({names}); remove it")
    return unused


def _read(source: Any) -> tuple[Mapping[str, Any], Path]:
    """The settings, and the folder that their file names start from."""
    if isinstance(source, Mapping):
        return source, Path.cwd()
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"study must be a TOML file or a mapping, got {type(source).__name__}")
    path = Path(source).expanduser()
    if path.suffix == ".nc":
        raise ValueError(f"{source} holds results; to resume their study, run its TOML file again")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")), path.absolute().parent
    except OSError as error:
        raise ValueError(f"cannot read {source}: {error.strerror or error}") from None
    except ValueError as error:
        raise ValueError(f"{source} is not a TOML file in UTF-8: {error}") from None


def _table_keys(given: Mapping[str, Any]) -> list[str]:
    parameters = given.get("parameters")
    return list(parameters) if isinstance(parameters, Mapping) else []


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, str) or not hasattr(seeds, "__len__"):
        seeds = range(arguments.integer(seeds, "seeds"))
    return values.whole_axis(seeds, "seeds", 0)


def _check_size(study: Study) -> None:
    count, size, axes = 0, 0.0, study.axes
    for name, each in study.measures.items():
        count += math.prod(map(len, study.piece_axes(name).values()))
        size += math.prod(len(axes[key]) for key in study.piece_axes(name) | each.axes)
    if count > values.MOST_PIECES:
        raise ValueError(f"the study has {count:,} pieces; the limit is {values.MOST_PIECES:,}")
    memory.require(
        costs.STUDY_VALUE_BYTES * size + costs.STUDY_PIECE_BYTES * count,
        "collecting the study's results",
    )


def _summary(value: Any, name: str = "") -> Any:
    """The settings as a reader would want them: functions by name, and files without folders."""
    if isinstance(value, Mapping):
        return {str(key): _summary(item, str(key)) for key, item in value.items()}
    if isinstance(value, range):
        return values.axis(value, name) if value else []
    if isinstance(value, list | tuple):
        return [_summary(item, name) for item in value]
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "biufU":
        return value.tolist()
    return value.name if isinstance(value, Path) else getattr(value, "__name__", describe(value))
