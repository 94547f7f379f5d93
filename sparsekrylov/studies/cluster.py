"""Running on a Dask cluster."""

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil

from sparsekrylov import costs
from sparsekrylov.operators.optional import is_instance

# Dask pauses a worker at 80% of its memory limit and ends it at 95%. Staying under the first
# leaves the gap for the error of the estimates.
_USABLE_SHARE = 0.8
_LEAST_BYTES = 2e7  # small systems still run on a worker that its libraries nearly fill


def client(given: Any, stack: ExitStack) -> Any:
    if is_instance(given, "distributed", "Client"):
        return given
    if not isinstance(given, str) and not hasattr(given, "scheduler_address"):
        raise TypeError(
            "executor must be a concurrent.futures executor, or a Dask client, cluster or "
            f"scheduler address; got {given!r}. For local processes, give workers="
        )
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("Dask is not installed; pip install 'sparsekrylov[cluster]'") from None
    return stack.enter_context(Client(given, set_as_default=False))


def task_memory() -> float | None:
    """The bytes that one task may allocate on this Dask worker, or None elsewhere."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return None
    limit, threads = worker.memory_manager.memory_limit, worker.state.nthreads
    if not limit:
        return None
    # With several threads, what the process holds now is partly the other tasks' shares.
    held = psutil.Process().memory_info().rss if threads == 1 else costs.WORKER_BYTES
    return max((_USABLE_SHARE * limit - held) / threads, _LEAST_BYTES)


@contextmanager
def tolerating_silence(client: Any) -> Iterator[None]:
    """Keep the scheduler from restarting workers that miss their heartbeats, for this block.

    LAPACK holds Python's global lock, so a worker is silent for as long as it diagonalises. One
    that has died is still noticed, by its closed connection.
    """

    def count_runs(change: int, dask_scheduler: Any) -> None:  # nested, so that it is sent whole
        scheduler = dask_scheduler
        runs, usual = getattr(scheduler, "sparsekrylov_runs", None) or (0, scheduler.worker_ttl)
        scheduler.sparsekrylov_runs = (runs + change, usual) if runs + change else None
        scheduler.worker_ttl = math.inf if runs + change else usual

    client.run_on_scheduler(count_runs, 1)
    try:
        yield
    finally:
        with suppress(OSError, RuntimeError):  # the cluster is gone
            if client.status == "running":
                client.run_on_scheduler(count_runs, -1)
