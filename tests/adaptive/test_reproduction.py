from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import choosery
from choosery import HierarchicalBayes, load_study
from choosery.comparison.complexity import reproduction
from choosery.comparison.complexity.evidence import Evidence
from choosery.comparison.complexity.page import document
from choosery.comparison.complexity.readings import READINGS
from choosery.comparison.complexity.scores import further_scores, mean_tastes_at
from choosery.comparison.complexity.setting import DESIGNS, SETTINGS, cases_of, paper_study
from choosery.comparison.complexity.verdicts import Expectation, finding, judge
from choosery.comparison.scoring import TASTE_ERRORS, THETA_ERRORS, score
from validation.swissmetro_population import on_three_levels

BRIEF = HierarchicalBayes(chains=2, warm_up=20, draws=10)


def test_the_packaged_study_is_the_published_one(shared):
    ours, theirs = paper_study(), load_study(shared / "studies/complexity.toml")
    assert ours.model.names == theirs.model.names
    assert np.array_equal(ours.prior.mean, theirs.prior.mean)
    assert np.array_equal(ours.prior.covariance, theirs.prior.covariance)
    assert ours.settings.design == theirs.settings.design


def test_the_readings_differ_only_in_their_origin_or_their_population():
    uncentred, centred, swissmetro = (paper_study("full", reading) for reading in READINGS)
    assert np.array_equal(centred.prior.covariance, uncentred.prior.covariance)
    assert [bool(each.model.centre.any()) for each in (uncentred, centred, swissmetro)] == [
        False,
        True,
        False,
    ]
    assert swissmetro.settings.design == centred.settings.design == uncentred.settings.design
    assert swissmetro.settings.adaptive == uncentred.settings.adaptive
    assert np.linalg.eigvalsh(swissmetro.prior.covariance).min() > 0


def test_moving_an_estimate_to_three_levels_keeps_complexity_and_utility(shared):
    study = load_study(shared / "studies/swissmetro.toml").changed(model={"centre": False})
    fit = choosery.fit(study, shared / "data/swissmetro.csv", "logit", threads=1)
    moved, stored, tasks = on_three_levels(fit), paper_study("full", "swissmetro"), fit.answers.tasks
    upper, lower = np.quantile(tasks.values[tasks.available], [0.75, 0.25], axis=0)
    on_levels = replace(tasks, values=1 + 2 * (upper - tasks.values) / (upper - lower))
    assert stored.model.complexity(on_levels) == pytest.approx(fit.study.model.complexity(tasks))
    assert moved.model.complexity(on_levels) == pytest.approx(fit.study.model.complexity(tasks))
    utilities = tasks.values[0] @ fit.population.mean[:3], on_levels.values[0] @ moved.prior.mean[:3]
    assert np.diff(utilities[1]) == pytest.approx(np.diff(utilities[0]), abs=1e-3)


def test_truths_change_while_the_designs_keep_the_prior_and_the_published_criteria():
    by_name = {case.name: case for case in cases_of("uncentred", 200)}
    right, wrong = by_name["full Σ, δ = 0, α = 1"], by_name["full Σ, no complexity, δ = 0.5, α = 2"]
    assert len(by_name) == 16
    assert wrong.arms == right.arms
    assert wrong.truth.mean == pytest.approx(right.truth.mean[:3] + 0.5)
    assert wrong.truth.covariance == pytest.approx(2 * right.truth.covariance[:3, :3])
    assert [bool(arm.study.model.measures) for arm in right.arms] == [True] * 3 + [False] * 3 + [True]
    *published, default = (arm.study.to_dict() for arm in right.arms)
    assert [each["design"]["criterion"] for each in published] == ["individual"] * 6
    for each in published[2::3]:
        assert (each["adaptive"]["criterion"], each["design"]["initial_tasks"]) == ("d-error", 4)
    assert default["design"]["kind"] == "sequential"
    assert not {"adaptive", "criterion", "initial_tasks"} & {*default, *default["design"]}


def test_mean_tastes_at_another_origin_against_simulation():
    prior, c = paper_study().prior, np.array([1.4, 0.3, 0.1])
    people = np.random.default_rng(0).multivariate_normal(prior.mean, prior.covariance, 400_000)
    simulated = (people[:, :3] * np.exp(people[:, 3:] @ c)[:, None]).mean(axis=0)
    assert mean_tastes_at(c, prior.mean, prior.covariance) == pytest.approx(simulated, abs=0.004)


@pytest.mark.parametrize(
    ("reading", "own", "other"), [("uncentred", "zero", "average"), ("centred", "average", "zero")]
)
def test_scoring_at_a_readings_own_origin_changes_nothing(reading, own, other):
    study = paper_study("full", reading).changed(design={"initial_tasks": 9})
    simulation = choosery.simulate_respondents(study, people=20, threads=1)
    fit = choosery.fit(study, simulation.table, BRIEF, threads=1)
    usual = score(fit, simulation, study.prior, study.model.typical_tasks.select(np.arange(2)))
    further = further_scores(fit, simulation, study.prior)
    for name in "mean", "individual":
        assert further[f"{name}_at_{own}"] == pytest.approx(usual[f"rmse_{name}"], rel=0.01)
        assert further[f"{name}_at_{other}"] != pytest.approx(usual[f"rmse_{name}"], rel=0.01)


