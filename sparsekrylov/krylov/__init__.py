"""Measures of operator evolution and of Krylov spaces."""
