"""Learners ranked on held-out choices, and the recovery of learners and their traits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from choosery import InputError, learning
from choosery.learning.checks.held_out import folds_of, ranking_of
from choosery.learning.data.reading import parse_trials
from choosery.learning.estimate.sampling import Effort, sample
from choosery.learning.learners.catalogue import as_learner, suited_to
from validation import plain_learners as plain

LOTTERIES = pd.DataFrame(
    {
        "problem": 1,
        "option": ["left", "left", "right", "right"],
        "payoff": [0, 3, 1, 2],
        "probability": 0.5,
        "trials": 60,
        "feedback": "partial",
    }
)


def test_each_choice_is_held_out_once_and_never_before_it_is_fitted(bandit):
    trials = parse_trials(bandit(problems=1))
    folds = folds_of(trials, "auto", 3, 0)
    assert [set(trials.trial[fold.test.scored]) for fold in folds] == [{7, 8}, {9, 10}, {11, 12}]
    assert [set(trials.trial[fold.train.scored]) for fold in folds] == [set(range(2, n)) for n in (7, 9, 11)]
    trials = parse_trials(bandit(problems=4))
    folds = folds_of(trials, "auto", 3, 0)
    assert sorted(np.concatenate([fold.rows for fold in folds])) == list(range(len(trials.trial)))
    assert all(set(fold.train.problem) == {0, 1, 2, 3} - set(fold.test.problem) for fold in folds)


@pytest.mark.parametrize("hold_out", ["problems", "trials"])
@pytest.mark.parametrize("name", ["delta", "pvl-delta", "isaw-extended"])
def test_what_is_held_out_does_not_touch_the_fit(bandit, hold_out, name):
    trials = parse_trials(bandit(people=3, forgone=True))
    fold = folds_of(trials, hold_out, 2, 0)[0]
    held = trials.trial > 6 if hold_out == "trials" else trials.problem == fold.test.problem[0]
    other = replace(
        trials,
        choice=np.where(held, 1 - trials.choice, trials.choice),
        payoffs=np.where(held[:, None], 100 * trials.payoffs, trials.payoffs),
    )
    first, second = (
        sample(
            folds_of(each, hold_out, 2, 0)[0].train,
            as_learner(name),
            Effort(1, 20, 20),
            np.random.default_rng(0),
            1,
        )
        for each in (trials, other)
    )
    assert np.array_equal(first.traits, second.traits)


def test_the_errors_of_a_gain_by_hand(bandit):
    trials = parse_trials(bandit(people=2, trials=2))
    gains = np.array([[0.1, 0.2], [0.7, 1.0]])  # [problem, person]

    def rival(fold, _):
        # Two chains, a tenth to either side.
        return np.outer([0.9, 1.1], 0.25 * np.exp(gains[fold.test.problem[0]])), None

    predictors = {"base": lambda *_: (np.full((2, 2), 0.25), None), "rival": rival}
    table = ranking_of(trials, folds_of(trials, "problems", 2, 0), predictors, "base", 0, 1)[0]
    # About their mean, the gains sum to ±.2 by person and ±.7 by problem; their squares sum to .54.
    people, folds, chains = 2 * 2 * 0.2**2, 2 * 2 * 0.7**2 - 4 / 3 * 0.54, 2 * np.log(1.1 / 0.9) ** 2
    found = table.loc["rival", ["gain", "se_people", "se_folds", "se_chains", "gain_se"]]
    assert found.tolist() == pytest.approx(np.sqrt([4, people, folds, chains, people + folds + chains]))
    assert table.loc["base", ["log_likelihood", "gain", "gain_se"]].tolist() == [4 * np.log(0.25), 0, 0]


def test_later_trials_are_scored_given_all_before_them():
    rng, traits = np.random.default_rng(0), {"rate": 0.5, "sensitivity": 2, "stickiness": 0.3}
    missed = rng.random((10, 40)) < 0.1
    runs = plain.play("delta", traits, rng.normal([0, 0.3, 0.6], 1, (10, 40, 3)), rng, missed=missed)
    learners = {"truth": as_learner("delta").but(**traits)} | {
        name: name for name in ("delta", "repeat", "chance")
    }
    table = runs.table(arm=np.arange(10) % 2)
    ranking = learning.compare_learners(table, learners, folds=2, by=["arm:rate"], threads=1)
    expected = np.nansum(np.log(plain.chances("delta", traits, runs)[:, 20:]))
    assert (ranking["choices"] == (~missed[:, 20:]).sum()).all()
    assert ranking.loc["truth", "log_likelihood"] == pytest.approx(expected, abs=1e-3)
    assert ranking.loc["chance", "per_trial"] == pytest.approx(-np.log(3))
    assert ranking.loc["delta", "log_likelihood"] == pytest.approx(expected, abs=8)
    assert ranking.loc["repeat", "gain"] < -2 * ranking.loc["repeat", "gain_se"]
    assert ranking.loc["delta", "nmsd"] < ranking.loc["chance", "nmsd"] / 3
    with pytest.raises(InputError, match='unknown trait "rte"'):
        learning.compare_learners(table, learners, by=["arm:rte"])


def test_only_learners_that_suit_the_trials_are_ranked(bandit):
    full, partial, four = (
        set(suited_to(parse_trials(bandit(**design)))) for design in ({"forgone": True}, {}, {"options": 4})
    )
    assert (full - partial, partial - full) == (
        {"isaw", "published"},
        {"pvl-delta", "pvl-decay", "vpp", "orl"},
    )
    assert partial - four == {"isaw-extended"}


def test_unlike_learners_are_told_apart():
    learners = {"values": as_learner("delta").but(rate=0.5, stickiness=0), "habit": "repeat"}
    wins = learning.recover_models(LOTTERIES, learners, people=10, repeats=1, threads=1)
    assert wins.to_dict("index") == {"values": {"values": 1, "habit": 0}, "habit": {"values": 0, "habit": 1}}


def test_a_rule_s_traits_are_recovered_by_the_command(run):
    LOTTERIES.assign(trials=150).to_csv("lotteries.csv", index=False)
    pd.DataFrame({"trait": ["rate", "stickiness"], "rate": [1, 0.6], "stickiness": [None, 1]}).to_csv(
        "c.csv", index=False
    )
    options = "--people", 40, "--repeats", 1, "--correlation", "c.csv", "--threads", 1, "--json"
    found = run("learn", "recover", "lotteries.csv", "--model", "delta", *options).json
    assert [pair["truth"] for pair in found["correlations"]] == pytest.approx([0, 0.6, 0])
    for trait in found["traits"].values():
        assert trait["joint_correlation"] > 0.5
        assert trait["joint_coverage"] > 0.8


def test_simulated_people_have_the_given_correlations():
    names, two_trials = ["rate", "stickiness"], LOTTERIES.assign(trials=2)
    given = pd.DataFrame([[1, np.nan], [-0.6, 1]], names, names)
    traits = learning.simulate_learner(two_trials, "delta", people=3000, correlation=given)[1]
    ranks = traits.drop(columns="person").corr("spearman")
    assert ranks["rate"].tolist() == pytest.approx([1, 0, 6 / np.pi * np.arcsin(-0.3)], abs=0.05)
    for faulty, message in (
        (given.rename(columns={"rate": "rte"}), 'no column "rate"'),
        (given.iloc[[0, 1, 1]], "Give each trait one row"),
        (given.fillna(0.2), "must be symmetric"),
        (given.replace(-0.6, 2), "cannot all hold at once"),
    ):
        with pytest.raises(InputError, match=message):
            learning.simulate_learner(two_trials, "delta", correlation=faulty)
