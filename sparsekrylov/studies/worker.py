"""What runs wherever the executor puts it."""

import pickle
import sysconfig
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.capacity.of_reservoir.checkpoint import Checkpoint, kept_in
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.chooser import prepared
from sparsekrylov.operators.files import split_name
from sparsekrylov.result import Result
from sparsekrylov.studies import catalogue, cluster, grid_axes, inputs, pieces
from sparsekrylov.studies.fingerprint import Walk, is_installed
from sparsekrylov.studies.measure import StudyMeasure
from sparsekrylov.studies.pieces import Piece
from sparsekrylov.studies.sketch import same_value, sketch_of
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
    placed_by_shape: dict[str, bool] = field(default_factory=dict)  # see stored_settings.py
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)

    def memory_limit(self) -> float | None:
        """The study's, within one task's share of a Dask worker."""
        limits = self.pickled.study.memory_limit, cluster.task_memory()
        return min(filter(None, limits), default=None)


def run_task(run: RunSettings, groups: list[list[Piece]]) -> list[tuple[Piece, bool]]:
    """Each piece, finished or failed, and whether it is on disk."""
    with limited(run.threads):
        return [outcome for group in groups for outcome in run_group(run, group)]


def run_group(run: RunSettings, group: list[Piece]) -> Iterator[tuple[Piece, bool]]:
    """The pieces of one Hamiltonian. Each is stored at once, if this machine sees the output."""
    study, out = run.pickled.study, run.out if run.out and run.out.exists() else None
    try:
        H = study.model.build(group[0].at, not study.may_need_quspin)
        system = System(H, run.memory_limit()).among(group[0].at["qubits"])
        sketch = None if study.model.built_in else sketch_of(system)
    except Exception as error:
        yield from ((failed(piece, error), False) for piece in group)
        return
    for piece in group:
        if out and (earlier := pieces.read_piece(pieces.folder_of(out) / piece.file_name)):
            yield earlier, True  # from a worker that was lost, or from another run
            continue
        built_in = study.measures[piece.name].built_in
        try:
            with kept_in(_checkpoints(out, piece) if out and built_in else ()):
                done = replace(_compute(run, H, system, piece), sketch=sketch)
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


def _compute(run: RunSettings, H: Any, system: System, piece: Piece) -> Piece:
    study = run.pickled.study
    measure, found = study.measures[piece.name], inputs.Inputs()
    at = study.model.fixed | piece.at
    paths = [split_name(path)[0] for path in measure.files(at).values()] if run.out else []
    digests = {f"{inputs.FILE}{path}": inputs.file_digest(path) for path in paths}
    measure.check_system(system)
    arguments = measure.arguments(H, at)
    call = partial(measure.function, system, **arguments)
    with memory.within(system.memory_limit):
        if measure.planned and arguments["method"] == "auto":
            call = _with_planned_method(call, piece.method)
        if run.out and measure.has_user_code and measure.version is None:
            with inputs.files_read(run.out) as found:
                result = call()
        else:
            result = call()
        if measure.built_in and not isinstance(result, Result):
            result = Result(result, 0, piece.method)
        grids = _grid_positions(run, measure, result, call)
    if run.out and measure.given_by_functions:
        qubits = piece.at["qubits"]
        first, second = measure.function_values(qubits), measure.function_values(qubits)
        found[f"{inputs.VALUE}{qubits}"] = first if same_value(first, second) else None
    parts = catalogue.parts(result, piece.name, grids, measure.members)
    method = result.method if isinstance(result, Result) else piece.method
    return replace(
        piece, method=method, parts=parts, versions=pieces.versions(), inputs=found | digests
    )


def _with_planned_method(call: partial[Any], method: str) -> partial[Any]:
    """Only "auto" confirms a count in exact arithmetic, so it stays where it keeps to the plan."""
    calculation = prepared(call)
    with suppress(MemoryError):  # the planned method gives its own reason
        if calculation.choice.pick()[0] == method:
            return partial(calculation.run, method)
    # With "auto", `samples` is meant for the sizes that are sampled. Other methods refuse it.
    unsampled = {"samples": None} if "samples" in call.keywords and method != "stochastic" else {}
    return partial(call, method=method, **unsampled)


def _grid_positions(
    run: RunSettings, measure: StudyMeasure, result: Any, call: Callable[..., Any]
) -> grid_axes.Positions:
    in_order = {grid: k for k, grid in enumerate(measure.grids)}
    if measure.built_in or not measure.grids:
        return in_order
    known = _known_positions(run.identity, measure.name)
    found = grid_axes.positions(result, measure.grids, call, known)
    if isinstance(result, Result) and not found:
        grids, shape = ", ".join(measure.grids), np.shape(result.value)
        raise ValueError(f"{measure.name} must have an axis for each of {grids}, got {shape}")
    if measure.name not in run.placed_by_shape:
        return found
    if not run.placed_by_shape[measure.name]:
        return {}
    if found != in_order:
        raise ValueError(
            f"release 0.2 stored {measure.name} as if its axes were {', '.join(in_order)}, which "
            "they are not, so the stored values are misplaced; choose another output file"
        )
    return found


@lru_cache(maxsize=256)
def _known_positions(run: str, measure: str) -> dict[Any, grid_axes.Positions]:
    """What this process has found out about a measure's axes, for as long as the run lasts."""
    return {}


def _checkpoints(out: Path, piece: Piece) -> Iterator[Checkpoint]:
    """One for each of the piece's runs."""
    folder = pieces.checkpoints_of(pieces.folder_of(out) / piece.file_name)

    def write(path: Path, content: bytes) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        pieces.write_whole(out, path, content)

    for run in count():
        yield Checkpoint(path := folder / f"{run}.npz", partial(write, path))


def _stored(out: Path, piece: Piece) -> bool:
    try:
        pieces.write_piece(out, piece)
    except OSError:  # the run itself tries again, and reports it
        return False
    return True
