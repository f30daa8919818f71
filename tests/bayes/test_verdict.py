"""What the verdict says, and that its remedies work."""

import re

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st

import choosery
from choosery import HierarchicalBayes, SharedScalePrior
from choosery.core.population import PopulationDraws
from choosery.estimate.bayes import diagnostics
from choosery.estimate.bayes.diagnostics import Targets, diagnose
from choosery.runtime.threads import thread_pool

NAMES = ["price", "a", "b", "c"]
STUDY = choosery.Study.from_dict({"attributes": {name: {} for name in NAMES}})
TARGETS = Targets(chains=4, warm_up=0, draws=1000, ess=400, rhat=1.01)


def simulated(people, tasks, size=1.0):
    """Pairs, from tastes of ``size`` times (−1, 0.6, 0.4, −0.3), with SDs of half of ``size``."""
    rng = np.random.default_rng(0)
    tastes = size * rng.normal([-1, 0.6, 0.4, -0.3], 0.5, (people, 4))
    x = rng.integers(0, 4, (people, tasks, 2, 4))
    utility = np.einsum("ntjk,nk->ntj", x, tastes) + rng.gumbel(size=x.shape[:3])
    ids = dict(zip(("person", "task", "alternative"), np.indices(x.shape[:3]).reshape(3, -1), strict=True))
    chosen = (utility == utility.max(axis=2, keepdims=True)).ravel()
    return pd.DataFrame(x.reshape(-1, 4), columns=NAMES).assign(**ids, chosen=chosen)


def diagnosis_of(mean, correlation):
    """Of four chains of 1,000 draws, whose SDs are independent."""
    sd = np.random.default_rng(1).lognormal(size=(4000, 4))
    covariance = sd[:, None] * sd[..., None] * np.eye(4)
    covariance[:, 0, 1] = covariance[:, 1, 0] = correlation * sd[:, 0] * sd[:, 1]
    empty = np.empty((4000, 0, 4)), np.zeros((4000, 1, 1))
    with thread_pool(1) as run:
        return diagnose(
            STUDY.model, PopulationDraws(mean[:, None], covariance[:, None], *empty), TARGETS, run, last=False
        )


def test_a_slow_tail_or_correlation_fails_though_the_bulk_of_every_mean_mixes():
    rng = np.random.default_rng(0)
    mean, correlation = rng.standard_normal((4000, 4)), rng.uniform(-1, 1, 4000)
    assert diagnosis_of(mean, correlation).shortfall <= 1

    slow = diagnosis_of(mean, correlation[::200].repeat(200))
    assert list(slow.shortfalls[slow.shortfalls > 1].index) == ["price with a"]

    # Each half of each chain makes one long visit to the lower tail.
    mean[:, 1] = rng.uniform(size=4000) - (np.arange(4000) % 500 < 25)
    sticky = diagnosis_of(mean, correlation)
    assert sticky.min_ess > 400 > sticky.min_tail_ess
    assert sticky.shortfalls.idxmax() == "a"


def test_the_bulk_figures_are_those_of_arviz_even_with_ties_and_an_odd_length():
    rng = np.random.default_rng(0)
    draws = (rng.normal(size=(4, 301)) * [[1], [1], [1], [1.6]] + rng.normal(0, 0.1, (4, 1))).round(1)
    ess, rhat = diagnostics._bulk(draws)
    assert 0 <= array_stats.ess(draws) - ess < 1
    assert 0 <= array_stats.rhat(draws) - rhat < 0.001 < rhat - 1


@given(st.floats(1.008, 1.012))
def test_a_pass_and_a_fail_never_print_the_same_rhat(rhat):
    rng = np.random.default_rng(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diagnostics.array_stats, "rhat", lambda *_, **__: rhat)
        found = diagnosis_of(rng.standard_normal((4000, 4)), rng.uniform(-1, 1, 4000))
    assert (found.shortfall <= 1) == (float(f"{found.max_rhat:.3f}") < 1.01) == (rhat < 1.01)


