"""Choosing tasks: beforehand for everybody, for each person, or from their answers."""
