"""How often the 95% intervals of hb hold a fixed truth: ``python -m validation.bayes_coverage [N]``.

Each of N data sets has 400 simulated people answering 10 random tasks. The prior is the default. To save time
there are two chains, which stop at an effective sample size of 150.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from choosery.estimate.bayes.method import HierarchicalBayes
from choosery.estimate.fitting import fit_choices
from validation.likelihood_coverage import PEOPLE, SD, TASKS, THETA, coverage, mixed, money, weighted
from validation.likelihood_people import TASTES, answered, study_with

METHOD = HierarchicalBayes(chains=2, warm_up=60, ess=150, rhat=1.05)


def varying_complexity(rng):
    study, mean, sd = study_with(complexity=["tradeoffs"]), np.append(TASTES, THETA), np.append(SD, 0.4)
    choices = answered(study, rng.normal(mean, sd, (PEOPLE, len(mean))), TASKS, rng)
    fit = fit_choices(study, choices, METHOD, threads=1)
    return fit, pd.concat([fit.parameters, fit.spread]), np.append(mean, sd)


CASES = {
    "Correlated tastes, common complexity": partial(mixed, method=METHOD),
    "Complexity that varies between people": varying_complexity,
    "WTP space, lognormal price": partial(money, method=METHOD),
    "Sampling weights": partial(weighted, method=METHOD),
}

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    print(pd.DataFrame({case: coverage(case, count, CASES) for case in CASES}).T.round(3).to_string())
