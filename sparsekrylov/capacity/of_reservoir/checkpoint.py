"""Where a long run keeps its progress. Studies provide the place; other calls have none."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

INTERVAL = 120.0  # seconds between checkpoints, which is the most that an interruption costs
AT_A_STOP = 1 / 24  # of that: the unsaved work that is worth saving where a run may be over


@dataclass(frozen=True)
class Checkpoint:
    """The file `path`, which `write` replaces in one step."""

    path: Path
    write: Callable[[bytes], None]

    def load(self) -> dict[str, np.ndarray]:
        """Nothing if it is absent or damaged."""
        try:
            with ZipFile(self.path) as archive:
                if archive.testzip():  # NumPy trusts an array's header before its checksum
                    return {}
            with self.path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, RuntimeError, BadZipFile, zlib.error):
            return {}

    def save(self, **arrays: Any) -> None:
        buffer = BytesIO()
        np.savez(buffer, **arrays)
        with suppress(OSError):  # a full disk is no reason to end the run
            self.write(buffer.getvalue())


_places: ContextVar[Iterable[Checkpoint]] = ContextVar("checkpoints", default=())


def for_next_run() -> Checkpoint | None:
    return next(iter(_places.get()), None)


@contextmanager
def kept_in(checkpoints: Iterable[Checkpoint]) -> Iterator[None]:
    """Each run that starts meanwhile takes the next of them."""
    token = _places.set(iter(checkpoints))
    try:
        yield
    finally:
        _places.reset(token)
