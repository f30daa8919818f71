"""The median value in money over a normal population, and how it moves with that population.

Where people differ in price, this is not the ratio of the mean coefficients.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from choosery.analysis.simulated_population import MEMBERS
from choosery.core.model import Model
from choosery.core.money import PricedChange, in_money
from choosery.core.population import Population, square_root
from choosery.kernels.distributions import deviates
from choosery.runtime.seeds import sobol_normals, stream

# Slopes are those of the mean of this central share of people, which is smoother than their median.
_CENTRE = 0.04
_STEP_IN_SDS = 0.15


@dataclass(frozen=True, eq=False)
class MedianValue:
    value: float
    by_mean: np.ndarray
    """[coefficient]: its slope in each latent mean."""
    by_covariance: np.ndarray
    """[coefficient, coefficient]: symmetric, with the slope of a covariance shared by its two entries."""

    @classmethod
    def of(cls, model: Model, population: Population, priced: PricedChange) -> Self:
        size = len(model.names)
        at = np.flatnonzero(priced.change.involved | priced.money.involved | model.transform.restricted)
        mean, covariance = population.mean[at], population.covariance[np.ix_(at, at)]
        sd = np.sqrt(covariance.diagonal())
        normals = _normals(len(at)) if sd.any() else np.zeros((1, len(at)))
        normals = deviates(normals, model.distributions[at])
        latent = np.tile(population.mean, (len(normals), 1))

        def values(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
            latent[:, at] = mean + normals @ square_root(covariance).T
            return in_money([priced], model.transform.coefficients(latent))[:, 0]

        def change(by_mean: np.ndarray | float, by_covariance: np.ndarray | float) -> float:
            up, down = (
                _centre(values(mean + sign * by_mean, covariance + sign * by_covariance)) for sign in (1, -1)
            )
            return (up - down) / 2

        by_mean, by_covariance, unit = np.zeros(size), np.zeros((size, size)), np.eye(len(at))
        for a, step in enumerate(np.where(sd > 0, _STEP_IN_SDS * sd, 1e-6 * np.where(mean, abs(mean), 1.0))):
            by_mean[at[a]] = change(step * unit[a], 0.0) / step
        for a, b in np.argwhere(np.triu(np.outer(sd, sd))):
            step, entry = _STEP_IN_SDS * sd[a] * sd[b], np.outer(unit[a], unit[b])
            slope = change(0.0, step * (entry + entry.T) / 2) / step
            by_covariance[at[a], at[b]] = by_covariance[at[b], at[a]] = slope
        return cls(float(np.median(values(mean, covariance))), by_mean, by_covariance)


def _centre(values: np.ndarray) -> float:
    cut = int(len(values) * (1 - _CENTRE) / 2)
    return float(np.sort(values)[cut : len(values) - cut].mean())


@cache
def _normals(coefficients: int) -> np.ndarray:
    """Mirrored in every coefficient at once, so that a value which is symmetric has its exact median."""
    half = sobol_normals(MEMBERS // 2, coefficients, stream(0, "median value"))
    return np.vstack([half, -half])
