from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import choosery
from choosery import InputError, with_pilot


def sds(matrix):
    return np.sqrt(matrix.diagonal())


def test_spread_and_doubt_stay_apart_and_centres_travel(make_fit, tastes, run):
    sections = {"model": {"complexity": ["dispersion"]}}
    fit = make_fit(tastes | {"complexity.dispersion": -2}, {"hours": 0.4}, {"hours": 0.1}, sections=sections)
    wider = {"price": {"levels": [10, 50, 90], "range": None}, "wifi": {"levels": [0, 1]}}
    study = fit.study.changed(
        attributes=wider, model={"centre": None}, prior={"wifi": {"mean": 0.7, "sd": 0.2}}
    )
    choosery.save(fit, "pilot.nc")
    choosery.write_study(study, "study.toml")
    assert run("prior", "study.toml", "pilot.nc", "--out", "next.toml").status == 0
    informed = choosery.load_study("next.toml")
    prior = informed.prior.only(["hours", "wifi", "complexity.dispersion"])
    assert_allclose(prior.mean, [-0.5, 0.7, -2])
    assert_allclose(sds(prior.covariance), [0.4, 0.2, 0], atol=1e-12)
    assert_allclose(sds(prior.doubt), [0.1, 0, 0], atol=0.005)
    assert informed.experiment.attributes[0].range == (10, 30)
    assert informed.model.centre == fit.study.model.centre != study.model.centre


def test_a_logit_pilot_is_restated_in_money_and_leaves_the_studys_spread(make_fit):
    fit = make_fit(doubt={"price": 0.01})
    study = fit.study.changed(model={"space": "wtp"}, prior={"hours": {"sd": 2.0}})
    prior = with_pilot(study, fit).prior
    assert_allclose(prior.mean, [np.log(0.1), -5, 6, 12])
    assert_allclose(sds(prior.doubt), [0.1, 0.5, 0.6, 1.2], rtol=0.05)
    # The rest get the weak default: 0.5 for a logarithm, and the range of price for a level in money.
    assert_allclose(sds(prior.covariance), [0.5, 2, 20, 20])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"attributes": {"seat": {"levels": ["wide", "basic", "sleeper"]}}}, "mean something else"),
        ({"attributes": {"seat": {"coding": "effects"}}}, "mean something else"),
        ({"model": {"lognormal": {"hours": "positive"}}}, "the sign of hours"),
        ({"model": {"constants": ["2", "3"]}}, "another alternative"),
    ],
)
def test_a_pilot_that_means_something_else_is_refused(make_fit, change, message):
    fit = make_fit(doubt={"hours": 0.1}, sections={"model": {"constants": ["1", "2"]}})
    with pytest.raises(InputError, match=message):
        with_pilot(fit.study.changed(**change), fit)


def test_another_studys_pilot_is_refused(make_fit):
    with pytest.raises(InputError, match="none of the coefficients"):
        with_pilot(choosery.Study.from_dict({"attributes": {"cost": {}}}), make_fit())


def test_an_unconverged_pilot_is_refused(make_fit):
    fit = replace(make_fit(), problems=("Chain 2 is stuck.",))
    with pytest.raises(InputError, match="Chain 2 is stuck"):
        with_pilot(fit.study, fit)


def test_a_logit_pilots_people_are_taken_to_differ_as_much_as_they_disagreed():
    rng, people, tasks = np.random.default_rng(0), 400, 16
    x = rng.integers(2, size=(people, tasks, 2, 2)).astype(float)
    utility = np.einsum("ntjk,nk->ntj", x, rng.normal(0.3, [1.5, 0.0], (people, 2)))
    picked = (utility + rng.gumbel(size=utility.shape)).argmax(axis=-1)
    keys = pd.MultiIndex.from_product(map(range, x.shape[:3]), names=["person", "task", "alternative"])
    answers = pd.DataFrame(x.reshape(-1, 2), keys, ["a", "b"]).reset_index()
    answers["chosen"] = np.eye(2, dtype=int)[picked].ravel()
    study = choosery.Study.from_dict(
        {"attributes": {name: {"levels": [0, 1]} for name in "ab"}, "design": {"alternatives": 2}}
    )
    prior = with_pilot(study, choosery.fit(study, answers, "logit")).prior
    # The logit shrinks the mean and the spread alike, so it is their ratio that can be recovered.
    assert sds(prior.covariance)[0] / prior.mean[0] == pytest.approx(1.5 / 0.3, rel=0.35)
    assert sds(prior.covariance)[0] > 1
    assert sds(prior.covariance)[1] == pytest.approx(0.7)


def test_a_pilot_that_found_money_gained_passes_that_on(make_fit, tastes):
    sections = {"attributes": {"price": {"better": None}}, "model": {"money": "gained"}}
    fit = make_fit(tastes | {"price": 0.1}, doubt={"price": 0.01}, sections=sections)
    informed = with_pilot(fit.study.changed(model={"money": None, "space": "wtp"}), fit)
    assert_allclose(informed.model.transform.coefficients(informed.prior.mean), [0.1, -0.5, 0.6, 1.2])


def test_power_after_a_logit_pilot_has_its_wtp_and_allows_for_people_differing(shared):
    folder = shared / "cases" / "pilot"
    study = choosery.load_study(folder / "health.toml")
    fit = choosery.fit(study, folder / "pilot.csv", "logit")
    needed = choosery.power_analysis(with_pilot(study, fit), folder / "health_design.csv", threads=1).needed
    worth = choosery.willingness_to_pay(fit)["median"]
    assert_allclose(needed.loc["wtp." + worth.index, "value"], worth, rtol=0.01)
    assert needed.loc["wtp.efficacy.50", "value"] == pytest.approx(55, abs=0.5)
    assert needed.loc["risk", "people"] > 12
