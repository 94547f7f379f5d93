"""Figures. Each is a matplotlib `Figure` of its own, so pyplot and its back end are untouched."""

from sparsekrylov.plots.entropy import entropy_scatter
from sparsekrylov.plots.krylov import lanczos, observability_map, scaling
from sparsekrylov.plots.reservoir import capacity

__all__ = ["capacity", "entropy_scatter", "lanczos", "observability_map", "scaling"]
