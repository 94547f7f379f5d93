"""A task's share of the cores, in a process that may run other tasks beside it."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_tasks: list[int] = []
_process_wide = ExitStack()


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Limit BLAS, OpenMP and the kernels, and put the limits back afterwards.

    OpenBLAS has one limit for the whole process, which only the thread that set it can restore. A
    keeper thread holds that one from the first task's start to the last task's end.
    """
    if threads is None:
        yield
        return
    from threadpoolctl import threadpool_limits

    from sparsekrylov.kernels import runtime

    with _lock:
        if not _tasks:
            keeper, held = _process_wide.enter_context(ThreadPoolExecutor(1)), ExitStack()
            keeper.submit(lambda: held.enter_context(threadpool_limits(threads))).result()
            _process_wide.callback(lambda: keeper.submit(held.close).result())
        _tasks.append(threads)
    token = runtime.task_threads.set(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        runtime.task_threads.reset(token)
        with _lock:
            _tasks.pop()
            if not _tasks:
                _process_wide.close()
