"""The moves that every learner's chain makes: of people's latents, and of their normal population."""

import math

import numpy as np

from choosery.kernels.compile import helper, inlined, subroutine
from choosery.kernels.learning.chain import (
    ABOUT_BOUND,
    CARRIED,
    EFFECT,
    HELD,
    SHIFT,
    SHIFT_ALONG,
    STRETCH,
    STRETCH_ALONG,
    Chain,
    Layout,
    Population,
    accept,
    copy_people,
    score,
    score_all,
)
from choosery.kernels.learning.panel import TrialPanel
from choosery.kernels.learning.population import (
    conditional_mean,
    copy,
    invert,
    log_density,
    log_prior,
    propose,
    propose_about,
    propose_along,
)
from choosery.kernels.learning.steps import StepPanel

_EFFECT_ROUNDS = 4
_LEAPS = 0.25
Panel = TrialPanel | StepPanel


@subroutine
def start(panel: Panel, layout: Layout, chain: Chain) -> None:
    """Score a chain that is new."""
    people = len(chain.people.fits)
    if math.isnan(chain.people.fits[0]):
        copy_people(layout, chain.people, chain.new_people, 0, people)
        score_all(panel, layout, chain.people, chain.new_people)
        copy_people(layout, chain.new_people, chain.people, 0, people)


@helper
def move_people(
    panel: Panel, layout: Layout, chain: Chain, latents: np.ndarray, rng: np.random.Generator, tuning: float
) -> None:
    """Propose each of these latents in turn, so as to keep its conditional prior. The likelihood decides."""
    precision = np.empty(chain.population.covariance.shape)
    invert(chain.population.covariance, precision)
    _move_people(
        panel, layout, chain, latents, precision, np.empty(len(chain.people.fits), np.bool_), rng, tuning
    )


@subroutine
def _move_people(
    panel: Panel,
    layout: Layout,
    chain: Chain,
    latents: np.ndarray,
    precision: np.ndarray,
    leaps: np.ndarray,
    rng: np.random.Generator,
    tuning: float,
) -> None:
    now, new, steps = chain.people, chain.new_people, chain.person_steps
    for part in range(len(layout.parts) - 1):
        first, stop = layout.parts[part], layout.parts[part + 1]
        copy_people(layout, now, new, first, stop)
        for latent in latents:
            sd = 1.0 / math.sqrt(precision[latent, latent])
            for person in range(first, stop):
                # A likelihood may have many peaks, and only a long step gets from one to another.
                leaps[person] = rng.random() < _LEAPS
                step = rng.random() if leaps[person] else steps[person, latent]
                centre = conditional_mean(now.latents, person, latent, chain.population, precision)
                kept = math.sqrt(1.0 - step * step) * (now.latents[person, latent] - centre)
                new.latents[person, latent] = centre + kept + step * sd * rng.standard_normal()
            score(panel, layout, now, new, part)
            for person in range(first, stop):
                accepted = accept(new.fits[person] - now.fits[person], rng.random())
                if accepted:
                    copy_people(layout, new, now, person, person + 1)
                new.latents[person, latent] = now.latents[person, latent]
                if not leaps[person]:
                    steps[person, latent] = min(
                        steps[person, latent] * (1.0 + tuning * (accepted - 0.4)), 1.0
                    )


