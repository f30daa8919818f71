"""The quick versions of the adaptive scripts in validation/."""

import pytest

from choosery import InputError, learn_prior, simulate_choices
from validation.adaptive_calibration import SMALL, recovery, sbc
from validation.adaptive_gain import effects_study, squared_errors
from validation.bayes_calibration import uniformity


def test_adapting_beats_the_published_method_and_a_fixed_design_where_people_differ_widely():
    study = effects_study("medium", sd=2)
    default, published, fixed = (
        squared_errors(study, kind, 30, [12]).tastes[12].mean()
        for kind in ("sequential", "published", "heterogeneous")
    )
    assert default < published < fixed
    assert default < 0.8 * fixed


def test_ranks_are_uniform_with_the_policy_in_the_loop():
    ranks = sbc("sequential", replicates=30, people=6)
    assert uniformity(ranks) > 0.001
    assert 0.91 < ranks["covered"].mean() < 0.98


def test_individual_intervals_cover():
    study = SMALL.without_complexity().changed(
        design={"tasks": 8}, prior={n: {"mean": 1, "sd": 1} for n in "abc"}
    )
    assert 0.85 < recovery(study, "sequential", replicates=2, people=100)["covered"].mean() < 0.95


def test_a_learnt_prior_finds_the_population_that_a_weak_one_missed():
    weak = SMALL.without_complexity().changed(design={"kind": "sequential", "tasks": 10})
    truth = weak.changed(prior={"a": {"mean": 2, "sd": 1.5}, "b": {"mean": -1}, "c": {"mean": 0}}).prior
    answers = simulate_choices(weak, people=40, truth=truth, threads=1)
    learnt = learn_prior(weak, answers, threads=1)
    assert learnt.mean == pytest.approx(truth.mean, abs=0.7)
    assert learnt.covariance[0, 0] > 4 * learnt.covariance[2, 2]
    with pytest.raises(InputError, match="30 or more"):
        learn_prior(weak, answers[answers["person"] < 10])
