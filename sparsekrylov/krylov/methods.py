"""From a measure's `method=` and its options to the engines that could do the job."""

from collections.abc import Callable
from typing import Any

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.capabilities import Engine
from sparsekrylov.engines.chooser import Choice
from sparsekrylov.engines.registry import offering


def choice(
    system: System,
    capabilities: tuple[type[Engine], ...],
    operands: tuple[Any, ...],
    method: str,
    cost: Callable[[Any], Cost],
    user: str = "this measure",
    **options: Any,
) -> Choice[Any]:
    """Among the engines with these `capabilities`, built on the `operands` that evolve."""
    engines = able(system, capabilities, operands, user, **options)
    offered = {
        x: each for x, each in engines.items() if x == method or each.volunteers(capabilities)
    }
    arguments.one_of(method, "method", ["auto", *engines])
    return Choice(offered, method, cost, system.size)


def able(
    system: System,
    capabilities: tuple[type, ...],
    operands: tuple[Any, ...],
    user: str,
    **options: Any,
) -> dict[str, Any]:
    """The engines that can do the job of the measure `user`. There is at least one."""
    if not (engines := offering(system, capabilities, *operands, **options)):
        raise TypeError(f"{user} needs {system.lacks}, got {system.description}")
    return engines


def sampling_options(system: System, method: str, samples: int | None, seed: Any) -> dict[str, Any]:
    """`samples` and `seed`, checked. `auto` takes them for the sizes at which it has to sample."""
    if samples is not None:
        samples = arguments.integer(samples, "samples", 2)
        if "stochastic" not in system.engines:
            raise ValueError(
                f"samples is for the stochastic method, which {system.description} lacks"
            )
        if method not in ("auto", "stochastic"):
            raise ValueError(f"samples is for method='stochastic', got it with method={method!r}")
    return {"samples": samples, "seed": arguments.seed(seed)}
