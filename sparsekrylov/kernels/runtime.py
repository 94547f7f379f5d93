"""Compilation and threads that survive a fork and a read-only file system."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any

import numba

_WORTH_A_THREAD = 1_000_000  # arithmetic operations
task_threads = ContextVar("task_threads", default=0)  # a study's share of the cores, if not 0


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, without the GIL, with a disk cache if one is writable."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def callback(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, as a C function for another library to call. It is cached as a `kernel` is."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.cfunc(signature, cache=True)(function)
        except RuntimeError:
            return numba.cfunc(signature)(function)

    return compiled


def split(function: Callable[..., Any], count: int, work: float, *arguments: Any) -> list[Any]:
    """Call function(start, stop, *arguments) on one share of range(count) per thread.

    numba's own `parallel=True` is avoided because a child forked after it ran hangs.
    """
    threads = task_threads.get() or usable_threads()
    shares = min(count, threads, int(work // _WORTH_A_THREAD))
    if shares <= 1:
        return [function(0, count, *arguments)]
    first, *others = pairwise(count * share // shares for share in range(shares + 1))
    pool = _pool(os.getpid(), threads)
    futures = [pool.submit(function, *ends, *arguments) for ends in others]
    return [function(*first, *arguments), *(future.result() for future in futures)]


@cache
def usable_threads() -> int:
    """The usable cores, within NUMBA_NUM_THREADS and OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = numba.config.NUMBA_NUM_THREADS
    return min(cores, int(asked) or cores) if asked.isdigit() else cores


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not follow a fork."""
    return ThreadPoolExecutor(threads - 1, thread_name_prefix="sparsekrylov")
