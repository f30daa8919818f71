"""How close one fit comes to the truth behind its simulated answers."""

from typing import Any

import numpy as np

from choosery.core.fit import Fit
from choosery.core.model import Model
from choosery.core.population import Population
from choosery.core.tasks import Tasks
from choosery.design.adaptive.units import slopes_at
from choosery.simulate.answering import true_probabilities
from choosery.simulate.asking import for_people
from choosery.simulate.respondents import Simulation

TASTE_ERRORS = ("rmse_mean", "rmse_covariance", "rmse_individual")
THETA_ERRORS = tuple(f"theta_{name}" for name in TASTE_ERRORS)


def score(fit: Fit, simulation: Simulation, truth: Population, holdouts: Tasks) -> dict[str, Any]:
    """Errors for tastes and for θ, the hit rate on ``holdouts``, and the fit's own diagnostics."""
    model, people = simulation.study.model, _latent_means(fit)
    units = error_units(model, truth)
    errors = (
        (fit.point.mean[0, 0] - truth.mean) * units,
        (fit.point.covariance[0] - truth.covariance) * np.outer(units, units),
        (people - simulation.people.latent) * units,
    )
    tastes = len(model.terms)
    scores = _root_mean_squares(TASTE_ERRORS, errors, slice(tastes))
    if model.measures:
        scores |= _root_mean_squares(THETA_ERRORS, errors, slice(tastes, None))
    if model.measures and model.settings.centre is False:
        scores["rmse_at_average"] = _error_at_average_complexity(fit, simulation)
    return scores | {
        "hit_rate": _hit_rate(simulation, people, holdouts),
        "first_sd": float(np.sqrt(fit.point.covariance[0, 0, 0])),
        "converged": fit.converged,
        "min_ess": float(fit.statistics["min_ess"]),
        "max_rhat": float(fit.statistics["max_rhat"]),
    }


def _root_mean_squares(
    names: tuple[str, ...], errors: tuple[np.ndarray, ...], block: slice
) -> dict[str, Any]:
    mean, covariance, individual = errors
    parts = mean[block], covariance[block, block], individual[:, block]
    return {name: float(np.sqrt(np.mean(part**2))) for name, part in zip(names, parts, strict=True)}


def _error_at_average_complexity(fit: Fit, simulation: Simulation) -> float:
    """The RMSE of individual tastes times their scale in an average task.

    With uncentred measures, β alone belongs to a task of no complexity, which may be far from any real one.
    """
    assert fit.individuals is not None
    model = simulation.study.model
    units = _half_ranges(model)[: len(model.terms)]
    average = model.complexity(model.typical_tasks).mean(axis=0)

    def scaled(latent: np.ndarray) -> np.ndarray:
        tastes, theta = np.split(model.coefficients(latent), [len(units)], axis=-1)
        return tastes * np.exp(theta @ average)[..., None]

    errors = scaled(fit.individuals.draws).mean(axis=0) - scaled(simulation.people.latent)
    return float(np.sqrt(np.mean((errors * units) ** 2)))


def _latent_means(fit: Fit) -> np.ndarray:
    assert fit.individuals is not None
    means, lognormal = fit.individuals.mean.copy(), np.flatnonzero(fit.study.model.signs)
    means[:, lognormal] = fit.individuals.draws[..., lognormal].mean(axis=0)
    return means


def error_units(model: Model, truth: Population) -> np.ndarray:
    """[coefficient]: what an error in each latent value is multiplied by."""
    return _half_ranges(model) * abs(slopes_at(model, truth.mean).diagonal())


def _half_ranges(model: Model) -> np.ndarray:
    """A number's taste counts per half of its range, so that no error depends on its unit."""
    units = np.ones(len(model.names))
    for k, term in enumerate(model.terms):
        for variable in (factor.variable for factor in term.factors):
            if variable.coding == "linear" and variable.levels:
                units[k] *= np.ptp(variable.values) / 2 or 1.0
    return units


def _hit_rate(simulation: Simulation, estimates: np.ndarray, holdouts: Tasks) -> float:
    """The true chance of each predicted choice, which is the hit rate free of the noise in answers."""
    study, people = simulation.study, simulation.people
    tasks = for_people(study, holdouts.select(np.tile(np.arange(len(holdouts)), len(people))), people)
    predicted, true = (
        true_probabilities(study, tasks, study.model.coefficients(latent).repeat(len(holdouts), axis=0))
        for latent in (estimates, people.latent)
    )
    return float(true[np.arange(len(true)), predicted.argmax(axis=1)].mean())
