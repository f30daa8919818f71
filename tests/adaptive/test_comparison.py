import json
import os
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import choosery
from choosery import HierarchicalBayes, InputError, Study, Truth, find_design, run_study, write_study
from choosery.comparison import replication, running
from choosery.comparison.market_errors import MARKETS, market_errors
from choosery.comparison.plan import Fielding
from choosery.comparison.recommendation import recommend
from choosery.comparison.scoring import score
from choosery.comparison.strategies import arms_of, random_design
from choosery.comparison.summaries import interval, tasks_needed
from choosery.design.space import design_space

STUDY = Study.from_dict(
    {
        "title": "<b>Seats</b>",
        "attributes": {
            "price": {"levels": [1, 2, 3], "better": "lower"},
            "speed": {"levels": [1, 2, 3], "better": "higher"},
            "seat": {"levels": ["basic", "wide", "bed"], "better": "higher"},
        },
        "model": {"complexity": ["tradeoffs"]},
        "design": {"alternatives": 2, "tasks": 4},
    }
)
SMALL = {
    "people": 16,
    "replications": 2,
    "lengths": [],
    "method": HierarchicalBayes(chains=2, warm_up=20, draws=30),
    "threads": 1,
}


def test_strategies_are_paired_so_that_twins_tie_exactly():
    design = find_design(STUDY, threads=1)
    result = run_study(STUDY, {"one": design, "twin": design, "other": "heterogeneous-plain"}, **SMALL)
    changes = result.changes.set_index("strategy")[["estimate", "low", "high"]]
    assert (changes.loc["twin"] == 0).all(axis=None)
    assert (changes.loc["other"] != 0).all(axis=None)
    assert result.convergence["unconverged"].tolist() == [2, 2, 2]
    assert result.fits["rmse_individual"].nunique() == 4


def test_more_tasks_give_smaller_errors_and_better_predictions():
    options = SMALL | {"people": 60, "lengths": [20], "method": HierarchicalBayes(chains=2, draws=100)}
    result = run_study(STUDY, ["homogeneous"], truth=Truth(inflation=4, complexity=False), **options)
    means = result.fits.groupby("tasks")[["rmse_individual", "hit_rate"]].mean()
    spread = np.sqrt(4 * STUDY.without_complexity().prior.covariance.diagonal().mean())
    assert means["rmse_individual"][20] < 0.8 * means["rmse_individual"][4]
    assert means["rmse_individual"][20] < 0.8 * spread
    assert 1 > means["hit_rate"][20] > means["hit_rate"][4] > 0.5
    assert "theta_rmse_mean" not in result.fits


def test_errors_do_not_depend_on_the_unit_of_price():
    design, cents = find_design(STUDY, threads=1), {"price": {"levels": [128, 256, 384]}}
    usual = run_study(STUDY, {"given": design}, **SMALL).summary
    scaled = run_study(
        STUDY.changed(attributes=cents), {"given": design.eval("price = price * 128")}, **SMALL
    )
    assert scaled.summary["estimate"].to_numpy() == pytest.approx(usual["estimate"].to_numpy(), rel=0.02)


def test_a_run_resumes_where_it_stopped_and_refuses_another_plans_folder(tmp_path, monkeypatch):
    real, calls = running.replicate, []

    def interrupted(*job):
        calls.append(job[1])
        if calls == [1, 2]:
            raise KeyboardInterrupt
        return real(*job)

    options = SMALL | {"replications": 3}
    whole = run_study(STUDY, ["sequential"], **options)
    monkeypatch.setattr(running, "replicate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_study(STUDY, ["sequential"], out=tmp_path, **options)
    assert run_study(STUDY, ["sequential"], out=tmp_path, **options).fits.equals(whole.fits)
    assert calls == [1, 2, 2, 3]
    with pytest.raises(InputError, match="another study or truth"):
        run_study(
            STUDY,
            ["sequential"],
            truth=replace(STUDY.prior, mean=STUDY.prior.mean * 2),
            out=tmp_path,
            **options,
        )


def test_a_folder_is_refused_once_a_default_rule_or_the_scores_have_changed(tmp_path, monkeypatch):
    def resume():
        return run_study(STUDY, ["sequential"], out=tmp_path, **SMALL)

    def by_another_default(study, *design, **options):
        return choosery.make_policy(study.changed(adaptive={"criterion": "d-error"}), *design, **options)

    resume()
    with monkeypatch.context() as later:
        later.setattr(replication, "make_policy", by_another_default)
        with pytest.raises(InputError, match="another rule for choosing tasks"):
            resume()
    assert len(resume().fits) == 2
    plan = tmp_path / "checkpoints/plan.json"
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"format": 1}))
    with pytest.raises(InputError, match="another release"):
        resume()


