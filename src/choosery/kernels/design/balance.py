"""The balance of levels, as a penalty on Σ count² and a price on each level (an augmented Lagrangian)."""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.design.rules import HIDDEN, Rules


class Tally(NamedTuple):
    group: np.ndarray
    """[alternative]: the first one with which it shares its counts; −1 if it is fixed."""
    weight: np.ndarray
    """[attribute], of its imbalance."""
    counts: np.ndarray
    """[group, attribute, level]."""
    tilt: np.ndarray
    """[group, attribute, level]: the price of one showing, which learns to offset the pull to some levels."""


@inlined
def imbalance_cost(tally: Tally, task: np.ndarray, trial: np.ndarray, a: int, penalty: float) -> float:
    """What showing ``trial`` in place of ``task`` adds to penalty · Σ count² + Σ tilt · count for ``a``."""
    squares, prices = 0.0, 0.0
    for j in range(len(task)):
        g, old, new = tally.group[j], task[j, a], trial[j, a]
        if old != new and g >= 0:
            gained, lost = tally.counts[g, a, new], tally.counts[g, a, old]
            for i in range(j):
                if tally.group[i] == g:
                    gained += int(trial[i, a] == new) - int(task[i, a] == new)
                    lost += int(trial[i, a] == old) - int(task[i, a] == old)
            squares += (new != HIDDEN) * (2 * gained + 1) - (old != HIDDEN) * (2 * lost - 1)
            prices += tally.tilt[g, a, new] - tally.tilt[g, a, old]
    return penalty * tally.weight[a] * squares + prices


@inlined
def recount(tally: Tally, task: np.ndarray, trial: np.ndarray) -> None:
    for j in range(task.shape[0]):
        for a in range(task.shape[1] if tally.group[j] >= 0 else 0):
            tally.counts[tally.group[j], a, task[j, a]] -= task[j, a] != HIDDEN
            tally.counts[tally.group[j], a, trial[j, a]] += trial[j, a] != HIDDEN


@inlined
def learn_tilt(rules: Rules, tally: Tally, rate: float) -> None:
    """Raise the price of levels shown too often, within bounds, as some may never be allowed. 0 clears it."""
    counts, tilt = tally.counts, tally.tilt
    for g in range(counts.shape[0]):
        for a in range(counts.shape[1]):
            mean = 0.0
            for n in range(rules.counts[g, a]):
                mean += counts[g, a, rules.options[g, a, n]] / rules.counts[g, a]
            for n in range(rules.counts[g, a]):
                level = rules.options[g, a, n]
                moved = tilt[g, a, level] + rate * (counts[g, a, level] - mean) if rate else 0.0
                tilt[g, a, level] = min(max(moved, -1.0), 1.0)
