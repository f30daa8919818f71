"""A first study for a file of answers, inferred from its columns for the user to check."""
