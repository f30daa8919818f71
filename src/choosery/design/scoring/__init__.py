"""How good a design is."""
