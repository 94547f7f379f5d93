"""Labelled values with errors, as curves, heat maps and tables.

It lies below `result`, so that a result can show itself. The values come as an xarray Dataset
with the variables `value` and `error`. With `upper`, each value is the lower end of a bracket.
With `incomplete`, the true entries mark means that lack some seeds.
"""
