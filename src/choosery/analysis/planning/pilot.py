"""A pilot's fit as the prior of the next study."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from choosery.core.fit import Fit
from choosery.core.model import Model
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.design.quantities import slopes
from choosery.errors import InputError, listed
from choosery.io.fit_file import load

log = logging.getLogger(__name__)


def with_pilot(study: Study, pilot: Fit | str | Path | None) -> Study:
    """A copy of the study whose prior is a pilot's fit, or the fit in that file. `write_study` keeps it.

    The pilot's spread between people becomes the prior's spread, and its uncertainty about the mean becomes
    the doubt. Coefficients are matched by name; those that the pilot lacks keep the study's own prior. The
    pilot's ranges and centres come along, because complexity coefficients mean nothing without them.
    """
    if pilot is None:
        return study
    fit, place = (pilot, "the pilot") if isinstance(pilot, Fit) else (load(pilot), str(pilot))
    if not fit.converged:
        raise InputError(f"{place}: cannot be a prior. {fit.verdict}")
    shared = [name for name in study.model.names if name in fit.study.model.names]
    if not shared:
        raise InputError(
            f"{place}: has none of the coefficients of {study.source}. It has "
            f"{listed(fit.study.model.names)}. Name attributes and levels as the pilot did."
        )
    _check_coding(study.model, fit.study.model, shared, place)
    study = study.changed(**_frozen_settings(study.model, fit.study.model))
    if others := [name for name in study.model.names if name not in shared]:
        log.info("The pilot says nothing of %s, so the study's own prior stands there.", listed(others))
    learnt = _restated(fit, study.model, shared, place)
    return study.with_prior(_combined(study, learnt, knows_spread=fit.individuals is not None))


def _check_coding(ours: Model, theirs: Model, shared: list[str], place: str) -> None:
    """Refuse a name that stands for another contrast than it did."""
    before = {each.name: each for each in (*theirs.experiment.attributes, *theirs.covariates)}
    variables = (f.variable for term in ours.terms if term.name in shared for f in term.factors)
    for now in variables:
        then = before[now.name]
        changed = {
            "linear": then.named and then.levels != now.levels,
            "dummy": then.levels[:1] != now.levels[:1],
            "effects": set(then.levels) != set(now.levels),
        }[then.coding]
        if changed or then.coding != now.coding:
            raise InputError(
                f"{place}: {now.name} had {then.coding} coding of the levels {listed(then.levels)}, so its "
                f"coefficients mean something else in {ours.experiment.source}. Use the same coding and "
                "order there, or fit the pilot's answers again with the new study."
            )
    constants = [{term.name for term in model.terms if term.group == "constant"} for model in (ours, theirs)]
    if any(f"constant.{label}" in constants[0] - constants[1] for label in theirs.experiment.labels) and (
        constants[0] & constants[1]
    ):
        raise InputError(
            f"{place}: its constants are measured from another alternative. Use the pilot's: "
            f"{listed(sorted(constants[1]))}."
        )


def _frozen_settings(ours: Model, theirs: Model) -> dict[str, Any]:
    centres = {name: value for name, value in theirs.known_centres.items() if name in ours.measures}
    covariates = {
        each.name: {"centre": theirs.covariate_settings[each.name].centre}
        for each in theirs.explanatory
        if each in ours.explanatory
    }
    if not centres:
        return {"covariates": covariates}
    ranges = {
        each.name: {"range": each.range}
        for each in theirs.experiment.attributes
        if each.direction and each.name in ours.experiment.names
    }
    stated = {} if ours.settings.centre is True else ours.known_centres
    return {"model": {"centre": stated | centres}, "attributes": ranges, "covariates": covariates}


def _restated(fit: Fit, ours: Model, shared: list[str], place: str) -> Population:
    """The pilot's population in the study's latent values: linearised, where the two differ in kind."""
    theirs, population = fit.study.model, fit.population
    kept, places = ([model.names.index(name) for name in shared] for model in (theirs, ours))
    signs, old_signs = (np.pad(model.signs, (0, len(model.measures))) for model in (ours, theirs))
    prices = [model.names[model.numeraire] if model.numeraire >= 0 else None for model in (ours, theirs)]
    if (signs[places] == old_signs[kept]).all() and prices[0] == prices[1]:
        return population.only(shared)
    if prices[0] not in (None, *shared):
        raise InputError(f"{place}: has no {prices[0]}, so it says nothing in money. Use another pilot.")
    in_money = np.array([k < len(ours.terms) and k != ours.numeraire for k in places]) & bool(prices[0])

    def converted(latent: np.ndarray) -> np.ndarray:
        gamma = theirs.coefficients(latent)[:, kept]
        if prices[0]:
            gamma = np.where(in_money, gamma / -gamma[:, [shared.index(prices[0])]], gamma)
        with np.errstate(all="ignore"):
            return np.where(signs[places], np.log(gamma * signs[places]), gamma)

    mean = converted(population.mean[None])[0]
    if against := [name for name, value in zip(shared, mean, strict=True) if not np.isfinite(value)]:
        raise InputError(
            f"{place}: the sign of {listed(against)} is not the one that {ours.experiment.source} requires. "
            "Fit the pilot's answers with that study and the method hb."
        )
    jacobian = slopes(converted, population.mean)
    spread, doubt = (jacobian @ matrix @ jacobian.T for matrix in (population.covariance, population.doubt))
    return Population(tuple(shared), mean, spread, doubt)


def _combined(study: Study, learnt: Population, knows_spread: bool) -> Population:
    """The study's prior, with the pilot's in place of it wherever the pilot has something to say."""
    own = study.prior
    at = [own.names.index(name) for name in learnt.names]

    def replaced(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
        matrix = matrix.copy()
        matrix[at], matrix[:, at] = 0.0, 0.0
        matrix[np.ix_(at, at)] = block
        return matrix

    spread = learnt.covariance
    if not knows_spread:
        log.info("A pooled logit says nothing of how people differ, so the study's own sds stand.")
        stated = ~np.isin(learnt.names, study.assumed)
        spread = own.only(learnt.names).covariance * np.outer(stated, stated)
    mean = own.mean.copy()
    mean[at] = learnt.mean
    return replace(
        own, mean=mean, covariance=replaced(own.covariance, spread), doubt=replaced(own.doubt, learnt.doubt)
    )
