"""Warm-up: the chains run in stages, and after each the moves are tuned to all that they saw."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from choosery.estimate.bayes.chain import Chain, affordable_leaps, batches, empty_lessons
from choosery.estimate.bayes.tuning import retuned
from choosery.kernels.bayes.arrays import Lessons, Tuning
from choosery.kernels.lanes import WIDTH
from choosery.runtime.threads import Mapper

# Each stage's share of the sweeps, and its most leaps. Short trajectories learn the most for their cost.
_STAGES = ((0.03, 2), (0.04, 3), (0.06, 4), (0.1, 4), (0.2, 5), (0.37, 6))
_MOST_LEAPS = 32
_SETTLING = 0.2
_LEARNING_RATE, _SETTLING_RATE = 0.8, 0.35
_STRAGGLING = 0.2
_MOST_LESSON_NUMBERS = 20_000_000


def warm_up(
    chains: Sequence[Chain], tuning: Tuning, sweeps: int, run: Mapper, advance: Callable[..., None]
) -> Tuning:
    """Spend about ``sweeps`` of each chain on better moves. The last of them settle the step sizes."""
    problem = chains[0].problem
    affordable = max(2, int(affordable_leaps(problem)))
    room = max(2, _MOST_LESSON_NUMBERS // (WIDTH * len(chains) * len(problem.panel.slides) ** 2))
    no_lessons = [chain.no_lessons for chain in chains]

    def stage(length: int, leaps: int, lessons: Sequence[Lessons], first_rate: float) -> None:
        capped = tuning._replace(most_leaps=min(leaps, affordable))
        rates = first_rate / np.sqrt(1 + np.arange(length) / 2)
        for batch in batches(chains[0].sweeps_at_once(capped), length):
            run(partial(_adapt, capped, rates[:batch]), zip(chains, lessons, strict=True))
            rates = rates[batch:]
            advance(note="warming up")
        _restart_stragglers(chains)
        _pool_steps(chains)

    for share, leaps in _STAGES:
        length = max(2, round(share * sweeps))
        if length > room:
            stage(length - room, leaps, no_lessons, _LEARNING_RATE)
        lessons = [empty_lessons(problem, min(length, room)) for _ in chains]
        stage(min(length, room), leaps, lessons, _LEARNING_RATE)
        tuning = retuned(problem, tuning, lessons)
    stage(round(_SETTLING * sweeps), _MOST_LEAPS, no_lessons, _SETTLING_RATE)
    leaps = math.ceil(min(tuning.duration / chains[0].state.step[0], _MOST_LEAPS, affordable))
    return tuning._replace(most_leaps=leaps)


def _adapt(tuning: Tuning, rates: np.ndarray, pupil: tuple[Chain, Lessons]) -> None:
    chain, lessons = pupil
    chain.advance(tuning, chain.record(rates, np.full(len(rates), -1)), lessons)


def _restart_stragglers(chains: Sequence[Chain]) -> None:
    """A chain whose step has collapsed is caught in a corner, and would spoil the tuning for all.

    It goes on from the state of the chain with the longest step, with its own random stream.
    """
    best = max(chains, key=lambda chain: chain.state.step[0])
    for chain in chains:
        if chain.state.step[0] < _STRAGGLING * best.state.step[0]:
            for own, theirs in zip(chain.state, best.state, strict=True):
                own[:] = theirs


def _pool_steps(chains: Sequence[Chain]) -> None:
    for part in "step", "person_steps", "stretch_steps":
        steps = [getattr(chain.state, part) for chain in chains]
        pooled = np.median(steps, axis=0)
        for each in steps:
            each[:] = pooled
