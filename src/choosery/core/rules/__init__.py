"""Which tasks a study allows."""
