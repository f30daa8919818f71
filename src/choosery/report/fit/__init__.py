"""The parts of a fit's report."""
