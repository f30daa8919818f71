"""Long tables as tasks: what was shown."""
