"""Running a study: plan what is missing, compute it, and store it."""

import os
import warnings
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparsekrylov import progress
from sparsekrylov.studies import (
    planning,
    results,
    resuming,
    seeds,
    store,
    stored_settings,
    values,
    worker,
)
from sparsekrylov.studies.pieces import Piece, folder_of
from sparsekrylov.studies.planning import Plans
from sparsekrylov.studies.study import Study, parse_study
from sparsekrylov.studies.threads import limited

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import Dataset

    from sparsekrylov.studies.executors import Outcomes, Pool

Source = str | os.PathLike | Mapping[str, Any]
_FAILURES_SHOWN = 5


class StudyWarning(UserWarning):
    """Some pieces of a study failed. Their values are NaN, and the rest are kept."""


def run_study(
    study: Source,
    out: str | os.PathLike | None = None,
    executor: Any = None,
    *,
    workers: int | None = None,
    shard: str | tuple[int, int] | None = None,
    threads: int | None = None,
) -> "Dataset":
    """Every measure of `study`, a TOML file or a mapping, over its sizes, seeds and parameters.

    Each finished piece is stored with the netCDF file `out`, so running again computes only what
    is missing. Tasks run in this process, on local `workers`, or on an `executor`: one from
    `concurrent.futures`, or a Dask client, cluster or scheduler address. Each of their tasks may
    use `threads`. A `shard` such as "3/16" runs one share of a job array.

    >>> study = {"qubits": [3, 4], "seeds": 2, "observables": ["Z0"], "measures": ["grade"]}
    >>> run_study(study).grade.values
    array([[ 25.,  25.],
           [113., 113.]])
    """
    from sparsekrylov.studies.executors import open_pool

    parsed, path = parse_study(study), None if out is None else store.resolved(out)
    if shard is not None and path is None:
        raise ValueError("a shard needs out, the file that all shards share")
    with open_pool(executor, workers, threads) as pool:
        run = worker.RunSettings(
            worker.PickledStudy(parsed), path, pool.threads if pool else threads
        )
        stored = _stored(run, pool)
        run = replace(run, placed_by_shape=stored_settings.placed_by_shape(stored))
        left = [piece for piece, done in planning.all_pieces(parsed, stored, shard) if not done]
        plans, new = _plan(run, pool, stored, left, shard)
        _remark_on_settings(parsed)
        _remark_on_old_axes(run)
        left = [piece for piece in left if piece.file_name not in new] if new else left
        if path and left:
            stored = store.update(path, parsed, {}, partial(planning.store_plans, plans), True)
            plans = planning.stored_plans(stored)
        try:
            _collect(run, pool, planning.make_tasks(parsed, left, plans, bool(pool)), new)
        except BaseException:
            if path:
                with suppress(OSError, ValueError):  # the pieces are on disk in any case
                    _merge(parsed, path, new, shard)
            raise
    if path is None:
        planning.store_plans(plans, stored)
        stored = results.fill(stored, list(new.values()))
    elif new or folder_of(path).exists():
        stored = _merge(parsed, path, new, shard)
    elif not stored_settings.knows_every_form(stored, parsed):
        with suppress(OSError):  # a finished study may be read-only
            stored = _merge(parsed, path, new, shard)
    _report([piece for piece in results.failures(stored) if piece.file_name in new])
    found = results.requested(stored, parsed)
    if note := seeds.note_on_stored(found):
        warnings.warn(note, stacklevel=2)
    _remark_on_brackets(found)
    return found


def plan_study(
    study: Source, out: str | os.PathLike | None = None, *, shard: str | None = None
) -> "DataFrame":
    """A row for each piece that `run_study` would hold, with its method, rough time and memory.

    Nothing is computed or written. `state` is "done", "to do", or why the piece would fail.

    >>> plan_study({"qubits": [8, 10], "measures": ["grade"]})[["qubits", "method", "state"]]
       qubits    method  state
    0       8  spectral  to do
    1      10  spectral  to do
    """
    import pandas as pd

    parsed = parse_study(study)
    path = None if out is None else store.resolved(out)
    run = worker.RunSettings(worker.PickledStudy(parsed), path, None)
    stored = _stored(run, None)
    listed = list(planning.all_pieces(parsed, stored, shard))
    left = [piece for piece, done in listed if not done]
    plans, failures = _plan(run, None, stored, left, shard)
    _remark_on_settings(parsed)
    rows = []
    for piece, done in listed:
        failure = failures.get(piece.file_name) if failures else None
        choice = plans[piece.name].get(planning.ensemble(piece))
        state = "done" if done else failure.failure if failure else "to do"
        own = {"measure": piece.name, **piece.at, **(choice._asdict() if choice else {})}
        rows.append(own | {"state": state})
    axes = dict.fromkeys(axis for name in parsed.measures for axis in parsed.piece_axes(name))
    return pd.DataFrame(rows, columns=["measure", *axes, *planning.PlannedMethod._fields, "state"])


