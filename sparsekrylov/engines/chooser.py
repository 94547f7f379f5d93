"""The one rule that picks a method: the fastest exact one that fits in memory.

A public function that takes `method=` checks its arguments and returns a `Calculation`: the
engines that could do the job, their costs, and what to do with the one that is picked. The
decorator `planned` runs that calculation, and `plan` only reads its costs.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, get_args

from sparsekrylov import arguments, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.capabilities import CertifiesGrade, Engine, FallsShort
from sparsekrylov.engines.coefficients import Coefficients
from sparsekrylov.engines.registry import offering
from sparsekrylov.result import UNBOUNDED, Count

_QUICK = 2e-3  # seconds, under which pricing the other methods would cost more than it saves
_REFINING = 120.0  # seconds that a second method may take to improve Lanczos coefficients
_WIDE = 1.1  # the ratio of a bracket's ends, above which it says how it could be closed
_CERTIFYING = 1.0  # seconds that are spent on repeating a count in exact arithmetic
_WORTH_A_REFUSAL = 2**28  # bytes, under which a method is always priced closely


class Candidate(Protocol):
    """What the chooser asks of an `Engine`, or of a reservoir's methods, before it prices one."""

    @property
    def least_bytes(self) -> float: ...

    @property
    def least_seconds(self) -> float: ...

    @property
    def checks_memory(self) -> bool: ...


Method = TypeVar("Method", bound=Candidate)
Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")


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


@dataclass(frozen=True)
class Choice(Generic[Method]):
    """The `engines` that could do a job of some `size`, by the names of their methods.

    `method` is the user's wish. Among engines that are all quick, the first is taken.
    """

    engines: Mapping[str, Method]
    method: str
    cost: Callable[[Method], Cost]
    size: Any

    def __post_init__(self) -> None:
        arguments.one_of(self.method, "method", ["auto", *self.engines])

    def plan(self) -> Plan:
        costs = {name: self._price(name) for name in self.engines}
        offered = [name for name in costs if costs[name].unasked or name == self.method]
        ranked = sorted(offered, key=lambda name: _rank(costs[name]))
        fitting = [name for name in ranked if memory.fits(costs[name].bytes)]
        fitting += [name for name in ranked if memory.fits(costs[name].least_bytes)]
        for name in fitting:
            if self.method in ("auto", name):
                return Plan(name, costs)
        smallest = min(ranked or costs, key=lambda name: costs[name].bytes)
        name = smallest if self.method == "auto" else self.method
        advice = [f"method={fitting[0]!r} would fit" if fitting else "no method fits"]
        advice += dict.fromkeys(cost.advice for cost in costs.values() if cost.advice)
        size = self.size if isinstance(self.size, str) else f"dimension {self.size}"
        job = f"method={name!r} at {size}"
        about = "about" if math.isfinite(costs[name].seconds) else "more than"
        refusal = memory.shortage(costs[name].bytes, job, None, "; ".join(advice), about)
        return Plan(None, costs, refusal)

    def pick(self) -> tuple[str, Method]:
        """The method of `plan` and its engine, with no more pricing than it takes."""
        names = list(self.engines) if self.method == "auto" else [self.method]
        if len(names) == 1 and self.engines[names[0]].checks_memory:
            return names[0], self.engines[names[0]]
        best: tuple[str, Cost] | None = None
        for name in names:
            if best and _rank(best[1]) <= _rank(Cost(self.engines[name].least_seconds, 0)):
                continue
            cost = self._price(name)
            better = not best or _rank(cost) < _rank(best[1])
            if better and (cost.unasked or name == self.method) and memory.fits(cost.bytes):
                best = name, cost
        name = best[0] if best else self.plan().require()
        return name, self.engines[name]

    def then(self, compute: Callable[[str, Method], Answer]) -> "Calculation[Answer]":
        """`compute` gets the name of the method that is picked, and its engine."""
        return Calculation(self, compute)

    def _price(self, name: str) -> Cost:
        """A hopeless method is not priced closely, which would mean building H's matrix."""
        engine = self.engines[name]
        if (least := engine.least_bytes) > _WORTH_A_REFUSAL and not memory.fits(least):
            return Cost(math.inf, least)
        cost = self.cost(engine)
        return replace(cost, seconds=max(cost.seconds, engine.least_seconds))


def _rank(cost: Cost) -> tuple[bool, float]:
    return cost.fallback, max(cost.seconds + cost.risk, _QUICK)


@dataclass(frozen=True)
class Calculation(Generic[Answer]):
    """A checked job that has not run yet."""

    choice: Choice[Any]
    compute: Callable[[str, Any], Answer]

    def run(self, picked: str | None = None) -> Answer:
        """`picked` is what the choice picks, if the caller has asked it already."""
        name, engine = (picked, self.choice.engines[picked]) if picked else self.choice.pick()
        try:
            return self.compute(name, engine)
        except FallsShort:
            others = {key: each for key, each in self.choice.engines.items() if key != name}
            if self.choice.method != "auto" or not others:
                raise
            choice = replace(self.choice, engines=others)
            if choice.plan().method is None:
                raise
        return replace(self, choice=choice).run()


@dataclass
class _OnlyWay(Engine, Generic[Answer]):
    """The engine of a job that has one method."""

    cost: Callable[[], Cost]
    compute: Callable[[], Answer]
    checks_memory = True


