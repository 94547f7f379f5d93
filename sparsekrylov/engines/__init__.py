"""The ways to evolve an operator, and the choice between them."""
