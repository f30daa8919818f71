"""How simulated people answer: the model's utilities, plus Gumbel noise that the caller supplies."""

from typing import NamedTuple

import numpy as np

from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.kernels.probabilities import paired_probabilities

_CELLS_AT_ONCE = 2**20


class Answers(NamedTuple):
    chosen: np.ndarray
    """[task]: a slot. Under dual response, never the opt-out's."""
    declined: np.ndarray
    """[task]: whether, under dual response, the opt-out then won."""


def true_probabilities(study: Study, tasks: Tasks, gamma: np.ndarray) -> np.ndarray:
    """[task, slot], where each task has its own row of ``gamma``. Shape parameters are the first row's."""
    rows = max(1, _CELLS_AT_ONCE // (tasks.available.shape[1] * gamma.shape[1]))
    parts = (slice(start, start + rows) for start in range(0, len(tasks), rows))
    markets = ((study.model.market(tasks.select(part), gamma[0]), gamma[part]) for part in parts)
    return np.concatenate([paired_probabilities(*each) for each in markets])


def answer(study: Study, tasks: Tasks, gamma: np.ndarray, noise: np.ndarray) -> Answers:
    """Answer each task with its own row of ``gamma`` and of ``noise`` [task, slot]."""
    best = _best(true_probabilities(study, tasks, gamma), noise)
    if not study.experiment.rules.dual_response:
        return Answers(best, np.zeros(len(tasks), bool))
    opt_out = tasks.among(study.experiment.opt_outs)
    # The same noise without the opt-out: those who take an alternative pick the same one.
    forced = Tasks(tasks.values, tasks.available & ~opt_out, tasks.label, tasks.labels, tasks.context)
    return Answers(
        _best(true_probabilities(study, forced, gamma), noise), opt_out[np.arange(len(best)), best]
    )


def _best(probabilities: np.ndarray, noise: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return (np.log(probabilities) + noise).argmax(axis=1)
