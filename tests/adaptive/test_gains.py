"""The quick versions of the adaptive scripts in validation/."""

import pytest

from choosery import HierarchicalBayes, InputError, Study, fit, learn_prior, simulate_choices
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


def test_the_default_leaves_a_fit_enough_to_tell_the_size_of_many_tastes():
    """Under the person's own variance, every task is a toss-up, and the fit takes the tastes for noise."""
    names = [f"a{k}" for k in range(16)]
    tables = {
        "attributes": {name: {"levels": [0, 1]} for name in names},
        "design": {"kind": "sequential", "alternatives": 2, "tasks": 8},
        "adaptive": {"draws": 128},
        "prior": {name: {"mean": 1, "sd": 1} for name in names},
    }
    study, rough = (
        Study.from_dict(tables),
        HierarchicalBayes(chains=2, warm_up=80, draws=300, ess=30, rhat=1.1),
    )
    default, selfish = (
        fit(study, simulate_choices(asking, people=80, threads=1), rough, threads=1)
        .parameters["estimate"]
        .mean()
        for asking in (study, study.changed(adaptive={"criterion": "variance"}))
    )
    assert 0.6 < default < 1.7
    assert selfish < 0.6
