"""Sweeps over sizes, seeds and parameters, and their stored results."""
