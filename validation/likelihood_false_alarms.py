"""How often the tests say yes at the 5% level: ``python -m validation.likelihood_false_alarms [N]``.

Each of N data sets has 300 simulated people answering 10 random tasks. To save time, the mixed logit has one
start and 256 draws. The bootstraps have 100 people, 19 replicates, and half as many data sets.
"""

import sys

import numpy as np
import pandas as pd

from choosery.analysis.model_comparison.bootstrap import classes_test, spread_test
from choosery.analysis.model_comparison.wald import complexity_in
from choosery.estimate.likelihood.logit import MaximumLikelihood
from choosery.estimate.likelihood.mixed import MixedLogit
from choosery.io.answers.choices import choices_table
from choosery.runtime.seeds import stream
from validation.likelihood_people import TASTES, answered, study_with

PEOPLE, TASKS = 300, 10
METHODS = {
    "mixed": MixedLogit(draws=256, starts=1),
    "logit, clustered": MaximumLikelihood(),
    "logit, classical": MaximumLikelihood(errors="classical"),
}
TASTE_SHAPES = {
    "alike": lambda rng: np.tile(TASTES, (PEOPLE, 1)),
    "normal": lambda rng: TASTES * rng.normal(1.5, 0.9, (PEOPLE, 3)),
    "lognormal": lambda rng: TASTES * rng.lognormal(0.2, 0.6, (PEOPLE, 3)),
    "two groups": lambda rng: TASTES * np.array([[2.5, 0.5, 1], [0.5, 2.5, 2]])[rng.integers(2, size=PEOPLE)],
}


def complexity_alarms(shape, theta, repeats):
    """By method, the share of data sets in which complexity is said to matter."""
    study, found = study_with(complexity=["tradeoffs"]), []
    for repeat in range(repeats):
        rng = stream(0, shape, repeat)
        choices = answered(
            study, np.column_stack([TASTE_SHAPES[shape](rng), np.full(PEOPLE, theta)]), TASKS, rng
        )
        results = {name: complexity_in(study, choices, method, threads=1) for name, method in METHODS.items()}
        row = {name: result.significant for name, result in results.items()}
        found.append(row | {"mixed converged": results["mixed"].converged})
    return pd.DataFrame(found).mean()


def bootstrap_alarms(repeats):
    """The same for a spread and a second class, where people are all alike."""
    study, found = study_with(common=["quality", "speed"]), []
    for repeat in range(repeats):
        choices = answered(study, np.tile(TASTES, (100, 1)), TASKS, stream(0, "bootstrap", repeat))
        table, options = (
            choices_table(study.experiment, choices),
            {"replicates": 19, "seed": repeat, "threads": 1},
        )
        spread = spread_test(study, table, "price", method=MixedLogit(draws=64, starts=1), **options)
        classes = classes_test(study_with(), table, 2, starts=2, **options)
        found.append({"spread": spread.significant, "classes": classes.significant})
    return pd.DataFrame(found).mean()


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    cases = [*((shape, 0.0) for shape in TASTE_SHAPES), ("normal", -0.2)]
    print(pd.DataFrame({case: complexity_alarms(*case, count) for case in cases}).T.to_string(), flush=True)
    print(bootstrap_alarms(count // 2).to_string())
