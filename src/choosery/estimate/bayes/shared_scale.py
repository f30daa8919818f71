"""The default prior: tastes share scales that the answers set, under one prior on their total spread."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from choosery.core.measures import MEASURES
from choosery.core.model import Model
from choosery.core.prior import directed_tastes
from choosery.errors import InputError
from choosery.estimate.bayes.origins import possible_origins
from choosery.estimate.bayes.priors import partners, reach
from choosery.estimate.scaling import Scaled
from choosery.kernels.bayes.arrays import Prior, ScalePrior

# With two degrees of freedom every correlation is uniform. More draw them towards zero.
_FEWEST_DEGREES = 2.0
# The median of the degrees of freedom is the first number, plus the second for each random coefficient.
_USUAL_DEGREES = 4.0, 1.25
_LOG_SD_SHAPE = 3.0
# The means' prior variance along the directions that `better` gives, over that of the rest.
_DIRECTED = 2.0
# The mean of the prior on the SD of the logarithm of a random scale.
_RANDOM_SCALE = 0.4


@dataclass(frozen=True)
class SharedScalePrior:
    """The means, SDs and covariate effects share scales that are learnt, and so does the correlation matrix.

    Only the total spread of utility has a size of its own. None depends on the data's units.
    """

    spread: float = 3.2
    """The usual SD of a person's utility over the alternatives of a task; logit noise has 1.28. The
    prior's central 95% runs from 0.27 to 2.7 times this."""
    covariates: float = 0.2
    """The scale of all covariates' effects on one taste together, over the usual size of a taste."""
    log_taste: float = 0.75
    """The mean of the prior on the SD of a lognormal taste's logarithm."""
    complexity: tuple[float, float] = (0.4, 0.15)
    """The prior SD of a complexity coefficient's mean, and the mean of the prior on its SD between people.
    Both are in the logarithm of the scale, per root mean square of the measure about the model's centre."""

    def __post_init__(self) -> None:
        if not all(
            0 < size < np.inf for size in (self.spread, self.covariates, self.log_taste, *self.complexity)
        ):
            raise InputError(f"{self}: every size must be a number above 0.")

    def arrays(self, scaled: Scaled) -> Prior:
        model, usual_reach = scaled.model, _usual_reach(scaled)
        columns, size = len(model.explanatory_names), int(model.random.sum())
        is_taste, is_measure = model.within(model.blocks.tastes), model.within(model.blocks.complexity)
        own_sd = (
            np.select([is_taste, is_measure], [self.log_taste, self.complexity[1]], _RANDOM_SCALE)
            / usual_reach
        )
        metric = _covariance_within_tasks(scaled)
        shared = ScalePrior(
            metric,
            _mean_metric(scaled, metric),
            float(self.spread),
            self.covariates / np.sqrt(max(columns, 1)) * np.where(is_taste, 1.0, 2 * own_sd),
            own_sd,
            np.where(is_taste, _LOG_SD_SHAPE, 1.0),
            *_degrees_of_freedom(model),
            possible_origins(scaled),
        )
        precision = np.zeros((1 + columns, len(model.names)))
        # The internal units of shared parameters, and of the scale's columns, are their prior SDs.
        precision[0] = np.where(is_measure, (usual_reach / self.complexity[0]) ** 2, ~is_taste)
        flat, in_money = np.full(size, np.inf), np.zeros(precision.shape, bool)
        return Prior(
            precision,
            0.0,
            _FEWEST_DEGREES,
            flat,
            _FEWEST_DEGREES,
            partners(model),
            in_money,
            0.0,
            True,
            shared,
        )

    def anchor(self, scaled: Scaled) -> np.ndarray:
        """[measure]: the complexity at which the prior on the tastes is stated."""
        return scaled.coded.c.mean(axis=0)


def _covariance_within_tasks(scaled: Scaled) -> np.ndarray:
    """[taste, taste], with a sample variance's divisor, so that more alternatives do not raise it."""
    x, _, offered = scaled.coded
    rows = x.reshape(-1, x.shape[2])
    return rows.T @ rows / (offered.sum() - len(offered))


def _mean_metric(scaled: Scaled, metric: np.ndarray) -> np.ndarray:
    """The shape of the means' prior precision: Zellner's, with more room where tastes follow `better`.

    A good design balances utility, so the true means lie where its tasks vary least. A prior that is equal
    in all directions would shrink them there most.
    """
    # A held taste's column may follow from the others, as an error component's does from the constants.
    free = ~scaled.model.held[scaled.model.blocks.tastes]
    shape = np.where(np.outer(free, free), metric / metric.diagonal().mean(), np.eye(len(free)))
    covariance = np.linalg.inv(shape)
    directed = directed_tastes(scaled.model) * scaled.attribute_sd * free
    if directed.any():
        covariance += (
            np.outer(directed, directed) * _DIRECTED * np.count_nonzero(directed) / (directed @ directed)
        )
    return np.linalg.inv(covariance)


def _usual_reach(scaled: Scaled) -> np.ndarray:
    """`reach` over the tasks that the study allows, since a design may show few kinds, or extremes."""
    model = scaled.model
    if not (model.measures and model.experiment.designable and set(model.measures) <= set(MEASURES)):
        return reach(scaled)
    c = (model.complexity(model.typical_tasks) - model.centre) * scaled.unit[model.blocks.complexity]
    usual = np.append(np.ones(model.blocks.complexity.start), np.sqrt((c**2).mean(axis=0)))
    return np.where(usual > 1e-6, usual, reach(scaled))


def _degrees_of_freedom(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """`ScalePrior.extra_degrees` and their log weights: a lognormal with an SD of 1, cut at both ends."""
    if not (size := int(model.linked.sum())):
        return np.zeros(1), np.zeros(1)
    usual = _USUAL_DEGREES[0] + _USUAL_DEGREES[1] * size
    # The more correlations there are, the better they tell two neighbours on this grid apart.
    degrees = np.geomspace(_FEWEST_DEGREES, usual * np.exp(2.5), 20 + 3 * size)
    half = (degrees + size - 1) / 2
    constant = size * gammaln(half) - gammaln(half[:, None] - np.arange(size) / 2).sum(axis=1)
    return degrees - _FEWEST_DEGREES, constant - np.log(degrees / usual) ** 2 / 2
