"""The hierarchical Bayes sampler: one sweep moves the covariance, each person, then everybody together."""
