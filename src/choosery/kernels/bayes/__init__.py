"""The hierarchical Bayes sampler: a sweep draws the covariance, then moves everything together."""
