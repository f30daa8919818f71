"""A flexible model of a person's history, to show how well their choices can be predicted at all.

It is a logit on summaries of past choices and payoffs, and makes no claim about how people think.
"""

from typing import Any

import numpy as np

from choosery.learning.learners.rivals import per_range
from choosery.learning.learners.rules.tracing import Memory, Traits, Trial


def history(trial: Trial, memory: Memory, traits: Traits) -> Any:
    chosen, later, scale = trial.chosen, trial.number > 1, per_range(trial, memory)
    switched = later * (1 - (chosen * memory.last).sum())
    memory.last, memory.count = chosen, memory.count + chosen
    memory.restless += 0.4 * (switched - memory.restless)
    memory.seen += trial.seen
    error = trial.seen * (trial.payoff - memory.mean)
    memory.mean += error / np.maximum(memory.seen, 1)
    # An unseen payoff counts as its option's mean.
    payoff = np.where(trial.seen, trial.payoff, memory.mean)
    memory.recent += 0.3 * (payoff - memory.recent)
    on_offer = np.where(trial.available, payoff, -np.inf)
    won_before, memory.won = memory.won, on_offer >= on_offer.max()
    memory.wins += memory.won
    summaries = {
        "last": (chosen, "the last choice"),
        "chosen_often": (np.log(memory.count + 0.5), "the log of how often an option was chosen"),
        "consistent": (
            chosen * _odds_of_staying(memory, chosen, switched, later),
            "staying, as often as before after such a result",
        ),
        "restless": (chosen * memory.restless, "staying, after recent switches"),
        "surprised": (chosen * later * abs(error).max() * scale, "staying, after a surprise"),
        "pleased": (chosen * np.sign(error) * later, "staying, after a payoff above the option's mean"),
        "won": (memory.won, "having paid most in the last trial"),
        "won_before": (won_before, "having paid most in the trial before"),
        "wins": (memory.wins / trial.number, "the share of trials in which an option paid most"),
        "recent": (memory.recent * scale, "recent payoffs, over their range"),
        "novel": (1 / (memory.seen + 1), "having been seen little"),
    }
    utility = sum(
        traits.real(name, f"the weight of {text}") * value for name, (value, text) in summaries.items()
    )
    return utility + traits.real("mean", "the weight of the mean payoff", unit="per payoff") * memory.mean


def _odds_of_staying(memory: Memory, chosen: Any, switched: Any, later: Any) -> Any:
    """In logs: how often the person stayed, in this problem, after winning or losing as they just have."""
    memory.wins_followed += later * memory.was_best
    memory.losses_followed += later * (1 - memory.was_best)
    memory.left_after_win += switched * memory.was_best
    memory.left_after_loss += switched * (1 - memory.was_best)
    memory.was_best = (chosen * memory.won).sum()
    followed = np.where(memory.was_best, memory.wins_followed, memory.losses_followed)
    left = np.where(memory.was_best, memory.left_after_win, memory.left_after_loss)
    return np.log((followed - left + 1) / (left + 0.3))
