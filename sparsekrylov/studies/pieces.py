"""The smallest stored results: one call of one measure, in a JSON file that is whole or absent."""

import base64
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov.studies.catalogue import Parts
from sparsekrylov.studies.fingerprint import digest
from sparsekrylov.studies.inputs import Inputs

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "quspin")
_PLAIN = ("name", "key", "at", "method", "sketch", "versions")  # stored as they are


@dataclass(frozen=True)
class Piece:
    """The measure `name` `at` one label of each axis. `key` is the digest of its settings.

    It is still to do, or has its `parts`, or a `failure`. `sketch` tells a user's H from others,
    and `inputs` are what the user's functions took from outside.
    """

    name: str
    key: str
    at: dict[str, Any]
    method: str = ""
    parts: Parts = field(default_factory=dict)
    sketch: list[float] | None = None
    versions: str = ""
    failure: str = ""
    inputs: Inputs = field(default_factory=dict)

    @cached_property
    def file_name(self) -> str:
        return f"{digest([self.name, self.key, canonical(self.at)])}.json"

    def __str__(self) -> str:
        return f"{self.name} at {place(self.at)}"


def place(at: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {label}" for key, label in at.items())


def canonical(at: Mapping[str, Any]) -> dict[str, Any]:
    """Labels as JSON, in which 1 and 1.0 are the same."""
    return {key: int(x) if isinstance(x, float) and x.is_integer() else x for key, x in at.items()}


@cache
def versions() -> str:
    from sparsekrylov import __version__

    others = (f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    return ", ".join([f"sparsekrylov {__version__}", *others])


def folder_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.pieces")


def checkpoints_of(path: Path) -> Path:
    """The folder in which long runs keep their progress until the piece `path` is written."""
    return path.with_suffix(".runs")


def write_piece(out: Path, piece: Piece) -> None:
    parts = {
        ending: [axes, array.shape, array.dtype.str, base64.b64encode(array.tobytes()).decode()]
        for ending, (axes, array) in piece.parts.items()
    }
    document = {key: getattr(piece, key) for key in _PLAIN}
    document |= {"format_version": FORMAT_VERSION, "parts": parts, "inputs": piece.inputs}
    write_whole(out, folder_of(out) / piece.file_name, json.dumps(document).encode())
    shutil.rmtree(checkpoints_of(folder_of(out) / piece.file_name), ignore_errors=True)


def read_piece(path: Path) -> Piece | None:
    """None if it is absent or damaged, as by a power failure, and so has to be computed."""
    try:
        document = json.loads(path.read_bytes())
        version = int(document["format_version"])
        piece = _decoded(document) if version <= FORMAT_VERSION else None
        named = piece is not None and piece.file_name == path.name
    except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError, OverflowError):
        return None
    check_format(version, path)
    return piece if named else None


def _decoded(document: dict[str, Any]) -> Piece | None:
    parts = {}
    for ending, (axes, shape, dtype, data) in document["parts"].items():
        array = np.frombuffer(base64.b64decode(data, validate=True), dtype).reshape(shape)
        if array.dtype.char not in "dD" or [*map(type, axes)] != [str] * array.ndim:
            return None
        parts[ending] = tuple(axes), array
    plain = {key: document[key] for key in _PLAIN}
    piece = Piece(**plain, parts=parts, inputs={**document.get("inputs", {})})
    texts = all(isinstance(text, str) and text for text in (piece.method, piece.versions))
    sketched = piece.sketch is None or [*map(type, piece.sketch)] == [float] * 4
    return piece if "" in parts and texts and sketched else None


def read_pieces(out: Path, known: Mapping[str, Piece]) -> Iterator[tuple[Path, Piece]]:
    """All that lie beside `out`. The files of `known` pieces are not read again."""
    for path in folder_of(out).glob("[0-9a-f]" * 32 + ".json"):
        if piece := known.get(path.name) or read_piece(path):
            yield path, piece


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; upgrade sparsekrylov to open it")


def write_whole(out: Path, path: Path, content: bytes, durable: bool = False) -> None:
    """Replace `path` in one step, by way of the pieces' folder, with the permissions of `out`."""
    temporary = folder_of(out) / f"{uuid.uuid4().hex}.tmp"
    mode = out.stat().st_mode & 0o666 if out.exists() else 0o666
    try:
        temporary.parent.mkdir(exist_ok=True)
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
