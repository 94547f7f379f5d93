"""Krylov spaces of operators and Krylov observability for quantum many-body systems."""

from sparsekrylov.engines.choice import plan
from sparsekrylov.engines.system import System
from sparsekrylov.entropy import *  # noqa: F403
from sparsekrylov.krylov.complexity import krylov_complexity, spread_complexity
from sparsekrylov.krylov.evolution import autocorrelation, evolve, iter_evolve
from sparsekrylov.krylov.lanczos import lanczos_coefficients
from sparsekrylov.krylov.observability import observability
from sparsekrylov.krylov.spaces import krylov_basis, krylov_dimensions, krylov_grade
from sparsekrylov.krylov.timescales import heisenberg_time, zeno_time
from sparsekrylov.operators.algebra import fidelity, partial_trace
from sparsekrylov.operators.files import load_matrix
from sparsekrylov.operators.floquet import Floquet
from sparsekrylov.operators.models import hamiltonian, ising, mixed_field_ising, xxz
from sparsekrylov.progress import shown as show_progress
from sparsekrylov.reservoir.capacity import ipc
from sparsekrylov.reservoir.ipc import reservoir_ipc
from sparsekrylov.reservoir.readout import Readout, train_readout
from sparsekrylov.reservoir.reservoir import Reservoir
from sparsekrylov.reservoir.tasks import Task, memory_task, narma_task, parity_task, prediction_task
from sparsekrylov.result import (
    Capacity,
    Complexity,
    Count,
    InexactWarning,
    Lanczos,
    Observability,
    RecordedCapacity,
    Result,
)
from sparsekrylov.studies import *  # noqa: F403

__version__ = "0.1.0"
__all__ = [
    "Capacity",
    "Complexity",
    "Count",
    "Floquet",
    "InexactWarning",
    "Lanczos",
    "Observability",
    "Readout",
    "RecordedCapacity",
    "Reservoir",
    "Result",
    "System",
    "Task",
    "autocorrelation",
    "evolve",
    "fidelity",
    "hamiltonian",
    "heisenberg_time",
    "ipc",
    "ising",
    "iter_evolve",
    "krylov_basis",
    "krylov_complexity",
    "krylov_dimensions",
    "krylov_grade",
    "lanczos_coefficients",
    "load_matrix",
    "memory_task",
    "mixed_field_ising",
    "narma_task",
    "observability",
    "parity_task",
    "partial_trace",
    "plan",
    "prediction_task",
    "reservoir_ipc",
    "show_progress",
    "spread_complexity",
    "train_readout",
    "xxz",
    "zeno_time",
]
