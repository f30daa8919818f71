"""What to expect of the next study."""
