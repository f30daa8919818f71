"""One visit to everybody, at one point of the population's trajectory.

Each person is first *carried*: with u held, they go where their own posterior has gone, so those whose
answers say little follow the population and those whose answers say much stay. Then they make a step of
their own. Its normal part is an exact rotation of position and momentum, and its error in energy is paid
from their own *slack*; a person who cannot pay stays and turns back. So nobody, however steep their
likelihood, can spoil the move for the others.
"""

import numpy as np

from choosery.kernels.bayes.arrays import LeapfrogStep, Pair, Panel, State, Tuning, Work
from choosery.kernels.bayes.forces import add_forces, clear
from choosery.kernels.bayes.likelihood import log_likelihood, set_latent
from choosery.kernels.bayes.standardise import approximate, from_standard, population_term, to_standard
from choosery.kernels.compile import inlined
from choosery.kernels.information import log_determinant
from choosery.kernels.lane_math import exp
from choosery.kernels.lanes import Lanes, load, store, total, where

_TARGET_ACCEPTANCE = 0.93
_SHORTEST_STEP, _LONGEST_STEP = 1e-3, 0.35


@inlined
def visit_people(
    panel: Panel, tuning: Tuning, state: State, work: Work, leapfrog: LeapfrogStep
) -> tuple[float, float]:
    """The people's part of the log target before their steps and after. Its slopes go to ``work.forces``."""
    block, pair = work.block, work.pair
    clear(work.forces.mean)
    clear(work.forces.precision)
    arrival, departure = 0.0, 0.0
    for b in range(len(panel.weight)):
        approximate(panel, tuning, b, block)
        if leapfrog.before == 0:
            to_standard(block, state.deviation[b], work.standard[b])
        step, weight = leapfrog.jitter * load(state.person_steps, b), load(panel.weight, b)
        error = _propose(panel, b, step, work)
        accepted = error < load(work.slack, b)
        store(work.slack, load(work.slack, b) - where(accepted, error, 0.0), b)
        _settle(accepted, b, work)
        volume = 0.5 * log_determinant(block.factor, len(panel.random))
        arrival += total(weight * (load(pair.density, 0) - volume))
        departure += total(weight * (load(pair.density, 1) - volume))
        add_forces(panel, tuning, b, leapfrog, work)
        if leapfrog.rate:
            probability = where(error < np.inf, exp(-max(error, 0.0)), 0.0)
            step = load(state.person_steps, b) * exp(leapfrog.rate * (probability - _TARGET_ACCEPTANCE))
            store(state.person_steps, min(max(step, _SHORTEST_STEP), _LONGEST_STEP), b)
    return arrival, departure


@inlined
def _propose(panel: Panel, b: int, step: Lanes, work: Work) -> Lanes:
    """Fill the pair with where block b is and where it would step to. Return the gain in energy.

    ``step`` is the tangent of half the angle turned.
    """
    block, pair = work.block, work.pair
    for a in range(len(panel.random)):
        store(pair.position, load(work.standard, b, a), 0, a)
        store(pair.momentum, load(work.momentum, b, a), a)
    for end in range(2):
        position, deviation, score, slope = (
            pair.position[end],
            pair.deviation[end],
            pair.score[end],
            pair.slope[end],
        )
        if end:
            rotate(step, pair)
        from_standard(block, position, deviation)
        set_latent(block.centre, deviation, panel.random, work.task.gamma)
        density = log_likelihood(panel, b, work.task, score)
        store(pair.density, density + population_term(block, panel.random, deviation, score, slope), end)
        for a in range(len(slope)):
            store(pair.momentum, load(pair.momentum, a) + step * (load(slope, a) + load(position, a)), a)
    error = load(pair.density, 0) - load(pair.density, 1)
    for a in range(len(panel.random)):
        new, old = load(pair.momentum, a), load(work.momentum, b, a)
        error += 0.5 * (new - old) * (new + old)
    return error


@inlined
def rotate(step: Lanes, pair: Pair) -> None:
    """Turn the first position and the momentum into the second position and the new momentum."""
    sine = 2.0 * step / (1.0 + step * step)
    cosine = 1.0 - step * sine
    for a in range(len(pair.momentum)):
        u, p = load(pair.position, 0, a), load(pair.momentum, a)
        store(pair.position, cosine * u + sine * p, 1, a)
        store(pair.momentum, cosine * p - sine * u, a)


@inlined
def _settle(accepted: Lanes, b: int, work: Work) -> None:
    """Make the second of the pair where each person ends up, and keep it."""
    pair = work.pair
    _choose(accepted, pair.position)
    _choose(accepted, pair.deviation)
    _choose(accepted, pair.score)
    _choose(accepted, pair.slope)
    store(pair.density, where(accepted, load(pair.density, 1), load(pair.density, 0)), 1)
    for a in range(len(pair.momentum)):
        store(work.momentum, where(accepted, load(pair.momentum, a), -load(work.momentum, b, a)), b, a)
        store(work.standard, load(pair.position, 1, a), b, a)
        store(work.deviation, load(pair.deviation, 1, a), b, a)


@inlined
def _choose(accepted: Lanes, both: np.ndarray) -> None:
    for a in range(both.shape[1]):
        store(both, where(accepted, load(both, 1, a), load(both, 0, a)), 1, a)
