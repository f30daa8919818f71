"""Finding a design beforehand, by exchanging tasks."""
