"""The stochastic method: evolve a few random states in place of an operator."""
