"""Figures. Each is a matplotlib `Figure` of its own, so pyplot and its back end are untouched."""

from sparsekrylov.plots.entropy import entropy_scatter
from sparsekrylov.plots.krylov import lanczos, observability_map, scaling
from sparsekrylov.plots.reservoir import capacity
from sparsekrylov.plots.studies import phase_diagram, study

__all__ = [
    "capacity",
    "entropy_scatter",
    "lanczos",
    "observability_map",
    "phase_diagram",
    "scaling",
    "study",
]
