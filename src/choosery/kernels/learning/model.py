"""The I-SAW model, written once: simulation and the likelihood are both built from these functions."""

from typing import Any

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.lane_math import exp
from choosery.kernels.lanes import Lanes, filled, load, store, where

EPSILON, PI, MU, RHO, W, HABIT = range(6)
"""The order of the traits. Only the extended model has the last."""
MOST_MU = 10

LAST_A, LAST_B, SUM_A, SUM_B, MEAN_GAP, SURPRISE, MEAN_DIFFERENCE, TOLERANCE = range(8)
MIND_SIZE = 8
"""A mind is what a player carries from one trial to the next: [player, MIND_SIZE, lanes]."""

LOG_ZERO = -1e30
"""Stands for log 0, so that π^surprise is exactly 0 for any surprise but none, where it is 1."""

_FIRST_MEAN_GAP = 1e-5
# Values closer than this share of the largest payoff so far differ only by rounding.
_TIE = 1e-11


@inlined
def start_problem(minds: np.ndarray, player: int, invariant: bool) -> None:
    for field in range(MIND_SIZE):
        store(minds, 0.0, player, field)
    store(minds, 0.0 if invariant else _FIRST_MEAN_GAP, player, MEAN_GAP)


@inlined
def observe(
    minds: np.ndarray,
    player: int,
    a: Lanes,
    b: Lanes,
    trial: int,
    trials: int,
    first_gap: bool,
    invariant: bool,
) -> None:
    """Take in both payoffs of a trial, counted from 0."""
    sum_a, sum_b = load(minds, player, SUM_A), load(minds, player, SUM_B)
    per_trial = 1.0 / max(trial, 1)
    from_last = abs(load(minds, player, LAST_A) - a) + abs(load(minds, player, LAST_B) - b)
    from_mean = abs(sum_a * per_trial - a) + abs(sum_b * per_trial - b)
    gap, surprise_at_no_gap = (from_last + from_mean) * 0.25, 0.0
    if trial == 0 and not first_gap:
        gap = gap * 0.0
    elif trial == 0 and invariant:
        # Measured from the mean of the two payoffs. With nothing to go by, even equal payoffs surprise.
        gap, surprise_at_no_gap = abs(a - b) * 0.5, 1.0
    tolerance = max(load(minds, player, TOLERANCE), _TIE * max(abs(a), abs(b)))
    gap = where(gap > tolerance, gap, 0.0)
    mean_gap = load(minds, player, MEAN_GAP)
    store(minds, where(gap > 0.0, gap / (mean_gap + gap), surprise_at_no_gap), player, SURPRISE)
    store(minds, mean_gap + (gap - mean_gap) * (1.0 / trials), player, MEAN_GAP)
    store(minds, (sum_a + a - sum_b - b) * (1.0 / (trial + 1)), player, MEAN_DIFFERENCE)
    store(minds, tolerance, player, TOLERANCE)
    store(minds, sum_a + a, player, SUM_A)
    store(minds, sum_b + b, player, SUM_B)
    store(minds, a, player, LAST_A)
    store(minds, b, player, LAST_B)


@inlined
def inertia(surprise: Lanes, log_pi: Any) -> Lanes:
    return exp(surprise * log_pi)


@inlined
def repeating(last: Lanes, share_so_far: Lanes, habit: Any) -> Lanes:
    """The extended model's inertia repeats the last choice or, by habit, any earlier one."""
    return last + habit * (share_so_far - last)


@inlined
def imputed(seen: np.ndarray, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """The extended model takes an unseen payoff, NaN, to be the mean of those that its option showed.

    An option that has shown none is taken to pay as the other does. ``seen`` is [option, sum and count,
    lanes].
    """
    a, b = _or_mean(seen, 0, a), _or_mean(seen, 1, b)
    a = where(a == a, a, where(b == b, b, 0.0))
    return a, where(b == b, b, a)


@inlined
def _or_mean(seen: np.ndarray, option: int, payoff: Lanes) -> Lanes:
    store(seen, load(seen, option, 0) + where(payoff == payoff, payoff, 0.0), option, 0)
    store(seen, load(seen, option, 1) + where(payoff == payoff, filled(seen, 1.0), 0.0), option, 1)
    return where(payoff == payoff, payoff, load(seen, option, 0) / load(seen, option, 1))


@inlined
def advantage(sample_mean: Any, mean_difference: Any, w: Any) -> Any:
    """A's value less B's, from differences in payoff. Within the mind's tolerance of 0, it is a tie."""
    return (1.0 - w) * sample_mean + w * mean_difference


@inlined
def chance(epsilon: Any, explore: Lanes, inert: Lanes, repeat: Lanes, exploit: Lanes) -> Lanes:
    """The probability of an option, from its probability when exploring, repeating and exploiting."""
    return epsilon * explore + (1.0 - epsilon) * (inert * repeat + (1.0 - inert) * exploit)
