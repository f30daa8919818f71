"""What a study sets out to measure: the coefficients, and willingness to pay for each taste."""

from collections.abc import Callable

import numpy as np

from choosery.core.money import PricedChange, priced_changes
from choosery.core.study import Study


def priced(study: Study) -> list[PricedChange]:
    """The changes that have a finite willingness to pay at the prior mean."""
    gamma = study.model.transform.coefficients(study.prior.mean[None])
    return [each for each in priced_changes(study.model) if each.money.utilities(gamma).all()]


def slopes(quantities: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    """[quantity, latent value]: the derivatives, at these latent values, of a function of rows of them."""
    steps = 1e-6 * np.where(at, abs(at), 1.0)
    up, down = (quantities(at + sign * np.diag(steps)) for sign in (1, -1))
    return (up - down).T / (2 * steps)
