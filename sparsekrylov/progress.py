"""Progress bars on standard error, inside `show_progress()`, on a terminal or in a notebook."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_shown = ContextVar("progress_shown", default=False)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the progress of the long loops that run in this block."""
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


def track(items: Iterable[T], label: str) -> Iterable[T]:
    if not _shown.get():
        return items
    from tqdm import tqdm

    return tqdm(
        items,
        desc=label,
        disable=False if "ipykernel" in sys.modules else None,
        leave=False,
        delay=0.5,
    )
