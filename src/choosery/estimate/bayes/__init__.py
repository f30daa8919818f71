"""Hierarchical Bayes: the posterior of the population and of each person, by Markov chains."""
