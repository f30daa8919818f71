"""The sweeps of I-SAW's chain, whose likelihood jumps in μ and w and is flat past each bound."""

import math

import numpy as np

from choosery.kernels.compile import helper, inlined, kernel
from choosery.kernels.learning.chain import (
    ABOUT_BOUND,
    CARRIED,
    COLLAPSED,
    EFFECT,
    SHIFT,
    STRETCH,
    Chain,
    Layout,
    accept,
    copy_people,
    score,
)
from choosery.kernels.learning.collapsed import WHOLE_CELLS, log_marginal, node, offset_of, redraw
from choosery.kernels.learning.hierarchy import (
    is_worth_carrying,
    move_people,
    move_population,
    move_together,
    propose_population,
    record,
    settle,
    start,
)
from choosery.kernels.learning.model import MU, W
from choosery.kernels.learning.panel import LATENT_RANGE, TrialPanel
from choosery.kernels.learning.population import conditional_mean, copy, invert

_PERSON_ROUNDS, _POPULATION_ROUNDS, _CARRIED_ROUNDS, _COLLAPSED_ROUNDS = 2, 6, 3, 4
_VAGUE_STEP = 0.85
_W_CUTS = LATENT_RANGE * np.linspace(-0.5, 0.5, 7)


@kernel
def advance(
    panel: TrialPanel,
    layout: Layout,
    chain: Chain,
    rng: np.random.Generator,
    tuning: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Make one sweep for each entry of ``tuning``, the rate at which step sizes adapt (0 after warm-up)."""
    size, steps, mu_latent = len(chain.population.covariance), chain.population_steps, layout.alone[MU]
    precision, moved = np.empty((size, size)), np.empty(_PERSON_ROUNDS * (size - (mu_latent >= 0)), np.int64)
    for move in range(len(moved)):
        moved[move] = move % (len(moved) // _PERSON_ROUNDS)
        moved[move] += 0 <= mu_latent <= moved[move]
    start(panel, layout, chain)
    for sweep in range(len(tuning)):
        rate = tuning[sweep]
        move_people(panel, layout, chain, moved, rng, rate)
        move_population(layout, chain, _POPULATION_ROUNDS, rng, rate)
        for latent in range(len(chain.population.mean)):
            if latent == mu_latent or (latent == layout.alone[W] and _is_vague(chain, latent)):
                _move_collapsed(panel, layout, chain, latent, rng, rate)
            shifted = False
            for kind in range(EFFECT, EFFECT + len(layout.shifted)):
                if layout.shifted[kind - EFFECT, latent]:
                    shifted = True
                    move_together(
                        panel, layout, chain, latent, kind, steps[CARRIED, kind, latent], 0.0, rng, rate
                    )
            if latent == mu_latent:
                continue
            for move in range(3 * _CARRIED_ROUNDS if latent < size else 1):
                kind, step, pivot = (SHIFT, STRETCH, ABOUT_BOUND)[move % 3], 0.0, 0.0
                if kind == ABOUT_BOUND:
                    # Effects are not stretched, so they would take people across the bound.
                    pivot, step = (0.0, 0.0) if shifted else _crowded_bound(chain.people.latents, latent)
                elif (
                    latent >= size
                    or (rate > 0 and move < 2)
                    or is_worth_carrying(chain, kind, latent, precision)
                ):
                    step = steps[CARRIED, kind, latent]
                if step > 0:
                    move_together(panel, layout, chain, latent, kind, step, pivot, rng, rate)
        record(chain.population, draws, sweep)


@inlined
def _is_vague(chain: Chain, latent: int) -> bool:
    """Whether people's tuned steps are nearly draws from the prior. Only then is summing out worth it."""
    total = 0.0
    for person in range(len(chain.person_steps)):
        total += chain.person_steps[person, latent]
    return total > _VAGUE_STEP * len(chain.person_steps)


@inlined
def _crowded_bound(latents: np.ndarray, latent: int) -> tuple[float, float]:
    """A bound at which most people are censored, and a step for stretching about it; or no step.

    Trials say nothing of how far past a bound people lie, and this stretch takes nobody across it.
    """
    for bound in -LATENT_RANGE / 2, LATENT_RANGE / 2:
        others = 0
        for person in range(len(latents)):
            others += latents[person, latent] / bound < 1.0
        if 2 * others < len(latents):
            return bound, 1.0 / math.sqrt(1.0 + others)
    return 0.0, 0.0


@helper
def _move_collapsed(
    panel: TrialPanel, layout: Layout, chain: Chain, latent: int, rng: np.random.Generator, tuning: float
) -> None:
    """Move μ's or w's part of the population with everybody's own summed out, then draw those afresh."""
    whole, latents, new = latent == layout.alone[MU], chain.people.latents, chain.new_people
    cuts, people, size = (
        panel.mu_cuts if whole else _W_CUTS.copy(),
        len(latents),
        len(chain.population.covariance),
    )
    odds, offsets, masses = np.empty((people, len(cuts) + 1)), np.empty(people), np.empty(len(cuts) + 1)
    fits = np.empty(odds.shape)
    for person in range(people):
        offsets[person] = WHOLE_CELLS if whole else offset_of(latents[person, latent], cuts, rng)
    copy(latents, new.latents)
    for part in range(len(layout.parts) - 1):
        some = range(layout.parts[part], layout.parts[part + 1])
        for cell in range(len(masses)):
            for person in some:
                new.latents[person, latent] = node(cuts, cell, offsets[person])
            score(panel, layout, chain.people, new, part)
            for person in some:
                fits[person, cell] = new.fits[person]
    for person in range(people):
        largest = -1e300
        for cell in range(len(masses)):
            largest = max(largest, fits[person, cell])
        for cell in range(len(masses)):
            odds[person, cell] = math.exp(fits[person, cell] - largest)
    population, steps = chain.new_population, chain.population_steps[COLLAPSED]
    precision, mixture = np.empty((size, size)), np.empty(size)
    invert(population.covariance, precision)
    now = log_marginal(latents, latent, population, precision, cuts, offsets, odds, masses)
    for move in range(2 * _COLLAPSED_ROUNDS):
        kind = STRETCH if move % 2 else SHIFT
        change = propose_population(layout, chain, latent, kind, steps[kind, latent], 0.0, rng, mixture)
        invert(population.covariance, precision)
        proposed = log_marginal(latents, latent, population, precision, cuts, offsets, odds, masses)
        accepted = accept(change + proposed - now, rng.random())
        now = proposed if accepted else now
        settle(chain, accepted, False)
        steps[kind, latent] *= 1.0 + tuning * (accepted - 0.3) / 2
    invert(population.covariance, precision)
    for person in range(people):
        centre = conditional_mean(latents, person, latent, population, precision)
        scale = math.sqrt(precision[latent, latent])
        value, cell = redraw(centre, scale, cuts, offsets[person], odds, person, masses, rng)
        new.latents[person, latent], new.fits[person] = value, fits[person, cell]
        for own in range(layout.cell_edges[person], layout.cell_edges[person + 1]):
            new.values[own, MU if whole else W] = value
    copy_people(layout, new, chain.people, 0, people)
