"""Simulated people answering random tasks, for checking the likelihood methods against a known truth."""

import numpy as np

from choosery.core.study import Study
from choosery.core.tasks import Choices, Tasks

LEVELS = [1, 2, 3, 4]
TASTES = np.array([-0.8, 0.6, 0.4])
"""For price, quality and speed."""


def study_with(covariates=None, **model):
    attributes = {
        name: {"levels": LEVELS, "better": better}
        for name, better in [("price", "lower"), ("quality", "higher"), ("speed", "higher")]
    }
    tables = {"attributes": attributes, "design": {"alternatives": ["a", "b", "c"]}, "model": model}
    return Study.from_dict(tables | {"covariates": covariates or {}})


def chances(study, tasks, gamma):
    """[task, slot] in plain NumPy, where each task has its own row of ``gamma``."""
    x, c, offered = study.model.code(tasks)
    beta, nesting, theta = np.split(gamma, [x.shape[2], gamma.shape[1] - c.shape[1]], axis=1)
    utility = np.einsum("tjk,tk->tj", x, beta) * np.exp((c * theta).sum(axis=1))[:, None]
    odds = offered * np.exp(utility - utility.max(axis=1, keepdims=True))
    for labels, log_sum in zip(study.settings.model.nests.values(), nesting[0], strict=True):
        inside = tasks.among(labels) * odds ** (1 / log_sum)
        mass = inside.sum(axis=1, keepdims=True).clip(1e-300)
        odds = np.where(tasks.among(labels), inside * mass ** (log_sum - 1), odds)
    return odds / odds.sum(axis=1, keepdims=True)


def answered(study, gamma, tasks_each, rng, **facts):
    """The choices of people with coefficients ``gamma`` [person, coefficient] and ``facts`` [person]."""
    people, shape = len(gamma), (len(study.experiment.labels), len(study.experiment.attributes))
    person = np.arange(people).repeat(tasks_each)
    values = rng.choice(LEVELS, (len(person), *shape)).astype(float)
    context = {name: column[person] for name, column in facts.items()}
    number = np.concatenate([np.arange(count) + 1 for count in np.bincount(person)])
    tasks = Tasks.complete(values, study.experiment.labels, task=number, **context)
    below = chances(study, tasks, gamma[person])[:, :-1].cumsum(axis=1)
    chosen = (below < rng.random((len(person), 1))).sum(axis=1)
    return Choices(tasks, chosen, person, tuple(str(n + 1) for n in range(people)), np.ones(len(person)))
