"""What a population says about people, on the scale that readers expect.

That *natural* scale undoes the logarithm of a lognormal taste, and keeps bounds and orders. In
willingness-to-pay space, tastes other than price stay in money.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from choosery.core.fit import INTERVAL, Individuals, interval_table
from choosery.core.model import Model
from choosery.core.population import PopulationDraws
from choosery.core.tasks import Choices
from choosery.kernels.distributions import deviates
from choosery.kernels.transform import Transform
from choosery.runtime.seeds import sobol_normals, stream

COVARIATES, CORRELATIONS = "Effects of covariates", "Correlations between people"
STANDARD_ERRORS, CONVERGENCE = "Standard errors of each kind", "Convergence"
NUMBER_OF_CLASSES, NESTS = "Number of classes", "Nests"
TECHNICAL_TABLES = (STANDARD_ERRORS, CONVERGENCE, NUMBER_OF_CLASSES)
"""The titles of the tables that are about the fit, and not about people."""
_NORMAL_QUARTILE_RANGE = 1.349
_CENSORED_POINTS, _DRAWS_AT_ONCE = 1024, 64
Quantities = tuple[list[str], np.ndarray]
"""Names, and their values [draw, name]."""


def class_sizes(model: Model, choices: Choices, draws: PopulationDraws) -> np.ndarray:
    """[draw, class]: each class's share of the sample's people."""
    if draws.mean.shape[1] == 1:
        return np.ones((len(draws), 1))
    profiles, shares = _profiles(model, choices)
    if not draws.membership[:, 1:].any():
        return draws.class_shares(profiles[:1])[:, 0]
    return np.array(
        [shares @ draws.select(slice(d, d + 1)).class_shares(profiles)[0] for d in range(len(draws))]
    )


@np.errstate(over="ignore", invalid="ignore")
def moments(
    model: Model, choices: Choices, draws: PopulationDraws, censored: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD over the sample's people, each [draw, coefficient], on the natural scale.

    Covariates either shift the mean or predict classes, never both, so the two parts are independent. Of the
    model's restrictions, only the ``censored`` ones are applied.
    """
    profiles, shares = _profiles(model, choices)
    sizes = class_sizes(model, choices, draws)[..., None]
    within = np.diagonal(draws.covariance, axis1=2, axis2=3)
    apart = draws.mean - draws.mean[:, :1]
    centre = (sizes * apart).sum(axis=1)
    unexplained = (sizes * (within + (apart - centre[:, None]) ** 2)).sum(axis=1)
    centred = profiles - shares @ profiles
    explained = np.einsum("dek,ef,dfk->dk", draws.shift, centred.T * shares @ centred, draws.shift)
    mean, variance = draws.mean[:, 0] + centre + shares @ profiles @ draws.shift, unexplained + explained

    for k in np.flatnonzero(model.signs):
        first, second = (
            (sizes[..., 0] * np.exp(power * draws.mean[..., k] + power**2 * within[..., k] / 2)).sum(axis=1)
            * np.array([shares @ np.exp(power * profiles @ shift) for shift in draws.shift[..., k]])
            for power in (1, 2)
        )
        mean[:, k] = model.signs[k] * first
        variance[:, k] = np.where(variance[:, k] > 0, np.fmin(second - first**2, second).clip(0), 0.0)
    if (transform := model.transform.keeping(censored)).restricted.any():
        at = transform.restricted
        mean[:, at], variance[:, at] = _censored_moments(
            model, transform, draws, profiles, shares, mean, variance
        )
    return mean, np.sqrt(variance)


