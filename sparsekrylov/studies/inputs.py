"""What a user's functions took from outside, which their code does not show.

A piece records the files that its measure read, and what the functions that give observables and
states returned. A run that resumes the study looks at both again.
"""

import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any

from sparsekrylov.studies.fingerprint import is_installed

# "file:PATH" has the file's digest, and "value:QUBITS" the sketches of what was returned. None
# marks what cannot be checked: a file that the function also writes, or a value that is random.
Inputs = dict[str, Any]
FILE, VALUE = "file:", "value:"
_CODE = (".py", ".pyc", ".so", ".nbi", ".nbc")  # imports, and numba's cache
_CACHES = {".cache", ".config", "__pycache__"}
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")
_WORTH_REMEMBERING = 2**20  # bytes, above which a digest is kept until the file's times change


@dataclass(eq=False)
class _Watch:
    """The files that one call opens, in its own thread or in any that it starts."""

    other_threads: set[int | None]
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)


_watches: list[_Watch] = []
_lock = threading.Lock()


@contextmanager
def files_read(out: Path) -> Iterator[Inputs]:
    """Filled, at the end of the block, with the data files that were read in it."""
    watch = _Watch({x.ident for x in threading.enumerate()} - {threading.get_ident()})
    found: Inputs = {}
    with _listening(watch):
        yield found
    for name in sorted(watch.read):
        if _is_data(Path(name).absolute(), out) and (content := file_digest(Path(name))):
            found[FILE + name] = None if name in watch.written else content


def file_digest(path: Path) -> str | None:
    """None unless it is a regular file that can be read."""
    with suppress(OSError):
        if path.is_file():
            stat = path.stat()
            digest = _digest if stat.st_size > _WORTH_REMEMBERING else _digest.__wrapped__
            return digest(path.absolute(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return None


@lru_cache(maxsize=1024)
def _digest(path: Path, *stamps: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _is_data(path: Path, out: Path) -> bool:
    """Not part of a library, of the system, or of the study's own output."""
    libraries = str(Path(__file__).parents[1]), str(Path(os.__file__).parent)
    foreign = is_installed(str(path)) or str(path).startswith((*_SYSTEM, *libraries))
    stored = str(path.resolve()).startswith(f"{out}.pieces") or path.resolve() == out
    return not (foreign or stored or path.suffix in _CODE or _CACHES & {*path.parts})


@contextmanager
def _listening(watch: _Watch) -> Iterator[None]:
    """HDF5 opens its files in C, unseen by Python, so `h5py.File` is wrapped meanwhile."""
    from h5py import File

    with _lock:
        _add_audit_hook()
        if not _watches:
            File.__init__ = _reporting(File.__init__)
        _watches.append(watch)
    try:
        yield
    finally:
        with _lock:
            _watches.remove(watch)
            if not _watches:
                File.__init__ = File.__init__.__wrapped__


def _reporting(initialise: Any) -> Any:
    @wraps(initialise)
    def report(self: Any, name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> None:
        _opened(name, reads=mode in ("r", "r+", "a"), writes=mode != "r")
        initialise(self, name, mode, *args, **kwargs)

    return report


@cache
def _add_audit_hook() -> None:
    """Python cannot remove the hook again (PEP 578), so it is idle unless a call is watched."""

    def hook(event: str, details: tuple[Any, ...]) -> None:
        if _watches and event == "open":
            access = details[2] & (os.O_WRONLY | os.O_RDWR)
            _opened(details[0], reads=access != os.O_WRONLY, writes=bool(access))
        elif _watches and event == "os.rename":
            _opened(details[1], reads=False, writes=True)

    sys.addaudithook(hook)


def _opened(file: Any, reads: bool, writes: bool) -> None:
    if isinstance(file, str | bytes | os.PathLike):
        name = str(Path(os.fsdecode(file)))
        for watch in tuple(_watches):
            if threading.get_ident() not in watch.other_threads:
                watch.read.update([name] * reads)
                watch.written.update([name] * writes)
