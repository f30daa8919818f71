"""Which model fits best, and tests that are valid for the case."""
