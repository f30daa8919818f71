"""Whether answers show money to be paid or gained, for a study that does not say."""

import logging

import numpy as np

from choosery.core.model import PRICE_NAMES, Model
from choosery.core.tasks import Choices

log = logging.getLogger(__name__)

# A sample of this many tasks settles most studies, if its z is at least this large.
_FIRST_TASKS, _SETTLED = 1000, 5.0
# Something called price or cost is paid, unless the z for liking it is above this.
_AGAINST_THE_NAME = 3.0
_MOST_STEPS = 30


def money_sign_in(model: Model, choices: Choices) -> int:
    """1 if people prefer more of the price attribute, other things being equal, else −1."""
    if not model.prices:
        return -1
    sample = np.arange(len(choices)) % -(-len(choices) // _FIRST_TASKS) == 0
    z = _price_z(model, choices.select(sample))
    if abs(z) < _SETTLED and not sample.all():
        z = _price_z(model, choices)
    if z <= _AGAINST_THE_NAME * (model.price_attribute in PRICE_NAMES):
        return -1
    log.info("People prefer more %s, so it counts as money gained.", model.price_attribute)
    return 1


def _price_z(model: Model, choices: Choices) -> float:
    """The price coefficient over its error, in a pooled logit of the main effects.

    Raw choice rates would mislead, since dearer alternatives tend to be better. This runs before the
    answers are checked, so a standard normal prior keeps it finite if they cannot identify the model.
    """
    main = [k for k, term in enumerate(model.terms) if len(term.factors) < 2]
    offered = choices.tasks.available
    weight = choices.weight / (choices.weight.mean() or 1.0)
    x = model.code_tastes(choices.tasks)[..., main]
    x = (x - x[np.arange(len(x)), choices.chosen][:, None]) * offered[..., None]
    x /= np.sqrt((x**2).mean(axis=(0, 1))).clip(1e-150)
    beta = np.zeros(len(main))
    for _ in range(_MOST_STEPS):
        utility = np.where(offered, x @ beta, -np.inf)
        chance = np.exp(utility - utility.max(axis=1, keepdims=True))
        chance /= chance.sum(axis=1, keepdims=True)
        expected = np.einsum("tj,tjk->tk", chance, x)
        rows = ((x - expected[:, None]) * np.sqrt(chance * weight[:, None])[..., None]).reshape(-1, len(main))
        covariance = np.linalg.inv(rows.T @ rows + np.eye(len(main)))
        step = covariance @ (-weight @ expected - beta)
        beta += step / max(1.0, abs(step).max())
        if abs(step).max() < 1e-3:
            break
    price = np.isin(main, list(model.prices.values())).astype(float)
    return float(price @ beta / np.sqrt(price @ covariance @ price))
