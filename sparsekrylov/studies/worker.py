"""What runs wherever the executor puts it."""

import pickle
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.chooser import plan
from sparsekrylov.result import Result
from sparsekrylov.studies import catalogue, pieces
from sparsekrylov.studies.fingerprint import Walk, is_installed
from sparsekrylov.studies.pieces import Piece
from sparsekrylov.studies.sketch import sketch_of
from sparsekrylov.studies.study import Study
from sparsekrylov.studies.threads import limited


class PickledStudy:
    """A study on its way to a worker. It is pickled once, and only if it leaves the process.

    The user's own modules travel with it, since a worker may lack them or hold an older import.
    """

    def __init__(self, study: Study) -> None:
        self.study = study

    @cached_property
    def study(self) -> Study:
        return pickle.loads(self._content)

    @cached_property
    def _content(self) -> bytes:
        import cloudpickle  # type: ignore[import-untyped]

        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [x for x in Walk(self.study).modules if x.__name__ not in registered]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            with suppress(Exception):  # a module may hold what only its import can make
                return cloudpickle.dumps(self.study)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return cloudpickle.dumps(self.study)

    def __getstate__(self) -> dict[str, bytes]:
        return {"_content": self._content}


@dataclass(frozen=True)
class RunSettings:
    """What all tasks of a run have in common. `threads` is each one's share of the cores."""

    pickled: PickledStudy
    out: Path | None
    threads: int | None

    def memory_limit(self) -> float | None:
        """The study's, within one thread's share of a Dask worker."""
        limits = [self.pickled.study.memory_limit]
        with suppress(KeyError, ValueError):  # not on a Dask worker
            worker = sys.modules["distributed"].get_worker()
            limits.append((worker.memory_manager.memory_limit or 0) / worker.state.nthreads)
        return min(filter(None, limits), default=None)


def run_task(run: RunSettings, groups: list[list[Piece]]) -> list[tuple[Piece, bool]]:
    """Each piece, finished or failed, and whether it is on disk."""
    with limited(run.threads):
        return [outcome for group in groups for outcome in run_group(run, group)]


def run_group(run: RunSettings, group: list[Piece]) -> Iterator[tuple[Piece, bool]]:
    """The pieces of one Hamiltonian. Each is stored at once, if this machine sees the output."""
    study, out = run.pickled.study, run.out if run.out and run.out.exists() else None
    try:
        H = study.model.build(group[0].at)
        system = System(H, run.memory_limit())
        sketch = None if study.model.built_in else sketch_of(system)
    except Exception as error:
        yield from ((failed(piece, error), False) for piece in group)
        return
    for piece in group:
        if out and (earlier := pieces.read_piece(pieces.folder_of(out) / piece.file_name)):
            yield earlier, True  # from a worker that was lost, or from another run
            continue
        try:
            done = replace(_compute(study, H, system, piece), sketch=sketch)
        except Exception as error:
            yield failed(piece, error), False
        else:
            yield done, out is not None and _stored(out, done)


def failed(piece: Piece, error: BaseException) -> Piece:
    """With the error, and the last line of the user's own code that led to it."""
    library = str(Path(__file__).parents[1]), sysconfig.get_path("stdlib")
    frames = traceback.extract_tb(error.__traceback__)
    own = [x for x in frames if not x.filename.startswith(library) and not is_installed(x.filename)]
    where = f" (in {own[-1].name}, line {own[-1].lineno})" if own else ""
    return replace(piece, failure=f"{type(error).__name__}: {error}{where}")


def _compute(study: Study, H: Any, system: System, piece: Piece) -> Piece:
    measure = study.measures[piece.name]
    arguments = measure.arguments(H, system, study.model.fixed | piece.at)
    # Only "auto" confirms a count in exact arithmetic, so it stays wherever it keeps to the plan.
    automatic = measure.planned and arguments["method"] == "auto"
    if automatic and plan(measure.function, system, **arguments).method != piece.method:
        arguments["method"] = piece.method
    result = measure.function(system, **arguments)
    if measure.built_in and not isinstance(result, Result):
        result = Result(result, 0, piece.method)
    grids = {key: len(labels) for key, labels in measure.grids.items()}
    parts = catalogue.parts(result, piece.name, grids, measure.members)
    method = result.method if isinstance(result, Result) else piece.method
    return replace(piece, method=method, parts=parts, versions=pieces.versions())


def _stored(out: Path, piece: Piece) -> bool:
    try:
        pieces.write_piece(out, piece)
    except OSError:  # the run itself tries again, and reports it
        return False
    return True
