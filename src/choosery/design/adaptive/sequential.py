"""The sequential policy: an opening, then each task chosen from the person's answers so far."""

import math
from collections.abc import Mapping

import numpy as np

from choosery.core.dual_response import expand_dual_response
from choosery.core.model import Coded
from choosery.core.policy import History, Policy, Question
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.core.tasks import Choices, Tasks
from choosery.design.adaptive.choosing import TaskChooser
from choosery.design.adaptive.criteria import AdaptiveCriterion
from choosery.design.criteria.choice import reported_criterion
from choosery.errors import InputError
from choosery.runtime.seeds import stream


class SequentialPolicy:
    def __init__(
        self, study: Study, opening: Policy, length: int, seed: int, priors: Mapping[int, Population]
    ) -> None:
        """``opening`` asks the first tasks, if any. ``priors`` may gain versions, but not change one."""
        self.length, self.versions = length, opening.versions
        self.holdouts, self.prepared = opening.holdouts, opening.prepared
        self._study, self._opening, self._seed, self._priors = study, opening, seed, priors
        self._chooser = TaskChooser(study, length, opening.holdouts.values, seed)
        unopened = not opening.length and study.experiment.rules.initial_tasks is None
        self._random = _random_tasks(length, len(study.model.terms)) if unopened else 0
        # Two threads may both build a missing criterion, which does no harm: they build the same one.
        self._criteria = {0: AdaptiveCriterion(study, study.prior, seed)}
        reported_criterion(study, length).check_reachable(length, study.model.typical_tasks)

    def next_task(self, history: History) -> Question:
        step = len(history.chosen)
        if step < self._opening.length:
            return self._opening.next_task(history)
        rng = stream(self._seed, "adaptive", history.respondent, step)
        if step < self._random:
            return Question(self._chooser.at_random(history.values, history.own, rng), "individual")
        aim = self._criterion(history.prior_version).aim(*coded_history(self._study, history), rng)
        return Question(self._chooser.best(aim, history.values, history.own, rng), "adaptive")

    def _criterion(self, version: int) -> AdaptiveCriterion:
        if version not in self._criteria:
            if version not in self._priors:
                raise InputError(f"There is no prior with version {version}. Pass it in priors.")
            self._criteria[version] = AdaptiveCriterion(self._study, self._priors[version], self._seed)
        return self._criteria[version]


def _random_tasks(length: int, tastes: int) -> int:
    """Adaptive tasks are close calls, so a fit of those alone cannot tell strong tastes from none.

    That takes a third of the tasks, or up to half where the tastes are many.
    """
    return min(math.ceil(np.clip(tastes / 3, length / 3, length / 2)), length - 1)


def coded_history(study: Study, history: History) -> tuple[Coded, np.ndarray]:
    """The answers as estimation will see them, and the slot chosen in each."""
    count, chosen = len(history.chosen), history.chosen
    facts = {name: np.full(count, value) for name, value in history.own.items()}
    tasks = Tasks.complete(history.values, study.experiment.labels, **facts)
    if history.declined is not None:
        forced = Choices(tasks, chosen, np.zeros(count, int), ("",), np.ones(count))
        expanded = expand_dual_response(study.experiment, forced, history.declined)
        tasks, chosen = expanded.tasks, expanded.chosen
    return study.model.code(tasks), chosen