def _stored(run: worker.RunSettings, pool: "Pool | None") -> "Dataset":
    """What is stored so far, once it is known to belong to this study."""
    study = run.pickled.study
    stored = results.adopt(None, study) if run.out is None else store.current(run.out, study)
    resuming.check_model(study, stored)
    if recorded := resuming.recorded_inputs(study, stored):
        check = partial(_check_inputs, run, recorded)
        pool.on_a_worker(check) if pool else check()
    return stored


def _check_inputs(run: worker.RunSettings, recorded: dict[str, Any]) -> None:
    assert run.out is not None
    resuming.check_inputs(run.pickled.study, recorded, run.out)


def _remark_on_settings(study: Study) -> None:
    if study.unused:
        warnings.warn(f"no measure uses the study's {', '.join(study.unused)}", stacklevel=3)
    if note := seeds.note_on_built_in(study.model):
        warnings.warn(note, stacklevel=3)


def _remark_on_brackets(found: "Dataset") -> None:
    """In an array of plain numbers, nothing else shows that a count is not exact."""
    for name in results.names(found):
        if f"{name}_upper" in results.variables(found, name) and (
            count := int((found[f"{name}_upper"] > found[name]).sum())
        ):
            warnings.warn(
                f"{name} is only a lower bound in {count} of its {found[name].size} values; "
                f"{name}_upper has the upper ends of those brackets",
                stacklevel=3,
            )


def _remark_on_old_axes(run: worker.RunSettings) -> None:
    """Release 0.2 took a result's axes to follow the function's arguments, which is in doubt if
    those name grids of one length in another order than the library's own functions do."""
    for name, measure in run.pickled.study.measures.items():
        grids, usual = measure.grids, [key for key in values.GRIDS if key in measure.grids]
        moved = [len(grids[key]) for key, other in zip(grids, usual, strict=True) if key != other]
        if run.placed_by_shape.get(name) and len({*moved}) < len(moved) and max(moved) > 1:
            warnings.warn(
                f"release 0.2 stored {name} as if its axes were {', '.join(grids)}; if the "
                "function returns them in another order, compute it again in another output file",
                stacklevel=3,
            )


def _plan(
    run: worker.RunSettings, pool: "Pool | None", stored: "Dataset", left: list[Piece], shard: Any
) -> tuple[Plans, dict[str, Piece]]:
    """The methods, and the pieces that cannot run. A measure that can run nowhere is an error.

    A cluster plans on one of its workers, whose memory is what counts.
    """
    plans = planning.stored_plans(stored)
    unplanned = [piece for piece in left if planning.ensemble(piece) not in plans[piece.name]]
    if not unplanned:
        return plans, {}

    def make(pieces: list[Piece], plans: Plans) -> Any:
        call = partial(_make_plans, run, pieces, plans)
        return pool.on_a_worker(call) if pool else call()

    plans, errors = make(unplanned, plans)
    stuck = {piece.name for piece, _ in errors if not plans[piece.name]}
    if stuck and shard is not None:  # it may run in another shard
        everywhere = planning.all_pieces(run.pickled.study, stored, None)
        plans, _ = make([piece for piece, _ in everywhere if piece.name in stuck], plans)
    texts: dict[int, str] = {}
    for piece, error in errors:
        if not plans[piece.name]:
            if type(error) in (ValueError, TypeError, MemoryError):
                raise type(error)(f"{piece}: {error}") from error
            raise error
        if id(error) not in texts:
            texts[id(error)] = worker.failed(piece, error).failure
    return plans, {x.file_name: replace(x, failure=texts[id(error)]) for x, error in errors}


def _make_plans(run: worker.RunSettings, pieces: list[Piece], plans: Plans) -> Any:
    return planning.make_plans(run.pickled.study, pieces, plans, run.memory_limit())


def _collect(
    run: worker.RunSettings, pool: "Pool | None", tasks: list[planning.Batch], new: dict[str, Piece]
) -> None:
    from sparsekrylov.studies.executors import run_tasks

    count = sum(len(group) for task in tasks for group in task.groups)
    with closing(run_tasks(pool, run, tasks) if pool else _in_turn(run, tasks)) as outcomes:
        for _, (piece, on_disk) in zip(
            progress.track(range(count), "pieces"), outcomes, strict=True
        ):
            new[piece.file_name] = piece
            if run.out and piece.parts and not on_disk:
                store.keep(run.out, piece)


def _in_turn(run: worker.RunSettings, tasks: list[planning.Batch]) -> "Outcomes":
    with limited(run.threads):
        for task in tasks:
            for group in task.groups:
                yield from worker.run_group(run, group)


def _merge(study: Study, out: Path, new: dict[str, Piece], shard: Any) -> "Dataset":
    return store.update(
        out, study, new, partial(stored_settings.remember_state, study=study), bool(shard)
    )


def _report(failures: list[Piece]) -> None:
    if failures:
        lines = [f"  {piece}: {piece.failure}" for piece in failures[:_FAILURES_SHOWN]]
        lines += ["  and more, in the variables NAME_failure"] * (len(failures) > len(lines))
        count = f"{len(failures)} piece{'s' * (len(failures) > 1)}"
        head = f"{count} failed; the rest are kept, and running again retries these:"
        warnings.warn("\n".join([head, *lines]), StudyWarning, stacklevel=3)
