"""The sweeps of a rule's chain, whose likelihood is smooth but may have curved ridges and several peaks.

Two moves work on each person's component k and z in a guide (see ``guides``). The pair has the density of
the person's latents, times k's share of the guide there, over det R; summed over k, that is the posterior.

- A person proposes a fresh k, and an autoregressive step of z that keeps its normal. All their traits move
  at once, along a ridge or to another peak.
- The population moves with every k and z held. People whom the trials pin down stay put, and the rest are
  carried along, direction by direction.

Both are accepted on the exact density, so a poor guide costs only time.
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import kernel, subroutine
from choosery.kernels.lanes import WIDTH, load, store
from choosery.kernels.learning.chain import (
    ABOUT_BOUND,
    CARRIED,
    EFFECT,
    SHIFT,
    Chain,
    Layout,
    accept,
    copy_people,
    score_all,
)
from choosery.kernels.learning.guides import Guide, Guided, Room, drawn, restore, standardise
from choosery.kernels.learning.hierarchy import (
    is_worth_carrying,
    move_people,
    move_population,
    propose_population,
    record,
    settle,
    start,
)
from choosery.kernels.learning.population import copy
from choosery.kernels.learning.steps import StepPanel

_GUIDED_ROUNDS, _POPULATION_ROUNDS = 2, 2
# Proposals are a little wider than the guide, so that nobody sticks in a tail.
_WIDTH, _LEAST_STEP = 1.1, 0.2


class Guides(NamedTuple):
    mixture: Guide
    """For people's moves."""
    normal: Guide
    """For the population's. It has one component, since holding one of several would pin people down."""


@kernel
def advance(
    panel: StepPanel,
    layout: Layout,
    chain: Chain,
    guides: Guides,
    first: int,
    held: bool,
    rng: np.random.Generator,
    tuning: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Make one sweep for each entry of ``tuning``, the rate at which step sizes adapt (0 after warm-up).

    Sweeps are counted from ``first``, and each attends to the next latent. The population may be ``held``.
    """
    blocks, components, size, _ = guides.mixture.pull.shape
    each, pair = (blocks, size, WIDTH), (blocks, WIDTH)
    now, new = (
        Guided(np.zeros(pair), np.zeros(each), np.zeros(pair)),
        Guided(np.zeros(pair), np.zeros(each), np.zeros(pair)),
    )
    room = Room(
        np.zeros((size, size)),
        np.zeros(each),
        np.zeros(each),
        np.zeros((size, size, WIDTH)),
        np.zeros((size, WIDTH)),
        np.zeros((components, WIDTH)),
    )
    mixture, one, steps = np.empty(size), np.empty(1, np.int64), chain.population_steps[CARRIED]
    start(panel, layout, chain)
    for sweep in range(len(tuning)):
        rate, latent = tuning[sweep], (first + sweep) % len(chain.population.mean)
        if latent < size:
            one[0] = latent
            move_people(panel, layout, chain, one, rng, rate)
            for _ in range(_GUIDED_ROUNDS):
                move_population(layout, chain, 0 if held else _POPULATION_ROUNDS, rng, rate)
                _standardise(chain, guides.mixture, room, now, rng)
                _move_guided(panel, layout, chain, guides.mixture, room, now, new, rng, rate)
        _standardise(chain, guides.normal, room, now, rng)
        for kind in range(0 if held else EFFECT + len(layout.shifted)):
            if kind >= EFFECT:
                wanted = layout.shifted[kind - EFFECT, latent]
            elif latent >= size:
                wanted = kind == SHIFT
            else:
                wanted = kind != ABOUT_BOUND and (
                    rate > 0 or is_worth_carrying(chain, kind, latent, room.precision)
                )
            if wanted:
                step = steps[kind, latent]
                change = propose_population(layout, chain, latent, kind, step, 0.0, rng, mixture)
                accepted = _carry(panel, layout, chain, guides.normal, room, now, new, change, rng)
                steps[kind, latent] *= 1.0 + rate * (accepted - 0.3)
        record(chain.population, draws, sweep)


@subroutine
def _standardise(chain: Chain, guide: Guide, room: Room, out: Guided, rng: np.random.Generator) -> None:
    for person in range(len(chain.people.fits)):
        out.component.flat[person] = rng.random()
    standardise(guide, chain.population, chain.people.latents, out.component, room, out)


@subroutine
def _move_guided(
    panel: StepPanel,
    layout: Layout,
    chain: Chain,
    guide: Guide,
    room: Room,
    now: Guided,
    new: Guided,
    rng: np.random.Generator,
    tuning: float,
) -> None:
    people, proposed, size = chain.people, chain.new_people, len(room.precision)
    for person in range(len(people.fits)):
        block, lane, step = person // WIDTH, person % WIDTH, chain.person_steps[person, size]
        new.component[block, lane], kept = rng.random(), math.sqrt(1.0 - step * step)
        for a in range(size):
            new.z[block, a, lane] = kept * now.z[block, a, lane] + step * _WIDTH * rng.standard_normal()
    for block in range(len(new.z)):
        store(new.component, drawn(guide.log_weights[block], load(new.component, block)), block)
    copy(people.latents, proposed.latents)
    restore(guide, chain.population, new, room, proposed.latents)
    score_all(panel, layout, people, proposed)
    for person in range(len(people.fits)):
        block, lane = person // WIDTH, person % WIDTH
        change = (
            proposed.fits[person] - people.fits[person] + new.density[block, lane] - now.density[block, lane]
        )
        change += guide.log_weights[block, int(now.component[block, lane]), lane]
        change -= guide.log_weights[block, int(new.component[block, lane]), lane]
        for a in range(size):
            change += (new.z[block, a, lane] ** 2 - now.z[block, a, lane] ** 2) * (0.5 / _WIDTH**2)
        accepted = accept(change, rng.random())
        if accepted:
            copy_people(layout, proposed, people, person, person + 1)
        step = chain.person_steps[person, size] * (1.0 + tuning * (accepted - 0.2) / 2)
        chain.person_steps[person, size] = min(max(step, _LEAST_STEP), 1.0)


@subroutine
def _carry(
    panel: StepPanel,
    layout: Layout,
    chain: Chain,
    guide: Guide,
    room: Room,
    now: Guided,
    new: Guided,
    change: float,
    rng: np.random.Generator,
) -> bool:
    """Whether the new population is accepted. ``change`` is what its proposal adds to the log ratio."""
    people, proposed = chain.people, chain.new_people
    copy(people.latents, proposed.latents)
    restore(guide, chain.new_population, Guided(now.component, now.z, new.density), room, proposed.latents)
    population = chain.new_population
    for person in range(len(people.fits)):
        change += new.density.flat[person] - now.density.flat[person]
        for shared in range(len(room.precision), len(population.mean)):
            proposed.latents[person, shared] = population.mean[shared] + population.shifts[person, shared]
    accepted = accept(change + score_all(panel, layout, people, proposed), rng.random())
    if accepted:
        copy_people(layout, proposed, people, 0, len(people.fits))
        copy(new.density, now.density)
    settle(chain, accepted, len(layout.shifted) > 0)
    return accepted
