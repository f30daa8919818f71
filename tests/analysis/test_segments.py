"""Segments that the fitted model does not know."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import choosery
from choosery import HierarchicalBayes, InputError, LatentClass, MixedLogit, Study
from choosery.analysis.audience import audience

STUDY = Study.from_dict({"attributes": {"price": {}, "eco": {}}})
SCENARIO = pd.DataFrame({"task": 1, "alternative": [0, 1], "price": 1.0, "eco": [1.0, 0.0]})
NORTH = {"region": "north"}
PEOPLE, TASKS = 240, 6


@pytest.fixture(scope="module")
def answers():
    """Eco is worth 1 in the north and −1 in the south. Two classes, in both regions, differ in price."""
    rng, person = np.random.default_rng(0), np.arange(PEOPLE)
    north = person % 2 == 0
    beta = np.column_stack([np.where(rng.random(PEOPLE) < 0.5, -0.3, -1.2), np.where(north, 1.0, -1.0)])
    x = rng.integers([4, 2], size=(PEOPLE, TASKS, 2, 2)).astype(float)
    picked = (np.einsum("ntjk,nk->ntj", x, beta) + rng.gumbel(size=x.shape[:3])).argmax(axis=-1)
    keys = pd.MultiIndex.from_product(map(range, x.shape[:3]), names=["person", "task", "alternative"])
    table = pd.DataFrame(x.reshape(-1, 2), keys, ["price", "eco"]).reset_index()
    region = np.where(north, "north", "south")[table["person"]]
    chosen = np.eye(2, dtype=int)[picked].ravel()
    return table.assign(chosen=chosen, region=region, copy=region, age=table["person"], country="here")


@pytest.mark.parametrize(
    "method", ["hb", "logit", MixedLogit(draws=128, starts=1), LatentClass(2, starts=3)], ids=str
)
def test_a_segment_is_not_pulled_towards_everybody(answers, method, tmp_path):
    fit = choosery.load(choosery.save(choosery.fit(STUDY, answers, method, threads=1), tmp_path / "fit.nc"))
    share = choosery.predict(fit, SCENARIO, segment=NORTH).iloc[0]
    assert 0.6 < share["low"] < expit(1) < share["high"] < 0.82
    worth = choosery.willingness_to_pay(fit, segment=NORTH).loc["eco"]
    # The two classes' values are 1 / 1.2 and 1 / 0.3.
    assert 0 < worth["low"] < 1 / 0.3
    assert worth["high"] > 1 / 1.2
    assert choosery.predict(fit, SCENARIO).iloc[0]["share"] == pytest.approx(0.5, abs=0.05)


def test_every_question_about_a_logits_segment_has_the_answer_of_its_own_people(answers):
    fit, own = (choosery.fit(STUDY, each, "logit") for each in (answers, answers.query("region == 'north'")))
    for ask, column, given in (
        (choosery.predict, "share", [SCENARIO]),
        (choosery.elasticities, "elasticity", [SCENARIO]),
        (choosery.price_curves, "share", [SCENARIO]),
        (choosery.attribute_importance, "importance", []),
        (choosery.willingness_to_pay, "median", []),
    ):
        np.testing.assert_allclose(ask(fit, *given, segment=NORTH)[column], ask(own, *given)[column], 1e-4)
    assert audience(fit, NORTH).fit is audience(fit, NORTH).fit


def test_a_segment_that_the_model_can_tell_already_needs_no_refit(answers):
    fit = choosery.fit(STUDY.changed(covariates={"region": {}}), answers, "logit")
    for segment in NORTH, {"copy": "north"}, {"country": "here"}:
        assert audience(fit, segment).fit is fit


def test_a_segment_within_one_level_of_a_covariate_becomes_a_covariate_too(answers):
    answers = answers.assign(old=(answers["age"] >= PEOPLE / 2).astype(int))
    fit = choosery.fit(STUDY.changed(covariates={"old": {}}), answers, "logit")
    segment = NORTH | {"old": 1}
    assert audience(fit, segment).fit.method == "logit"
    own = choosery.fit(STUDY, answers.query("old == 1 and region == 'north'"), "logit")
    found, expected = choosery.predict(fit, SCENARIO, segment=segment), choosery.predict(own, SCENARIO)
    np.testing.assert_allclose(found["share"], expected["share"], 1e-4)


def test_a_few_people_get_wide_intervals_from_hierarchical_bayes(answers):
    fit, few = choosery.fit(STUDY, answers, "logit"), {"age": "..19", "region": "north"}
    assert audience(fit, few).fit.method == "hb"
    share = choosery.predict(fit, SCENARIO, segment=few).iloc[0]
    assert share["low"] < expit(1) < share["high"]
    assert share["high"] - share["low"] > 0.15


def test_a_refit_that_fails_is_not_passed_off_as_converged(answers):
    fit = choosery.fit(STUDY, answers, HierarchicalBayes(warm_up=20, draws=10), threads=1)
    assert "verdict" in choosery.predict(fit, SCENARIO, segment=NORTH)
    with pytest.raises(InputError, match="could not be estimated"):
        choosery.predict(replace(fit, problems=()), SCENARIO, segment=NORTH)


def test_the_north(shared):
    folder = shared / "cases" / "segment"
    fit = choosery.fit(choosery.load_study(folder / "study.toml"), folder / "answers.csv", threads=1)
    share = choosery.predict(fit, folder / "scen.csv", segment=NORTH).iloc[0]
    assert share["low"] < 0.639 < share["high"]
