"""How often 95% intervals hold the truth: ``python -m validation.likelihood_coverage [N]``.

Each of N data sets has 400 simulated people answering 10 random tasks. To save time, the mixed logit has one
start and 256 draws, and latent classes have 5 starts.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.estimate.fitting import fit_choices
from choosery.estimate.likelihood.class_likelihood import BY_CLASS, SHARES
from choosery.estimate.likelihood.classes import LatentClass
from choosery.estimate.likelihood.mixed import MixedLogit
from choosery.runtime.seeds import stream
from validation.likelihood_people import TASTES, answered, study_with

PEOPLE, TASKS = 400, 10
THETA = -0.3
SD = np.array([0.5, 0.4, 0.3])
MIXED = MixedLogit(draws=256, starts=1)


def logit(rng):
    study, truth = study_with(complexity=["tradeoffs"]), np.append(TASTES, THETA)
    fit = fit_choices(study, answered(study, np.tile(truth, (PEOPLE, 1)), TASKS, rng), "logit")
    return fit, fit.parameters, truth


def nested(rng):
    study = study_with(nests={"near": ["a", "b"]})
    fit = fit_choices(study, answered(study, np.tile([*TASTES, 0.6], (PEOPLE, 1)), TASKS, rng), "logit")
    return fit, fit.parameters, np.append(TASTES, 0.6)


def mixed(rng, method=MIXED):
    study = study_with(complexity=["tradeoffs"], common=["complexity"])
    correlated = rng.multivariate_normal(TASTES, (0.7 * np.eye(3) + 0.3) * np.outer(SD, SD), PEOPLE)
    choices = answered(study, np.column_stack([correlated, np.full(PEOPLE, THETA)]), TASKS, rng)
    fit = fit_choices(study, choices, method, threads=1)
    return fit, pd.concat([fit.parameters, fit.spread]), np.concatenate([TASTES, [THETA], SD])


def money(rng, method=MIXED):
    study, log_sd = study_with(space="wtp", correlated=False), 0.4
    price = -0.8 * rng.lognormal(-(log_sd**2) / 2, log_sd, (PEOPLE, 1))
    worth = rng.normal([0.75, 0.5], SD[1:], (PEOPLE, 2))
    fit = fit_choices(
        study, answered(study, np.hstack([price, -price * worth]), TASKS, rng), method, threads=1
    )
    truth = [-0.8, 0.75, 0.5, 0.8 * np.sqrt(np.expm1(log_sd**2)), *SD[1:]]
    return fit, pd.concat([fit.parameters, fit.spread]), np.array(truth)


def weighted(rng, method=MIXED):
    """People who mind price most are sampled a third as often, and weighted back."""
    study, pool = study_with(correlated=False), rng.normal(TASTES, SD, (4 * PEOPLE, 3))
    weight = np.where(pool[:, 0] < TASTES[0], 3.0, 1.0)
    kept = np.flatnonzero(rng.random(len(pool)) < 1 / weight)[:PEOPLE]
    choices = replace(answered(study, pool[kept], TASKS, rng), weight=weight[kept].repeat(TASKS))
    fit = fit_choices(study, choices, method, threads=1)
    return fit, pd.concat([fit.parameters, fit.spread]), np.append(TASTES, SD)


def classes(rng):
    study, means = study_with(), np.array([[-1.2, 0.3, 0.4], [-0.3, 1.0, 0.1]])
    choices = answered(study, means[(rng.random(PEOPLE) < 0.3).astype(int)], TASKS, rng)
    fit = fit_choices(study, choices, LatentClass(2, starts=5), threads=1)
    return fit, pd.concat([fit.tables[BY_CLASS], fit.tables[SHARES][:1]]), np.append(means, 0.7)


CASES = {
    "Logit with complexity": logit,
    "Nested logit": nested,
    "Mixed, correlated, with complexity": mixed,
    "Mixed in WTP space, lognormal price": money,
    "Mixed with sampling weights": weighted,
    "Two latent classes": classes,
}


def coverage(case, repeats, cases=CASES):
    """Every data set counts, converged or not."""
    covered, errors, converged = [], [], []
    for repeat in range(repeats):
        fit, table, truth = cases[case](stream(0, case, repeat))
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
        errors.append((table["estimate"] - truth) / table["se"])
        converged.append(fit.converged)
    each = np.mean(covered, axis=0)
    bias = abs(np.mean(errors, axis=0)).max()
    return {
        "coverage": each.mean(),
        "lowest": each.min(),
        "largest bias, in se": bias,
        "converged": np.mean(converged),
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    print(pd.DataFrame({case: coverage(case, count) for case in CASES}).T.round(3).to_string())