def only_way(
    method: str, cost: Callable[[], Cost], size: Any, compute: Callable[[], Answer]
) -> Calculation[Answer]:
    """A job with one method, whose steps check their own memory. Only `plan` asks for its cost."""
    choice = Choice({method: _OnlyWay(cost, compute)}, method, lambda way: way.cost(), size)
    return choice.then(lambda _, way: way.compute())


def certified_grade(system: System, O: Any, cap: int, lower: int, upper: int) -> Count | None:
    """Bounds on the grade up to `cap` from a method with no tolerance, if one is cheap.

    Its cost depends on the grade, so it runs after another method has given `lower` and `upper`.
    """
    for method, engine in offering(system, (CertifiesGrade,), [O]).items():
        if found := engine.certify(lower, upper, cap, _CERTIFYING):
            low, high = int(found.lower[0]), int(found.upper[0])
            if low < min(high, cap):  # only bounds, which add to the others unless they clash
                low, high = max(low, lower), min(high, upper)
                if low > high or (low, high) == (lower, upper):
                    continue
            return Count.between(low, high, method, engine.resolution)
    return None


def way_to_close(system: System, O: Any, lower: int, upper: int) -> str:
    """What would close a bracket on the grade, if it is wide, and at what cost."""
    engines = offering(system, (CertifiesGrade,), [O]) if upper > _WIDE * lower else {}
    times = {method: engine.certifying_seconds(lower) for method, engine in engines.items()}
    if able := {method: seconds for method, seconds in times.items() if seconds is not None}:
        method = min(able, key=lambda name: able[name])
        if upper >= UNBOUNDED:
            return "max_dimension counts further, as far as the Pauli strings fit in memory"
        most = engines[method].certifying_seconds(upper)
        return f"method={method!r} would close it in {able[method]:.1g} to {most:.1g} s"
    needs = "rational entries or a Pauli sum whose couplings are unrelated"
    return f"only exact arithmetic would close it, for {needs}" * bool(times)


def best_coefficients(
    choice: Choice[Any], name: str, found: Coefficients, count: int, seconds: float = _REFINING
) -> tuple[str, Coefficients]:
    """Under `auto`, each of `count` coefficients from the method that knows it best.

    The method `name` has `found` them. Each other method runs if it could improve on some, for as
    many as it can give in so many `seconds`.
    """
    if choice.method != "auto":
        return name, found
    names = [name]
    for other, engine in sorted(choice.engines.items(), key=lambda item: item[1].accuracy):
        steps = min(count, engine.accurate_steps, found.upper - 1)
        if other == name or (first := found.first_imprecise(steps, engine.accuracy)) is None:
            continue
        while steps > first and not _affordable(engine, steps, seconds):
            steps = min(steps - 1, int(0.8 * steps))
        if steps > first:
            better = engine.leading_coefficients(steps, found.lower)
            alone = better.first_imprecise(count, engine.accuracy) is None
            names, found = [other] if alone else [*names, other], found.combined(better)
    return "+".join(sorted(names, key=lambda x: choice.engines[x].accuracy)), found


def _affordable(engine: Any, steps: int, seconds: float) -> bool:
    if not memory.fits(engine.least_bytes):
        return False
    cost = engine.leading_cost(steps)
    return cost.unasked and cost.seconds <= seconds and memory.fits(cost.bytes)


_PREPARATIONS: dict[Callable[..., Any], Callable[..., Calculation[Any]]] = {}


def planned(prepare: Callable[Arguments, Calculation[Answer]]) -> Callable[Arguments, Answer]:
    """The public function that runs the `Calculation` which `prepare` returns."""

    @memory.capped
    @wraps(prepare)
    def measure(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        return prepare(*args, **kwargs).run()

    signature = inspect.signature(prepare)
    (answer,) = get_args(signature.return_annotation)
    vars(measure)["__signature__"] = signature.replace(return_annotation=answer)
    _PREPARATIONS[measure] = prepare
    return measure


def can_plan(measure: Any) -> bool:
    function = _unbound(measure)[0]
    return inspect.isfunction(function) and function in _PREPARATIONS


def plan(measure: Callable[..., Any], *args: Any, **kwargs: Any) -> Plan:
    """What `measure(*args, **kwargs)` would run, and its time and memory, without running it.

    `measure` is one of the library's functions that take `method=`, or `pseudo_entropy` or
    `feature_entropy`, or a `partial` of one.

    >>> import sparsekrylov as sk
    >>> sk.plan(sk.krylov_grade, sk.ising(10), "Z0").method
    'spectral'
    """
    if not can_plan(measure):
        raise TypeError(
            "measure must be one of the library's functions that take method=, such as "
            "sparsekrylov.krylov_grade, or pseudo_entropy or feature_entropy, with its arguments "
            f"after it; got {measure!r}"
        )
    function, args, kwargs = _unbound(measure, args, kwargs)
    with memory.within(memory.limit_of(*args, *kwargs.values())):
        return _PREPARATIONS[function](*args, **kwargs).choice.plan()


def prepared(call: partial[Answer]) -> Calculation[Answer]:
    """The `Calculation` that this call of a `planned` function would run."""
    return _PREPARATIONS[call.func](*call.args, **call.keywords)


def _unbound(
    function: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The plain function behind a partial or a bound method, and all its arguments."""
    kwargs = kwargs or {}
    if isinstance(function, partial):
        return _unbound(function.func, function.args + args, function.keywords | kwargs)
    if inspect.ismethod(function):
        return _unbound(function.__func__, (function.__self__, *args), kwargs)
    return function, args, kwargs
