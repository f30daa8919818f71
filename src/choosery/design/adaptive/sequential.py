"""The sequential policy: an opening, then each task chosen from the person's answers so far."""

import threading
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from choosery.core.policy import LEARNT_AT, History, Policy, Question
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.design.adaptive.choosing import TaskChooser
from choosery.design.adaptive.criteria import AdaptiveCriterion, DError, Variance
from choosery.design.adaptive.whole_study import WholeStudy
from choosery.design.criteria.choice import reported_criterion
from choosery.errors import InputError
from choosery.kernels.adaptive.gains import ScoreAim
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
        reported_criterion(study, length).check_reachable(length, study.model.typical_tasks)
        self._criteria, self._building = {0: self._new_criterion(study.prior, 0)}, threading.Lock()

    def next_task(self, history: History) -> Question:
        step = len(history.chosen)
        if step < self._opening.length:
            return self._opening.next_task(history)
        rng = stream(self._seed, "adaptive", history.respondent, step)
        aim = self._criterion(history.prior_version).aim(history, rng)
        return Question(self._chooser.best(aim, history.values, history.own, rng), "adaptive")

    def _criterion(self, version: int) -> AdaptiveCriterion:
        if version not in self._criteria:
            if version not in self._priors:
                raise InputError(f"There is no prior with version {version}. Pass it in priors.")
            with self._building:
                if version not in self._criteria:
                    earlier = LEARNT_AT[min(version, len(LEARNT_AT)) - 1]
                    self._criteria[version] = self._new_criterion(self._priors[version], earlier)
        return self._criteria[version]

    def _new_criterion(self, prior: Population, earlier: int) -> AdaptiveCriterion:
        study, prior = self._study, prior.only(self._study.model.names)
        if not prior.total_covariance.diagonal()[: len(study.model.terms)].any():
            raise InputError(
                f"{study.source}, prior: every taste is held known, so there is nothing to adapt to. "
                "Give the tastes an sd, the spread between people."
            )
        if (name := study.settings.adaptive.criterion) == "whole_study":
            return WholeStudy(study, prior, self._seed, earlier, self._rehearsed_task)
        return (Variance if name == "variance" else DError)(study, prior, self._seed)

    def _rehearsed_task(self, history: History, aim: ScoreAim, rng: np.random.Generator) -> np.ndarray:
        if len(history.chosen) < self._opening.length:
            return self._opening.next_task(replace(history, version=history.version % self.versions)).values
        return self._chooser.best(aim, history.values, history.own, rng)
