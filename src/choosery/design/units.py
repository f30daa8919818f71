"""How much an error in each latent value matters, whatever the units."""

import numpy as np

from choosery.core.model import Model
from choosery.core.population import Population, square_root
from choosery.design.quantities import slopes


def half_ranges(model: Model) -> np.ndarray:
    """[coefficient]: a number's taste counts per half of its range, and any other coefficient as it is."""
    units = np.ones(len(model.names))
    for k, term in enumerate(model.terms):
        for variable in (factor.variable for factor in term.factors):
            if variable.coding == "linear" and variable.levels:
                units[k] *= np.ptp(variable.values) / 2 or 1.0
        if term.formula and set(term.variables) & model.in_formulas:
            tasks = model.typical_tasks
            column = model.utility.column(k, tasks, values := model.utility.values(tasks))
            units[k] = np.ptp(column[model.utility.applies(k, tasks, values)]) / 2 or 1.0
    return units


def error_units(model: Model, latent: np.ndarray) -> np.ndarray:
    """[coefficient]: what an error in each latent value is multiplied by, near these values."""
    return half_ranges(model) * abs(
        model.transform.jacobian(model.transform.coefficients(latent[None]))[0][0]
    )


def taste_losses(model: Model, latent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices M, for which e'Me is the mean squared error that an error e in the tastes causes.

    The first is in the tastes themselves. The second is in utilities, centred within typical tasks.
    """
    tastes, x = len(model.terms), model.code_tastes(model.typical_tasks, latent)
    jacobian = slopes(model.transform.keeping(False).coefficients, latent)[:tastes, :tastes]
    contrasts = (x - x.mean(axis=1, keepdims=True)).reshape(-1, tastes) @ jacobian
    in_tastes = np.diag(error_units(model, latent)[:tastes] ** 2) / tastes
    return in_tastes, contrasts.T @ contrasts / len(contrasts)


def taste_metric(model: Model, prior: Population) -> np.ndarray:
    """A [taste, taste], with |A e|² the sum of both `taste_losses`, each as a share of its prior value."""
    tastes = len(model.terms)
    covariance, losses = prior.total_covariance[:tastes, :tastes], taste_losses(model, prior.mean)
    return square_root(np.sum([loss / (np.vdot(loss, covariance) or 1.0) for loss in losses], axis=0)).T
