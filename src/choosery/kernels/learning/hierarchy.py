"""Markov chain for people's traits and their population, which is normal on a latent scale.

The first latents differ between people; any further ones are shared by everybody. A trait's share of its
bounds rises with ±latent, so that several traits can follow one latent.
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import helper, inlined, kernel
from choosery.kernels.learning.collapsed import WHOLE_CELLS, log_marginal, node, offset_of, redraw
from choosery.kernels.learning.model import MOST_MU
from choosery.kernels.learning.panel import Layout, TrialPanel, alike, log_likelihood
from choosery.kernels.learning.population import (
    LATENT_RANGE,
    conditional_mean,
    copy,
    invert,
    log_density,
    log_prior,
    propose,
    propose_about,
    trait_share,
)

_PERSON_ROUNDS, _POPULATION_ROUNDS, _CARRIED_ROUNDS, _COLLAPSED_ROUNDS = 2, 12, 3, 4
_LEAPS, _VAGUE_STEP = 0.25, 0.85
_HELD, _CARRIED, _COLLAPSED = range(3)
_SHIFT, _STRETCH, _ABOUT_BOUND = range(3)


class Chain(NamedTuple):
    latents: np.ndarray
    """[person, latent]."""
    shares: np.ndarray
    fits: np.ndarray
    """Each person's log-likelihood."""
    mean: np.ndarray
    covariance: np.ndarray
    """Of the latents that differ between people."""
    person_steps: np.ndarray
    """[person, latent]."""
    population_steps: np.ndarray
    """[people held, carried along or summed out, shifting or stretching, latent]."""


@kernel
def advance(
    panel: TrialPanel,
    layout: Layout,
    chain: Chain,
    rng: np.random.Generator,
    tuning: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
) -> None:
    """Make one sweep for each entry of ``tuning``, the rate at which step sizes adapt (0 after warm-up)."""
    people, latents = chain.latents.shape
    size, steps, weights = len(chain.covariance), chain.population_steps, np.empty(MOST_MU + 1, np.float32)
    for person in range(people):
        for latent in range(latents):
            _follow(layout, chain.shares, person, latent, chain.latents[person, latent])
        chain.fits[person] = log_likelihood(panel, layout, chain.shares, person, weights)
    precision, shares = chain.covariance.copy(), chain.shares.copy()
    for sweep in range(len(tuning)):
        _move_people(panel, layout, chain, precision, shares, weights, rng, tuning[sweep])
        _move_population(layout, chain, rng, tuning[sweep])
        for latent in range(latents):
            if latent == layout.mu_latent or (latent == layout.w_latent and _is_vague(chain, latent)):
                _move_collapsed(panel, layout, chain, latent, weights, rng, tuning[sweep])
            if latent == layout.mu_latent:
                continue
            for move in range(3 * _CARRIED_ROUNDS if latent < size else 1):
                kind, step, pivot = move % 3, 0.0, 0.0
                if kind == _ABOUT_BOUND:
                    pivot, step = _crowded_bound(chain.latents, latent)
                elif latent >= size or (tuning[sweep] > 0 and move < 2):
                    step = steps[_CARRIED, kind, latent]
                else:
                    # Carrying people along costs a pass over the data, so it must allow the longer steps.
                    invert(chain.covariance, precision)
                    if steps[_CARRIED, kind, latent] > _held_step(chain, precision, kind, latent):
                        step = steps[_CARRIED, kind, latent]
                if step > 0:
                    accepted = _move_together(panel, layout, chain, latent, kind, step, pivot, weights, rng)
                    if kind != _ABOUT_BOUND:
                        steps[_CARRIED, kind, latent] *= 1.0 + tuning[sweep] * (accepted - 0.3)
        copy(chain.mean, means[sweep])
        copy(chain.covariance, covariances[sweep])


@inlined
def _is_vague(chain: Chain, latent: int) -> bool:
    """Whether people's tuned steps are nearly draws from the prior. Only then is summing out worth it."""
    total = 0.0
    for person in range(len(chain.latents)):
        total += chain.person_steps[person, latent]
    return total > _VAGUE_STEP * len(chain.latents)


@inlined
def _held_step(chain: Chain, precision: np.ndarray, kind: int, latent: int) -> float:
    """Shifts are in units of the latent's conditional SD, which they leave as it is."""
    step = chain.population_steps[_HELD, kind, latent]
    return step / math.sqrt(precision[latent, latent]) if kind == _SHIFT else step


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


