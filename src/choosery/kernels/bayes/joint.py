"""One Hamiltonian move of everything at once: the population, and every person in standard form.

Moves that hold people still while the population moves, or the reverse, diffuse along the directions
that the answers say little about. Here momentum carries both along them.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Algebra, Panel, Prior, State, Tuning, Work
from choosery.kernels.bayes.carried import carry_people
from choosery.kernels.bayes.matrices import copy, row_product
from choosery.kernels.bayes.people import draw_momentum, kick, kinetic, rotate, take_block
from choosery.kernels.bayes.population import drift, set_force
from choosery.kernels.bayes.standardise import set_population
from choosery.kernels.compile import inlined
from choosery.kernels.lanes import filled, load, total


@inlined
def move_jointly(
    panel: Panel, prior: Prior, tuning: Tuning, state: State, work: Work, rng: np.random.Generator
) -> float:
    """Move, and return the chance that the move had. People must be in ``work.standard``."""
    algebra, usual = work.algebra, state.joint_step[0]
    step = usual * (1.0 - 0.6 * rng.random() ** 3)
    leaps = math.ceil(min(tuning.duration / usual, tuning.most_leaps) * (0.5 + rng.random()))
    copy(state.mean, algebra.mean)
    copy(state.root, algebra.root)
    for d in range(algebra.momentum.shape[1]):
        algebra.momentum[0, d] = rng.standard_normal()
    for b in range(len(panel.weight)):
        draw_momentum(rng, work.momentum[b])
    gain = _kinetic(panel, work)
    for leap in range(leaps + 1):
        if leap:
            gain += drift(panel, prior, tuning, step, algebra)
            set_population(algebra.mean, algebra.root, work.block)
        density = carry_people(panel, tuning, work, work.proposed if leap else state.people, leap > 0)
        density += set_force(panel, prior, tuning, work)
        if not math.isfinite(gain + density):
            return 0.0
        if leap == 0:
            gain -= density
        elif leap == leaps:
            gain += density
        share = 1.0 if 0 < leap < leaps else 0.5
        _kick_population(tuning, share * step, algebra)
        _leap_people(tuning, work, share * step, step if leap < leaps else 0.0)
    gain -= _kinetic(panel, work)
    if gain > -rng.standard_exponential():
        copy(algebra.mean, state.mean)
        copy(algebra.root, state.root)
        for b in range(len(panel.weight)):
            take_block(filled(panel.weight, 1.0) > 0, work.proposed, b, state.people)
    return math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0


@inlined
def _kick_population(tuning: Tuning, step: float, algebra: Algebra) -> None:
    for i in range(len(tuning.impulse)):
        push = step * algebra.force[0, i]
        for d in range(tuning.impulse.shape[1]):
            algebra.momentum[0, d] += push * tuning.impulse[i, d]


@inlined
def _leap_people(tuning: Tuning, work: Work, push: float, turn: float) -> None:
    for b in range(len(work.standard)):
        pace = load(tuning.pace, b)
        kick(work.slopes[b], work.standard[b], push * pace, work.momentum[b])
        rotate(turn / 2 * pace, work.standard[b], work.momentum[b])


@inlined
def _kinetic(panel: Panel, work: Work) -> float:
    energy = row_product(work.algebra.momentum, 0, work.algebra.momentum, 0) / 2
    for b in range(len(panel.weight)):
        energy += total(load(panel.weight, b) * kinetic(work.momentum[b]))
    return energy
