"""Warm-up: the chains run in stages, and after each the moves are tuned to all that they saw."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from choosery.estimate.bayes.chain import Chain, affordable_leaps, batches, empty_lessons, empty_record
from choosery.estimate.bayes.tuning import retuned
from choosery.kernels.bayes.arrays import Lessons, Tuning
from choosery.runtime.threads import Mapper

# Each stage's share of the sweeps, and its most leaps. Short trajectories learn the most for their cost.
_STAGES = ((0.03, 2), (0.04, 3), (0.06, 4), (0.1, 4), (0.2, 5), (0.37, 6))
_MOST_LEAPS = 32
_SETTLING = 0.2


def warm_up(
    chains: Sequence[Chain], tuning: Tuning, sweeps: int, run: Mapper, advance: Callable[..., None]
) -> Tuning:
    """Spend about ``sweeps`` of each chain on better moves. The last of them settle the step sizes."""
    problem = chains[0].problem
    affordable = max(2, int(affordable_leaps(problem)))

    def stage(share: float, leaps: int, lessons: Sequence[Lessons], first_rate: float) -> None:
        length, capped = max(2, round(share * sweeps)), tuning._replace(most_leaps=min(leaps, affordable))
        rates = first_rate / np.sqrt(1 + np.arange(length) / 2)
        for batch in batches(problem, capped, length):
            run(partial(_adapt, capped, rates[:batch]), zip(chains, lessons, strict=True))
            rates = rates[batch:]
            advance(note="warming up")
        _pool_steps(chains)

    for share, leaps in _STAGES:
        lessons = [empty_lessons(problem, max(2, round(share * sweeps))) for _ in chains]
        stage(share, leaps, lessons, first_rate=0.8)
        tuning = retuned(problem, tuning, lessons)
    stage(_SETTLING, _MOST_LEAPS, [chain.no_lessons for chain in chains], first_rate=0.35)
    leaps = np.ceil(tuning.duration / chains[0].state.step[0])
    return tuning._replace(most_leaps=int(min(leaps, _MOST_LEAPS, affordable)))


def _adapt(tuning: Tuning, rates: np.ndarray, pupil: tuple[Chain, Lessons]) -> None:
    chain, lessons = pupil
    chain.advance(tuning, empty_record(chain.problem, rates, np.full(len(rates), -1)), lessons)


def _pool_steps(chains: Sequence[Chain]) -> None:
    for part in "step", "person_steps":
        steps = [getattr(chain.state, part) for chain in chains]
        pooled = np.median(steps, axis=0)
        for each in steps:
            each[:] = pooled
