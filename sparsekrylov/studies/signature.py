"""What a model's or a measure's function can be given."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

REQUIRED = inspect.Parameter.empty


class Signature(NamedTuple):
    """`takes` has the arguments after the first, with their defaults, except those `bound` by
    `functools.partial`. `takes_any` tells whether the function has ** keywords."""

    takes: dict[str, Any]
    bound: dict[str, Any]
    takes_any: bool = False

    def require_free(self, keys: Iterable[str], owner: str) -> None:
        for key in keys:
            if key in self.bound:
                raise ValueError(
                    f"{key} of {owner} is also bound by functools.partial; give it once"
                )


def signature(function: Callable[..., Any]) -> Signature:
    bound: dict[str, Any] = {}
    inner = function
    while isinstance(inner, partial):
        bound = inner.keywords | bound
        inner = inner.func
    others = list(inspect.signature(function).parameters.values())[1:]
    named = (p for p in others if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
    takes = {p.name: p.default for p in named if p.name not in bound}
    return Signature(takes, bound, any(p.kind is p.VAR_KEYWORD for p in others))
