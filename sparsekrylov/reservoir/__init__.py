"""Quantum reservoirs, their trained readout and their information processing capacity."""
