"""Models, Pauli strings, and foreign operators converted and checked once."""
