"""The command `run`."""

import math
import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import sparsekrylov as sk
from sparsekrylov import memory
from sparsekrylov.cli import options, output
from sparsekrylov.studies import results

_DRY_RUN_IS_LOCAL = (
    "--dry-run plans for this machine, and takes no account of --workers, --scheduler or --threads"
)


def run(
    study: Annotated[Path, Argument(help="A TOML file: model, qubits, seeds, measures, grids.")],
    out: Annotated[
        Path | None, Option(help="The netCDF file of results.  [default: STUDY.nc]")
    ] = None,
    workers: Annotated[int | None, Option(help="Run on this many local processes.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run one of N shares, as in a job array.")
    ] = None,
    threads: Annotated[int | None, Option(help="Cores for each task.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the tasks with their method, memory and time.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """A sweep over sizes, seeds and parameters. Running again resumes it."""
    out = out or study.with_suffix(".nc")
    shown: list[type[Warning]] = []

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        shown.append(category)
        output.print_warning(message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", sk.StudyWarning)
        warnings.showwarning = show  # at once, and not after hours of work
        if dry_run:
            if scheduler or workers or threads:
                warnings.warn(_DRY_RUN_IS_LOCAL, stacklevel=1)
            _print_plan(sk.plan_study(study, out, shard=shard), as_json)
            return
        found = sk.run_study(study, out, scheduler, workers=workers, shard=shard, threads=threads)
    axes = {name: dict(found[name].sizes) for name in results.names(found)}
    missing = int(found.attrs["missing"])
    if as_json:
        output.print_json({"out": str(out), "variables": axes, "missing": missing})
    else:
        for name, sizes in axes.items():
            print(f"{name} over {', '.join(f'{axis} ({size})' for axis, size in sizes.items())}")
        print(f"Results: {out}" + f" (pieces still missing: {missing})" * bool(missing))
    if sk.StudyWarning in shown:
        raise Exit(1)


def _print_plan(pieces: Any, as_json: bool) -> None:
    """The table has one row for all seeds of an ensemble."""
    if as_json:
        rows = pieces.astype(object).where(pieces.notna(), None).to_dict("records")
        output.print_json({"pieces": rows})
        return
    left = pieces[pieces.state == "to do"]
    if len(pieces):
        axes = pieces.drop(columns=["seed", "seconds", "bytes", "state"]).map(_cell)
        table = axes.assign(
            memory=pieces.bytes.map(lambda size: memory.format_size(size) if size >= 0 else "-"),
            **{"time each": pieces.seconds.map(_duration)},
            state=pieces.state,
        )
        table = table.groupby(list(table), sort=False).size().reset_index(name="seeds")
        print(table[[*table.columns[:-2], "seeds", "state"]].to_string(index=False))
    total = _duration(left.seconds.sum())
    print(f"{len(left)} of {len(pieces)} pieces to do, in roughly {total} on two cores.")


def _cell(value: Any) -> str:
    return ("-" if math.isnan(value) else f"{value:g}") if isinstance(value, float) else str(value)


def _duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return "-" if math.isnan(seconds) else f"{max(1000 * seconds, 1):.0f} ms"
