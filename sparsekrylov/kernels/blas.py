"""One BLAS thread, for small products that threads would only slow."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

_THREADED, _OUTLASTS_THE_WAIT = 32, 512  # rows of a matrix; BLAS starts no threads for fewer


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit belongs to the process, so only the first of several threads sets and lifts it."""
    controller, lock = _shared(os.getpid())
    if not lock.acquire(blocking=False):
        yield
        return
    try:
        with controller.limit(limits=1):
            yield
    finally:
        lock.release()


def one_thread_if_small(size: int) -> AbstractContextManager[None]:
    """For a call to SciPy on matrices of this `size`, between calls to NumPy.

    Each has a BLAS with threads of its own, which keep the cores busy for about 0.1 s after a call.
    A small matrix would take less than the wait for them.
    """
    return one_blas_thread() if _THREADED < size <= _OUTLASTS_THE_WAIT else nullcontext()


@cache
def _shared(process: int) -> tuple[ThreadpoolController, "threading.Lock"]:
    return ThreadpoolController().select(user_api="blas"), threading.Lock()
