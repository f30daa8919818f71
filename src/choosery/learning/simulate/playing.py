"""Groups of simulated players at one problem, with their random draws made once, to be shared."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from choosery.kernels.lanes import WIDTH, aligned_zeros, from_lanes, in_lanes
from choosery.kernels.learning.play import play, tally
from choosery.learning.data.problems import ENTRY_PRIZE, Problem, random_key
from choosery.learning.model import Model

Sampler = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]
"""Draws traits [trait, *shape]."""


@dataclass(frozen=True, eq=False)
class PlayedProblem:
    problem: Problem
    model: Model
    groups: int
    base_a: np.ndarray
    base_b: np.ndarray
    key: int

    @classmethod
    def of(cls, problem: Problem, model: Model, groups: range, rng: np.random.Generator) -> "PlayedProblem":
        return cls(problem, model, len(groups), *problem.payoffs(groups, rng), random_key(rng))

    @property
    def seats(self) -> tuple[int, ...]:
        """[chunk, player, lanes]: the shape of one trait."""
        return len(self.base_b), self.problem.players, WIDTH

    def play(self, traits: np.ndarray) -> np.ndarray:
        """From traits [trait, *seats], the choices [chunk, trial, player, lanes]: 1 for A."""
        problem, model, choices = self.problem, self.model, aligned_zeros(self.base_b.shape)
        rules = float(problem.crowding), problem.explore_a, model.memory, model.first_gap, model.invariant
        play(np.ascontiguousarray(traits, float), self.base_a, self.base_b, *rules, self.key, choices)
        return choices

    def outcomes(self, choices: np.ndarray) -> tuple[np.ndarray, ...]:
        """Whether A was chosen, and the payoffs of A and B, each [group, player, trial]."""
        others = choices.sum(axis=2, keepdims=True) - choices
        payoff_a = self.base_a[:, :, None] - self.problem.crowding * (others + 1)
        return tuple(
            from_lanes(each, self.groups).swapaxes(1, 2) for each in (choices > 0, payoff_a, self.base_b)
        )


def seated(traits: np.ndarray) -> np.ndarray:
    """From [group, player, trait] to [trait, chunk, player, lanes]."""
    return np.moveaxis(in_lanes(traits, fill=1.0), 2, 0)


def drawing_from(traits: np.ndarray) -> Sampler:
    """Draw from the rows of [person, trait], with replacement."""
    return lambda rng, shape: traits.T[:, rng.integers(len(traits), size=shape)]


def block_edges(trials: int, blocks: int | None) -> np.ndarray:
    """Where equal blocks start and end; with None, each trial is a block."""
    return np.arange(trials + 1) if blocks is None else -(-np.arange(blocks + 1) * trials // blocks)


def tallied(problem: Problem, choices: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each group's statistics, [chunk, block, statistic, lanes]; NaN where a block has no trial for one."""
    out = np.empty((len(choices), len(edges) - 1, 3, WIDTH))
    tally(choices, edges, ENTRY_PRIZE, float(problem.crowding), out)
    return out[:, :, list(problem.statistics.values())]
