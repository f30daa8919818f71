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


def answered(study, gamma, tasks_each, rng, **facts):
    """The choices of people with coefficients ``gamma`` [person, coefficient] and ``facts`` [person]."""
    people, shape = len(gamma), (len(study.experiment.labels), len(study.experiment.attributes))
    person = np.arange(people).repeat(tasks_each)
    values = rng.choice(LEVELS, (len(person), *shape)).astype(float)
    context = {name: column[person] for name, column in facts.items()}
    number = np.tile(np.arange(1, tasks_each + 1), people)
    tasks = Tasks.complete(values, study.experiment.labels, task=number, **context)
    x, c, _ = study.model.code(tasks)
    beta, theta = np.split(gamma[person], [x.shape[2]], axis=1)
    utility = np.einsum("tjk,tk->tj", x, beta) * np.exp((c * theta).sum(axis=1))[:, None]
    chosen = (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
    return Choices(tasks, chosen, person, tuple(str(n + 1) for n in range(people)), np.ones(len(person)))
