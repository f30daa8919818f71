"""The standard errors that a design should give, for any number of people.

A person with information I adds (I⁻¹ + Σ)⁻¹ to what is known of the population's mean, Σ being the spread
between people. That is exact without a spread, and otherwise a normal approximation that takes Σ as known.
"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from choosery.core.model import Model
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.criterion import Criterion
from choosery.design.efficiency import information_in_pieces, versions_of
from choosery.design.quantities import priced, reported, slopes, willingness_to_pay
from choosery.runtime.seeds import sobol_normals, stream

_PEOPLE = 1024


def one_person_errors(study: Study, design: Tasks, seed: int = 0) -> pd.DataFrame:
    """``value`` at the prior mean and ``se`` by quantity. With n people, divide ``se`` by √n."""
    criterion = Criterion(study, "pooled")
    tied = np.isin(study.model.names, criterion.unidentified(design.select(design.context["version"] > 0)))
    block = np.ix_(criterion.free, criterion.free)
    information = _mean_information(criterion, design, seed)[block]
    unit = np.outer(*[np.sqrt(information.diagonal()).clip(1e-150)] * 2)
    covariance = np.linalg.pinv(information / unit, rcond=1e-12, hermitian=True) / unit
    chosen = targets(study)
    rows = slopes(lambda model, latent: quantities(model, latent, chosen), study)
    variance = np.einsum("qa,ab,qb->q", rows[:, criterion.free], covariance, rows[:, criterion.free])
    table = {
        "value": quantities(study.model, study.prior.mean[None], chosen)[0],
        "se": np.where(rows[:, tied].any(axis=1) | ~(variance > 0), np.inf, np.sqrt(abs(variance))),
    }
    names = np.array([*study.model.names, *(f"wtp.{name}" for name in study.model.names)])[chosen]
    return pd.DataFrame(table, index=pd.Index(names.tolist(), name="quantity"))


def targets(study: Study) -> np.ndarray:
    """[2 × coefficient]: which coefficients, then which willingnesses to pay, a design can speak of."""
    estimable = Criterion(study, "pooled").estimable
    return np.append(estimable, estimable & priced(study) & (study.model.numeraire < 0))


def quantities(model: Model, latent: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """[row, quantity], for the person whose latent values are each row."""
    values = reported(model, latent)
    if chosen[len(model.names) :].any():
        values = np.hstack([values, willingness_to_pay(model, latent)])
    return values[:, chosen[: values.shape[1]]]


def _mean_information(criterion: Criterion, design: Tasks, seed: int) -> np.ndarray:
    prior, versions = criterion.study.prior, versions_of(design)
    size = len(prior.mean)
    each = max(16, _PEOPLE // len(versions) // (1 + size**2 // 2500)) if prior.covariance.any() else 1
    people = prior.people(sobol_normals(each * len(versions), size, stream(seed, "people")))
    total = np.zeros((size, size))
    for version, latent in zip(versions, np.split(people, len(versions)), strict=True):
        for own in information_in_pieces(criterion, version, latent):
            total += np.linalg.solve(np.eye(size) + own @ prior.covariance, own).sum(axis=0)
    return (total + total.T) / (2 * len(people))


def critical_value(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def power_at(errors: pd.DataFrame, alpha: float) -> list[float]:
    """The chance that a two-sided test tells each ``value`` from zero, given its ``se``."""
    cdf, critical = NormalDist().cdf, critical_value(alpha)
    return [cdf(z - critical) + cdf(-z - critical) for z in errors["value"] / errors["se"]]


def people_needed(one_person: pd.DataFrame, power: float = 0.8, alpha: float = 0.05) -> pd.Series:
    """Infinite for a value of zero."""
    z = critical_value(alpha) + NormalDist().inv_cdf(power)
    return np.ceil((z * one_person["se"] / one_person["value"]) ** 2)
