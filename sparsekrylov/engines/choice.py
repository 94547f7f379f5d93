"""The one rule that picks a method: the fastest exact one that fits in memory."""

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from sparsekrylov import arguments, memory


class _Bounded(Protocol):
    @property
    def least_bytes(self) -> float: ...


Engine = TypeVar("Engine", bound=_Bounded)
_QUICK = 2e-3  # seconds, under which a table's first method runs before the others are priced
_dry_run = ContextVar("dry_run", default=False)


@dataclass(frozen=True)
class Cost:
    """Rough seconds on two cores, and peak bytes.

    `auto` runs a `fallback` only if nothing else fits, and never a method that is not `unasked`.
    """

    seconds: float
    bytes: float
    fallback: bool = False
    advice: str = ""
    unasked: bool = True

    @property
    def rank(self) -> tuple[bool, float]:
        return self.fallback, max(self.seconds, _QUICK)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.seconds + other.seconds,
            self.bytes + other.bytes,
            self.fallback or other.fallback,
            self.advice or other.advice,
            self.unasked and other.unasked,
        )

    def after(self, other: "Cost") -> "Cost":
        """Two jobs in turn, the second reusing the memory of the first."""
        return replace(self + other, bytes=max(self.bytes, other.bytes))


@dataclass(frozen=True)
class Plan:
    """The `method` that a call would use, or None if none fits, and each method's cost."""

    method: str | None
    costs: Mapping[str, Cost]
    refusal: str = ""

    def require(self) -> str:
        """The method, or the MemoryError that the call would raise."""
        if self.method is None:
            raise MemoryError(self.refusal)
        return self.method

    def __repr__(self) -> str:
        costs = (
            f"{name}: {cost.seconds:.2g} s, {memory.format_size(cost.bytes)}"
            for name, cost in self.costs.items()
        )
        return f"Plan(method={self.method!r}; {'; '.join(costs)})"


class _Planned(Exception):
    """Ends a dry run at its choice of method."""


def choose(
    table: Mapping[str, Callable[..., Engine]],
    method: str,
    cost: Callable[[Engine], Cost],
    system: Any,
    *operands: Any,
) -> tuple[str, Engine]:
    """The name and the engine, built on `system` and `operands`, that should do a job."""
    arguments.one_of(method, "method", ["auto", *table])
    engines = {name: build(system, *operands) for name, build in table.items()}

    def priced(engine: Engine) -> Cost:
        """A hopeless method is not priced closely, which would mean building H's matrix."""
        hopeless = engine.least_bytes > 2**28 and not fits(engine.least_bytes)
        return Cost(math.inf, engine.least_bytes) if hopeless else cost(engine)

    def fits(size: float) -> bool:
        return memory.fits(size, system.memory_limit)

    if not _dry_run.get():
        name = next(iter(table)) if method == "auto" else method
        own = priced(engines[name])
        if fits(own.bytes) and (name == method or (own.unasked and own.rank == (False, _QUICK))):
            return name, engines[name]
    decision = _decide({name: priced(engine) for name, engine in engines.items()}, method, system)
    if _dry_run.get():
        raise _Planned(decision)
    chosen = decision.require()
    return chosen, engines[chosen]


def _decide(costs: Mapping[str, Cost], method: str, system: Any) -> Plan:
    offered = [name for name in costs if costs[name].unasked or name == method]
    ranked = sorted(offered, key=lambda name: costs[name].rank)
    fitting = [name for name in ranked if memory.fits(costs[name].bytes, system.memory_limit)]
    for name in fitting:
        if method in ("auto", name):
            return Plan(name, costs)
    name = min(ranked, key=lambda name: costs[name].bytes) if method == "auto" else method
    advice = [f"method={fitting[0]!r} would fit" if fitting else "no method fits"]
    advice += dict.fromkeys(cost.advice for cost in costs.values() if cost.advice)
    job = f"method={name!r} at dimension {system.dimension}"
    about = "about" if math.isfinite(costs[name].seconds) else "more than"
    refusal = memory.shortage(costs[name].bytes, job, system.memory_limit, "; ".join(advice), about)
    return Plan(None, costs, refusal)


def plan(measure: Callable[..., Any], *args: Any, **kwargs: Any) -> Plan:
    """What `measure(*args, **kwargs)` would run, and its time and memory, without running it.

    >>> import sparsekrylov as sk
    >>> sk.plan(sk.krylov_grade, sk.ising(10), "Z0").method
    'spectral'
    """
    token = _dry_run.set(True)
    try:
        measure(*args, **kwargs)
    except _Planned as planned:
        return planned.args[0]
    finally:
        _dry_run.reset(token)
    raise TypeError(f"measure must be a function that takes method=, got {measure!r}")