@helper
def move_population(
    layout: Layout, chain: Chain, rounds: int, rng: np.random.Generator, tuning: float
) -> None:
    """Move the population while people stay put, which mixes well for traits that the trials reveal."""
    people, size = len(chain.people.fits), len(chain.population.covariance)
    centre, moments, precision = np.empty(size), np.empty((size, size)), np.empty((size, size))
    if len(layout.shifted):
        _draw_effects(layout, chain, precision, rng)
    _fill_moments(chain.people.latents, chain.population.shifts, centre, moments)
    mean, covariance = chain.new_population.mean, chain.new_population.covariance
    mixture, steps = np.empty(size), chain.population_steps[HELD]
    now = log_density(mean, covariance, precision, centre, moments, people)
    for move in range(rounds * size * ABOUT_BOUND):
        latent, kind = move % size, move // size % ABOUT_BOUND
        invert(covariance, precision)
        step = _held_step(chain, precision, kind, latent)
        jacobian = _propose(mean, covariance, latent, kind, layout.correlated, step, rng, mixture)
        proposed = log_density(mean, covariance, precision, centre, moments, people)
        accepted = accept(proposed - now + jacobian, rng.random())
        now = proposed if accepted else now
        settle(chain, accepted, False)
        steps[kind, latent] *= 1.0 + tuning * (accepted - 0.3) / 4


@helper
def _propose(
    mean: np.ndarray,
    covariance: np.ndarray,
    latent: int,
    kind: int,
    correlated: bool,
    step: float,
    rng: np.random.Generator,
    mixture: np.ndarray,
) -> float:
    if kind < SHIFT_ALONG or not correlated:
        return propose(
            mean, covariance, latent, kind in (STRETCH, STRETCH_ALONG), correlated, step, rng, mixture
        )
    return propose_along(
        mean, covariance, latent, kind == STRETCH_ALONG, step * rng.standard_normal(), mixture
    )


@subroutine
def _fill_moments(latents: np.ndarray, shifts: np.ndarray, centre: np.ndarray, moments: np.ndarray) -> None:
    """The mean and second moments of people's own latents, less their covariates' effects."""
    for row in range(len(centre)):
        for column in range(row + 1):
            first = second = 0.0
            for person in range(len(latents)):
                own = latents[person, row] - shifts[person, row]
                first += own
                second += own * (latents[person, column] - shifts[person, column])
            centre[row] = first / len(latents)
            moments[row, column] = moments[column, row] = second / len(latents)


@helper
def _draw_effects(layout: Layout, chain: Chain, precision: np.ndarray, rng: np.random.Generator) -> None:
    """Each effect from its normal conditional. The prior is N(0, 1)."""
    now, new, x, size = chain.population, chain.new_population, layout.covariates, len(precision)
    invert(now.covariance, precision)
    squares, products = np.zeros((x.shape[1], x.shape[1])), np.zeros((x.shape[1], size))
    for person in range(len(x)):
        for column in range(x.shape[1]):
            for other in range(x.shape[1]):
                squares[column, other] += x[person, column] * x[person, other]
            for latent in range(size):
                residual = (
                    chain.people.latents[person, latent] - now.mean[latent] - now.shifts[person, latent]
                )
                products[column, latent] += x[person, column] * residual
    direction = np.empty(size)
    for move in range(_EFFECT_ROUNDS * x.shape[1] * size):
        column, latent, along = move // size % x.shape[1], move % size, move // (size * x.shape[1]) % 2
        if not layout.shifted[column, latent]:
            continue
        # One effect alone, or with the others following by their regression on its latent.
        for a in range(size):
            direction[a] = now.covariance[latent, a] * layout.shifted[column, a] if along else a == latent
        pull = weight = 0.0
        for a in range(size):
            pull -= direction[a] * new.effects[column, a]
            weight += direction[a] * direction[a]
            for b in range(size):
                pull += direction[a] * precision[a, b] * products[column, b]
                weight += direction[a] * precision[a, b] * direction[b] * squares[column, column]
        change = pull / weight + rng.standard_normal() / math.sqrt(weight)
        for a in range(size):
            new.effects[column, a] += change * direction[a]
            for other in range(x.shape[1]):
                products[other, a] -= squares[other, column] * change * direction[a]
    for latent in range(size):
        _shift(layout, new, latent)
    settle(chain, True, True)


@subroutine
def _shift(layout: Layout, population: Population, latent: int) -> None:
    for person in range(len(population.shifts)):
        population.shifts[person, latent] = 0.0
        for column in range(len(population.effects)):
            population.shifts[person, latent] += (
                layout.covariates[person, column] * population.effects[column, latent]
            )


