"""A Metropolis jump for each person, on the population's scale instead of their own.

With complexity, a person's likelihood is a knife edge where their scale is large and a plateau where it is
small. No one quadratic suits both: steps crawl over the plateau, and on the edge they spoil trajectories.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Panel, State, Work
from choosery.kernels.bayes.likelihood import log_likelihood, set_latent
from choosery.kernels.bayes.standardise import set_centre, set_population
from choosery.kernels.bayes.trajectory import draw_momenta
from choosery.kernels.compile import inlined
from choosery.kernels.lanes import load, store, where

_SHORTEST = 0.1


@inlined
def jump_people(panel: Panel, state: State, work: Work, rng: np.random.Generator) -> None:
    """Each proposal keeps the population's normal, so the likelihood alone decides."""
    block, both, fit = work.block, work.pair.deviation, work.pair.density
    set_population(state.mean, state.root, block)
    # A trajectory's normal and exponential draws are just what a jump needs.
    draw_momenta(work.algebra.momentum, work.momentum, work.slack, rng)
    for b in range(len(panel.weight)):
        length = _SHORTEST ** rng.random()
        for a in range(len(panel.random)):
            fresh, old = load(work.momentum, b, a), load(state.deviation, b, a)
            for k in range(a):
                fresh -= load(block.root, a, k) * load(block.spare, k)
            store(block.spare, fresh / load(block.root, a, a), a)
            store(both, old, 0, a)
            store(both, math.sqrt(1.0 - length * length) * old + length * load(block.spare, a), 1, a)
        set_centre(panel.explanatory[b], block)
        for end in range(2):
            set_latent(block.centre, both[end], panel.random, work.task.gamma)
            store(fit, log_likelihood(panel, b, work.task, None), end)
        accepted = load(fit, 0) - load(fit, 1) < load(work.slack, b)
        for a in range(len(panel.random)):
            store(state.deviation, where(accepted, load(both, 1, a), load(both, 0, a)), b, a)
