"""The settings that a stored study remembers, compared with those of the study that resumes it."""

import json
from typing import TYPE_CHECKING, Any

from sparsekrylov.studies.results import (
    ELSEWHERE,
    STATE_A_VERSION,
    distinct,
    finished,
    names,
    notes,
    variables,
)
from sparsekrylov.studies.study import Study

if TYPE_CHECKING:
    from xarray import Dataset


def agreeing(results: "Dataset | None", study: Study) -> "Dataset | None":
    """`results` without what was laid out for other settings. Values from those are an error."""
    if results is None or not _agrees(results, names(results), "model", study.model_settings):
        return None
    for name, settings in study.settings.items():
        if name in names(results):
            _accept_first_version(results, name, study)
            if not _agrees(results, [name], "settings", settings):
                results = results.drop_vars(variables(results, name))
    return results


def remember_state(results: "Dataset", study: Study) -> None:
    """A function that fills a cache or counts its calls is the same function after the run."""
    now = [(results.attrs, "model", study.model_settings + study.model.settings())]
    for name, measure in study.measures.items():
        now.append((notes(results, name), "settings", study.settings[name] + measure.settings()))
    for attributes, key, forms in now:
        attributes[key] = json.dumps(distinct([*json.loads(attributes[key]), *forms]))


def knows_every_form(results: "Dataset", study: Study) -> bool:
    """Not so in a file of release 0.2, or after a change of Python: see `Walk`."""
    pairs = [(results.attrs["model"], study.model_settings)]
    pairs += [(notes(results, name)["settings"], x) for name, x in study.settings.items()]
    return all(form in json.loads(stored) for stored, forms in pairs for form in forms)


def _accept_first_version(results: "Dataset", name: str, study: Study) -> None:
    """By giving a stored measure its first `version`, the user vouches for today's function."""
    if study.measures[name].version is None:
        return
    stored, new = json.loads(notes(results, name)["settings"]), study.settings[name]
    code = [form for form in stored if not isinstance(form["function"], dict)]
    if any(old | {"function": form["function"]} == form for old in code for form in new):
        notes(results, name)["settings"] = json.dumps(distinct(new))


def placed_by_shape(results: "Dataset") -> dict[str, bool]:
    """The measures whose values release 0.2 stored, and whether it put them on their grids.

    It went by their shape and the order of the function's arguments. New values must match.
    """
    old = (name for name in names(results) if "grid_axes" not in notes(results, name))
    grids = {
        name: json.loads(notes(results, name)["grids"]).keys() - {"observable"} for name in old
    }
    return {x: grids[x] <= {*results[x].dims} for x in grids if finished(results, x).any()}


def _agrees(results: "Dataset", measures: list[str], key: str, forms: list[dict[str, Any]]) -> bool:
    """Whether the stored settings are these. Others are an error once they have results."""
    attributes = results.attrs if key == "model" else notes(results, measures[0])
    stored = json.loads(attributes[key])
    if any(form in stored for form in forms):
        return True
    if not any(finished(results, name).any() for name in measures):
        return False
    pairs = [(old, form) for form in forms for old in stored]
    old, settings = min(
        pairs, key=lambda pair: sum(pair[0].get(k) != x for k, x in pair[1].items())
    )
    changed = _first_change(old, settings)
    hint = ""
    if changed == "options":
        old, settings = old[changed], settings[changed]
        changed = _first_change(old, settings)
    elif changed in ("axes", "swept"):
        hint = "Only a list can gain values, so write a first value as a list too. "
    was, now = (
        f"{json.dumps(x[changed]):.80}" if changed in x else "not set" for x in (old, settings)
    )
    subject = "the model" if key == "model" else measures[0]
    remedy = "" if key == "model" else ", or give the measure another name"
    remedy += STATE_A_VERSION * (changed == "function" and was.startswith('"function:'))
    raise ValueError(
        f"the settings of {subject} have changed since its results were stored: "
        f"{changed} was {was}, and is now {now}. {hint}{ELSEWHERE}{remedy}"
    )


def _first_change(old: dict[str, Any], new: dict[str, Any]) -> str:
    return next(key for key in old | new if old.get(key, ...) != new.get(key, ...))
