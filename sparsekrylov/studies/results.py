"""A study's Dataset: its layout, and how pieces fill it.

The variable NAME_method has one entry for each piece, which is empty until that is finished. Its
attributes hold the measure's settings, its planned methods, the labels that were asked for, the
names that it holds, and the layout that its variables were left in.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.studies import catalogue, namespace
from sparsekrylov.studies.fingerprint import digest
from sparsekrylov.studies.inputs import FILE
from sparsekrylov.studies.namespace import COUNT, SKETCH, VARIABLE, Claim, Holders
from sparsekrylov.studies.pieces import FORMAT_VERSION, Piece, versions
from sparsekrylov.studies.sketch import same_sketch, same_value
from sparsekrylov.studies.study import Study, joined

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

CHANGED_MODEL = (
    "the model gives another Hamiltonian than it gave for the stored results; "
    "it has changed, or draws random numbers without the seed"
)
ELSEWHERE = "The stored results are untouched; choose another output file"
STATE_A_VERSION = ". If the change cannot alter its values, give the measure the option version=1"


def names(results: "Dataset") -> list[str]:
    """Of the measures."""
    tracked = (str(name) for name, x in results.variables.items() if "settings_key" in x.attrs)
    return [name.removesuffix("_method") for name in tracked]


def notes(results: "Dataset", name: str) -> dict[str, Any]:
    return results.variables[f"{name}_method"].attrs


def finished(results: "Dataset", name: str) -> np.ndarray:
    return np.asarray(results.variables[f"{name}_method"].values != "")


def done(results: "Dataset", name: str) -> np.ndarray:
    """Whether each piece is finished that the measure's last run asked for, in that run's order."""
    asked, positions = json.loads(notes(results, name)["asked"]), _positions(results)
    spots = {  # a selection that was saved lacks some
        axis: np.array([positions[axis][x] for x in labels if x in positions[axis]], int)
        for axis, labels in asked.items()
    }
    dims = results.variables[f"{name}_method"].dims
    return finished(results, name).transpose([*map(dims.index, asked)])[np.ix_(*spots.values())]


def variables(results: "Dataset", name: str) -> list[str]:
    return [x for x, kind in _claims(results, name) if kind == VARIABLE and x in results.data_vars]


def _claims(results: "Dataset", name: str) -> list[Claim]:
    return list(json.loads(notes(results, name)["names"]).items())


def _holders(results: "Dataset") -> Holders:
    """Of every name, with the variables that a user added."""
    holders = {str(x): (VARIABLE, "the stored file") for x in results.data_vars}
    for name in names(results):
        holders |= {x: (kind, f"the stored measure {name}") for x, kind in _claims(results, name)}
    return holders | namespace.of_model(_model_axes(results))


def _model_axes(results: "Dataset") -> list[str]:
    return json.loads(results.attrs["model"])[0]["axes"]


def _layout(results: "Dataset", name: str) -> str:
    """The axes of a measure's variables, and the labels of its counted axes."""
    held = [x for x in (*variables(results, name), SKETCH) if x != f"{name}_failure"]
    layout: dict[str, Any] = {x: results.variables[x].dims for x in held if x in results.variables}
    counted = (x for x, kind in _claims(results, name) if kind == COUNT and x in results.indexes)
    return json.dumps(layout | {x: digest(results.indexes[x].tolist()) for x in counted})


def reshaped(results: "Dataset") -> list[str]:
    """The measures whose pieces are no longer whole and in place, as after `sel` on a grid."""
    positions = _positions(results)

    def intact(name: str) -> bool:
        grids = json.loads(notes(results, name)["grids"])
        whole = all({*labels} <= {*positions.get(axis, ())} for axis, labels in grids.items())
        recorded = notes(results, name).get("layout")
        return whole and recorded is not None and recorded == _layout(results, name)

    return [name for name in names(results) if not intact(name)]


def adopt(results: "Dataset | None", study: Study) -> "Dataset":
    """`results` with room for `study`. They must not hold values from other settings."""
    import xarray as xr

    if results is None:
        attributes = {"format_version": FORMAT_VERSION, "versions": versions()}
        results = xr.Dataset(
            attrs=attributes | {"model": json.dumps(distinct(study.model_settings))}
        )
    unused = {*results.coords} - {dim for x in results.data_vars.values() for dim in x.dims}
    results = results.drop_vars([*unused & {*results.dims}])
    holders = _holders(results)
    for name, measure in study.measures.items():
        if name not in names(results):
            namespace.granted(holders, measure.claims, f"the measure {name}")
    results = _extended(results, study.axes)
    for name, measure in study.measures.items():
        if name not in names(results):
            axes = (*study.piece_axes(name),)
            _add(results, name, (*axes, *measure.grids), float)
            _add(results, f"{name}_method", axes, object)
            notes(results, name).update(
                settings=json.dumps(distinct(study.settings[name])),
                settings_key=digest([study.model_settings[0], study.settings[name][0]]),
                grids=json.dumps(measure.axes),
                names=json.dumps(dict(measure.claims)),
                plan="{}",
            )
        if not finished(results, name).any():
            notes(results, name)["grid_axes"] = "found"  # see `stored_settings.placed_by_shape`
        notes(results, name)["asked"] = json.dumps(study.piece_axes(name))
    return results.assign_attrs(settings=json.dumps(study.as_given))


