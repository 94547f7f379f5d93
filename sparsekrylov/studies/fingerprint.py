"""Digests of users' functions and data, which change when their results could."""

import copyreg
import dis
import hashlib
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, PurePath, np.generic)
_BOOKKEEPING = {"__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__"}


def digest(plain: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def describe(value: Any) -> Any:
    """`value` as JSON: itself where it is plain, and otherwise a digest of what it holds."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: describe(item) for key, item in value.items()}
    return f"{type(value).__name__}:{Walk(value).digest}"


def changed(options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not at their defaults, so that a later release may add options."""
    described = {key: describe(value) for key, value in options.items()}
    return {k: x for k, x in described.items() if k not in defaults or x != describe(defaults[k])}


class Walk:
    """Visits all that `root` refers to: code, defaults, closures, globals and attributes.

    Installed libraries count by name alone, except for the one that `root` comes from. The other
    `modules` that were met are the user's own.
    """

    def __init__(self, root: Any) -> None:
        self.modules: set[ModuleType] = set()
        self._home = str(getattr(getattr(root, "func", root), "__module__", "")).partition(".")[0]
        self._seen: dict[Any, tuple[Any, str]] = {}  # holding each object keeps its id unique
        self.digest = self._digest(root, ())[:32]

    def _digest(self, value: Any, names: Sequence[str]) -> str:
        """`names` are the attributes that the code at hand may ask a module for."""
        if isinstance(value, _ATOMS):
            return repr(value)
        key = (id(value), *names) if isinstance(value, ModuleType) else id(value)
        if key not in self._seen:
            self._seen[key] = value, "cycle"
            self._seen[key] = value, hashlib.sha256(self._content(value, names)).hexdigest()
        return self._seen[key][1]

    def _content(self, value: Any, names: Sequence[str]) -> bytes:
        if isinstance(value, np.ndarray) and value.dtype != object:
            return f"{value.dtype} {value.shape}".encode() + value.tobytes()
        if isinstance(value, FunctionType):
            names = sorted({name for code in _codes(value.__code__) for name in code.co_names})
        parts = [self._digest(part, names) for part in self._parts(value, names)]
        return repr(sorted(parts) if isinstance(value, set | frozenset) else parts).encode()

    def _parts(self, value: Any, names: Sequence[str]) -> Iterator[Any]:
        if type(value) in (list, tuple, set, frozenset):
            yield from value
        elif type(value) is dict:
            yield from value.items()
        elif sparse.issparse(value):
            matrix = value.tocsr().sorted_indices()
            yield from (matrix.shape, matrix.indptr, matrix.indices, matrix.data)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_consts, value.co_names, value.co_varnames
        elif isinstance(value, ModuleType):
            yield _chosen(vars(value), names) if self._is_own(value.__name__) else value.__name__
        elif isinstance(value, FunctionType):
            yield from self._function_parts(value, names)
        elif isinstance(value, type):
            yield value.__qualname__
            if self._is_own(value.__module__):
                yield value.__bases__, _chosen(vars(value), sorted({*vars(value)} - _BOOKKEEPING))
        elif isinstance(value, property | cached_property):
            yield value.fget if isinstance(value, property) else value.func
        elif isinstance(value, classmethod) or (callable(value) and hasattr(value, "__wrapped__")):
            yield value.__wrapped__  # as by lru_cache or numba
        else:
            yield from _reduced(value)

    def _function_parts(self, function: FunctionType, names: Sequence[str]) -> Iterator[Any]:
        if self._is_own(function.__globals__.get("__name__", "")):
            yield function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
            yield _chosen(function.__globals__, names), list(self._imports(function))
        else:
            yield function.__module__, function.__qualname__, getattr(function, "__wrapped__", None)
            if "<locals>" not in function.__qualname__:
                return
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                yield cell.cell_contents

    def _imports(self, function: FunctionType) -> Iterator[ModuleType]:
        """The user's modules that a function imports when it runs."""
        for code in _codes(function.__code__):
            steps = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
            for k, step in enumerate(steps):
                if step.opname == "IMPORT_NAME":
                    level, members, name = (x.argval for x in steps[k - 2 : k + 1])
                    with suppress(ImportError):
                        if level or self._is_own(name.partition(".")[0]):
                            yield __import__(name, function.__globals__, None, members, level)

    def _is_own(self, name: str) -> bool:
        module, package = sys.modules.get(name), name.partition(".")[0]
        if package == "sparsekrylov" or package in sys.stdlib_module_names:
            return False
        spec = find_spec(package) if package and package not in sys.modules else None
        if is_installed(getattr(module, "__file__", None) or getattr(spec, "origin", None) or ""):
            return package == self._home
        if module is not None and name != "__main__":
            self.modules.add(module)
        return True


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _chosen(namespace: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _reduced(value: Any) -> list[Any]:
    """What pickle would store. Locks and open files, which it cannot, count by their type."""
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        parts = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:
        return [type(value)]
    if isinstance(parts, str):
        return [parts]
    return [list(part) if isinstance(part, Iterator) else part for part in parts]
