"""The largest jobs that the learning half takes."""

MOST_TRIALS = 10_000
"""In one problem."""
MOST_TRIALS_IN_ALL = 20_000_000
"""Of a table of problems, or simulated and held at once."""
MOST_OPTIONS = 200
MOST_PEOPLE = 1_000_000
"""Simulated at once."""
MOST_BYTES = 2 * 2**30
"""Of the trials in the form that a joint estimate reads."""
LARGEST_PAYOFF = 1e100
MOST_TRAITS = 40
"""Of a learner, counting each one's effects within people."""
MOST_FORMULAS = 10_000
"""In a user's own rule."""
MOST_RECALLED = 2000
"""Trials in one problem, for a rule that weighs every past trial afresh."""
MOST_REPEATS = 10_000
"""Of a check of recovery."""
