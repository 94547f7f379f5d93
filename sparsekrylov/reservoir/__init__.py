"""Simulating a quantum reservoir, and training its readout. `capacity` measures it."""