@pytest.fixture(scope="module")
def fitted():
    simulation = choosery.simulate_respondents(STUDY, people=30, threads=1)
    return choosery.fit(STUDY, simulation.table, SMALL["method"], threads=1), simulation


def test_the_errors_of_money_and_shares_against_brute_force(fitted):
    fit, truth = fitted[0], STUDY.prior
    tasks = STUDY.model.typical_tasks.select(np.arange(MARKETS))
    x, rng, shares, worth = STUDY.model.code_tastes(tasks), np.random.default_rng(0), [], []
    for population in fit.population, truth:
        tastes = rng.multivariate_normal(population.mean, population.covariance, 1_000_000)[:, :4]
        shares.append(special.softmax(x @ tastes[:20_000].T, axis=1).mean(axis=2))
        worth.append(np.median(tastes[:, 1:] / -tastes[:, :1], axis=0))
    found = market_errors(fit, truth)
    assert found["rmse_shares"] == pytest.approx(np.sqrt(np.mean((shares[0] - shares[1]) ** 2)), rel=0.05)
    assert found["rmse_wtp"] == pytest.approx(np.sqrt(np.mean((worth[0] - worth[1]) ** 2)), rel=0.02)
    reported = choosery.willingness_to_pay(fit)["median"].to_numpy()
    nobody_cares = replace(truth, mean=np.array([-1.0, 0, 0, 0, 0]), covariance=np.zeros((5, 5)))
    assert market_errors(fit, nobody_cares)["rmse_wtp"] == pytest.approx(np.sqrt(np.mean(reported**2)))
    assert "rmse_wtp" not in market_errors(fit, replace(nobody_cares, mean=np.zeros(5)))


def test_a_wrong_scale_is_an_error_in_the_sds_but_not_in_money(fitted):
    (fit, simulation), found = fitted, fitted[0].population
    twice = replace(found, mean=2 * found.mean, covariance=4 * found.covariance)
    scores = score(fit, simulation, twice, STUDY.model.typical_tasks.select(np.arange(2)))
    assert scores["rmse_wtp"] == pytest.approx(0, abs=1e-9)
    errors = fit.spread["estimate"].to_numpy() - np.sqrt(twice.covariance.diagonal())
    assert scores["rmse_sd"] == pytest.approx(np.sqrt(np.mean(errors[:4] ** 2)))


def test_random_tasks_are_admissible_and_each_persons_own():
    study = STUDY.changed(design={"constraints": ['if seat == "bed" then price >= 2']})
    space, design = design_space(study), random_design(study, 50, seed=0)
    levels = space.levels(design.values)
    assert not any(found.any() for found in space.faults(levels).values())
    own = {frozenset(keys) for keys in space.keys(levels).reshape(50, 4).tolist()}
    assert (len(own), {len(keys) for keys in own}) == (50, {4})


def test_a_named_criterion_is_kept_at_every_length_that_it_can_identify():
    arms = arms_of(STUDY.changed(design={"tasks": 8}), ["pooled", "individual", "random"], [4, 6, 8])
    assert [(arm.study.experiment.rules.criterion, arm.tasks) for arm in arms if not arm.random] == [
        *(("pooled", tasks) for tasks in (6, 8)),
        *(("individual", tasks) for tasks in (4, 6, 8)),
    ]
    assert {arm.strategy: arm.fielding for arm in arms}["random"] > arms[0].fielding == Fielding.HOMOGENEOUS


