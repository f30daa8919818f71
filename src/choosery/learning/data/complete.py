"""Trials as published I-SAW needs them: two options, a choice, and both payoffs every time."""

import numpy as np

from choosery.errors import InputError
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import MISSED, Trials, TrialsSource


def complete_trials(
    source: TrialsSource, explore_a: float | None = None, mapping: MappingSource | None = None
) -> Trials:
    trials = parse_trials(source, explore_a, mapping)
    if reason := why_not_paired(trials) or why_incomplete(trials):
        raise InputError(reason)
    return trials


def why_not_paired(trials: Trials) -> str:
    """What keeps any form of I-SAW from these trials, with its remedy; empty if nothing does."""
    if len(trials.options) != 2 or trials.available is not None:
        return (
            f"{trials.source}: I-SAW needs the same two options in every trial, and there are "
            f"{len(trials.options)}{', not always available' * (trials.available is not None)}. Fit another "
            "learner, such as --model delta, or rank them all with choosery learn compare."
        )
    if np.isnan(trials.explore_a).any():
        return (
            f"{trials.source}: has groups, so the chance of A when exploring must be given. Add --explore-a "
            "(the published value for market entry is 0.66), or fill a column explore_a. If people played "
            "alone and group is a condition, write group = false in a mapping."
        )
    return ""


def why_incomplete(trials: Trials) -> str:
    missed, unseen = trials.choice == MISSED, np.isnan(trials.payoffs).any(axis=1)
    if not (missed | unseen).any():
        return ""
    row = int((missed | unseen).argmax())
    return (
        f"{trials.place(row)}: has no {'choice' if missed[row] else 'payoff for some option'}, and published "
        "I-SAW needs a choice and both payoffs in every trial. Fit a learner that does without, such as "
        "--model isaw-extended or --model delta, or rank them all with choosery learn compare."
    )
