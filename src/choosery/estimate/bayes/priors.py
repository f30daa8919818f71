"""Priors of fixed sizes on the population, in the sampler's internal units."""

from dataclasses import dataclass

import numpy as np

from choosery.core.model import Model
from choosery.errors import InputError
from choosery.estimate.bayes.origins import ONLY_CENTRE
from choosery.estimate.scaling import Scaled
from choosery.kernels.bayes.arrays import Prior, ScalePrior

# With two degrees of freedom every correlation is uniform.
_HALF_T_DEGREES = 2.0
# The scale that values in money share is the half-t's times 0.4 / |z|, for a standard normal z.
_MONEY_RATE = 0.4**2 / 2
_BAYESM_PRECISION = 0.01
# With its partners, three more than the size of the matrix.
_BAYESM_DEGREES = 4.0
_NOT_SHARED = ScalePrior(
    np.eye(0), np.eye(0), 1.0, np.ones(0), np.ones(0), np.ones(0), np.zeros(1), np.zeros(1), ONLY_CENTRE
)


def reach(scaled: Scaled) -> np.ndarray:
    """[coefficient]: for a measure of complexity, how far it runs from its centre, in its own SDs; else 1."""
    model, found = scaled.model, np.ones(len(scaled.unit))
    found[model.blocks.scale] = np.sqrt((scaled.coded.c**2).mean(axis=0)).clip(1)
    return np.where(model.within(model.blocks.complexity), found, 1.0)


def partners(model: Model) -> np.ndarray:
    """`Prior.partners`."""
    return (model.linked * (model.linked.sum() - 1))[model.random].astype(np.int64)


@dataclass(frozen=True)
class WeakPrior:
    """Normal priors on the means, and Huang and Wand's half-t prior on the SDs between people.

    Each pair is the SD of the mean's prior, then the scale of the half-t, which is also the prior SD of a
    covariate's effect. None depends on the data's units. With many coefficients and few answers a person,
    fixed sizes inflate the tastes; `SharedScalePrior` does not.
    """

    taste: tuple[float, float] = (10.0, 2.5)
    """In utility per SD of the attribute within tasks, at the data's average complexity. Values in money
    share one unknown scale instead, which is seldom under a fifth of the second number."""
    log_taste: tuple[float, float] = (2.0, 1.0)
    """For the logarithm of a lognormal taste."""
    complexity: tuple[float, float] = (1.0, 0.5)
    """In the logarithm of the scale, per root mean square of the measure about the model's centre."""

    def __post_init__(self) -> None:
        if not all(0 < size < np.inf for size in (*self.taste, *self.log_taste, *self.complexity)):
            raise InputError(f"{self}: every SD and scale must be a number above 0.")

    def arrays(self, scaled: Scaled) -> Prior:
        model = scaled.model
        tastes = [self.log_taste if sign else self.taste for sign in model.signs]
        # The internal units of shared parameters are their prior SDs.
        others = [(1.0, 1.0)] * (model.blocks.complexity.start - len(tastes))
        doubt, spread = np.array(tastes + others + [self.complexity] * len(model.measures), float).T
        doubt, spread = doubt / reach(scaled), spread / reach(scaled)
        sd = np.array([doubt] + [spread] * len(model.explanatory_names))
        sd = np.where(_in_money(model), spread, sd)
        return Prior(
            sd**-2,
            0.0,
            _HALF_T_DEGREES,
            spread[model.random],
            _HALF_T_DEGREES,
            partners(model),
            _in_money(model),
            _MONEY_RATE,
            False,
            _NOT_SHARED,
        )

    def anchor(self, scaled: Scaled) -> np.ndarray:
        """[measure]: the complexity at which the prior on the tastes is stated."""
        return scaled.coded.c.mean(axis=0)


@dataclass(frozen=True)
class BayesmPrior:
    """The defaults of bayesm's ``rhierMnlRwMixture`` with one component, in the data's own units."""

    def arrays(self, scaled: Scaled) -> Prior:
        model, unit = scaled.model, scaled.unit
        if model.signs.any() or model.held.any() or model.is_extended:
            raise InputError(
                f'{model.experiment.source}: the prior "bayesm" is for a logit with free, normal tastes in '
                "preference space. Use the default prior."
            )
        size = int(model.random.sum())
        precision = _BAYESM_PRECISION * np.outer(np.append(1.0, scaled.explanatory_unit), unit) ** 2
        precision[0, model.random] = 0.0
        scale = (size + 3) / unit[model.random] ** 2
        return Prior(
            precision,
            _BAYESM_PRECISION,
            _BAYESM_DEGREES,
            scale,
            0.0,
            partners(model),
            _in_money(model),
            _MONEY_RATE,
            False,
            _NOT_SHARED,
        )

    def anchor(self, scaled: Scaled) -> np.ndarray:
        return np.zeros(scaled.coded.c.shape[1])


def _in_money(model: Model) -> np.ndarray:
    """`Prior.in_money`. Under a fixed scale, a small price coefficient would leave room for more of them."""
    position = np.arange(len(model.names))
    money = (model.numeraire >= 0) & (position < len(model.terms)) & ~model.logged
    return np.array([money] + [money & model.shifted] * len(model.explanatory_names))
