"""Linear algebra on arrays and callables, with no physics."""
