"""Warm-up: the chains run in stages, and after each the moves are tuned to all that they saw."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from choosery.estimate.bayes.chain import Chain, affordable_leapfrogs, batches, empty_statistics
from choosery.estimate.bayes.tuning import retuned
from choosery.kernels.bayes.arrays import AdaptationStatistics, Tuning
from choosery.kernels.lanes import WIDTH
from choosery.runtime.threads import Mapper

# Each stage's share of the sweeps, and its most leapfrog steps. Short paths learn most for their cost.
_STAGES = ((0.03, 2), (0.04, 3), (0.06, 4), (0.1, 4), (0.2, 5), (0.37, 6))
_MOST_LEAPFROGS = 32
_SETTLING = 0.2
_LEARNING_RATE, _SETTLING_RATE = 0.8, 0.35
_STRAGGLING = 0.2
_MOST_STATISTICS = 20_000_000


def warm_up(
    chains: Sequence[Chain], tuning: Tuning, sweeps: int, run: Mapper, advance: Callable[..., None]
) -> Tuning:
    """Spend about ``sweeps`` of each chain on better moves. The last of them settle the step sizes."""
    problem = chains[0].problem
    affordable = max(2, int(affordable_leapfrogs(problem)))
    room = max(2, _MOST_STATISTICS // (WIDTH * len(chains) * len(problem.panel.slides) ** 2))
    no_statistics = [chain.no_statistics for chain in chains]

    def stage(
        length: int, leapfrogs: int, statistics: Sequence[AdaptationStatistics], first_rate: float
    ) -> None:
        capped = tuning._replace(most_leapfrogs=min(leapfrogs, affordable))
        rates = first_rate / np.sqrt(1 + np.arange(length) / 2)
        for batch in batches(chains[0].sweeps_at_once(capped), length):
            run(partial(_adapt, capped, rates[:batch]), zip(chains, statistics, strict=True))
            rates = rates[batch:]
            advance(note="warming up")
        _restart_stragglers(chains)
        _pool_steps(chains)

    for share, leapfrogs in _STAGES:
        length = max(2, round(share * sweeps))
        if length > room:
            stage(length - room, leapfrogs, no_statistics, _LEARNING_RATE)
        statistics = [empty_statistics(problem, min(length, room)) for _ in chains]
        stage(min(length, room), leapfrogs, statistics, _LEARNING_RATE)
        tuning = retuned(problem, tuning, statistics)
    stage(round(_SETTLING * sweeps), _MOST_LEAPFROGS, no_statistics, _SETTLING_RATE)
    leapfrogs = math.ceil(min(tuning.duration / chains[0].state.step[0], _MOST_LEAPFROGS, affordable))
    return tuning._replace(most_leapfrogs=leapfrogs)


def _adapt(tuning: Tuning, rates: np.ndarray, pair: tuple[Chain, AdaptationStatistics]) -> None:
    chain, statistics = pair
    chain.advance(tuning, chain.record(rates, np.full(len(rates), -1)), statistics)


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