@inlined
def _follow(layout: Layout, shares: np.ndarray, person: int, latent: int, value: float) -> None:
    for trait in range(shares.shape[1]):
        if layout.signs[latent, trait] != 0:
            shares[person, trait] = trait_share(trait, layout.signs[latent, trait] * value)


@inlined
def _refit(
    panel: TrialPanel, layout: Layout, chain: Chain, shares: np.ndarray, person: int, weights: np.ndarray
) -> float:
    if alike(panel, layout, shares, chain.shares, person):
        return chain.fits[person]
    return log_likelihood(panel, layout, shares, person, weights)


@inlined
def _move_people(
    panel: TrialPanel,
    layout: Layout,
    chain: Chain,
    precision: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    tuning: float,
) -> None:
    """Propose each latent so as to keep its conditional prior; the likelihood alone then decides."""
    size, latents, steps = len(chain.covariance), chain.latents, chain.person_steps
    copy(chain.shares, shares)
    invert(chain.covariance, precision)
    for person in range(len(latents)):
        for move in range(_PERSON_ROUNDS * size):
            latent = move % size
            if latent == layout.mu_latent:
                continue
            # The likelihood has many peaks in w, and only a long step gets from one to another.
            leap = rng.random() < _LEAPS
            step = rng.random() if leap else steps[person, latent]
            centre = conditional_mean(latents, person, latent, chain.mean, precision)
            noise = step * rng.standard_normal() / math.sqrt(precision[latent, latent])
            proposed = centre + math.sqrt(1.0 - step * step) * (latents[person, latent] - centre) + noise
            _follow(layout, shares, person, latent, proposed)
            fit = _refit(panel, layout, chain, shares, person, weights)
            accepted = _accept(fit - chain.fits[person], rng.random())
            if accepted:
                latents[person, latent], chain.fits[person] = proposed, fit
            for trait in range(shares.shape[1]):
                kept = shares[person, trait] if accepted else chain.shares[person, trait]
                shares[person, trait] = chain.shares[person, trait] = kept
            if not leap:
                steps[person, latent] = min(step * (1.0 + tuning * (accepted - 0.4)), 1.0)


@helper
def _move_population(layout: Layout, chain: Chain, rng: np.random.Generator, tuning: float) -> None:
    """Move the population while people stay put, which mixes well for traits that the trials reveal."""
    people, size = len(chain.latents), len(chain.covariance)
    centre, moments = np.zeros(size), np.zeros((size, size))
    for person in range(people):
        for row in range(size):
            centre[row] += chain.latents[person, row] / people
            for column in range(size):
                moments[row, column] += chain.latents[person, row] * chain.latents[person, column] / people
    mean, covariance, precision = chain.mean.copy(), chain.covariance.copy(), np.empty((size, size))
    mixture, steps = np.empty(size), chain.population_steps[_HELD]
    now = log_density(mean, covariance, precision, centre, moments, people)
    for move in range(_POPULATION_ROUNDS * size * 2):
        latent, kind = move % size, move // size % 2
        invert(covariance, precision)
        step = _held_step(chain, precision, kind, latent)
        jacobian = propose(mean, covariance, latent, kind == _STRETCH, layout.correlated, step, rng, mixture)
        proposed = log_density(mean, covariance, precision, centre, moments, people)
        accepted = _accept(proposed - now + jacobian, rng.random())
        now = proposed if accepted else now
        _settle(chain, mean, covariance, accepted)
        steps[kind, latent] *= 1.0 + tuning * (accepted - 0.3) / 4


