"""Do 95% intervals for shares and willingness to pay cover the truth?

``python -m validation.analysis_coverage [METHOD ...]``. People and answers are simulated with NumPy alone,
and the true values come from a million further people.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import softmax

import choosery

NAMES = ["price", "speed", "comfort"]
STUDY = choosery.Study.from_dict({"attributes": {name: {} for name in NAMES}})
MEAN, SD = np.array([-1.0, 0.8, 0.5]), np.array([0.4, 0.6, 0.5])
SCENARIO = np.array([[0.0, 0, 0], [1, 2, 0], [2, 1, 2]])
METHODS = {
    "logit": "logit",
    "classes": choosery.LatentClass(2, starts=3),
    "mixed": choosery.MixedLogit(starts=1),
    "hb": "hb",
}


def tastes(method: str, people: int, rng: np.random.Generator) -> np.ndarray:
    """People of the kind that the method assumes."""
    if method == "classes":
        return MEAN + np.where(rng.random((people, 1)) < 0.3, 2.0, -0.5) * SD
    return MEAN + SD * rng.standard_normal((people, 3)) * (method != "logit")


def long_table(x: np.ndarray) -> pd.DataFrame:
    """From [person, task, alternative, attribute]."""
    keys = pd.MultiIndex.from_product(map(range, x.shape[:3]), names=["person", "task", "alternative"])
    return pd.DataFrame(x.reshape(-1, 3), keys, NAMES).reset_index()


def coverage(method: str, studies: int, people: int = 250, tasks: int = 10) -> pd.Series:
    everybody = tastes(method, 10**6, np.random.default_rng(0))
    shares = softmax(everybody @ SCENARIO.T, axis=1).mean(axis=0)
    wtp = np.median(-everybody[:, 1:] / everybody[:, :1], axis=0)
    scenario, rows = long_table(SCENARIO[None, None]).drop(columns="person"), []
    for study in range(studies):
        rng = np.random.default_rng([1, study])
        x = rng.integers(3, size=(people, tasks, 3, 3)).astype(float)
        utility = np.einsum("ntjk,nk->ntj", x, tastes(method, people, rng)) + rng.gumbel(size=x.shape[:3])
        answers = long_table(x).assign(chosen=np.eye(3, dtype=int)[utility.argmax(axis=-1)].ravel())
        fit = choosery.fit(STUDY, answers, METHODS[method], seed=study, threads=1)
        found = (choosery.predict(fit, scenario), shares), (choosery.willingness_to_pay(fit), wtp)
        covered = [((table["low"] <= truth) & (truth <= table["high"])).mean() for table, truth in found]
        rows.append([*covered, fit.converged])
    return pd.DataFrame(rows, columns=["shares", "median WTP", "converged"]).mean()


if __name__ == "__main__":
    for name in sys.argv[1:] or METHODS:
        print(name, coverage(name, 200).round(3).to_dict(), flush=True)
