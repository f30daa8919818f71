"""How utilities turn into an answer: which alternatives are closer substitutes, and the stages of an answer.

A stage is one pick from the available alternatives of a task. An ordinary choice is one stage. A dual
response is a forced choice, and then whether the person would rather have the opt-out.
"""

from dataclasses import dataclass, replace

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.nests import Nests
from choosery.core.tasks import Choices
from choosery.errors import InputError

DECLINED = "declined"
"""The column that says whether the person preferred the opt-out to their choice."""


@dataclass(frozen=True, eq=False)
class Response:
    experiment: Experiment
    nests: Nests

    def stages(self, choices: Choices, declined: np.ndarray) -> Choices:
        """The picks that answers are made of. Under dual response, their tasks have a slot for the opt-out.

        Keeping the choice means that it beat every alternative and the opt-out: one stage. Declining it makes
        two: the forced choice, and then the opt-out chosen from all.
        """
        if not self.experiment.rules.dual_response:
            return choices
        origin = np.repeat(np.arange(len(choices)), 1 + declined.astype(int))
        second = np.diff(origin, prepend=-1) == 0
        tasks = choices.tasks.select(origin)
        opt_out = tasks.among(self.experiment.opt_outs)
        forced = declined[origin].astype(bool) & ~second
        tasks = replace(tasks, available=np.where(opt_out, ~forced[:, None], tasks.available))
        chosen = np.where(second, opt_out.argmax(axis=1), choices.chosen[origin])
        return Choices(tasks, chosen, choices.person[origin], choices.people, choices.weight[origin])

    def last_stages(self, choices: Choices) -> Choices:
        """One for each task: without the forced choices that were then declined."""
        if not self.experiment.rules.dual_response:
            return choices
        tasks = choices.tasks
        return choices.select((tasks.available & tasks.among(self.experiment.opt_outs)).any(axis=1))

    def check(self) -> None:
        self.nests.check()
        for label in self.nests.labels:
            self.experiment.check_label(label, self.nests.place)
        # The two stages are independent only if the opt-out's noise is independent of the others'.
        if self.experiment.rules.dual_response and set(self.nests.labels) & set(self.experiment.opt_outs):
            raise InputError(f"{self.nests.place}: under dual response, leave the opt-out outside all nests.")
