"""Do the mixed logit's 95% intervals for the SD between people cover the truth, down to an SD of 0?

``python -m validation.spread_coverage [STUDIES]``. People and answers are simulated with NumPy alone.
"""

import sys

import numpy as np
import pandas as pd

import choosery
from validation.analysis_coverage import MEAN, STUDY, long_table

SD = np.array([0.0, 0.25, 0.8])
PEOPLE, TASKS = 250, 8


def simulated_fit(study: int) -> choosery.Fit:
    rng = np.random.default_rng([3, study])
    x = rng.integers(3, size=(PEOPLE, TASKS, 3, 3)).astype(float)
    utility = np.einsum("ntjk,nk->ntj", x, rng.normal(MEAN, SD, (PEOPLE, 3))) + rng.gumbel(size=x.shape[:3])
    answers = long_table(x).assign(chosen=np.eye(3, dtype=int)[utility.argmax(axis=-1)].ravel())
    return choosery.fit(STUDY, answers, choosery.MixedLogit(draws=256, starts=1), seed=study, threads=1)


def coverage(studies: int) -> pd.DataFrame:
    """By true SD: the fit's intervals, and those of 1.96 errors either side."""
    spreads = [simulated_fit(study).spread for study in range(studies)]
    columns = {
        "reported": [(each["low"] <= SD) & (each["high"] >= SD) for each in spreads],
        "symmetric": [abs(each["estimate"] - SD) <= 1.96 * each["se"] for each in spreads],
    }
    return pd.DataFrame({name: np.mean(held, axis=0) for name, held in columns.items()}, SD)


if __name__ == "__main__":
    print(coverage(int(sys.argv[1]) if sys.argv[1:] else 200).round(3))
