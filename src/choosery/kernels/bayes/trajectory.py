"""One Hamiltonian move of everything at once: the population's steps alternate with the people's.

Moves that hold people still while the population moves, or the reverse, only diffuse along the directions
that the answers say little about. Here momentum carries both along them. The whole trajectory is
reversible, and only the population's own error in energy is left for the final test.
"""

import math

import numpy as np

from choosery.kernels.bayes.adaptation import learn
from choosery.kernels.bayes.arrays import (
    AdaptationStatistics,
    Algebra,
    LeapfrogStep,
    Panel,
    Prior,
    State,
    Tuning,
    Work,
)
from choosery.kernels.bayes.matrices import apply, copy, product
from choosery.kernels.bayes.pace import draw_gauge
from choosery.kernels.bayes.people import visit_people
from choosery.kernels.bayes.population import drift, set_force
from choosery.kernels.bayes.standardise import set_population
from choosery.kernels.compile import inlined, subroutine
from choosery.kernels.lane_math import sqrt
from choosery.kernels.lanes import WIDTH, filled, load, store, where

_STIR = 0.5


@inlined
def follow_trajectory(
    panel: Panel,
    prior: Prior,
    tuning: Tuning,
    state: State,
    work: Work,
    statistics: AdaptationStatistics,
    rng: np.random.Generator,
    rate: float,
) -> float:
    """Leave the end in ``work``, and return the log odds of taking it. People's steps adapt at ``rate``."""
    algebra = work.algebra
    # Now and then steps are much shorter, so that no stiff corner of the posterior can trap the chain.
    step, jitter = state.step[0] * (1.0 - 0.6 * rng.random() ** 3), 1.0 - 0.8 * rng.random() ** 4
    leapfrogs = math.ceil(min(tuning.duration / state.step[0], tuning.most_leapfrogs) * (0.5 + rng.random()))
    copy(state.mean, algebra.mean)
    copy(state.root, algebra.root)
    draw_momenta(algebra.momentum, work.momentum, work.slack, rng)
    if tuning.pacing:
        draw_gauge(panel, algebra, rng)
    gain = _kinetic(algebra)
    for n in range(leapfrogs + 1):
        if n:
            gain += drift(panel, prior, tuning, step, algebra)
            _stir(work.momentum, panel.weight, rng)
        leapfrog = LeapfrogStep(0.5 * (n > 0), 0.5 * (n < leapfrogs), jitter, rate)
        set_population(algebra.mean, algebra.root, work.block)
        arrival, departure = visit_people(panel, tuning, state, work, leapfrog)
        own = set_force(panel, prior, tuning, state, work.forces, algebra, leapfrog.before + leapfrog.after)
        gain += (arrival + own) * (n > 0) - (departure + own) * (n < leapfrogs)
        if not math.isfinite(gain):
            return -np.inf
        apply(algebra.force, tuning.impulse, step, algebra.momentum)
        if n == 0 and len(statistics.roots):
            learn(panel, work, statistics, rng)
    return gain - _kinetic(algebra)


@inlined
def accept(work: Work, state: State) -> None:
    copy(work.algebra.mean, state.mean)
    copy(work.algebra.root, state.root)
    for b in range(len(state.deviation)):
        for a in range(state.deviation.shape[1]):
            store(state.deviation, load(work.deviation, b, a), b, a)


@subroutine
def draw_momenta(
    population: np.ndarray, people: np.ndarray, slack: np.ndarray, rng: np.random.Generator
) -> None:
    for d in range(len(population)):
        population[d] = rng.standard_normal()
    for b in range(len(people)):
        for lane in range(WIDTH):
            slack[b, lane] = rng.standard_exponential()
            for a in range(people.shape[1]):
                people[b, a, lane] = rng.standard_normal()


@inlined
def _kinetic(algebra: Algebra) -> float:
    return product(algebra.momentum, algebra.momentum, len(algebra.momentum)) / 2


@inlined
def _stir(momentum: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> None:
    """Rotate people's momenta into each other, in random pairs and either way, which keeps them normal.

    Left alone, each person would keep their energy all along the trajectory, and with it their distance
    from their peak. That holds the SDs like a spring. Fresh normal draws would cost far more.
    """
    half, size = len(momentum) // 2, momentum.shape[1]
    shift, turn = int(rng.random() * half), int(rng.random() * size)
    signed = filled(momentum, _STIR if rng.random() < 0.5 else -_STIR)
    for b in range(half):
        other = len(momentum) - 1 - (b + shift) % half
        # Padding is no part of the posterior, so it would heat or cool real people.
        sine = where(min(load(weight, b), load(weight, other)) > 0, signed, 0.0)
        cosine = sqrt(1.0 - sine * sine)
        for a in range(size):
            k = (a + turn) % size
            own, theirs = load(momentum, b, a), load(momentum, other, k)
            store(momentum, cosine * own + sine * theirs, b, a)
            store(momentum, cosine * theirs - sine * own, other, k)
