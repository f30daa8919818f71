"""A pilot's fit as the prior of the next study."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from choosery.core.covariates import as_answered
from choosery.core.fit import Fit
from choosery.core.ignoring import class_names
from choosery.core.model import Model
from choosery.core.population import Population, PopulationDraws
from choosery.core.prior import weak_beliefs
from choosery.core.study import Study
from choosery.core.tasks import TASK
from choosery.design.quantities import slopes
from choosery.errors import InputError, listed
from choosery.estimate.summaries import STANDARD_ERRORS, class_sizes
from choosery.io.fit_file import load

log = logging.getLogger(__name__)

# A judged sd of price, as a share of its mean. Any wider would flip some people's sign, and so move the
# median willingness to pay away from the pilot's.
_WIDEST_PRICE = 1 / 3


def with_pilot(study: Study, pilot: Fit | str | Path | None) -> Study:
    """A copy of the study whose prior is a pilot's fit, or the fit in that file. `write_study` keeps it.

    The pilot's spread between people becomes the prior's spread, and its uncertainty about the mean becomes
    the doubt. Coefficients are matched by name; those that the pilot lacks keep the study's own prior. The
    pilot's ranges and centres come along, because complexity coefficients mean nothing without them. So
    do the values of its covariates and the shares of classes that ignore attributes, for simulation.

    A pooled logit estimates no spread. The study's own sds then stand, and the others are judged from how
    much the pilot's people disagreed, but are never under the weak default.
    """
    if pilot is None:
        return study
    study.check_has_tasks()
    fit, place = (pilot, "the pilot") if isinstance(pilot, Fit) else (load(pilot), str(pilot))
    if not fit.converged:
        raise InputError(f"{place}: cannot be a prior. {fit.verdict}")
    for caution in fit.cautions:
        logging.getLogger(__name__).warning("%s: %s", place, caution)
    shared = [name for name in study.model.names if name in fit.study.model.names]
    if not shared:
        raise InputError(
            f"{place}: has none of the coefficients of {study.source}. It has "
            f"{listed(fit.study.model.names)}. Name attributes and levels as the pilot did."
        )
    _check_coding(study.model, fit.study.model, shared, place)
    study = study.changed(**_frozen_settings(study.model, fit.study.model))
    study = study.changed(covariates=_covariates(study.model, fit), prior=_ignoring_shares(study.model, fit))
    ours, theirs = study.model, fit.study.model
    if (
        not ours.stated_money_sign
        and theirs.money_sign > 0
        and ours.price_attribute == theirs.price_attribute
    ):
        study = study.with_money_sign(theirs.money_sign)
    if others := [name for name in study.model.names if name not in shared]:
        log.info("The pilot says nothing of %s, so the study's own prior stands there.", listed(others))
    if ours.response.is_paired != theirs.response.is_paired:
        log.warning(
            "%s: only one of the two studies has the paired form of best–worst, whose coefficients are "
            "somewhat smaller. For a closer prior, fit the pilot's answers with the new study.",
            place,
        )
    learnt = _restated(fit, study.model, shared, place)
    alone = (study.model.disturbances | (study.model.distributions > 0))[
        [study.model.names.index(n) for n in shared]
    ]
    learnt = replace(
        learnt, covariance=learnt.covariance * (np.outer(~alone, ~alone) | np.eye(len(alone), dtype=bool))
    )
    return study.with_prior(_combined(study, _with_spread(study, learnt) if _pooled(fit) else learnt))


def _check_coding(ours: Model, theirs: Model, shared: list[str], place: str) -> None:
    """Refuse a name that stands for another contrast than it did."""
    before = {(term.name, f.variable.name): f.variable for term in theirs.terms for f in term.factors}
    variables = ((term.name, f.variable) for term in ours.terms if term.name in shared for f in term.factors)
    for name, now in variables:
        then = before.get((name, now.name), now)
        old, new = ([each.level_of(value) for value in each.values] for each in (then, now))
        changed = {
            "linear": then.named and old != new,
            "dummy": old[:1] != new[:1],
            "effects": set(old) != set(new),
        }[then.coding]
        if changed or then.coding != now.coding:
            raise InputError(
                f"{place}: {now.name} had {then.coding} coding of the levels {listed(old)}, so its "
                f"coefficients mean something else in {ours.experiment.source}. Use the same coding and "
                "order there, or fit the pilot's answers again with the new study."
            )
    for name in set(shared) & {*ours.settings.terms, *theirs.settings.terms}:
        formulas = ["".join(model.settings.terms.get(name, "").split()) for model in (ours, theirs)]
        if formulas[0] != formulas[1]:
            raise InputError(
                f"{place}: its term {name} is not that of {ours.experiment.source}. Write the two alike, or "
                "fit the pilot's answers again with the new study."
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
        for each in theirs.covariates
        if each in ours.covariates and theirs.covariate_settings[each.name].centre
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


def _covariates(ours: Model, fit: Fit) -> dict[str, Any]:
    """The distributions that the study leaves open."""
    theirs = fit.study.model
    return {
        each.name: as_answered(theirs.utility, each, theirs.response.as_shown(fit.answers))
        for each in theirs.covariates
        if each in ours.covariates and each.name != TASK
        if not ours.covariate_settings[each.name].model_fields_set & {"sd", "values", "shares", "by_task"}
    }


def _ignoring(ours: Model, fit: Fit) -> dict[str, int]:
    """The position among the pilot's classes of each that ignores attributes in both studies."""
    theirs = fit.study.model
    names = class_names(theirs, fit.point.mean.shape[1])
    return {name: names.index(name) for name in theirs.settings.ignoring if name in ours.settings.ignoring}


