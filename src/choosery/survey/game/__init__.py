"""A repeated-choice experiment: its problems, its trials, its bonus and its table."""
