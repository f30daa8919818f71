"""The error of correlations from point estimates and from the joint estimate, and the intervals' coverage."""

import numpy as np

from choosery import learning

# Every trait follows one common factor, so that all ten pairs correlate: from .36 to .56 in size.
_LOADINGS = np.array([-0.75, 0.75, 0.6, -0.6, 0.7])
ONE_FACTOR = np.outer(_LOADINGS, _LOADINGS) + np.diag(1 - _LOADINGS**2)

CASES = [("published", 120, 10), ("one factor", 120, 10), ("published", 600, 2)]

if __name__ == "__main__":
    for truth, people, repeats in CASES:
        correlation = ONE_FACTOR if truth == "one factor" else truth
        found = learning.check_recovery(
            learning.random_games(10), people=people, repeats=repeats, correlation=correlation, threads=1
        )
        coverage = found.correlations["joint_coverage"].mean()
        print(f"{truth}, {people} people, {repeats} repeats: {found.errors}, coverage {coverage:.3f}")
        print(
            found.traits.round(3).to_string(), found.correlations.round(3).to_string(), sep="\n", flush=True
        )
