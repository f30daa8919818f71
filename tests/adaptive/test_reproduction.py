import numpy as np
import pandas as pd
import pytest

from choosery import HierarchicalBayes, load_study
from choosery.comparison.complexity import reproduction
from choosery.comparison.complexity.findings import Expectation, finding, judge, judge_all
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import DESIGNS, SETTINGS, cases, paper_study
from choosery.comparison.scoring import TASTE_ERRORS, THETA_ERRORS


def test_the_packaged_study_is_the_published_one(shared):
    ours, theirs = paper_study(), load_study(shared / "studies/complexity.toml")
    assert ours.model.names == theirs.model.names
    assert np.array_equal(ours.prior.mean, theirs.prior.mean)
    assert np.array_equal(ours.prior.covariance, theirs.prior.covariance)
    assert ours.settings.design == theirs.settings.design


def test_truths_change_while_the_designs_keep_the_prior():
    by_name = {case.name: case for case in cases()}
    right, wrong = by_name["full Σ, δ = 0, α = 1"], by_name["full Σ, no complexity, δ = 0.5, α = 2"]
    assert len(by_name) == 16
    assert wrong.arms == right.arms
    assert wrong.truth.mean == pytest.approx(right.truth.mean[:3] + 0.5)
    assert wrong.truth.covariance == pytest.approx(2 * right.truth.covariance[:3, :3])
    assert [bool(arm.study.model.measures) for arm in right.arms] == [True] * 3 + [False] * 3
    assert right.arms[2].study.settings.adaptive.criterion == "d-error"


@pytest.mark.parametrize(("ratios", "held"), [([0.8, 0.9], True), ([0.8, 1.0], None), ([0.8, 1.2], False)])
def test_the_rule_for_a_verdict(ratios, held):
    noise = pd.Series(np.exp([-0.02, 0.0, 0.02, 0.01, -0.01]))
    shared = pd.Series([1.0, 30.0, 2.0, 0.1, 5.0])
    judged = judge([Expectation(f"{ratio}", shared * ratio * noise, shared) for ratio in ratios])
    assert judged["ratio"].tolist() == pytest.approx(ratios)
    assert finding("claim", judged).held is held


def made_up_results(power):
    """Errors that agree with every finding; a power of −1 turns them all round."""
    rng, rows = np.random.default_rng(0), []
    for setting, design in ((setting, design) for setting in SETTINGS for design in DESIGNS):
        kind, plain = DESIGNS.index(design) % 3, design.endswith("plain")
        wrong = setting.shift + setting.inflation - 1
        for replication in range(1, 9):
            row = {"case": setting.name, "strategy": design, "replication": replication}
            for outcome in (*TASTE_ERRORS, *THETA_ERRORS):
                cost = (0.22 if "covariance" in outcome else 0.5) * plain
                cost = cost if setting.complexity else 0.03 * (3 - kind) * (not plain)
                log = cost - 0.2 * kind * (1 + wrong)
                row[outcome] = np.exp(power * log + rng.normal(0, 0.002))
            steps = np.repeat([1.0, 1.0 - 0.3 * power * (design == "sequential")], [4, 5])
            rows.append(row | {"complexity": (steps[:, None] + rng.normal(0, 0.0001, (9, 3))).tolist()})
    return Results(pd.DataFrame(rows))


@pytest.mark.parametrize("power", [1, -1])
def test_every_finding_can_hold_and_can_fail(power):
    assert [each.held for each in judge_all(made_up_results(power))] == [power > 0] * 6


def test_the_command_runs_the_whole_study_and_rebuilds_it_from_checkpoints(run, monkeypatch, tmp_path):
    tiny = reproduction._Size(4, 2, HierarchicalBayes(chains=2, warm_up=20, draws=10))
    monkeypatch.setattr(reproduction, "_QUICK", tiny)
    found = run("reproduce", "complexity", "--quick", "--out", "study", "--threads", 1, "--json").json
    assert [set(each) for each in found["findings"]] == [{"claim", "held", "evidence"}] * 6
    assert found["fits"] == found["unconverged"] == len(pd.read_csv("study/fits.csv")) == 2 * 16 * 6
    assert "192 of 192 fits" in (tmp_path / "study/report.html").read_text(encoding="utf-8")
    assert run("reproduce", "complexity", "--out", "study").status == 2
