"""The shares that crowds give to the alternatives of tasks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from choosery.analysis.audience import crowds_by_task
from choosery.analysis.crowd import Crowd, Effort, Sample
from choosery.core.model import Model
from choosery.core.tasks import Tasks
from choosery.errors import LimitError
from choosery.estimate.nests import nest_members
from choosery.kernels.nested import nested_probabilities
from choosery.kernels.probabilities import probabilities
from choosery.kernels.shares import crowd_shares
from choosery.runtime.progress import progress

MOST_ROWS = 500_000
"""Tasks × alternatives in one prediction, counting each changed copy that curves and elasticities need."""

_TASKS_AT_ONCE = 256
# Setting up a simulated crowd costs about as much as this many tasks.
_CROWD_WORK = 20
_EFFORTS = (60, Effort()), (300, Effort(400, 1024)), (3000, Effort(200, 512)), (np.inf, Effort(100, 256))


@dataclass(frozen=True, eq=False)
class Offers:
    """Coded tasks."""

    x: np.ndarray
    c: np.ndarray
    offered: np.ndarray
    """[task, slot], or with nests [task, nest, slot]."""

    @classmethod
    def of(cls, model: Model, tasks: Tasks, complexity: np.ndarray) -> Self:
        """``complexity`` is [task, measure], not centred."""
        offered = nest_members(model, tasks) if model.settings.nests else tasks.available
        return cls(model.code_tastes(tasks), complexity - model.centre, offered)

    def select(self, which: np.ndarray) -> Self:
        return type(self)(self.x[which], self.c[which], self.offered[which])

    def chances(self, sample: Sample) -> np.ndarray:
        """[draw, member, task, slot]."""
        draws, members, size = sample.gamma.shape
        given = self.x, self.c, self.offered, sample.gamma.reshape(-1, size)
        nesting = sample.nesting.repeat(members, axis=0)
        flat = nested_probabilities(*given, nesting) if nesting.size else probabilities(*given)
        return flat.reshape(draws, members, *flat.shape[1:])

    def shares(self, sample: Sample) -> np.ndarray:
        """[draw, task, slot]."""
        if sample.nesting.size or sample.gamma.shape[1] == 1:
            return sample.mean(self.chances(sample))
        return crowd_shares(self.x, self.c, self.offered, sample.gamma, sample.weights)


def check_size(tasks: int, slots: int) -> None:
    if tasks * slots > MOST_ROWS:
        raise LimitError(
            f"This asks for {tasks * slots:,} shares; the limit is {MOST_ROWS:,} at once. "
            "Split the scenarios into several files."
        )


def effort_for(tasks: int) -> Effort:
    """Intervals get rougher as the tasks get many, to keep the wait short. Estimates do not."""
    return next(effort for most, effort in _EFFORTS if tasks <= most)


def share_outcomes(crowd: Crowd, tasks: Tasks, complexity: np.ndarray) -> np.ndarray:
    """The outcomes [2 + draw, task, slot] of the shares."""
    check_size(*tasks.available.shape)
    offers, groups = Offers.of(crowd.fit.study.model, tasks, complexity), crowds_by_task(crowd, tasks)
    work = len(tasks) + _CROWD_WORK * sum(each.known is None for _, each in groups)
    effort = effort_for(work)
    effort = effort._replace(draws=min(each.draw_count(effort) for _, each in groups))
    outcomes = np.empty((2 + effort.draws, *tasks.available.shape))
    with progress("Predicting", len(tasks)) as advance:
        for rows, each in groups:
            for start in range(0, len(rows), _TASKS_AT_ONCE):
                some = rows[start : start + _TASKS_AT_ONCE]
                outcomes[:, some] = each.summarise(offers.select(some).shares, effort)
                advance(len(some))
    return outcomes
