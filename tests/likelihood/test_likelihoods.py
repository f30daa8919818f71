"""Each likelihood against plain NumPy, and its scores against finite differences."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from choosery import MixedLogit, class_probabilities
from choosery.core.population import PopulationDraws
from choosery.estimate.fitting import fit_choices
from choosery.estimate.identification import _separating
from choosery.estimate.likelihood.class_likelihood import ClassLikelihood
from choosery.estimate.likelihood.classes import LatentClass
from choosery.estimate.likelihood.logit import PooledLikelihood
from choosery.estimate.likelihood.mixed_likelihood import Points, SimulatedLikelihood
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import moments, posterior_tables
from choosery.kernels.probabilities import probabilities
from validation.likelihood_people import TASTES, answered, chances, study_with

MODELS = {
    "plain": {},
    "complexity": {"complexity": ["tradeoffs", "dispersion"], "common": ["speed", "complexity"]},
    "money": {
        "space": "wtp",
        "lognormal": {"quality": "positive"},
        "complexity": ["tradeoffs"],
        "common": ["complexity"],
    },
    "covariate": {"covariates": {"age": {}}, "common": ["quality"], "lognormal": {"price": "negative"}},
}


def ragged(name, **more):
    """Weighted people with 1 to 8 tasks, some of which lack an alternative."""
    study, rng = study_with(**MODELS[name], **more), np.random.default_rng(3)
    counts, gamma = rng.integers(1, 9, 21), np.zeros((21, len(study.model.names)))
    gamma[:, study.model.blocks.nests] = 1.0
    choices = answered(study, gamma, counts, rng, age=rng.normal(40, 9, 21))
    available = (rng.random((len(choices), 3)) < 0.8) | (np.eye(3)[choices.chosen] > 0)
    tasks, weight = replace(choices.tasks, available=available), rng.uniform(0.5, 2, 21).repeat(counts)
    choices = replace(choices, tasks=tasks, weight=weight)
    return study.frozen_on(choices), choices


def answers_chance(study, choices, latent):
    """[task], for each person's ``latent`` values."""
    gamma = study.model.transform.natural(latent).copy()
    if study.settings.model.space == "wtp":
        gamma[:, 1:3] *= -gamma[:, :1]
    each = chances(study, choices.tasks, gamma[choices.person])
    return each[np.arange(len(choices)), choices.chosen]


def person_chance(study, choices, latent):
    return np.multiply.reduceat(answers_chance(study, choices, latent), choices.starts[:-1])


def weighted_log(choices, chance):
    weights = choices.weight[choices.starts[:-1]]
    return weights @ np.log(chance) / weights.mean()


def check_scores(likelihood, parameters, step, tolerance):
    steps = step * np.eye(len(parameters))
    slopes = [(likelihood(parameters + h)[0] - likelihood(parameters - h)[0]) / (2 * step) for h in steps]
    assert likelihood(parameters)[1].sum(axis=0) == pytest.approx(slopes, abs=tolerance)


def somewhere(likelihood, scaled):
    parameters = np.random.default_rng(5).normal(0, 0.3, len(likelihood.names))
    layout = likelihood.layout if isinstance(likelihood, PooledLikelihood) else likelihood
    return parameters, scaled.population(layout.population(parameters[None]))


@pytest.mark.parametrize(("name", "nests"), list(product(MODELS, [{}, {"near": ["a", "c"]}])))
def test_pooled(name, nests):
    study, choices = ragged(name, nests=nests)
    scaled = Scaled.of(study.model, choices)
    likelihood = PooledLikelihood(scaled)
    parameters, point = somewhere(likelihood, scaled)
    latent = point.mean[0] + study.model.code_explanatory(choices.first_tasks) @ point.shift[0]
    expected = choices.weight @ np.log(answers_chance(study, choices, latent))
    assert likelihood(parameters)[0] == pytest.approx(expected / choices.weight.mean())
    check_scores(likelihood, parameters, 1e-5, 1e-5)


def test_nested_shares_with_a_nest_that_some_tasks_lack():
    study, choices = ragged("complexity", nests={"near": ["a", "c"]})
    gamma = np.array([[*TASTES, 0.4, -0.2, 0.5]])
    assert not (choices.tasks.available & choices.tasks.among(["a", "c"])).any(axis=1).all()
    expected = chances(study, choices.tasks, gamma.repeat(len(choices), axis=0))
    market = study.model.market(choices.tasks, gamma[0])
    assert probabilities(market, gamma)[0] == pytest.approx(expected)
    extreme = probabilities(market, gamma * [1e3, 1e3, 1e3, 0.25, 1, 1])
    assert extreme.sum(axis=-1) == pytest.approx(1)


@pytest.mark.parametrize("name", MODELS)
def test_classes(name):
    study, choices = ragged(name)
    scaled = Scaled.of(study.model, choices)
    likelihood = ClassLikelihood(scaled, 3)
    parameters, point = somewhere(likelihood, scaled)
    shares = point.class_shares(study.model.code_explanatory(choices.first_tasks))[0]
    each = [person_chance(study, choices, np.tile(mean, (21, 1))) for mean in point.mean[0]]
    assert likelihood(parameters)[0] == pytest.approx(weighted_log(choices, (shares.T * each).sum(axis=0)))
    assert likelihood(likelihood.largest_first(parameters))[0] == pytest.approx(likelihood(parameters)[0])
    check_scores(likelihood, parameters, 1e-5, 1e-5)


