"""Whole studies, simulated: which strategy, how many people, and the published study rerun."""
