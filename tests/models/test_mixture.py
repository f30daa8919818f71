"""Mixtures of normals: the sampler's validity, and summaries that ignore how components are numbered."""

from dataclasses import replace

import numpy as np
import pytest

import choosery
from choosery.estimate.bayes.mixture import COMPONENTS, component_table, pooled_components
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import moments
from choosery.io.answers.choices import choices_table
from validation.likelihood_people import answered, study_with
from validation.mixture_validity import MODELS, invariance

BOUND = 4.0
SEGMENTS = np.array([[-1.5, 0.2, 0.5], [-0.2, 1.4, 0.5]])


@pytest.mark.parametrize("name", MODELS)
def test_sweeps_keep_the_joint_distribution(name):
    scores = invariance(MODELS[name], 500)
    assert scores.notna().all()
    assert scores.abs().max() < BOUND


def test_that_check_sees_a_wrong_prior():
    assert (
        invariance(MODELS["plain"], 300, lambda prior: prior._replace(degrees=prior.degrees + 4)).abs().max()
        > BOUND
    )


@pytest.fixture(scope="module")
def segmented():
    study, rng = study_with(mixture=2), np.random.default_rng(1)
    people = rng.normal(SEGMENTS[(np.arange(300) < 100) * 1], 0.2)
    answers = choices_table(study.experiment, answered(study, people, 14, rng))
    return choosery.fit(study, answers), choosery.fit(study.changed(model={"mixture": 1}), answers), people


def test_two_segments_are_found(segmented):
    mixture, normal, people = segmented
    assert mixture.converged
    table = mixture.tables[COMPONENTS]["estimate"].to_numpy().reshape(2, 4)
    assert table[:, 0] == pytest.approx([2 / 3, 1 / 3], abs=0.06)
    assert table[:, 1:] == pytest.approx(SEGMENTS, abs=0.2)
    assert mixture.spread["estimate"].to_numpy() == pytest.approx(people.std(axis=0), abs=0.12)
    errors = [np.square(each.individuals.mean - people).mean() for each in (mixture, normal)]
    assert errors[0] < 0.85 * errors[1]


def test_summaries_survive_label_switching(segmented):
    fit, model = segmented[0], segmented[0].study.model
    draws, swap = fit.draws, (np.random.default_rng(0).random(len(fit.draws)) < 0.5)[:, None, None]
    switched = replace(
        draws,
        mean=np.where(swap, draws.mean[:, ::-1], draws.mean),
        covariance=np.where(swap[..., None], draws.covariance[:, ::-1], draws.covariance),
        membership=np.where(swap, draws.membership[..., ::-1], draws.membership),
    )
    scaled = Scaled.of(model, fit.choices)
    for summary in (
        lambda each: moments(model, fit.choices, each),
        lambda each: moments(model, fit.choices, pooled_components(each)),
        lambda each: component_table(scaled, each)[1],
    ):
        np.testing.assert_allclose(summary(switched), summary(draws), atol=1e-10)
