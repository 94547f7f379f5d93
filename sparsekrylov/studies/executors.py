"""Where tasks run. Every choice becomes a `concurrent.futures` executor."""

import math
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import Any

import psutil

from sparsekrylov import arguments, costs, memory
from sparsekrylov.studies import cluster, worker
from sparsekrylov.studies.pieces import Piece
from sparsekrylov.studies.planning import Batch

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_MOST_WAITING = 10_000  # tasks that a cluster sees at once, and may scale to
Outcomes = Generator[tuple[Piece, bool], None, None]


@dataclass
class Pool:
    """`workers` share this machine's memory; it is None for a cluster. `renew` mends a crash.

    Each task limits itself to `threads`, unless its worker was started with that limit.
    """

    executor: Any
    workers: int | None
    threads: int | None
    renew: Callable[[], Executor] | None = None

    def on_a_worker(self, call: Callable[[], Any]) -> Any:
        """A cluster's workers have memory and files of their own. Local ones share ours."""
        return call() if self.workers else self.executor.submit(call).result()


@contextmanager
def open_pool(executor: Any, workers: int | None, threads: int | None) -> Iterator[Pool | None]:
    """None stands for this process. What is opened here is closed here, and nothing else."""
    threads = None if threads is None else arguments.integer(threads, "threads")
    if executor is not None and workers is not None:
        raise ValueError("give either workers or an executor (a scheduler), not both")
    with ExitStack() as stack:
        if workers is not None:
            yield _local_pool(arguments.integer(workers, "workers"), threads, stack)
        elif executor is None:
            yield None
        elif isinstance(executor, Executor):
            local = type(executor).__module__.startswith(("concurrent.", "loky.", "joblib."))
            count = getattr(executor, "_max_workers", None) if local else None
            yield Pool(executor, count, threads or (_share(count) if count else 1))
        else:
            client = cluster.client(executor, stack)
            stack.enter_context(cluster.tolerating_silence(client))
            yield Pool(client.get_executor(pure=False), None, threads or 1)


def run_tasks(pool: Pool, run: worker.RunSettings, tasks: list[Batch]) -> Outcomes:
    """Outcomes as they arrive. On one machine, only as many tasks start as fit its memory."""
    window = 2 * pool.workers if pool.workers else _MOST_WAITING
    room = memory.available() - pool.workers * costs.WORKER_BYTES if pool.workers else math.inf
    waiting, arrived = deque(tasks), SimpleQueue[Future]()
    running: dict[Future, tuple[Batch, Executor]] = {}

    def may_start(task: Batch) -> bool:
        if not running or not pool.workers:
            return len(running) < window
        sizes = sorted([task.bytes, *(other.bytes for other, _ in running.values())])
        return len(running) < window and sum(sizes[-pool.workers :]) <= room

    try:
        while waiting or running:
            while waiting and may_start(waiting[0]):
                task = waiting.popleft()
                future = _submit(pool.executor, run, task)
                running[future] = task, pool.executor
                future.add_done_callback(arrived.put)
            future = arrived.get()
            task, executor = running.pop(future)
            error = (
                CancelledError("the task was cancelled")
                if future.cancelled()
                else future.exception()
            )
            if error is None:
                yield from future.result()
                continue
            if pool.renew and isinstance(error, BrokenExecutor):
                if executor is pool.executor:
                    pool.executor = pool.renew()
                if task.bytes < math.inf:  # each suspect runs alone, to find the one at fault
                    waiting.extend(replace(task, groups=[x], bytes=math.inf) for x in task.groups)
                    continue
            error = error.with_traceback(None)
            yield from ((worker.failed(x, error), False) for group in task.groups for x in group)
    finally:
        for future in running:
            future.cancel()


def _submit(executor: Executor, run: worker.RunSettings, task: Batch) -> Future:
    try:
        return executor.submit(worker.run_task, run, task.groups)
    except BrokenExecutor as error:
        future: Future = Future()
        future.set_exception(error)
        return future


def _cores() -> int:
    from loky import cpu_count  # type: ignore[import-untyped]

    return cpu_count()


def _share(workers: int) -> int:
    """Threads for each worker, within OMP_NUM_THREADS."""
    asked, share = os.environ.get("OMP_NUM_THREADS", ""), max(_cores() // workers, 1)
    return min(int(asked) or share, share) if asked.isdigit() else share


def _local_pool(workers: int, threads: int | None, stack: ExitStack) -> Pool:
    """New processes rather than forks, which hang once OpenMP has run."""
    from loky import ProcessPoolExecutor

    workers = max(min(workers, _cores() // (threads or 1)), 1)
    threads = threads or _share(workers)
    limits = {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_VARIABLES}

    def start() -> Executor:
        executor = ProcessPoolExecutor(
            workers, env=limits, initializer=_prepare, initargs=(os.getpid(),)
        )
        stack.callback(executor.shutdown, kill_workers=True)
        with _interrupts_held():
            executor.submit(int)  # they start, and load their libraries while the study is planned
        return executor

    return Pool(start(), workers, None, start)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes that start here are deaf to Ctrl-C from their first instruction."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # starting it would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(parent: int) -> None:
    """A worker ends with its run, even one that is killed, and leaves Ctrl-C to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            run = psutil.Process(parent)
            while run.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    import numba  # noqa: F401