@helper
def _move_together(
    panel: TrialPanel,
    layout: Layout,
    chain: Chain,
    latent: int,
    kind: int,
    step: float,
    pivot: float,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> bool:
    """Move the population and carry everybody along, which mixes well for traits that the trials hide."""
    people, size = len(chain.latents), len(chain.covariance)
    mean, covariance, precision = chain.mean.copy(), chain.covariance.copy(), np.empty((size, size))
    mixture, values, fits, shares = np.empty(size), np.empty(people), np.empty(people), chain.shares.copy()
    change = -log_prior(mean, covariance, invert(covariance, precision))
    if kind == _ABOUT_BOUND:
        change += propose_about(mean, covariance, latent, pivot, step * rng.standard_normal(), mixture)
    else:
        change += propose(mean, covariance, latent, kind == _STRETCH, layout.correlated, step, rng, mixture)
    change += log_prior(mean, covariance, invert(covariance, precision))
    for person in range(people):
        values[person] = mean[latent]
        for other in range(size):
            values[person] += mixture[other] * (chain.latents[person, other] - chain.mean[other])
        _follow(layout, shares, person, latent, values[person])
    change += _refit_all(panel, layout, chain, shares, weights, fits)
    accepted = _accept(change, rng.random())
    if accepted:
        for person in range(people):
            chain.latents[person, latent], chain.fits[person] = values[person], fits[person]
        copy(shares, chain.shares)
    _settle(chain, mean, covariance, accepted)
    return accepted


@helper
def _move_collapsed(
    panel: TrialPanel,
    layout: Layout,
    chain: Chain,
    latent: int,
    weights: np.ndarray,
    rng: np.random.Generator,
    tuning: float,
) -> None:
    """Move μ's or w's part of the population with everybody's own summed out, then draw those afresh."""
    cuts, people = layout.mu_cuts if latent == layout.mu_latent else layout.w_cuts, len(chain.latents)
    fits, odds = np.empty((len(cuts) + 1, people)), np.empty((people, len(cuts) + 1))
    shares, offsets, masses = chain.shares.copy(), np.empty(people), np.empty(len(cuts) + 1)
    for person in range(people):
        whole = latent == layout.mu_latent
        offsets[person] = WHOLE_CELLS if whole else offset_of(chain.latents[person, latent], cuts, rng)
    for cell in range(len(fits)):
        for person in range(people):
            _follow(layout, shares, person, latent, node(cuts, cell, offsets[person]))
        _refit_all(panel, layout, chain, shares, weights, fits[cell])
    for person in range(people):
        largest = -1e300
        for cell in range(len(fits)):
            largest = max(largest, fits[cell, person])
        for cell in range(len(fits)):
            odds[person, cell] = math.exp(fits[cell, person] - largest)
    mean, covariance, precision = chain.mean.copy(), chain.covariance.copy(), chain.covariance.copy()
    mixture, steps = np.empty(len(covariance)), chain.population_steps[_COLLAPSED]
    now = log_prior(mean, covariance, invert(covariance, precision))
    now += log_marginal(chain.latents, latent, mean, precision, cuts, offsets, odds, masses)
    for move in range(2 * _COLLAPSED_ROUNDS):
        kind = move % 2
        jacobian = propose(
            mean, covariance, latent, kind == _STRETCH, layout.correlated, steps[kind, latent], rng, mixture
        )
        proposed = log_prior(mean, covariance, invert(covariance, precision))
        proposed += log_marginal(chain.latents, latent, mean, precision, cuts, offsets, odds, masses)
        accepted = _accept(proposed - now + jacobian, rng.random())
        now = proposed if accepted else now
        _settle(chain, mean, covariance, accepted)
        steps[kind, latent] *= 1.0 + tuning * (accepted - 0.3) / 2
    invert(covariance, precision)
    for person in range(people):
        centre = conditional_mean(chain.latents, person, latent, mean, precision)
        scale = math.sqrt(precision[latent, latent])
        value, cell = redraw(centre, scale, cuts, offsets[person], odds, person, masses, rng)
        chain.latents[person, latent], chain.fits[person] = value, fits[cell, person]
        _follow(layout, chain.shares, person, latent, value)


@inlined
def _settle(chain: Chain, mean: np.ndarray, covariance: np.ndarray, accepted: bool) -> None:
    """Make the chain's population and the proposed one the same again."""
    if accepted:
        copy(mean, chain.mean)
        copy(covariance, chain.covariance)
    else:
        copy(chain.mean, mean)
        copy(chain.covariance, covariance)


@inlined
def _refit_all(
    panel: TrialPanel, layout: Layout, chain: Chain, shares: np.ndarray, weights: np.ndarray, fits: np.ndarray
) -> float:
    change = 0.0
    for person in range(len(fits)):
        fits[person] = _refit(panel, layout, chain, shares, person, weights)
        change += fits[person] - chain.fits[person]
    return change


@inlined
def _accept(log_ratio: float, uniform_draw: float) -> bool:
    return log_ratio >= 0 or uniform_draw < math.exp(log_ratio)
