"""A function's syntax tree, which unlike its bytecode is the same under every Python."""

import __future__

import ast
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def syntax_of(function: FunctionType) -> str | None:
    """None if there is no source text, or if the text was edited after the function was made."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they were shown when the text first ran
            return _syntax(text, code, flags)
    except (SyntaxError, ValueError):
        return None


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


@lru_cache(maxsize=1024)
def _syntax(text: str, code: CodeType, flags: int) -> str | None:
    """A file is compiled as a whole, and a notebook's cell statement by statement."""
    tree, line = ast.parse(text), code.co_firstlineno
    around = [x for x in tree.body if _first_line(x) <= line <= (x.end_lineno or line)]
    for unit in (ast.Module(around, []), tree):
        compiled = compile(unit, "<source>", "exec", flags, dont_inherit=True)
        place = code.co_name, line
        on_line = [x for x in nested_codes(compiled) if (x.co_name, x.co_firstlineno) == place]
        if code in on_line:  # several lambdas may share a line
            nodes = (x for x in ast.walk(unit) if isinstance(x, _FUNCTIONS))
            return repr((on_line.index(code), [_plain(x) for x in nodes if _first_line(x) == line]))
    return None


def _first_line(node: Any) -> int:
    return min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))


def _plain(node: Any) -> Any:
    """Without positions, and without the empty fields and empty texts that newer Pythons add."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not isinstance(node, ast.AST):
        return node
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):
        fields["values"] = [x for x in node.values if getattr(x, "value", None) != ""]
    filled = sorted(name for name, x in fields.items() if x is not None and x != [])
    return type(node).__name__, [(name, _plain(fields[name])) for name in filled]
