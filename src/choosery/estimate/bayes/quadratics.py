"""Fit a quadratic to each person's log-likelihood, from what the chains saw in a stage of warm-up."""

from collections.abc import Sequence

import numpy as np

from choosery.estimate.bayes.problem import Problem
from choosery.kernels.bayes.arrays import AdaptationStatistics, Tuning


def set_quadratics(
    problem: Problem, tuning: Tuning, statistics: Sequence[AdaptationStatistics], sds: np.ndarray
) -> None:
    """Each person's has their average information, and their average slope at their average values."""
    count = np.float32(sum(each.sweeps[0] for each in statistics))
    information, score, latent = (
        np.nan_to_num(_summed(statistics, part) / count, copy=False, posinf=0, neginf=0)
        for part in ("information", "score", "latent")
    )
    if problem.panel.scales_vary:
        _make_concave(information, problem.panel.random, sds)
    lower, upper = (np.einsum(f"{triangle},bjl->bil", information, latent) for triangle in ("bijl", "bjil"))
    tuning.information[:] = information
    tuning.pull[:] = score + lower + upper - np.einsum("bkkl->bkl", information) * latent


def _summed(statistics: Sequence[AdaptationStatistics], part: str) -> np.ndarray:
    first, *others = (getattr(each, part) for each in statistics)
    return sum(others, first)


def _make_concave(information: np.ndarray, random: np.ndarray, sds: np.ndarray) -> None:
    """Observed information can be negative, and a wide enough population would then leave no peak."""
    square, units = (slice(None), random[:, None], random), np.outer(sds, sds)
    for people in np.moveaxis(information, -1, 1):
        values, vectors = np.linalg.eigh(people[square] * units)
        people[square] = np.tril((vectors * values.clip(0)[:, None]) @ vectors.mT / units)
