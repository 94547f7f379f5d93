"""How operators move: `System`, one file for each kind of dynamics, and what the kinds share."""
