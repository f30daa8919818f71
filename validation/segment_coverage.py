"""Do 95% intervals cover the truth for a segment that the fitted model does not know?

``python -m validation.segment_coverage [STUDIES] [METHOD ...]``. People and answers are simulated with NumPy
alone. Some people's tastes are shifted, which is the segment that matters; the idle one is drawn at random.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import softmax

import choosery
from validation.analysis_coverage import METHODS, SCENARIO, STUDY, long_table, tastes

SHIFT = np.array([0.0, -0.6, 0.7])
PEOPLE, TASKS, IN_SEGMENT = 240, 8, 0.3


def coverage(method: str, studies: int) -> pd.DataFrame:
    """By segment: how often intervals hold the true shares and median WTP, and the shares' mean width."""
    rng = np.random.default_rng(0)
    plain = tastes(method, 10**6, rng)
    crowds = {"matters": plain + SHIFT, "idle": plain}
    truths = {
        name: (
            softmax(population @ SCENARIO.T, axis=1).mean(axis=0),
            np.median(-population[:, 1:] / population[:, :1], 0),
        )
        for name, population in crowds.items()
    }
    scenario, rows = long_table(SCENARIO[None, None]).drop(columns="person"), []
    for study in range(studies):
        for kind, name in enumerate(crowds):
            rng = np.random.default_rng([2, kind, study])
            inside = rng.random(PEOPLE) < IN_SEGMENT
            own = tastes(method, PEOPLE, rng) + np.outer(inside, SHIFT) * (name == "matters")
            x = rng.integers(3, size=(PEOPLE, TASKS, 3, 3)).astype(float)
            utility = np.einsum("ntjk,nk->ntj", x, own) + rng.gumbel(size=x.shape[:3])
            answers = long_table(x).assign(
                chosen=np.eye(3, dtype=int)[utility.argmax(axis=-1)].ravel(),
                region=np.where(inside, "north", "south").repeat(TASKS * 3),
            )
            fit = choosery.fit(STUDY, answers, METHODS[method], seed=study, threads=1)
            north = {"region": "north"}
            shares = choosery.predict(fit, scenario, segment=north)
            tables = shares, choosery.willingness_to_pay(fit, segment=north)
            covered = (
                ((table["low"] <= truth) & (truth <= table["high"])).mean()
                for table, truth in zip(tables, truths[name], strict=True)
            )
            rows.append([name, *covered, (shares["high"] - shares["low"]).mean()])
    table = pd.DataFrame(rows, columns=["segment", "shares", "median WTP", "width"])
    return table.groupby("segment", sort=False).mean()


if __name__ == "__main__":
    for method in sys.argv[2:] or METHODS:
        print(
            method, coverage(method, int(sys.argv[1]) if sys.argv[1:] else 100).round(3), sep="\n", flush=True
        )
