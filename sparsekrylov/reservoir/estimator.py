"""What the three ways to a reservoir's capacity have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.reservoir.setup import Clock, Setup


@dataclass(frozen=True)
class Job:
    setup: Setup
    noise: np.ndarray
    seed: Any
    steps: int | None
    max_degree: int | None
    max_delay: Any


class Estimator(ABC):
    degrees = 0
    """How many it tells apart."""
    refuses: ClassVar[tuple[str, ...]] = ()
    """The options of the job that it cannot honour."""

    def __init__(self, system: ClosedSystem, job: Job) -> None:
        self.system, self.job, self.setup = system, job, job.setup
        self.least_bytes = 2.0 * job.setup.dtype.itemsize * system.dimension**2

    def objection(self) -> str:
        """Why it cannot do this job, or "" if it can."""
        given = [name for name in self.refuses if getattr(self.job, name) is not None]
        return f"cannot honour {' or '.join(given)}" if given else ""

    @abstractmethod
    def cost(self, clock: Clock, cycles: int) -> Cost:
        """Of so many clock cycles like this one."""

    @abstractmethod
    def capacities(self, clock: Clock) -> np.ndarray:
        """c[V, noise]: the total, its error, then the capacity of each degree."""
