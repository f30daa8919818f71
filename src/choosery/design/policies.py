"""The policy that a study asks for: one design for all, one for each person, or task by task."""

from collections.abc import Mapping
from dataclasses import dataclass

from choosery.core.policy import History, Policy, Question, as_shown
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.versions import Versions
from choosery.errors import InputError


def make_policy(
    study: Study,
    design: Tasks | None = None,
    *,
    seed: int = 0,
    priors: Mapping[int, Population] | None = None,
    threads: int | None = None,
) -> Policy:
    """How each person's tasks are chosen. The result is stateless and safe to share between threads."""
    if design is None:
        raise InputError(f"{study.source}: give a design.")
    return FixedPolicy(study, Versions.of(design))


@dataclass(frozen=True, eq=False)
class FixedPolicy:
    """Each person answers one version of a design that was made beforehand."""

    study: Study
    design: Versions

    @property
    def length(self) -> int:
        return self.design.length

    @property
    def versions(self) -> int:
        return len(self.design)

    @property
    def holdouts(self) -> Tasks:
        return self.design.holdouts

    @property
    def prepared(self) -> Tasks:
        return self.design.tasks

    def next_task(self, history: History) -> Question:
        values = self.design.values(history.version)[len(history.chosen)]
        return Question(as_shown(self.study.experiment, values, history.own), "fixed")
