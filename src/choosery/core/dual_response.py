"""Dual responses: a forced choice, and then whether the person would rather have the opt-out."""

from dataclasses import replace

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.tasks import Choices

DECLINED = "declined"
"""The column that says whether the person preferred the opt-out to their choice."""


def expand_dual_response(experiment: Experiment, choices: Choices, declined: np.ndarray) -> Choices:
    """Ordinary choices from forced ones, whose tasks have a slot for the opt-out.

    Keeping the choice means that it beat every alternative and the opt-out: one task. Declining it makes
    two: the forced choice, and then the opt-out chosen from all.
    """
    if not experiment.rules.dual_response:
        return choices
    origin = np.repeat(np.arange(len(choices)), 1 + declined.astype(int))
    second = np.diff(origin, prepend=-1) == 0
    tasks = choices.tasks.select(origin)
    opt_out = tasks.among(experiment.opt_outs)
    forced = declined[origin].astype(bool) & ~second
    tasks = replace(tasks, available=np.where(opt_out, ~forced[:, None], tasks.available))
    chosen = np.where(second, opt_out.argmax(axis=1), choices.chosen[origin])
    return Choices(tasks, chosen, choices.person[origin], choices.people, choices.weight[origin])


def final_answers(experiment: Experiment, choices: Choices) -> Choices:
    """One answer for each task: without the forced choices that were then declined."""
    if not experiment.rules.dual_response:
        return choices
    return choices.select((choices.tasks.available & choices.tasks.among(experiment.opt_outs)).any(axis=1))
