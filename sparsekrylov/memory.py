"""How much memory a job may take: the machine's, the container's, the batch job's, the user's."""

import math
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import psutil

LIMIT_VARIABLE = "SPARSEKRYLOV_MEMORY_LIMIT"
_TOO_SMALL_TO_ASK = 16_000_000  # asking the system would cost more than such a job does
_READING_LASTS = 0.1  # seconds; a short call asks several times, and a reading takes a millisecond
_UNITS = ("", "k", "m", "g", "t")
# Mount point, limit files and usage file of control groups, by the controller that owns memory.
# Past memory.high the kernel does not kill a job, but slows it to a crawl.
_CGROUPS = {
    "": ("sys/fs/cgroup", ("memory.max", "memory.high"), "memory.current"),
    "memory": ("sys/fs/cgroup/memory", ("memory.limit_in_bytes",), "memory.usage_in_bytes"),
}
_call_limit: ContextVar[float | None] = ContextVar("memory_limit", default=None)
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@contextmanager
def within(limit: float | None) -> Iterator[None]:
    """Hold every check of memory in this block to the user's `limit`, if there is one."""
    token = _call_limit.set(limit or _call_limit.get())
    try:
        yield
    finally:
        _call_limit.reset(token)


def limit_of(*values: Any) -> float | None:
    """The tightest `memory_limit` that any of the values carries, as a `System` does."""
    limits = [x.memory_limit for x in values if hasattr(type(x), "memory_limit")]
    return min(filter(None, limits), default=None)


def capped(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Run a public function `within` the memory limit of its arguments."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        with within(limit_of(*args, *kwargs.values())):
            return function(*args, **kwargs)

    return call


def parse_size(size: float | str, name: str = "memory_limit") -> float:
    """Bytes in a number, or in text such as "4GB" or "512 MiB"."""
    match = re.fullmatch(
        r"(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgt])(i?))?b?", str(size).strip().lower()
    )
    if not match or not float(match[1]):
        raise ValueError(f"{name} must be a positive size such as '4GB' or 4e9, got {size!r}")
    return float(match[1]) * (1024 if match[3] else 1000) ** _UNITS.index(match[2] or "")


def format_size(size: float) -> str:
    power = min(int(math.log10(max(size, 1))) // 3, len(_UNITS) - 1)
    return f"{size / 1000**power:.3g} {_UNITS[power].upper()}B"


def available(limit: float | None = None) -> float:
    """Bytes that one job may allocate, under the user's `limit` and every limit of the system."""
    used = psutil.Process().memory_info()
    room, held = _reading(os.getpid(), time.monotonic() // _READING_LASTS)
    rooms = [room + held - used.rss, _user_limit(limit)]
    rooms += [_slurm_limit() - used.rss, _address_space_limit() - used.vms]
    return max(min(rooms), 0)


@lru_cache(maxsize=1)
def _reading(process: int, moment: float) -> tuple[float, int]:
    """The room that the machine and the control groups leave, and what this process then held."""
    room = min([psutil.virtual_memory().available, *cgroup_rooms()])
    return room, psutil.Process().memory_info().rss


def fits(size: float, limit: float | None = None) -> bool:
    return size <= _user_limit(limit) and (size < _TOO_SMALL_TO_ASK or size <= available(limit))


def require(size: float, job: str, limit: float | None = None, advice: str = "") -> None:
    """Raise MemoryError, before anything is allocated, unless `size` bytes fit."""
    if not fits(size, limit):
        raise MemoryError(shortage(size, job, limit, advice))


def shortage(size: float, job: str, limit: float | None, advice: str, about: str = "about") -> str:
    return (
        f"{job} needs {about} {format_size(size)} of memory, "
        f"but {format_size(available(limit))} is available{advice and '; '}{advice}"
    )


def cgroup_rooms(root: Path = Path("/")) -> Iterator[int]:
    """Free bytes in each Linux control group above this process. File cache counts as free."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controller, group = line.split(":", 2)
        controller = "memory" if "memory" in controller.split(",") else controller
        if controller not in _CGROUPS:
            continue
        mount, limit_files, usage_file = _CGROUPS[controller]
        own = Path(group.lstrip("/"))
        for folder in (root / mount / part for part in (own, *own.parents)):
            texts = (_read(folder / name) for name in limit_files)
            if limits := [int(text) for text in texts if text.isdigit()]:
                yield min(limits) - int(_read(folder / usage_file) or 0) + _file_cache(folder)


def _file_cache(folder: Path) -> int:
    """Both of the kernel's lists can be reclaimed. Version 1's "total_" includes subgroups."""
    stat = dict(re.findall(r"^(\w+) (\d+)$", _read(folder / "memory.stat"), re.MULTILINE))
    return sum(
        int(stat.get(f"total_{x}", stat.get(x, 0))) for x in ("active_file", "inactive_file")
    )


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _user_limit(limit: float | None) -> float:
    text = os.environ.get(LIMIT_VARIABLE)
    return limit or _call_limit.get() or (parse_size(text, LIMIT_VARIABLE) if text else math.inf)


def _slurm_limit() -> float:
    def number(name: str) -> int:
        text = os.environ.get(name, "")
        return int(text) if text.isdigit() else 0

    per_cpu = number("SLURM_MEM_PER_CPU") * max(number("SLURM_CPUS_ON_NODE"), 1)
    return (number("SLURM_MEM_PER_NODE") or per_cpu or math.inf) * 2**20


def _address_space_limit() -> float:
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return limit if limit > 0 else math.inf
