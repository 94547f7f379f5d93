"""What is left to do, by which method, and in which tasks."""

import json
import math
import re
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from sparsekrylov import costs
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.chooser import plan
from sparsekrylov.studies import results
from sparsekrylov.studies.pieces import Piece, canonical
from sparsekrylov.studies.study import Study

if TYPE_CHECKING:
    from xarray import Dataset

_TASK_SECONDS = 0.2  # small systems share a task until it outweighs the cost of sending it
_APART_SECONDS = 2.0  # a slow piece is worth another diagonalisation, on another worker
_FEWEST_TASKS = 64  # batching stops here, so that every worker still has several tasks


class PlannedMethod(NamedTuple):
    """For all seeds of one measure at one size and set of parameters."""

    method: str
    seconds: float
    bytes: float


Plans = dict[str, dict[str, PlannedMethod]]  # by measure and `ensemble`


@dataclass
class Batch:
    """What a worker is given at once: a list of pieces for each of some Hamiltonians."""

    groups: list[list[Piece]]
    seconds: float
    bytes: float


def ensemble(piece: Piece) -> str:
    return json.dumps({k: x for k, x in canonical(piece.at).items() if k != "seed"}, sort_keys=True)


def parse_shard(shard: Any) -> tuple[int, int]:
    """The remainder and the number of shards. N/N is 0/N, so job arrays may count from 0 or 1."""
    text = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else str(shard)
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not int(match[2]) or int(match[1]) > int(match[2]):
        raise ValueError(f"shard must be I/N with I from 1 to N or from 0 to N - 1, got {shard!r}")
    return int(match[1]) % int(match[2]), int(match[2])


def all_pieces(study: Study, stored: "Dataset", shard: Any) -> Iterator[tuple[Piece, bool]]:
    """Each piece of the shard, and whether it is finished.

    Shards take the Hamiltonians in turn, and each one's slow pieces in turn from there.
    """
    mine, shards = (0, 1) if shard is None else parse_shard(shard)
    for name, measure in study.measures.items():
        axes, key = study.piece_axes(name), results.notes(stored, name)["settings_key"]
        done = results.done(stored, name).ravel().tolist()
        each = math.prod(map(len, measure.swept.values()))
        for k, labels in enumerate(product(*axes.values())):
            point, label = divmod(k, each)
            turn = point + label if measure.slow_axis else point
            if turn % shards == mine:
                yield Piece(name, key, dict(zip(axes, labels, strict=True))), done[k]


def stored_plans(stored: "Dataset") -> Plans:
    plans = {
        name: json.loads(results.notes(stored, name)["plan"]) for name in results.names(stored)
    }
    return {name: {key: PlannedMethod(*x) for key, x in own.items()} for name, own in plans.items()}


def store_plans(plans: Plans, stored: "Dataset") -> None:
    """Whoever planned an ensemble first has decided."""
    for name, own in stored_plans(stored).items():
        results.notes(stored, name)["plan"] = json.dumps(plans.get(name, {}) | own)


def make_plans(
    study: Study, pieces: list[Piece], plans: Plans, limit: float | None
) -> tuple[Plans, list[tuple[Piece, Exception]]]:
    """`plans` completed from the first Hamiltonian of each ensemble, and the pieces that failed.

    A failure holds for the whole ensemble, unless it may be that of one seed of a user's model.
    """
    failures = []
    refused: dict[tuple[str, str], Exception] = {}
    for group in by_hamiltonian(study, pieces):
        system = None
        for piece in group:
            measure, own = study.measures[piece.name], plans[piece.name]
            if (key := ensemble(piece)) in own:
                continue
            if (piece.name, key) in refused:
                failures.append((piece, refused[piece.name, key]))
                continue
            try:
                if system is None:
                    H = study.model.build(piece.at, not study.may_need_quspin)
                    system = System(H, limit).among(piece.at["qubits"])
                arguments = measure.arguments(H, study.model.fixed | piece.at)
                choice = PlannedMethod(
                    "direct" if measure.built_in else "function", math.nan, math.nan
                )
                if measure.planned:
                    found = plan(measure.function, system, **arguments)
                    cost = found.costs[found.require()]
                    seconds = costs.STUDY_PIECE + float(cost.seconds)
                    choice = PlannedMethod(found.require(), seconds, float(cost.bytes))
                own[key] = choice
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # they hold H
                failures.append((piece, error))
                if study.model.built_in or isinstance(error, MemoryError):
                    refused[piece.name, key] = error
    return plans, failures


def by_hamiltonian(study: Study, pieces: list[Piece]) -> list[list[Piece]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[tuple(piece.at[axis] for axis in study.model.axes)].append(piece)
    return list(groups.values())


def make_tasks(study: Study, pieces: list[Piece], plans: Plans, parallel: bool) -> list[Batch]:
    """Small systems first, so that a mistake shows early."""
    groups = sorted(by_hamiltonian(study, pieces), key=lambda group: group[0].at["qubits"])
    tasks: list[Batch] = []
    for group in groups:
        for task in _split(study, group, plans, parallel):
            last = tasks[-1] if tasks and parallel else None
            roomy = last and len(last.groups) < len(groups) // _FEWEST_TASKS
            if last and roomy and last.seconds + task.seconds < _TASK_SECONDS:
                last.groups += task.groups
                last.seconds, last.bytes = last.seconds + task.seconds, max(last.bytes, task.bytes)
            else:
                tasks.append(task)
    return tasks


def _split(
    study: Study,
    group: list[Piece],
    plans: Mapping[str, Mapping[str, PlannedMethod]],
    parallel: bool,
) -> list[Batch]:
    """The tasks of one Hamiltonian."""
    tasks = [Batch([[]], 0, 0)]
    for piece in group:
        measure, choice = study.measures[piece.name], plans[piece.name][ensemble(piece)]
        # `max` passes over the NaN of a measure that has no estimate.
        seconds = max(costs.STUDY_PIECE if measure.built_in else _TASK_SECONDS, choice.seconds)
        if parallel and measure.slow_axis and tasks[-1].seconds > _APART_SECONDS:
            tasks.append(Batch([[]], 0, 0))
        tasks[-1].groups[0].append(replace(piece, method=choice.method))
        tasks[-1].seconds += seconds
        tasks[-1].bytes = max(tasks[-1].bytes, choice.bytes)
    return tasks