def distinct(forms: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [form for k, form in enumerate(forms) if form not in forms[:k]]


def fits(results: "Dataset", pieces: Iterable[Piece]) -> list[Piece]:
    """Those that have the stored settings, and a place on the axes."""
    keys = {name: notes(results, name)["settings_key"] for name in names(results)}
    positions = _positions(results)
    return [
        piece
        for piece in pieces
        if keys.get(piece.name) == piece.key
        and all(label in positions[axis] for axis, label in piece.at.items())
    ]


def fill(results: "Dataset", pieces: list[Piece]) -> "Dataset":
    """Enter the pieces that fit. A finished one is never replaced."""
    grids = {name: json.loads(notes(results, name)["grids"]) for name in names(results)}
    pieces = list(_admitted(results, pieces, grids))
    lengths: dict[str, int] = defaultdict(int)
    for piece in pieces:
        for axes, array in piece.parts.values():
            for axis, length in zip(axes, array.shape, strict=True):
                if axis not in grids[piece.name]:
                    lengths[axis] = max(lengths[axis], length, 1)
    first = {axis: int(axis in catalogue.COUNTED_FROM_ONE) for axis in lengths}
    results = _extended(results, {x: [*range(first[x], first[x] + lengths[x])] for x in lengths})
    positions, started = _positions(results), {n for n in grids if finished(results, n).any()}
    spots = {
        name: {axis: [positions[axis][x] for x in labels] for axis, labels in labelled.items()}
        for name, labelled in grids.items()
    }
    inputs = {name: json.loads(notes(results, name).get("inputs", "{}")) for name in grids}
    for piece in pieces:
        if piece.inputs and (failure := _enter_inputs(inputs[piece.name], piece)):
            piece = replace(piece, parts={}, failure=failure)
        index = {axis: positions[axis][label] for axis, label in piece.at.items()}
        if piece.parts and piece.name not in started:  # only a result shows all its axes
            results = results.drop_vars(piece.name, errors="ignore")
            started.add(piece.name)
        _enter(results, piece, index, spots[piece.name])
    for name in filter(inputs.get, inputs):
        notes(results, name)["inputs"] = json.dumps(inputs[name])
    used = {results.attrs["versions"], *(piece.versions for piece in pieces if piece.parts)}
    results.attrs["versions"] = "\n".join(sorted({*"\n".join(used).splitlines()}))
    return _counted(results)


def _enter_inputs(recorded: dict[str, Any], piece: Piece) -> str:
    """Add the piece's inputs to those `recorded` for its measure, or say how they contradict."""
    for key, new in piece.inputs.items():
        old = recorded.get(key)
        if old is not None and new is not None and not same_value(old, new):
            if key.startswith(FILE):
                return f"the file {key.removeprefix(FILE)} changed while the study ran"
            return "the function for an observable or a state gave other pieces another value"
    recorded.update({k: x for k, x in piece.inputs.items() if x is None or k not in recorded})
    return ""


def _admitted(results: "Dataset", pieces: list[Piece], grids: dict[str, Any]) -> Iterator[Piece]:
    """The pieces, whose names are now their measure's. One that needs another's name has failed."""
    clashes: dict[Any, str] = {}
    for piece in pieces:
        form = piece.name, *((ending, axes) for ending, (axes, _) in piece.parts.items())
        if form not in clashes:
            clashes[form] = _claim(results, piece, grids[piece.name])
        yield replace(piece, parts={}, failure=clashes[form]) if clashes[form] else piece


def _claim(results: "Dataset", piece: Piece, grids: dict[str, Any]) -> str:
    """Record the names that only a result shows, or say why they cannot be had."""
    held = _claims(results, piece.name)
    needed = [(piece.name + ending, VARIABLE) for ending in piece.parts]
    needed += [(x, COUNT) for axes, _ in piece.parts.values() for x in axes if x not in grids]
    new = [claim for claim in needed if claim not in held]
    try:
        namespace.granted(_holders(results), new, f"the measure {piece.name}")
    except ValueError as error:
        return str(error)
    notes(results, piece.name)["names"] = json.dumps(dict(held + new))
    return ""


def _enter(results: "Dataset", piece: Piece, index: dict[str, int], spots: dict[str, Any]) -> None:
    method = results.variables[f"{piece.name}_method"]
    axes = tuple(map(str, method.dims))
    where = tuple(index[axis] for axis in axes)
    if method.data[where]:
        return
    if piece.sketch and not _enter_sketch(results, piece.sketch, index):
        piece = replace(piece, parts={}, failure=CHANGED_MODEL)
    for ending, (own, array) in piece.parts.items():
        known = results.variables.get(piece.name + ending)
        sizes = [len(spots.get(x, range(n))) for x, n in zip(own, array.shape, strict=True)]
        if (known is not None and known.dims != axes + own) or sizes != [*array.shape]:
            failure = f"its shape {array.shape} does not fit the axes of the other results"
            piece = replace(piece, parts={}, failure=failure)
    if piece.failure or f"{piece.name}_failure" in results.variables:
        _add(results, f"{piece.name}_failure", axes, object)[where] = piece.failure
    for ending, (own, array) in piece.parts.items():
        target = _add(results, piece.name + ending, axes + own, array.dtype)
        inner = (spots.get(axis, range(size)) for axis, size in zip(own, array.shape, strict=True))
        target[(*where, *np.ix_(*inner))] = array
    method.data[where] = piece.method if piece.parts else ""


def _enter_sketch(results: "Dataset", sketch: list[float], index: dict[str, int]) -> bool:
    """Whether it is that of the other pieces of this Hamiltonian."""
    axes = _model_axes(results)
    if "sketch" not in results.coords:
        results.coords["sketch"] = range(len(sketch))
    stored = _add(results, SKETCH, (*axes, "sketch"), float)[tuple(index[axis] for axis in axes)]
    if np.isnan(stored[0]):
        stored[:] = sketch
    return same_sketch(stored, sketch)


def points(chosen: "DataArray") -> Iterator[tuple[tuple[int, ...], dict[str, Any]]]:
    """The index and the labels of each true entry."""
    labels = {str(axis): chosen.indexes[axis].tolist() for axis in chosen.dims}
    for index in np.argwhere(chosen.values).tolist():
        yield (*index,), {axis: labels[axis][k] for axis, k in zip(labels, index, strict=True)}


def failures(results: "Dataset") -> Iterator[Piece]:
    for name in names(results):
        if f"{name}_failure" in results:
            texts, key = results[f"{name}_failure"], notes(results, name)["settings_key"]
            for index, at in points(texts != ""):
                yield Piece(name, key, at, failure=texts.values[index])


def _counted(results: "Dataset") -> "Dataset":
    """With its layout and number of unfinished pieces, and without empty lists of failures."""
    lists = (f"{name}_failure" for name in names(results))
    results = results.drop_vars([x for x in lists if x in results and (results[x] == "").all()])
    for name in names(results):
        notes(results, name)["layout"] = _layout(results, name)
    missing = sum(int((~done(results, name)).sum()) for name in names(results))
    return results.assign_attrs(missing=missing)


def requested(results: "Dataset", study: Study) -> "Dataset":
    """The part that `study` asks for, in its order."""
    others = [name for name in names(results) if name not in study.measures]
    results = results.drop_vars([x for name in others for x in variables(results, name)])
    positions = _positions(results)
    chosen = {axis: [positions[axis][x] for x in labels] for axis, labels in study.axes.items()}
    return _counted(results.isel(chosen))


def _positions(results: "Dataset") -> dict[Any, dict[Any, int]]:
    labels = {axis: index.tolist() for axis, index in results.indexes.items()}
    return {axis: {label: k for k, label in enumerate(labels[axis])} for axis in labels}


def _extended(results: "Dataset", axes: dict[str, list[Any]]) -> "Dataset":
    """A copy that has at least these labels."""
    old = _positions(results)
    labels = {axis: np.array(joined([*old.get(axis, ())], new)) for axis, new in axes.items()}
    texts = {name: "" for name in results.data_vars if results.variables[name].dtype == object}
    grown = {axis: x for axis, x in labels.items() if axis in old and x.tolist() != [*old[axis]]}
    results = results.reindex(grown, fill_value=texts) if grown else results.copy(deep=True)
    new = {axis: x for axis, x in labels.items() if axis not in old}
    return results.assign_coords(new) if new else results


def _add(results: "Dataset", name: str, axes: tuple[str, ...], dtype: Any) -> np.ndarray:
    """The array of a variable, which is made if need be, and made complex if need be."""
    if name not in results.variables:
        shape = [results.sizes[axis] for axis in axes]
        results[name] = axes, np.full(shape, "" if dtype is object else np.nan, dtype)
    variable = results.variables[name]
    if dtype == np.dtype(complex) != variable.dtype:
        variable.data = variable.data.astype(complex)
    return variable.data
