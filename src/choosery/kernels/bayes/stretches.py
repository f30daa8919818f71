"""Metropolis moves that multiply tastes by one factor, in the population and in every person at once.

Where a person's answers are separable, their posterior grows with the population. A trajectory carries them
by a quadratic of one fixed size, which holds them back, so the overall size would be the slowest to mix.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Panel, Prior, State, Tuning, Work
from choosery.kernels.bayes.likelihood import log_likelihood, set_latent
from choosery.kernels.bayes.matrices import copy
from choosery.kernels.bayes.shared_scale import log_density
from choosery.kernels.bayes.standardise import set_centre
from choosery.kernels.compile import inlined, subroutine
from choosery.kernels.lanes import load, store, total

_TARGET_ACCEPTANCE = 0.44


@inlined
def stretch(
    panel: Panel,
    prior: Prior,
    tuning: Tuning,
    state: State,
    work: Work,
    rng: np.random.Generator,
    rate: float,
) -> None:
    """Each direction's step adapts at ``rate``."""
    algebra, tries = work.algebra, tuning.stretch_tries
    for d in range(len(state.stretch_steps) * (tries > 0)):
        powers, now, density = panel.stretch_powers[d], 0.0, -np.inf
        for n in range(tries + 1):
            proposed = now + (n > 0) * state.stretch_steps[d] * rng.standard_normal()
            there = _log_target(panel, prior, state, powers, proposed, work)
            accepted = there - density > -rng.standard_exponential()
            if accepted:
                now, density = proposed, there
            if n:
                state.stretch_steps[d] *= math.exp(rate * (accepted - _TARGET_ACCEPTANCE) / tries)
        _place(panel, state, powers, now, work)
        copy(algebra.mean, state.mean)
        copy(algebra.root, state.root)
        for b in range(len(panel.weight)):
            for a in range(len(panel.random)):
                factor = _factor(panel, powers, now, panel.random[a])
                store(state.deviation, load(state.deviation, b, a) * factor, b, a)


@subroutine
def _log_target(
    panel: Panel, prior: Prior, state: State, powers: np.ndarray, distance: float, work: Work
) -> float:
    """With the Jacobian. The people's cancels the change in their normal density."""
    algebra, block, deviation = work.algebra, work.block, work.pair.deviation[0]
    density = _place(panel, state, powers, distance, work)
    density += log_density(panel, prior.shared, algebra.mean, algebra.root, algebra.slopes)
    copy(algebra.mean, block.mean)
    for a in range(len(panel.random)):
        store(block.spare, _factor(panel, powers, distance, panel.random[a]), a)
    for b in range(len(panel.weight)):
        for a in range(len(panel.random)):
            store(deviation, load(state.deviation, b, a) * load(block.spare, a), a)
        set_centre(panel.explanatory[b], block)
        set_latent(block.centre, deviation, panel.random, work.task.gamma)
        density += total(load(panel.weight, b) * log_likelihood(panel, b, work.task, None))
    return density


@subroutine
def _place(panel: Panel, state: State, powers: np.ndarray, distance: float, work: Work) -> float:
    """Write the moved population to ``work.algebra``, and return the log Jacobian of its free means."""
    mean, root, jacobian = work.algebra.mean, work.algebra.root, 0.0
    copy(state.mean, mean)
    copy(state.root, root)
    for k in range(len(powers)):
        if panel.transform.signs[k]:
            mean[0, k] += powers[k] * distance
        else:
            jacobian += powers[k] * distance * (not panel.held[k])
            for e in range(len(mean)):
                mean[e, k] *= _factor(panel, powers, distance, k)
    for a in range(len(root)):
        factor = _factor(panel, powers, distance, panel.random[a])
        jacobian += (len(mean) - 1) * math.log(factor) * (not panel.held[panel.random[a]])
        for k in range(a, len(root)):
            root[k, a] /= factor
    return jacobian


@inlined
def _factor(panel: Panel, powers: np.ndarray, distance: float, k: int) -> float:
    """On a latent value. A logarithm slides instead."""
    return math.exp(powers[k] * distance) if panel.scalable[k] else 1.0
