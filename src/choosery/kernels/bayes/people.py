"""Each person's own Hamiltonian move, given the population.

In standard form the normal part of the posterior is a rotation of position and momentum, which is done
exactly. Only the remainder is integrated, so two leaps can reach an independent draw.
"""

import numpy as np

from choosery.kernels.bayes.arrays import Panel, People, State, Tuning, Work
from choosery.kernels.bayes.likelihood import log_likelihood, set_latent
from choosery.kernels.bayes.standardise import approximate, from_standard, population_term, to_standard
from choosery.kernels.compile import inlined
from choosery.kernels.lane_math import exp
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store, where

_TARGET_ACCEPTANCE = 0.7
# Steps are tangents of half the angle turned. A whole move turns at most a little over a quarter.
_LONGEST_MOVE = 1.0
_SHORTEST_STEP = 1e-3


@inlined
def move_people(
    panel: Panel, tuning: Tuning, state: State, work: Work, rng: np.random.Generator, rate: float
) -> None:
    """Move everybody and leave them in ``work.standard``. Steps adapt at ``rate``."""
    block, now, proposed = work.block, state.people, work.proposed
    position, chance = work.position, work.chance
    jitter = 1.0 - 0.8 * rng.random() ** 3
    for b in range(len(panel.weight)):
        momentum = work.momentum[b]
        approximate(panel, tuning, b, block)
        to_standard(block, now.deviation[b], work.standard[b])
        for a in range(len(position)):
            store(position, load(work.standard, b, a), a)
        draw_momentum(rng, momentum)
        step = jitter * load(state.person_steps, b)
        before = kinetic(momentum) - load(now.log_likelihood, b)
        before -= population_term(block, panel.random, now.deviation[b], now.score[b])
        potential = before
        for _ in range(tuning.person_leaps):
            kick(block.slope, position, step, momentum)
            rotate(step, position, momentum)
            from_standard(block, position, proposed.deviation[b])
            set_latent(block.centre, proposed.deviation[b], panel.random, work.task.gamma)
            store(proposed.log_likelihood, log_likelihood(panel, b, work.task, proposed.score[b]), b)
            potential = -population_term(block, panel.random, proposed.deviation[b], proposed.score[b])
            kick(block.slope, position, step, momentum)
        odds = exp(before - kinetic(momentum) - potential + load(proposed.log_likelihood, b))
        for lane in range(WIDTH):
            chance[0, lane] = rng.random()
        accepted = load(chance, 0) < odds
        take_block(accepted, proposed, b, now)
        _take(accepted, position, work.standard[b])
        if rate:
            miss = where(odds > 0, min(odds, 1.0), 0.0) - _TARGET_ACCEPTANCE
            step = max(load(state.person_steps, b) * exp(rate * miss), _SHORTEST_STEP)
            store(state.person_steps, min(step, _LONGEST_MOVE / tuning.person_leaps), b)


@inlined
def take_block(accepted: Lanes, proposed: People, b: int, now: People) -> None:
    _take(accepted, proposed.deviation[b], now.deviation[b])
    _take(accepted, proposed.score[b], now.score[b])
    kept = where(accepted, load(proposed.log_likelihood, b), load(now.log_likelihood, b))
    store(now.log_likelihood, kept, b)


@inlined
def _take(accepted: Lanes, proposed: np.ndarray, now: np.ndarray) -> None:
    for a in range(len(now)):
        store(now, where(accepted, load(proposed, a), load(now, a)), a)


@inlined
def draw_momentum(rng: np.random.Generator, momentum: np.ndarray) -> None:
    for a in range(len(momentum)):
        for lane in range(WIDTH):
            momentum[a, lane] = rng.standard_normal()


@inlined
def kinetic(momentum: np.ndarray) -> Lanes:
    squares = filled(momentum, 0.0)
    for a in range(len(momentum)):
        squares += load(momentum, a) * load(momentum, a)
    return 0.5 * squares


@inlined
def kick(slope: np.ndarray, position: np.ndarray, step: Lanes, momentum: np.ndarray) -> None:
    for a in range(len(momentum)):
        store(momentum, load(momentum, a) + step * (load(slope, a) + load(position, a)), a)


@inlined
def rotate(step: Lanes, position: np.ndarray, momentum: np.ndarray) -> None:
    sine = 2.0 * step / (1.0 + step * step)
    cosine = 1.0 - step * sine
    for a in range(len(momentum)):
        u, p = load(position, a), load(momentum, a)
        store(position, cosine * u + sine * p, a)
        store(momentum, cosine * p - sine * u, a)
