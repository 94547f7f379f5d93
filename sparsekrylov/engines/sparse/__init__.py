"""The sparse method: evolve whole operators, or run the recurrences, with no diagonalisation."""
