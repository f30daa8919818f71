"""What a study sets out to measure: the coefficients, and willingness to pay for each taste."""

from collections.abc import Callable

import numpy as np

from choosery.core.money import Good, main_effect_goods
from choosery.core.study import Study


def priced(study: Study) -> list[Good]:
    """The goods that have a finite willingness to pay at the prior mean."""
    gamma = study.model.coefficients(study.prior.mean)
    return [good for good in main_effect_goods(study.model) if gamma[good.price]]


def slopes(quantities: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    """[quantity, latent value]: the derivatives, at these latent values, of a function of rows of them."""
    steps = 1e-6 * np.where(at, abs(at), 1.0)
    up, down = (quantities(at + sign * np.diag(steps)) for sign in (1, -1))
    return (up - down).T / (2 * steps)
