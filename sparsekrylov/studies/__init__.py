"""Sweeps, their stored results, and data files."""

__all__: list[str] = []
