"""Which tasks a study allows, and random samples of them."""

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.tasks import Tasks
from choosery.errors import InputError


def sample_tasks(experiment: Experiment, count: int, rng: np.random.Generator) -> Tasks:
    """Independent tasks, uniform over those that the study allows."""
    kept: list[np.ndarray] = []
    for _ in range(50):
        drawn = [[rng.choice(values, count) for values in row] for row in experiment.options]
        values = np.ascontiguousarray(np.moveaxis(np.array(drawn), -1, 0))
        kept.append(values[_admissible(experiment, values)])
        if sum(map(len, kept)) >= count:
            return Tasks.complete(np.concatenate(kept)[:count], experiment.labels)
    raise InputError(f"{experiment.source}: almost no task obeys the design's rules. Relax them.")


def _admissible(experiment: Experiment, values: np.ndarray) -> np.ndarray:
    direction = np.array([a.direction for a in experiment.attributes]) * (
        not experiment.rules.allow_dominated
    )
    gap = values[:, :, None] - values[:, None]
    no_worse = np.where(direction, gap * direction >= 0, gap == 0).all(axis=-1)
    return ~(no_worse & ~np.eye(values.shape[1], dtype=bool)).any(axis=(1, 2))
