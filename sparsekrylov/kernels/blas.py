"""One BLAS thread, for small products that threads would only slow."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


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


@cache
def _shared(process: int) -> tuple[ThreadpoolController, "threading.Lock"]:
    return ThreadpoolController().select(user_api="blas"), threading.Lock()
