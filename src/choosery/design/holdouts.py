"""The tasks that everybody holds out."""

import numpy as np

from choosery.core.rules.admissible import TaskSpace
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.space import design_space
from choosery.kernels.probabilities import probabilities
from choosery.runtime.seeds import stream


def holdout_levels(study: Study, space: TaskSpace, seed: int, taken: np.ndarray | None = None) -> np.ndarray:
    """Random admissible tasks that are neither toss-ups nor foregone under the prior mean.

    They repeat no key in ``taken``.
    """
    count = study.experiment.rules.holdout_tasks
    if not count:
        return np.empty((0, *space.rules.counts.shape), np.int64)
    taken = np.empty(0, np.uint64) if taken is None else taken
    levels = space.distinct(count + len(set(taken)), stream(seed, "hold-outs"), 8 * count + len(taken))
    levels = levels[~np.isin(space.keys(levels), taken)][: 4 * count]
    gamma = study.model.transform.coefficients(study.prior.mean[None])
    favourite = probabilities(study.model.market(space.tasks(levels), gamma[0]), gamma)[0].max(axis=1)
    return levels[np.sort(np.argsort(abs(favourite - np.median(favourite)).round(9), kind="stable")[:count])]


def holdout_tasks(study: Study, seed: int) -> Tasks:
    space = design_space(study)
    return space.tasks(holdout_levels(study, space, seed))
