"""Digests of users' functions and data, which change when their results could."""

import copyreg
import dataclasses
import dis
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sparsekrylov.studies.released_names import MODULE_OF
from sparsekrylov.studies.syntax import nested_codes, syntax_of

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, PurePath, np.generic)
_STANDARD_LIBRARY = str(PurePath(dis.__file__).parent)
# Their objects are data. Reading all the source behind one would take minutes.
_OPERATOR_LIBRARIES = {"numpy", "pennylane", "qiskit", "quspin", "qutip", "scipy"}
_BOOKKEEPING = {"__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__"}


def digest(plain: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def describe(value: Any, portable: bool = False) -> Any:
    """`value` as JSON: itself where it is plain, and otherwise a digest of what it holds."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, list | tuple):
        return [describe(item, portable) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: describe(item, portable) for key, item in value.items()}
    return f"{type(value).__name__}:{Walk(value, portable).digest}"


def changed(
    options: Mapping[str, Any], defaults: Mapping[str, Any], portable: bool = False
) -> dict[str, Any]:
    """Those that are not at their defaults, so that a later release may add options."""
    described = {key: describe(value, portable) for key, value in options.items()}
    return {
        k: x
        for k, x in described.items()
        if k not in defaults or x != describe(defaults[k], portable)
    }


class Uses(NamedTuple):
    """The `names` in a function's code, and those that it uses only `dotted`, as in name.x."""

    names: list[str]
    dotted: set[str]


class Walk:
    """Visits all that `root` refers to: code, defaults, closures, globals and attributes.

    Installed libraries count by name alone, except for the one that `root` comes from. The other
    `modules` that were met are the user's own. Such a module counts whole, unless the code at
    hand only takes attributes from it by name.

    A `portable` digest is the same under every Python: it takes functions by their syntax where
    their source can be had. The other kind takes their bytecode, and is what release 0.2 stored.
    """

    def __init__(self, root: Any, portable: bool = False) -> None:
        self._portable = portable
        self.modules: set[ModuleType] = set()
        self._home = str(getattr(getattr(root, "func", root), "__module__", "")).partition(".")[0]
        if portable and self._home in _OPERATOR_LIBRARIES:
            self._home = ""
        self._seen: dict[int, tuple[Any, str]] = {}  # holding each object keeps its id unique
        self.digest = self._digest(root)[:32]

    def _digest(self, value: Any) -> str:
        if isinstance(value, _ATOMS):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            self._seen[id(value)] = value, hashlib.sha256(self._content(value)).hexdigest()
        return self._seen[id(value)][1]

    def _content(self, value: Any) -> bytes:
        if isinstance(value, np.ndarray) and value.dtype != object:
            return f"{value.dtype} {value.shape}".encode() + value.tobytes()
        parts = [self._digest(part) for part in self._parts(value)]
        return repr(sorted(parts) if isinstance(value, set | frozenset) else parts).encode()

    def _parts(self, value: Any) -> Iterator[Any]:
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
            yield _contents(vars(value)) if self._is_own(value.__name__) else value.__name__
        elif isinstance(value, FunctionType):
            yield from self._function_parts(value)
        elif isinstance(value, type):
            yield value.__qualname__
            if self._is_own(value.__module__) and self._portable:
                yield value.__bases__, _written_members(value)
            elif self._is_own(value.__module__):
                yield value.__bases__, _chosen(vars(value), sorted({*vars(value)} - _BOOKKEEPING))
        elif isinstance(value, property | cached_property):
            yield value.fget if isinstance(value, property) else value.func
        elif isinstance(value, partial):
            yield value.func, value.args, value.keywords
        elif isinstance(value, classmethod) or (callable(value) and hasattr(value, "__wrapped__")):
            yield value.__wrapped__  # as by lru_cache or numba
        else:
            yield from _reduced(value)

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        cells = {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # not yet assigned
                cells[name] = cell.cell_contents
        module, name = str(function.__module__), function.__qualname__
        if module.startswith("sparsekrylov.") and name.isidentifier():  # wherever it stands today
            yield MODULE_OF.get(name, "sparsekrylov"), name, None
            yield None
            return
        if not self._is_own(function.__globals__.get("__name__", "")):
            home = module.partition(".")[0] if self._portable else function.__module__
            yield home, function.__qualname__, getattr(function, "__wrapped__", None)
            yield cells if "<locals>" in function.__qualname__ else None
            return
        steps = _steps(function.__code__)
        uses = _uses(function.__code__, steps)
        code = (self._portable and syntax_of(function)) or function.__code__
        yield code, function.__defaults__, function.__kwdefaults__, vars(function)
        if any(x.opname == "LOAD_GLOBAL" and x.argval in ("globals", "eval") for x in steps):
            yield _contents(function.__globals__)
        reached = [_chosen(function.__globals__, uses.names), cells]
        for namespace in (*reached, *self._imports(function, steps)):
            yield self._narrowed(namespace, uses)

    def _narrowed(
        self, namespace: dict[str, Any], uses: Uses, within: tuple = ()
    ) -> dict[str, Any]:
        """With the attributes that may be read, in place of each module that is not passed on."""
        found = dict(namespace)
        for name, x in namespace.items():
            if isinstance(x, ModuleType) and name in uses.dotted and self._is_own(x.__name__):
                read = {} if x in within else _chosen(vars(x), uses.names)
                found[name] = self._narrowed(read, uses, (*within, x))
        return found

    def _imports(
        self, function: FunctionType, steps: list[dis.Instruction]
    ) -> Iterator[dict[str, Any]]:
        """What a function imports from the user's modules when it runs."""
        for k, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, members, name = (x.argval for x in steps[k - 2 : k + 1])
                package = name.partition(".")[0]
                with suppress(ImportError):
                    if level or self._is_own(package):
                        module = __import__(name, function.__globals__, None, members, level)
                        self._is_own(module.__name__)  # it has been met
                        yield _chosen(vars(module), members) if members else {package: module}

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


def _written_members(cls: type) -> list[Any]:
    """Without the special members that Python generates, which differ between its versions."""

    def is_written(name: str, member: Any) -> bool:
        if not (name.startswith("_") and name.endswith("_")):
            return True
        member = getattr(member, "__func__", member)
        file = member.__code__.co_filename if isinstance(member, FunctionType) else "<string>"
        generated = file == "<string>" and (dataclasses.is_dataclass(cls) or issubclass(cls, tuple))
        library = file.startswith(_STANDARD_LIBRARY) and not is_installed(file)
        return isinstance(member, FunctionType) and not (generated or library or "__annot" in name)

    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    members = {name: x for name, x in sorted(vars(cls).items()) if is_written(name, x)}
    return [members, [(x.name, x.default, x.default_factory) for x in fields]]


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def _steps(code: CodeType) -> list[dis.Instruction]:
    steps = (step for inner in nested_codes(code) for step in dis.get_instructions(inner))
    return [step for step in steps if step.opname != "EXTENDED_ARG"]


def _uses(code: CodeType, steps: list[dis.Instruction]) -> Uses:
    dotted, bare = set[str](), set[str]()
    for step, after in pairwise(steps):
        if "LOAD" not in step.opname or step.opname in ("LOAD_CONST", "LOAD_CLOSURE"):
            continue
        if isinstance(step.argval, tuple):  # two variables in one step
            bare.update(step.argval)
        elif after.opname in ("LOAD_ATTR", "LOAD_METHOD") and not after.argval.startswith("__"):
            dotted.add(step.argval)
        else:
            bare.add(step.argval)
    return Uses(
        sorted({name for inner in nested_codes(code) for name in inner.co_names}), dotted - bare
    )


def _contents(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Of a module, without its name, path and the like."""
    return _chosen(namespace, sorted(name for name in namespace if not name.startswith("__")))


def _chosen(namespace: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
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
