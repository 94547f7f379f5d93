"""Runs on one output take turns at writing it."""

import errno
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_QUIET_SECONDS = 5.0  # a turn usually takes less, so a longer wait is announced
_PATIENCE_SECONDS = 300.0  # merging the largest study takes less, so the holder is stuck
_NO_FLOCK = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # some Lustre and NFS mounts


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Hold the lock of `out`, or raise a TimeoutError that names it."""
    from filelock import Timeout

    lock = _lock_of(out)
    try:
        lock.acquire(_QUIET_SECONDS)
    except Timeout:
        logging.getLogger(__name__).warning(
            "Waiting up to %g s for another run to release %s", _PATIENCE_SECONDS, lock.lock_file
        )
        try:
            with suppress(Timeout):
                lock.acquire(_PATIENCE_SECONDS)
            if not lock.is_locked:
                lock = _lock_of(out)  # by now, the file of a run that was killed is known as such
                lock.acquire(0)
        except Timeout:
            raise TimeoutError(
                errno.ETIMEDOUT,
                f"another run has held the lock {lock.lock_file} for {_PATIENCE_SECONDS:g} s; "
                "if none is running, delete that file and run again",
            ) from None
    try:
        yield
    finally:
        lock.release()


def _lock_of(out: Path) -> Any:
    """The system's lock, or where there is none, a file that exists only while it is held."""
    from filelock import FileLock, SoftFileLock

    path, marker = (out.with_name(f".{out.name}.{ending}") for ending in ("lock", "busy"))
    if _has_flock(path):
        return FileLock(path)
    with suppress(FileNotFoundError):
        if time.time() - marker.stat().st_mtime > _PATIENCE_SECONDS:  # its run was killed
            marker.unlink()
    return SoftFileLock(marker)


def _has_flock(path: Path) -> bool:
    try:
        import fcntl

        with path.open("a") as file:
            fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except ImportError:  # Windows has locks of its own
        return True
    except OSError as error:
        return error.errno not in _NO_FLOCK
    return True
