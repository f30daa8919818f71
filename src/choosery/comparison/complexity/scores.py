"""This study's further scores of a fit: by posterior medians, and with β stated at each of two origins.

At the complexity c, a person's tastes are β·exp((c − centre)'θ).
"""

import numpy as np

from choosery.comparison.scoring import errors, individual_error_at, posterior_draws
from choosery.comparison.summaries import root_mean_square
from choosery.core.fit import Fit
from choosery.core.population import Population
from choosery.simulate.respondents import Simulation

BY_MEDIANS = "by_medians_"
"""Leads the name of an error whose estimates are posterior medians."""
ORIGINS = ("zero", "average")
"""A task of no complexity, and one with the mean complexity of all possible tasks."""


def further_scores(fit: Fit, simulation: Simulation, truth: Population) -> dict[str, float]:
    """Empty for a fit without complexity. Tastes are normal here, and their half-ranges are 1."""
    model = simulation.study.model
    if not model.measures:
        return {}
    medians = errors([np.median(each, axis=0) for each in posterior_draws(fit)], simulation, truth)
    scores = {BY_MEDIANS + name: error for name, error in medians.items()}
    average = model.complexity(model.typical_tasks).mean(axis=0)
    for name, c in zip(ORIGINS, (-model.centre, average - model.centre), strict=True):
        estimate = mean_tastes_at(c, *fit.draws.moments()).mean(axis=0)
        true = mean_tastes_at(c, truth.mean, truth.covariance)
        scores[f"mean_at_{name}"] = root_mean_square(estimate - true)
        scores[f"individual_at_{name}"] = individual_error_at(c, fit, simulation)
    return scores


def mean_tastes_at(c: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """[..., taste]: the mean of β·exp(c'θ) over a normal population of (β, θ)."""
    tastes = mean.shape[-1] - len(c)
    tilt = covariance[..., tastes:] @ c
    log_scale = (mean + tilt / 2)[..., tastes:] @ c
    return (mean + tilt)[..., :tastes] * np.exp(log_scale)[..., None]
