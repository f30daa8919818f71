"""The report on a set of trials, and the published study run again."""
