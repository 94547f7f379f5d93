"""Correlations of any operators from those of their Hermitian parts, as O = A + iB."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.capabilities import Correlates, CorrelatesAnyOperators
from sparsekrylov.engines.registry import offering
from sparsekrylov.operators.non_hermitian import NonHermitian
from sparsekrylov.operators.operator import Operator


@dataclass
class ByHermitianParts(CorrelatesAnyOperators):
    """`shares[k]` has the coefficient of each of the `engine`'s observables in operator k."""

    engine: Correlates
    shares: list[dict[int, complex]]

    @property
    def least_bytes(self) -> float:
        return self.engine.least_bytes

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, errors = np.zeros(len(times), complex), np.zeros(len(times))
        for (i, x), (j, y) in product(self.shares[k].items(), self.shares[l].items()):
            value, error = self.engine.correlation(i, j, times)
            values += np.conj(x) * y * value
            errors += abs(x * y) * error  # a bound, since sampled parts may share their states
        return values, errors

    def correlation_cost(self, count: int, longest: float) -> Cost:
        cost = self.engine.correlation_cost(count, longest)
        return replace(cost, seconds=cost.seconds * max(map(len, self.shares)))


def by_hermitian_parts(
    system: System, operators: Sequence[Operator], **options: Any
) -> dict[str, CorrelatesAnyOperators]:
    """Each engine that correlates Hermitian operators at infinite temperature, by its method."""
    parts: list[Operator] = []
    shares = []
    for O in operators:
        own = O.parts if isinstance(O, NonHermitian) else [(1, O)]
        shares.append({len(parts) + j: c * A.norm / O.norm for j, (c, A) in enumerate(own)})
        parts += [A for _, A in own]
    engines = offering(system, (Correlates,), parts, **options)
    return {x: ByHermitianParts(each, shares) for x, each in engines.items() if each.takes_pairs}