def _censored_moments(
    model: Model,
    transform: Transform,
    draws: PopulationDraws,
    profiles: np.ndarray,
    shares: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Of the restricted coefficients: the latent moments, changed as censoring changes those of a sample."""
    at = np.flatnonzero(transform.restricted)
    alone = Transform.of(np.zeros(0), -1, transform.rows[:, at], transform.limits, transform.repairs[:, at])
    if not variance[:, at].any():
        return alone.natural(mean[:, at]), variance[:, at]
    points = sobol_normals(_CENSORED_POINTS, 2 + len(at), stream(0, "censored moments"))
    uniforms = ndtr(points[:, :2])
    explanatory = profiles[np.searchsorted(shares.cumsum()[:-1], uniforms[:, 0])]
    parts = (
        draws.mean[..., at],
        draws.covariance[..., at[:, None], at],
        draws.shift[..., at],
        draws.membership,
    )
    own, spread = PopulationDraws(*parts), deviates(points[:, 2:], model.distributions[at])
    changes = []
    for first in range(0, len(draws), _DRAWS_AT_ONCE):
        latent = own.select(slice(first, first + _DRAWS_AT_ONCE)).sample(explanatory, uniforms[:, 1], spread)
        values = alone.natural(latent)
        changes.append([values.mean(1), latent.mean(1), values.var(1), latent.var(1)])
    after, before, left, whole = np.concatenate(changes, axis=1)
    kept = np.divide(left, whole, out=np.zeros_like(left), where=whole > 1e-24 * before**2)
    # The sample's own error in the mean shrinks with the spread that is left.
    return after + (mean[:, at] - before) * kept.clip(0, 1), variance[:, at] * kept


def quantities(
    model: Model, choices: Choices, draws: PopulationDraws, censored: np.ndarray | bool = True
) -> dict[str, Quantities]:
    """By title: parameters, spread, and the further tables that these populations call for."""
    names = np.array(model.names, object)
    mean, sd = moments(model, choices, draws, censored)
    varies = sd.any(axis=0)
    found = {"parameters": (list(names), mean), "spread": (list(names[varies]), sd[:, varies])}

    covariate, shifted = np.nonzero(draws.shift.any(axis=0))
    if len(shifted):
        latent_names = np.where(model.logged, "log " + names, names)
        labels = latent_names[shifted] + " by " + np.array(model.explanatory_names, object)[covariate]
        found[COVARIATES] = list(labels), draws.shift[:, covariate, shifted]

    if (pairs := correlations(model, draws))[0]:
        found[CORRELATIONS] = pairs
    if model.settings.nests:
        found[NESTS] = list(model.settings.nests), mean[:, model.blocks.nests]
    return found


def correlations(model: Model, draws: PopulationDraws) -> Quantities:
    """Of the latent values, for each pair that may be correlated."""
    names = np.array(model.names, object)
    a, b = np.nonzero(np.triu(draws.covariance.any(axis=(0, 1)), 1))
    covariance = draws.moments()[1] if len(a) else draws.covariance[:, 0]
    scale = np.sqrt(covariance[:, a, a] * covariance[:, b, b])
    return list(names[a] + " with " + names[b]), covariance[:, a, b] / scale


@np.errstate(over="ignore", invalid="ignore")
def posterior_tables(
    model: Model, choices: Choices, draws: PopulationDraws
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, pd.DataFrame]]:
    """A fit's ``parameters``, ``spread`` and further ``tables``, from posterior draws in the data's units.

    Estimates are posterior means. For a lognormal taste they are medians, with errors from the quartiles.
    """
    found = quantities(model, choices, draws)
    tables = {
        title: interval_table(names, values.mean(axis=0), values) for title, (names, values) in found.items()
    }
    logged = [model.names[k] for k in np.flatnonzero(model.signs)]
    for title in "parameters", "spread":
        # A lognormal's moments need not have a posterior mean, and one draw can be astronomical.
        names, values = found[title]
        lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=0, method="nearest")
        heavy = np.isin(names, logged)
        tables[title].loc[heavy, "estimate"] = median[heavy]
        tables[title].loc[heavy, "se"] = (upper - lower)[heavy] / _NORMAL_QUARTILE_RANGE
    return tables.pop("parameters"), tables.pop("spread"), tables


def weighted_individuals(
    model: Model, latent: np.ndarray, weights: np.ndarray, uniforms: np.ndarray
) -> Individuals:
    """People whose ``latent`` values [person, point, coefficient] have chances ``weights`` [person, point].

    People may share one row of points. Each of the ``uniforms`` [person, draw] picks one point
    for the unweighted sample.
    """
    values = np.ascontiguousarray(model.transform.natural(latent).transpose(2, 0, 1))
    mean = (values * weights).sum(axis=-1)
    sd = np.sqrt(((values - mean[..., None]) ** 2 * weights).sum(axis=-1))
    order = values.argsort(axis=-1)
    below = np.take_along_axis(weights[None], order, -1).cumsum(axis=-1)
    ends = np.stack([(below < share).sum(axis=-1) for share in ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)], -1)
    low, high = np.take_along_axis(values, np.take_along_axis(order, ends, -1), -1).T
    picks = np.array([np.searchsorted(w[:-1].cumsum(), u) for w, u in zip(weights, uniforms, strict=True)])
    sample = latent[np.arange(len(latent)), picks.T].astype(np.float32)
    return Individuals(mean.T, sd.T, low, high, sample)


def joined_individuals(parts: list[Individuals]) -> Individuals:
    """Groups of people, one after another."""
    mean, sd, low, high = np.concatenate(
        [(part.mean, part.sd, part.low, part.high) for part in parts], axis=1
    )
    return Individuals(mean, sd, low, high, np.concatenate([part.draws for part in parts], axis=1))


def _profiles(model: Model, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of explanatory covariates, and the share of people with each."""
    if not model.explanatory:
        return np.empty((1, 0)), np.ones(1)
    profiles, which = np.unique(model.code_explanatory(choices.first_tasks), axis=0, return_inverse=True)
    return profiles, np.bincount(which.ravel(), choices.person_weights) / len(choices.people)
