"""What a study sets out to measure: the coefficients, and willingness to pay for each taste."""

from collections.abc import Callable

import numpy as np

from choosery.core.model import Model
from choosery.core.study import Study


def in_money(model: Model, latent: np.ndarray) -> np.ndarray:
    """[row, coefficient]: −β / β_price for people with these latent values. See `priced` for which count."""
    beta = model.coefficients(latent)
    return -beta / beta[:, model.price, None]


def priced(study: Study) -> np.ndarray:
    """[coefficient]: whether it has a finite willingness to pay at the prior mean."""
    model, position = study.model, np.arange(len(study.model.names))
    if model.price is None or not model.coefficients(study.prior.mean)[model.price]:
        return position < 0
    return (position < len(model.terms)) & (position != model.price)


def slopes(quantities: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    """[quantity, latent value]: the derivatives, at these latent values, of a function of rows of them."""
    steps = 1e-6 * np.where(at, abs(at), 1.0)
    up, down = (quantities(at + sign * np.diag(steps)) for sign in (1, -1))
    return (up - down).T / (2 * steps)
