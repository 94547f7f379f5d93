"""Where a long run keeps its progress. Studies provide the place; other calls have none."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

INTERVAL = 120.0  # seconds between checkpoints, which is the most that an interruption costs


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

    def save(self, **arrays: np.ndarray) -> None:
        buffer = BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        with suppress(OSError):  # a full disk is no reason to end the run
            self.write(buffer.getvalue())


current: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)


@contextmanager
def kept_in(checkpoint: Checkpoint | None) -> Iterator[None]:
    token = current.set(checkpoint)
    try:
        yield
    finally:
        current.reset(token)
