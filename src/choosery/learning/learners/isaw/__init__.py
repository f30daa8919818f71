"""I-SAW as a learner: its exact likelihood, and its extension."""
