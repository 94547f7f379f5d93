"""How expectation values become data: one file for each kind of measurement."""
