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
from sparsekrylov.result import Complexity, Count, InexactWarning, Lanczos, Observability, Result
from sparsekrylov.studies import *  # noqa: F403

__version__ = "0.1.0"
__all__ = [
    "Complexity",
    "Count",
    "Floquet",
    "InexactWarning",
    "Lanczos",
    "Observability",
    "Result",
    "System",
    "autocorrelation",
    "evolve",
    "fidelity",
    "hamiltonian",
    "heisenberg_time",
    "ising",
    "iter_evolve",
    "krylov_basis",
    "krylov_complexity",
    "krylov_dimensions",
    "krylov_grade",
    "lanczos_coefficients",
    "load_matrix",
    "mixed_field_ising",
    "observability",
    "partial_trace",
    "plan",
    "spread_complexity",
    "xxz",
    "zeno_time",
]