def _ignoring_shares(ours: Model, fit: Fit) -> dict[str, Any]:
    sizes = class_sizes(fit.study.model, fit.choices, fit.point)[0]
    shares = {name: float(sizes[c]) for name, c in _ignoring(ours, fit).items()}
    return {"ignoring": shares} if shares else {}


def _attending(ours: Model, fit: Fit) -> Population:
    """The pilot's population without the classes that the study simulates apart."""
    kept = np.setdiff1d(range(fit.point.mean.shape[1]), list(_ignoring(ours, fit).values()))

    def only(draws: PopulationDraws) -> PopulationDraws:
        return replace(draws, mean=draws.mean[:, kept], membership=draws.membership[..., kept])

    return replace(fit, point=only(fit.point), draws=only(fit.draws)).population


def _restated(fit: Fit, ours: Model, shared: list[str], place: str) -> Population:
    """The pilot's population in the study's latent values: linearised, where the two differ in kind."""
    theirs, population = fit.study.model, _attending(ours, fit) if _ignoring(ours, fit) else fit.population
    if _pooled(fit):
        population = replace(population, covariance=population.covariance + np.diag(_disagreement(fit)))
    kept, places = ([model.names.index(name) for name in shared] for model in (theirs, ours))
    signs, old_signs = (
        np.pad(model.signs, (0, len(model.names) - len(model.terms))) for model in (ours, theirs)
    )
    prices = [model.names[model.numeraire] if model.numeraire >= 0 else None for model in (ours, theirs)]
    if (signs[places] == old_signs[kept]).all() and prices[0] == prices[1]:
        return population.only(shared)
    if prices[0] not in (None, *shared):
        raise InputError(f"{place}: has no {prices[0]}, so it says nothing in money. Use another pilot.")

    def converted(latent: np.ndarray) -> np.ndarray:
        gamma = np.zeros((len(latent), len(ours.names)))
        gamma[:, places] = theirs.transform.keeping(False).coefficients(latent)[:, kept]
        gamma[:, ours.blocks.tastes] = ours.transform.latent(gamma[:, ours.blocks.tastes])
        return gamma[:, places]

    mean = converted(population.mean[None])[0]
    if against := [name for name, value in zip(shared, mean, strict=True) if not np.isfinite(value)]:
        raise InputError(
            f"{place}: the sign of {listed(against)} is not the one that {ours.experiment.source} requires. "
            "Fit the pilot's answers with that study and the method hb."
        )
    jacobian = slopes(converted, population.mean)
    spread, doubt = (jacobian @ matrix @ jacobian.T for matrix in (population.covariance, population.doubt))
    return Population(tuple(shared), mean, spread, doubt)


def _pooled(fit: Fit) -> bool:
    """Whether the fit takes people with the same covariates to be alike."""
    return fit.point.mean.shape[1] == 1 and not fit.point.covariance.any()


def _disagreement(fit: Fit) -> np.ndarray:
    """[coefficient]: a rough variance between people, in a pooled fit's latent values.

    With n people of T tasks, a variance V between them adds V (1 − 1/T) / n to the squared error that is
    clustered by person, beyond the one that takes tasks as independent.
    """
    errors, people = fit.tables.get(STANDARD_ERRORS), len(fit.choices.people)
    tasks = fit.answers.opens_task.sum() / people
    if errors is None or tasks == 1 or people == 1:
        return np.zeros(len(fit.parameters))
    independent, by_person = (errors[kind].to_numpy() for kind in errors.columns[-2:])
    excess = (by_person**2 - independent**2).clip(0) / fit.parameters["se"].to_numpy().clip(1e-150) ** 2
    return excess * fit.study.model.random * fit.population.doubt.diagonal() * people / (1 - 1 / tasks)


def _with_spread(study: Study, learnt: Population) -> Population:
    """A pooled pilot's population, with the study's own spread where it states one, and else a judged one."""
    model, settings, weak = study.model, study.settings.prior, weak_beliefs(study.model)
    at = [model.names.index(name) for name in learnt.names]
    sd = np.fmax(np.sqrt(learnt.covariance.diagonal()), [weak[name].sd or 0.0 for name in learnt.names])
    normal_price = np.isin(at, list(model.prices.values())) & ~model.logged[at]
    sd = np.where(normal_price, np.fmin(sd, _WIDEST_PRICE * abs(learnt.mean)), sd) * model.random[at]
    given = [name for name, belief in settings.beliefs.items() if belief.sd is not None]
    stated = np.isin(learnt.names, [*given, *(settings.covariance.order if settings.covariance else ())])
    if judged := np.array(learnt.names)[~stated & (sd > 0)].tolist():
        log.info(
            "A pooled logit estimates no spread between people, so it was judged for %s.", listed(judged)
        )
    own = study.prior.only(learnt.names).covariance * np.outer(stated, stated)
    return replace(learnt, covariance=own + np.diag(sd**2 * ~stated))


def _combined(study: Study, learnt: Population) -> Population:
    """The study's prior, with the pilot's in place of it wherever the pilot has something to say."""
    own = study.prior
    at = [own.names.index(name) for name in learnt.names]

    def replaced(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
        matrix = matrix.copy()
        matrix[at], matrix[:, at] = 0.0, 0.0
        matrix[np.ix_(at, at)] = block
        return matrix

    mean = own.mean.copy()
    mean[at] = learnt.mean
    spread, doubt = replaced(own.covariance, learnt.covariance), replaced(own.doubt, learnt.doubt)
    return replace(own, mean=mean, covariance=spread, doubt=doubt)