@pytest.mark.parametrize(
    ("errors", "sentence"),
    [
        (
            {"sequential": (0.99, 1), "homogeneous": (1, 1)},
            "Use homogeneous: in 4 data sets it cannot be told apart from sequential, and it is simpler.",
        ),
        (
            {"homogeneous": (1, 1), "random": (2, 1), "sequential": (1, 0.5)},
            "Use sequential: it beats homogeneous on individual tastes, and random on mean tastes and "
            "individual tastes.",
        ),
        (
            {"homogeneous": (1, 2), "sequential": (2, 1)},
            "No strategy is best at everything, so use homogeneous: it beats sequential on mean tastes; but "
            "it loses to sequential on individual tastes.",
        ),
        (
            {"homogeneous": (1.14, 1), "random": (1.07, 1), "sequential": (1, 1)},
            "Use random: in 4 data sets it cannot be told apart from homogeneous or sequential, and it is "
            "the simplest that is beaten on nothing.",
        ),
        ({"random": (1, 1)}, "Only random was tried, so name a second strategy to compare it with."),
    ],
)
def test_the_recommendation_claims_what_the_paired_intervals_show(errors, sentence):
    # Pairing removes the large noise that strategies share. With three, their own gives ±0.08 or ±0.11.
    common, own = np.array([0, 3, 1, 7]), np.array([1, -1, 1, -1]) * 0.015
    noise = {"homogeneous": own, "random": 0.015 * np.array([1, 1, -1, -1]), "sequential": -own}
    fits = pd.concat(
        pd.DataFrame({"strategy": name, "tasks": 4, "replication": range(4)}).assign(
            rmse_mean=mean + common + noise[name], rmse_individual=individual + common + noise[name]
        )
        for name, (mean, individual) in errors.items()
    )
    found = recommend(fits, {name: Fielding[name.upper()] for name in errors})
    assert found.sentence == sentence
    assert f"use {found.strategy}:" in sentence.lower() or len(errors) == 1


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    options, killed = SMALL | {"replications": 12}, []

    def kill_a_busy_worker(cluster):
        deadline = time.monotonic() + 600
        while not killed and time.monotonic() < deadline:
            busy = [worker for worker in list(cluster.scheduler.workers.values()) if worker.processing]
            if busy and list((tmp_path / "checkpoints").glob("0*.json")):
                nanny = next(n for n in cluster.workers.values() if n.worker_address == busy[0].address)
                os.kill(nanny.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                killed.append(len(list((tmp_path / "checkpoints").glob("0*.json"))))
            time.sleep(0.005)

    alone = run_study(STUDY, ["homogeneous", "sequential"], **options)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path / "dask"),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        threading.Thread(target=kill_a_busy_worker, args=[cluster], daemon=True).start()
        options |= {"out": tmp_path, "scheduler": cluster.scheduler_address}
        together = run_study(STUDY, ["homogeneous", "sequential"], **options)
    assert 0 < killed[0] < 12
    assert together.fits.equals(alone.fits)


def test_intervals_are_students():
    values = pd.Series([1.0, 2.5, 2.0, 4.0])
    found = interval(values)
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize(("precision", "tasks"), [(8, 7), (2, -np.inf), (20, np.inf)])
def test_tasks_needed_when_precision_is_one_plus_tasks(precision, tasks):
    luck = pd.Series([0.8, 1.0, 1.3])
    errors = pd.DataFrame({length: luck / np.sqrt(1 + length) for length in (4, 8, 12)})
    assert list(tasks_needed(errors, luck / np.sqrt(precision)).values()) == pytest.approx([tasks] * 3)


def test_the_command(run):
    write_study(STUDY, "study.toml")
    find_design(STUDY, threads=1).to_csv("mine.csv", index=False)
    options = "--people", 16, "--replications", 2, "--threads", 1, "--out", "compared", "--shift", 0.5
    arguments = "compare", "study.toml", "--strategies", "mine.csv", "published", "random", "--lengths", 6
    arguments += options
    found = run(*arguments, "--json").json
    designs = found["designs"]
    assert {each["design"]: each["fits"] for each in designs} == {"mine.csv": 2, "published": 4, "random": 4}
    assert {"rmse_sd", "rmse_wtp", "rmse_shares"} <= designs[2].keys()
    assert designs[0]["tasks_needed"]["estimate"] == 4
    assert designs[1]["rmse_mean"]["low"] < designs[1]["rmse_mean"]["estimate"]
    shown, page = run(*arguments).out, Path("compared/report.html").read_text(encoding="utf-8")
    assert "RMSE of willingness to pay" in shown
    assert shown.splitlines()[-1] == found["recommendation"]
    assert found["recommendation"] in page
    assert "<b>Seats" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--strategies", "sequental"], 'Did you mean "sequential"'),
        (["--replications", 1], "2 or more"),
        (["--replications", 10**6], "limit"),
        (["--inflation", -1], "inflation"),
        (["--lengths", 0], "from 1"),
        (["--people", 3], "10 or more"),
        (["--scheduler", "nonsense://"], "no Dask scheduler"),
    ],
)
def test_refusals(run, options, message):
    write_study(STUDY, "study.toml")
    outcome = run("compare", "study.toml", "--out", "compared", *options)
    assert (outcome.status, message in outcome.err) == (2, True)


def test_equal_strategies_are_seldom_told_apart():
    rng, fielding = np.random.default_rng(0), dict.fromkeys("abcd", Fielding.HOMOGENEOUS)
    keys = pd.MultiIndex.from_product([fielding, range(10), [8]], names=["strategy", "replication", "tasks"])
    outcomes = ["rmse_mean", "rmse_individual", "rmse_wtp", "rmse_shares"]
    trials = (pd.DataFrame(rng.normal(1, 0.1, (40, 4)), keys, outcomes).reset_index() for _ in range(40))
    assert sum("it beats" in recommend(fits, fielding).sentence for fits in trials) <= 4
