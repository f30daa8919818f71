"""The policy that gives each person a design of their own, found from the common prior."""

from functools import lru_cache

import numpy as np

from choosery.core.policy import History, Question, as_shown
from choosery.core.provenance import CHOSEN_BY
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.holdouts import holdout_tasks
from choosery.design.search.personal import PersonalSearch
from choosery.runtime.seeds import stream

# A design that has been forgotten is found again, the same as before.
_DESIGNS_KEPT = 2048


class IndividualPolicy:
    versions = 1

    def __init__(self, study: Study, length: int, holdouts: Tasks | None, seed: int) -> None:
        """``length`` may be 0, for a sequential design that adapts from the start."""
        holdouts = holdout_tasks(study, seed) if holdouts is None else holdouts
        count = len(holdouts)
        self.holdouts = holdouts.with_context(
            version=np.zeros(count, int),
            task=np.arange(1, count + 1),
            **{CHOSEN_BY: np.full(count, "holdout", object)},
        )
        self.length, self.prepared = length, self.holdouts if count else None
        self._experiment, self._seed, self._search = study.experiment, seed, PersonalSearch(study, length)
        self._design = lru_cache(_DESIGNS_KEPT)(self._find)
        if length:
            # An impossible study is refused now, not when the first person arrives.
            self._design(0)

    def next_task(self, history: History) -> Question:
        values = self._design(history.respondent)[len(history.chosen)]
        return Question(as_shown(self._experiment, values, history.own), "individual")

    def _find(self, respondent: int) -> np.ndarray:
        space, rng = self._search.space, stream(self._seed, "individual", respondent)
        return space.values(self._search.find(rng, avoid=space.levels(self.holdouts.values)))
