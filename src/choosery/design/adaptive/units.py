"""How much an error in each latent value matters, whatever the units and the coding."""

import numpy as np

from choosery.core.model import Model
from choosery.core.population import square_root

_NUDGE = 1e-6


def slopes_at(model: Model, latent: np.ndarray) -> np.ndarray:
    """[coefficient, latent value]: the Jacobian of `Model.coefficients`."""
    nudges = np.eye(len(latent)) * _NUDGE
    return (model.coefficients(latent + nudges) - model.coefficients(latent - nudges)).T / (2 * _NUDGE)


def utility_metric(model: Model, latent: np.ndarray) -> np.ndarray:
    """A [taste, taste], with |A e|² the mean squared error in utility that an error e in tastes causes.

    The mean is over typical tasks, of utilities centred within each task, near these ``latent`` values.
    """
    tastes = len(model.terms)
    x = model.code_tastes(model.typical_tasks)
    contrasts = (x - x.mean(axis=1, keepdims=True)).reshape(-1, tastes)
    return (
        square_root(contrasts.T @ contrasts / len(contrasts)).T @ slopes_at(model, latent)[:tastes, :tastes]
    )
