"""Priors on the population, in the sampler's internal units."""

from dataclasses import dataclass

import numpy as np

from choosery.core.measures import MEASURES
from choosery.core.model import Model
from choosery.errors import InputError
from choosery.estimate.scaling import Scaled
from choosery.kernels.bayes.arrays import Prior, ScalePrior

# With two degrees of freedom every correlation is uniform.
_HALF_T_DEGREES = 2.0
# The scale that values in money share is the half-t's times 0.4 / |z|, for a standard normal z.
_MONEY_RATE = 0.4**2 / 2
_BAYESM_PRECISION = 0.01
_NOT_LEARNT = ScalePrior(np.empty((0, 0)), np.empty((0, 0)), 1.,1.,1.,1.,1.,1.,1., np.empty(0), 1.0, np.empty(0), np.empty(0), np.empty(0), np.empty(0))


def reach(scaled: Scaled) -> np.ndarray:
    """[coefficient]: 1 for a taste. For a measure, how far it runs from its centre, in its own SDs."""
    return np.append(np.ones(len(scaled.model.terms)), np.sqrt((scaled.coded.c**2).mean(axis=0)).clip(1))


def usual_reach(scaled: Scaled) -> np.ndarray:
    """`reach` over the tasks that the study allows, since a design may show very few kinds or extreme ones."""
    model = scaled.model
    if not (model.measures and model.experiment.designable and set(model.measures) <= set(MEASURES)):
        return reach(scaled)
    c = (model.complexity(model.typical_tasks) - model.centre) * scaled.unit[len(model.terms) :]
    usual = np.append(np.ones(len(model.terms)), np.sqrt((c**2).mean(axis=0)))
    return np.where(usual > 0, usual, reach(scaled))


@dataclass(frozen=True)
class LearntPrior:
    total: float = 2.2
    total_shape: float = 6.0
    total_power: float = 0.5
    sd_shape: float = 2.0
    mean: float = 0.6
    mean_degrees: float = 1.0
    effect: float = 0.2
    effect_degrees: float = 3.0
    g: float = 1.0
    least: float = 2.0
    nu_sd: float = 1.0
    nu: float = 4.0
    nu_per: float = 0.75
    log_sd: float = 0.75
    log_shape: float = 3.0
    theta: float = 0.4
    theta_sd: float = 0.15
    theta_shape: float = 1.0

    def arrays(self, scaled: Scaled) -> Prior:
        model, (x, _, offered) = scaled.model, scaled.coded
        tastes, columns = len(model.terms), len(model.explanatory_names)
        is_taste = np.arange(len(model.names)) < tastes
        rows = x.reshape(-1, tastes)
        metric = rows.T @ rows / (offered.sum() - len(offered))
        span = usual_reach(scaled)
        own_sd = np.where(is_taste, self.log_sd, self.theta_sd) / span
        effect = self.effect / np.sqrt(max(columns, 1)) * np.where(is_taste, 1.0, 2 * own_sd)
        learnt = ScalePrior(metric, self.g * metric / metric.diagonal().mean() + (1 - self.g) * np.eye(tastes), self.total, self.total_shape, self.total_power, self.sd_shape, self.mean, self.mean_degrees, 0.2, effect, self.effect_degrees, own_sd, np.where(is_taste, self.log_shape, self.theta_shape), *self._degrees(model))
        precision = np.zeros((1 + columns, len(model.names)))
        precision[0, tastes:] = (span[tastes:] / self.theta) ** 2
        size, correlated = int(model.random.sum()), model.settings.correlated
        nu = self.least
        return Prior(precision, 0.0, float(nu + (size - 1) * correlated), np.full(size, np.inf), float(nu), correlated, np.zeros(precision.shape, bool), _MONEY_RATE, True, learnt)

    def anchor(self, scaled: Scaled) -> np.ndarray:
        return scaled.coded.c.mean(axis=0)

    def _degrees(self, model):
        from scipy.special import gammaln
        size = int(model.random.sum())
        if size < 2 or not model.settings.correlated:
            return np.zeros(1), np.zeros(1)
        usual = self.nu + self.nu_per * size
        nu = np.geomspace(self.least, usual * np.exp(2.5 * self.nu_sd), 20 + 3 * size)
        half = (nu + size - 1) / 2
        constant = size * gammaln(half) - gammaln(half[:, None] - np.arange(size) / 2).sum(axis=1)
        return nu - self.least, constant - 0.5 * (np.log(nu / usual) / self.nu_sd) ** 2


@dataclass(frozen=True)
class WeakPrior:
    """Normal priors on the means, and Huang and Wand's half-t prior on the SDs between people.

    Each pair is the SD of the mean's prior, then the scale of the half-t, which is also the prior SD of a
    covariate's effect. None depends on the data's units.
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
        doubt, spread = np.array(tastes + [self.complexity] * len(model.measures), float).T
        doubt, spread = doubt / reach(scaled), spread / reach(scaled)
        sd = np.array([doubt] + [spread] * len(model.explanatory_names))
        sd = np.where(_in_money(model), spread, sd)
        correlated = model.settings.correlated
        degrees = _HALF_T_DEGREES + (model.random.sum() - 1) * correlated
        return Prior(
            sd**-2,
            0.0,
            float(degrees),
            spread[model.random],
            _HALF_T_DEGREES,
            correlated,
            _in_money(model),
            _MONEY_RATE,
            False,
            _NOT_LEARNT,
        )

    def anchor(self, scaled: Scaled) -> np.ndarray:
        """[measure]: the complexity at which the prior on the tastes is stated."""
        return scaled.coded.c.mean(axis=0)


@dataclass(frozen=True)
class BayesmPrior:
    """The defaults of bayesm's ``rhierMnlRwMixture`` with one component, in the data's own units."""

    def arrays(self, scaled: Scaled) -> Prior:
        model, unit = scaled.model, scaled.unit
        if model.signs.any():
            raise InputError(
                f'{model.experiment.source}: the prior "bayesm" is for normal tastes in preference space. '
                "Use the default prior, or remove model.lognormal and model.space."
            )
        size, correlated = int(model.random.sum()), model.settings.correlated
        precision = _BAYESM_PRECISION * np.outer(np.append(1.0, scaled.explanatory_unit), unit) ** 2
        precision[0, model.random] = 0.0
        # Without correlations, each variance keeps the prior that it has in the full matrix.
        degrees = size + 3.0 if correlated else 4.0
        scale = (size + 3) / unit[model.random] ** 2
        return Prior(
            precision, _BAYESM_PRECISION, degrees, scale, 0.0, correlated, _in_money(model), _MONEY_RATE, False, _NOT_LEARNT
        )

    def anchor(self, scaled: Scaled) -> np.ndarray:
        return np.zeros(len(scaled.model.measures))


def _in_money(model: Model) -> np.ndarray:
    """`Prior.in_money`. Under a fixed scale, a small price coefficient would leave room for more of them."""
    position = np.arange(len(model.names))
    money = (model.numeraire >= 0) & (position < len(model.terms)) & ~model.logged
    return np.array([money] + [money & model.random] * len(model.explanatory_names))
