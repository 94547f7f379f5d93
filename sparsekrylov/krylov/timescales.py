"""The Zeno and Heisenberg times. Neither needs a diagonalisation."""

import math
from typing import Any

from sparsekrylov import memory
from sparsekrylov.dynamics.system import as_hamiltonian, as_system
from sparsekrylov.engines.capabilities import FindsRate
from sparsekrylov.krylov.methods import able


@memory.capped
def zeno_time(H: Any, O: Any) -> float:
    """tau = ||O|| / ||[H, O]||, so that F(O, O(t))^2 = 1 - t^2 / tau^2 at first.

    It is infinite for a conserved O.

    >>> round(zeno_time([[1, 0], [0, -1]], "X0"), 12)
    0.5
    """
    system = as_system(H)
    engines = able(system, (FindsRate,), ([system.observable(O)],), "zeno_time")
    rate = next(iter(engines.values())).rate()
    return 1 / rate if rate else math.inf


@memory.capped
def heisenberg_time(H: Any) -> float:
    """2 pi over the mean level spacing (E_max - E_min) / (D - 1). It is infinite for one level.

    >>> round(heisenberg_time([[1, 0], [0, -1]]) / math.pi, 12)
    1.0
    """
    system = as_hamiltonian(H, "heisenberg_time")
    if system.width <= system.resolution() / 10:
        return math.inf
    return 2 * math.pi * (system.dimension - 1) / system.width
