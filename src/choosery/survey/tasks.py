"""The task that a page shows to one person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from choosery.core.policy import History, Policy, as_shown
from choosery.core.study import Study
from choosery.design.space import design_space
from choosery.runtime.seeds import stream
from choosery.survey.flow import Page
from choosery.survey.questions import own_names
from choosery.survey.records import Answer, Respondent, Shown, without_nan


@dataclass(frozen=True, eq=False)
class TaskSource:
    study: Study
    policy: Policy
    seed: int

    def task(self, page: Page, respondent: Respondent, answers: Sequence[Answer]) -> Shown:
        """The same for the same person and answers, on any worker."""
        stepped = [answer for answer in answers if answer.shown["step"]]
        rng = stream(self.seed, "page", respondent.number, page.task)
        order = self._order(stream(self.seed, "order", respondent.number) if self.labelled else rng)
        shown = Shown(values=[], order=order, chosen_by=page.kind, step=None, expected=None)
        if page.kind == "repeat":
            first = stepped[page.index]
            return shown | {"values": first.shown["values"], "expected": first.chosen}
        own = {name: kind(respondent.background[name]) for name, kind in self._own_kinds.items()}
        if page.kind == "policy":
            asked = self.policy.next_task(self._history(respondent, stepped, own))
            values = without_nan(asked.values)
            return shown | {"values": values, "chosen_by": asked.chosen_by, "step": page.index + 1}
        if page.kind == "attention":
            shown["expected"] = int(rng.choice(self._movable or order))
        typical = self._extras[page.kind][page.index]
        return shown | {"values": without_nan(as_shown(self.study.experiment, typical, own))}

    def warm_up(self) -> None:
        """Take nobody through the policy, so that no respondent waits for a kernel or a rehearsal."""
        values = np.empty((self.policy.length, *self._extras["holdout"].shape[1:]))
        chosen = np.full(self.policy.length, self._offered[0])
        declined = np.zeros(len(chosen), bool) if self.study.experiment.rules.dual_response else None
        for step in range(self.policy.length):
            seen = History(0, 0, values[:step], chosen[:step], None if declined is None else declined[:step])
            values[step] = self.policy.next_task(seen).values

    @cached_property
    def labelled(self) -> bool:
        """Whether alternatives have names. Those keep their places, which would otherwise trip people up."""
        experiment = self.study.experiment
        given = list(experiment.alternatives.values())
        return experiment.labelled or any(given[position].label for position in self._movable)

    def _history(self, respondent: Respondent, stepped: Sequence[Answer], own: dict) -> History:
        experiment = self.study.experiment
        values = np.array([answer.shown["values"] for answer in stepped], float)
        declined = np.array([answer.declined for answer in stepped], bool)
        return History(
            respondent.number - 1,
            respondent.version or 0,
            values.reshape(len(stepped), len(experiment.labels), len(experiment.attributes)),
            np.array([answer.chosen for answer in stepped], int),
            declined if experiment.rules.dual_response else None,
            own,
            respondent.prior_version,
        )

    def _order(self, rng: np.random.Generator) -> list[int]:
        """A status quo stays where the study put it, and opt-outs come last."""
        if not self.study.settings.survey.shuffle:
            return list(self._offered)
        shuffled = iter(rng.permutation(self._movable).tolist())
        return [next(shuffled) if position in self._movable else position for position in self._offered]

    @cached_property
    def _offered(self) -> list[int]:
        experiment = self.study.experiment
        profiles = [label for label in experiment.labels if label not in experiment.opt_outs]
        opt_outs = () if experiment.rules.dual_response else experiment.opt_outs
        return [experiment.labels.index(label) for label in (*profiles, *opt_outs)]

    @cached_property
    def _movable(self) -> list[int]:
        experiment = self.study.experiment
        return [position for position, label in enumerate(experiment.labels) if label not in experiment.fixed]

    @cached_property
    def _own_kinds(self) -> dict[str, type]:
        """Options are stored as text, but a covariate's levels may be numbers."""
        named = {covariate.name for covariate in self.study.model.covariates if covariate.named}
        return {name: str if name in named else float for name in own_names(self.study)}

    @cached_property
    def _extras(self) -> dict[str, np.ndarray]:
        """By kind of page: [task, alternative, attribute], for the typical person."""
        survey, extras = self.study.settings.survey, {"holdout": self.policy.holdouts.values}
        if survey.practice or survey.attention_tasks:
            space = design_space(self.study)
            drawn = space.values(space.sample(1 + survey.attention_tasks, stream(self.seed, "extras")))
            extras |= {"practice": drawn[:1], "attention": drawn[1:]}
        return extras