@pytest.mark.parametrize(("ratios", "held"), [([0.8, 0.9], True), ([0.8, 1.0], None), ([0.8, 1.2], False)])
def test_the_rule_for_a_verdict(ratios, held):
    noise = pd.Series(np.exp([-0.02, 0.0, 0.02, 0.01, -0.01]))
    shared = pd.Series([1.0, 30.0, 2.0, 0.1, 5.0, 9.0])
    judged = judge([Expectation(f"{ratio}", "", shared * ratio * noise, shared) for ratio in ratios])
    assert judged["ratio"].tolist() == pytest.approx(ratios)
    test = stats.ttest_1samp(np.log(ratios[1] * noise), 0, alternative="greater")
    assert judged["p_against"][1] == pytest.approx(test.pvalue)
    assert finding("claim", judged.assign(reading="centred")).held is held


def made_up_fits(power, reading="uncentred", at_average=1):
    """Errors that agree with every finding; a power of −1 turns them all round."""
    rng, rows = np.random.default_rng(0), []
    for setting, design in ((setting, design) for setting in SETTINGS[:9] for design in DESIGNS):
        kind, plain = DESIGNS.index(design) % 3, design.endswith("plain")
        wrong = setting.shift + setting.inflation - 1
        for replication in range(1, 9):
            row = {"reading": reading, "case": setting.name, "strategy": design, "replication": replication}
            for outcome in (*TASTE_ERRORS, *THETA_ERRORS, "rmse_shares"):
                cost = (0.22 if "covariance" in outcome else 0.5) * plain
                cost = cost if setting.complexity else 0.03 * (3 - kind) * (not plain)
                log = cost - 0.2 * kind * (1 + wrong)
                row[outcome] = np.exp(power * log + rng.normal(0, 0.002))
            for name in "mean", "individual":
                error = row[f"rmse_{name}"]
                row |= {f"{name}_at_zero": error, f"{name}_at_average": error**at_average}
            steps = np.repeat([1.0, 1.0 - 0.3 * power * (design == "sequential")], [4, 5])
            rows.append(row | {"complexity": (steps[:, None] + rng.normal(0, 0.0001, (9, 3))).tolist()})
    return pd.DataFrame(rows)


@pytest.mark.parametrize("power", [1, -1])
def test_every_finding_can_hold_and_can_fail(power):
    assert [each.held for each in Evidence(made_up_fits(power)).findings] == [power > 0] * 6


def test_one_outcome_of_one_reading_fails_the_strict_verdict_and_no_other():
    centred = made_up_fits(1, "centred").eval("theta_rmse_mean = 1 / theta_rmse_mean")
    evidence = Evidence(pd.concat([made_up_fits(1), centred]))
    failed = evidence.verdicts.query("verdict != 'Held'")[["finding", "reading", "outcome", "held"]]
    assert failed.to_numpy().tolist() == [[1, "centred", name, False] for name in ("all", "theta_rmse_mean")]
    assert [each.held for each in evidence.findings] == [False] + [True] * 5


def test_findings_use_the_cases_and_data_sets_that_there_are():
    fits = made_up_fits(1)
    fits = fits[~fits["case"].str.startswith("full")]
    evidence = Evidence(fits[(fits["replication"] <= 5) | fits["case"].str.endswith("δ = 0, α = 1")])
    assert evidence.comparisons.groupby("finding")["data_sets"].max().to_dict() == {
        1: 8,
        2: 8,
        3: 5,
        4: 5,
        5: 8,
    }
    assert (evidence.findings[5].held, "not been run" in evidence.findings[5].evidence) == (None, True)


def test_a_report_on_cases_that_no_finding_needs():
    fits = made_up_fits(1).query("case == @SETTINGS[1].name")
    fits = fits.assign(first_sd=fits["rmse_mean"], converged=True, min_ess=500.0, max_rhat=1.0)
    assert document(Evidence(fits), 200, quick=False).html().count("have not been run") == 6


@pytest.mark.parametrize(
    ("at_average", "said"),
    [(-1, "design in 4 of 4"), (0.5, "without a clear reversal in 4"), (1, "was not shown to matter")],
)
def test_the_origin_is_blamed_only_if_rescoring_reverses_the_ranking(at_average, said):
    fits = made_up_fits(1, "uncentred", at_average), made_up_fits(-1, "centred", at_average)
    conclusion = Evidence(pd.concat(fits)).origin_conclusion
    assert said in conclusion
    assert ("can decide the ranking" in conclusion) == (at_average < 0)
    assert "oppositely in 4 of 4" in conclusion


def test_the_command_adds_readings_and_cases_to_one_report(run, monkeypatch, tmp_path):
    monkeypatch.setattr(reproduction, "_QUICK", reproduction._Size(4, 2, BRIEF))
    command = "reproduce", "complexity", "--quick", "--out", "study", "--threads", 1
    assert "Where β is defined" in run(*command, "--readings", "swissmetro", "--cases", "base").out
    found = run(*command, "--readings", "centred", "--cases", "full", "--json").json
    assert [set(each) for each in found["findings"]] == [{"claim", "held", "evidence"}] * 6
    judged = {(each["finding"], each["reading"]) for each in found["verdicts"]}
    assert judged == {(6, "centred"), *((n, "swissmetro") for n in (1, 2, 5))}
    assert found["fits"] == found["unconverged"] == len(pd.read_csv("study/fits.csv")) == 2 * 2 * 7
    assert "28 of 28 fits" in (tmp_path / "study/report.html").read_text(encoding="utf-8")
    for options, message in ([], "another number of people"), (["--cases", "bas"], 'Did you mean "base"'):
        refused = run("reproduce", "complexity", "--out", "study", "--readings", "centred", *options)
        assert (refused.status, message in refused.err) == (2, True)