@inlined
def _held_step(chain: Chain, precision: np.ndarray, kind: int, latent: int) -> float:
    """Shifts are in units of the latent's conditional SD, which they leave as it is."""
    step = chain.population_steps[HELD, kind, latent]
    return step / math.sqrt(precision[latent, latent]) if kind == SHIFT else step


@subroutine
def is_worth_carrying(chain: Chain, kind: int, latent: int, precision: np.ndarray) -> bool:
    """Carrying people along costs a pass over the data, so it must allow the longer steps."""
    invert(chain.population.covariance, precision)
    return chain.population_steps[CARRIED, kind, latent] > _held_step(chain, precision, kind, latent)


@helper
def propose_population(
    layout: Layout,
    chain: Chain,
    latent: int,
    kind: int,
    step: float,
    pivot: float,
    rng: np.random.Generator,
    mixture: np.ndarray,
) -> float:
    """Change the new population and ``mixture``, as `propose` does. Return log Jacobian and prior ratio."""
    new = chain.new_population
    mean, covariance, precision = new.mean, new.covariance, np.empty(new.covariance.shape)
    change = -log_prior(mean, covariance, invert(covariance, precision))
    if kind >= EFFECT:
        for other in range(len(mixture)):
            mixture[other] = other == latent
        old = new.effects[kind - EFFECT, latent]
        new.effects[kind - EFFECT, latent] += step * rng.standard_normal()
        change += 0.5 * (old * old - new.effects[kind - EFFECT, latent] ** 2)
        _shift(layout, new, latent)
    elif kind == ABOUT_BOUND:
        change += propose_about(mean, covariance, latent, pivot, step * rng.standard_normal(), mixture)
    else:
        change += _propose(mean, covariance, latent, kind, layout.correlated, step, rng, mixture)
    return change + log_prior(mean, covariance, invert(covariance, precision))


@helper
def move_together(
    panel: Panel,
    layout: Layout,
    chain: Chain,
    latent: int,
    kind: int,
    step: float,
    pivot: float,
    rng: np.random.Generator,
    tuning: float,
) -> None:
    """Move the population and carry everybody along, which mixes well for traits that the trials hide."""
    now, new, latents = chain.population, chain.new_population, chain.new_people.latents
    mixture = np.empty(len(now.covariance))
    change = propose_population(layout, chain, latent, kind, step, pivot, rng, mixture)
    copy(chain.people.latents, latents)
    for person in range(len(latents)):
        value = new.mean[latent] + new.shifts[person, latent]
        for other in range(len(mixture)):
            value += mixture[other] * (latents[person, other] - now.mean[other] - now.shifts[person, other])
        latents[person, latent] = value
    accepted = accept(change + score_all(panel, layout, chain.people, chain.new_people), rng.random())
    if accepted:
        copy_people(layout, chain.new_people, chain.people, 0, len(latents))
    settle(chain, accepted, kind >= EFFECT)
    chain.population_steps[CARRIED, kind, latent] *= 1.0 + tuning * (accepted - 0.3)


@subroutine
def settle(chain: Chain, accepted: bool, effects: bool) -> None:
    """Make the population and the new one the same again."""
    source = chain.new_population if accepted else chain.population
    target = chain.population if accepted else chain.new_population
    copy(source.mean, target.mean)
    copy(source.covariance, target.covariance)
    if effects:
        copy(source.effects, target.effects)
        copy(source.shifts, target.shifts)


@subroutine
def record(population: Population, draws: np.ndarray, sweep: int) -> None:
    """A row of ``draws`` holds the mean, the covariance and the effects."""
    place = 0
    for part in population.mean.flat:
        draws[sweep, place], place = part, place + 1
    for part in population.covariance.flat:
        draws[sweep, place], place = part, place + 1
    for part in population.effects.flat:
        draws[sweep, place], place = part, place + 1
