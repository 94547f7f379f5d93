"""Figures. Each is a matplotlib `Figure` of its own, so pyplot and its back end are untouched."""

from sparsekrylov.plots.krylov import lanczos, observability_map, scaling

__all__ = ["lanczos", "observability_map", "scaling"]