def test_the_draws_that_are_advised_are_enough():
    answers = simulated(100, 8)
    short = choosery.fit(STUDY, answers, HierarchicalBayes(draws=40), threads=1)
    advised = int(re.search(r"Allow ([\d,]+) draws", short.verdict)[1].replace(",", ""))
    assert choosery.fit(STUDY, answers, HierarchicalBayes(draws=advised), threads=1).converged


def test_ample_answers_need_no_caution():
    assert choosery.fit(STUDY, simulated(200, 12), threads=1).verdict == "Converged."


def test_a_size_that_rests_on_the_prior_is_named_with_how_far_it_would_move(tmp_path):
    answers = simulated(20, 3, size=3)
    fit, wider = (
        choosery.fit(STUDY, answers, HierarchicalBayes(SharedScalePrior(spread), ess=800))
        for spread in (3.2, 6.4)
    )
    claimed = int(re.search(r"rests partly on the prior.*? (\d+)%", fit.verdict)[1]) / 100
    moved = np.median(wider.draws.mean[:, 0, 0]) / np.median(fit.draws.mean[:, 0, 0]) - 1
    assert claimed == pytest.approx(moved, rel=0.35)

    choosery.save(fit, tmp_path / "fit.nc")
    loaded = choosery.load(tmp_path / "fit.nc")
    assert loaded.verdict == fit.verdict
    assert "rests partly on the prior" in choosery.write_report(loaded, tmp_path / "r.html").read_text(
        "utf-8"
    )


def test_a_few_close_calls_are_not_taken_for_noise_without_a_word():
    names = list("abcdefgh")
    tables = {
        "attributes": {name: {"levels": [0, 1]} for name in names},
        "design": {"kind": "sequential", "alternatives": 2, "tasks": 6, "initial_tasks": 0},
        "prior": {name: {"mean": 1, "sd": 1.5} for name in names},
    }
    study = choosery.Study.from_dict(tables)
    few, many = (
        choosery.fit(each, choosery.simulate_choices(each, people=30), HierarchicalBayes(ess=100, rhat=1.05))
        for each in (study, study.changed(design={"alternatives": 4, "tasks": 16}))
    )
    assert "several times too small" in few.verdict
    assert "several times too small" not in many.verdict


def test_almost_deterministic_choices_are_named():
    fit = choosery.fit(STUDY, simulated(40, 16, size=30), HierarchicalBayes(ess=100, rhat=1.05))
    assert "almost deterministic" in fit.verdict


def test_one_task_each_is_sent_to_the_logit_and_not_to_more_draws(caplog):
    for method in HierarchicalBayes(draws=30), HierarchicalBayes(ess=50, rhat=1.1):
        fit = choosery.fit(STUDY, simulated(300, 1), method, threads=1)
        assert fit.converged == (method.draws > 30)
        assert "Use the method logit" in fit.verdict
        assert "Allow" not in fit.verdict
    assert "Use the method logit" in caplog.text


def test_that_logit_has_the_reference_likelihood(shared):
    folder = shared / "cases" / "one_task_each"
    fit = choosery.fit(choosery.load_study(folder / "study.toml"), folder / "data.csv", "logit")
    assert fit.statistics["log_likelihood"] == pytest.approx(-261.216, abs=1e-3)


@pytest.mark.parametrize("method", [HierarchicalBayes(chains=2, ess=50, rhat=1.1, draws=900), "mixed"])
@pytest.mark.parametrize(
    ("wrong", "remedy", "mended"),
    [
        ({"lognormal": {"a": "negative"}}, "give a the opposite sign", {"lognormal": {"a": "positive"}}),
        ({"space": "wtp", "money": "gained"}, 'Set money = "paid"', {"space": "wtp", "money": "paid"}),
    ],
)
def test_a_wrong_sign_is_named_and_changing_it_works(method, wrong, remedy, mended):
    answers = simulated(100, 8)
    bad, good = (
        choosery.fit(STUDY.changed(model=model | {"correlated": False}), answers, method, threads=1)
        for model in (wrong, mended)
    )
    assert not bad.converged
    assert remedy in bad.verdict
    assert "draws" not in bad.verdict
    assert good.converged
