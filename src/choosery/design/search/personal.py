"""A design for one person in about a millisecond."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from choosery.core.rules.admissible import TaskSpace
from choosery.core.study import Study
from choosery.design.criteria.choice import criterion_of
from choosery.design.search.exchanger import Exchanger, Given
from choosery.design.search.schedule import Plan
from choosery.design.search.starts import plan_for
from choosery.design.space import design_space
from choosery.runtime.seeds import stream

_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class PersonalSearch:
    """One brief start on its own small set of prior draws. Build it once; `find` is safe in threads."""

    study: Study
    tasks: int

    def find(self, rng: np.random.Generator, avoid: np.ndarray | None = None) -> np.ndarray:
        """Levels [task, alternative, attribute] in `space`, repeating none of the hold-outs in ``avoid``."""
        exchanger, criterion = self._exchanger, self._exchanger.criterion
        draws = exchanger.draws(criterion.latent(self._plan.normals(int(criterion.uncertain.sum()), rng)))
        taken = self.space.keys(exchanger.pool[:0] if avoid is None else avoid)
        given = Given(taken=taken, leaning=exchanger.balance.random_leaning(self.tasks, rng))
        state = exchanger.start(self.tasks, rng, given)
        exchanger.run(state, draws, self._schedule)
        return rng.permutation(state.levels)

    @cached_property
    def space(self) -> TaskSpace:
        return design_space(self.study)

    @cached_property
    def _exchanger(self) -> Exchanger:
        rules = self.study.experiment.rules
        needed = self.tasks + rules.holdout_tasks
        return Exchanger.of(
            criterion_of(self.study, self.tasks), self.space, self.tasks, needed, stream(0, "pool")
        )

    @cached_property
    def _plan(self) -> Plan:
        return plan_for(self._exchanger, groups=2, final=0)

    @cached_property
    def _schedule(self) -> np.ndarray:
        return self._plan.cooling(_SWEEPS, stream(0, "schedule"))