def quadrature(study, choices, point, nodes):
    """Latent values [node, person, coefficient], and each one's weight times its likelihood."""
    random = np.flatnonzero(study.model.random)
    z, weights = np.polynomial.hermite_e.hermegauss(nodes)
    grid = np.array(list(product(range(nodes), repeat=len(random))))
    latent = np.tile(
        point.mean[0] + study.model.code_explanatory(choices.first_tasks) @ point.shift[0], (len(grid), 1, 1)
    )
    latent[..., random] += (z[grid] @ np.linalg.cholesky(point.covariance[0, 0][np.ix_(random, random)]).T)[
        :, None
    ]
    likelihoods = np.array([person_chance(study, choices, each) for each in latent])
    return latent, (weights / weights.sum())[grid].prod(axis=1)[:, None] * likelihoods


@pytest.mark.parametrize("name", MODELS)
def test_mixed_against_quadrature_wherever_the_draws_are_aimed(name):
    study, choices = ragged(name)
    scaled = Scaled.of(study.model, choices)
    points = Points(4096, study.model, np.random.default_rng(0))
    likelihood = SimulatedLikelihood(scaled, points, 0, lambda function, items: list(map(function, items)))
    parameters, point = somewhere(likelihood, scaled)
    expected = weighted_log(choices, quadrature(study, choices, point, 9)[1].sum(axis=0))
    assert likelihood(parameters)[0] == pytest.approx(expected, abs=0.05)
    likelihood.adapt(parameters)
    parameters = likelihood.pivot(parameters)
    assert likelihood(parameters)[0] == pytest.approx(expected, abs=0.05)
    check_scores(likelihood, parameters, 3e-3, 0.02)


def test_mixed_individuals_are_the_posterior():
    study, rng = study_with(common=["speed"], lognormal={"price": "negative"}), np.random.default_rng(2)
    gamma = TASTES * rng.lognormal(0, [0.6, 0.6, 0], (80, 3))
    choices = answered(study, gamma, 12, rng)
    result = fit_choices(study, choices, MixedLogit(starts=1), threads=1)
    latent, weights = quadrature(study, choices, result.point, 25)
    values, weights = study.model.transform.natural(latent), (weights / weights.sum(axis=0))[..., None]
    mean, own = (values * weights).sum(axis=0), result.individuals
    assert own.mean == pytest.approx(mean, abs=0.03)
    assert own.sd == pytest.approx(np.sqrt(((values - mean) ** 2 * weights).sum(axis=0)), abs=0.04)
    assert (abs(study.model.transform.natural(own.draws).mean(axis=0) - mean) < 0.45 * own.sd + 1e-5).all()
    assert 0.88 < ((own.low <= gamma) & (gamma <= own.high))[:, :2].mean() < 0.995


def test_class_members_follow_their_covariate():
    study, rng = study_with({"age": {}}), np.random.default_rng(4)
    age = rng.normal(45, 12, 400)
    member = rng.random(400) < 1 / (1 + np.exp(1 - 0.08 * (age - 45)))
    means = np.array([[-1.2, 0.3, 0.4], [-0.2, 1.0, 0.1]])
    result = fit_choices(
        study, answered(study, means[member * 1], 12, rng, age=age), LatentClass(2, 5), threads=1
    )
    effect = result.tables["Class membership"].loc["class 2 by age"]
    assert abs(effect["estimate"] - 0.08) < 3 * effect["se"] < 0.06
    chance = class_probabilities(result)[["class.1", "class.2"]].to_numpy()
    assert ((chance[:, 1] > 0.5) == member).mean() > 0.9
    assert result.individuals.mean == pytest.approx(chance @ result.point.mean[0])


@pytest.mark.parametrize("name", ["money", "covariate"])
def test_moments_match_simulated_people(name):
    study, choices = ragged(name)
    scaled, rng = Scaled.of(study.model, choices), np.random.default_rng(6)
    points = Points(16, study.model, rng)
    _, point = somewhere(SimulatedLikelihood(scaled, points, 0, None), scaled)
    weights = choices.weight[choices.starts[:-1]]
    covariates = rng.choice(
        study.model.code_explanatory(choices.first_tasks), 400_000, p=weights / weights.sum()
    )
    latent = (
        rng.multivariate_normal(point.mean[0, 0], point.covariance[0, 0], 400_000)
        + covariates @ point.shift[0]
    )
    mean, sd = moments(study.model, choices, point)
    assert mean[0] == pytest.approx(study.model.transform.natural(latent).mean(axis=0), abs=0.005)
    assert sd[0] == pytest.approx(study.model.transform.natural(latent).std(axis=0), abs=0.005)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_separation_agrees_with_a_linear_programme(seed, tastes):
    rng = np.random.default_rng(seed)
    for rows in range(tastes + 1, 25):
        margins = rng.integers(-2, 3, (rows, tastes)) * 1.0
        margins[(margins.sum(axis=1) < 0) & (rng.random(rows) < 0.7)] *= -1
        if np.linalg.matrix_rank(margins) == tastes:
            best = linprog(-margins.sum(axis=0), -margins, np.zeros(rows), bounds=(-1, 1))
            assert _separating(margins).any() == (best.fun < -1e-9)


def test_one_astronomical_draw_does_not_move_a_lognormal_estimate():
    study, choices = ragged("money")
    variance = np.append(np.linspace(0.2, 0.3, 99), 1e4)[:, None, None] * np.diag([1, 0, 0, 0])
    draws = PopulationDraws(
        np.zeros((100, 1, 4)), variance[:, None], np.zeros((100, 0, 4)), np.zeros((100, 1, 1))
    )
    parameters, spread, _ = posterior_tables(study.model, choices, draws)
    assert parameters["estimate"]["price"] == pytest.approx(-np.exp(0.125), rel=1e-3)
    assert spread["estimate"]["price"] == pytest.approx(np.sqrt(np.exp(0.5) - np.exp(0.25)), rel=1e-2)
    assert 0 < parameters["se"]["price"] < 0.1
