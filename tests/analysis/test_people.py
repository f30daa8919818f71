from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import choosery
from choosery import InputError, holdout_accuracy
from choosery.analysis.holdout import holdout_shares, score_answers
from choosery.analysis.quality import quality_flags
from choosery.io.answers.choices import parse_choices


def probabilities(fit, choices, beta):
    """[draw, task]: of the answers."""
    p = softmax(np.einsum("tjk,dk->dtj", fit.study.model.code_tastes(choices.tasks), beta), axis=-1)
    return p[:, np.arange(len(choices)), choices.chosen]


def test_a_new_persons_answers_are_scored_jointly(make_fit, make_answers):
    classes = np.array([[-0.3, 0, 0, 0], [0.3, 0, 0, 0]])
    fit = make_fit([{"price": -0.3}, {"price": 0.3}])
    answers = make_answers(fit.study, people=30, tasks=5, seed=5).assign(
        person=lambda t: "new " + t["person"]
    )
    choices = parse_choices(fit.study, answers)[1]
    scores, truth = score_answers(fit, choices), probabilities(fit, choices, classes)
    assert not scores.known.any()
    assert_allclose(scores.log_probability, np.log(truth.mean(axis=0)), atol=1e-3)
    assert_allclose(scores.joint, np.log(truth.reshape(2, 30, 5).prod(axis=2).mean(axis=0)), atol=1e-3)


def test_hold_out_tasks_are_scored_from_each_persons_own_draws(make_fit):
    fit = make_fit(sd={"price": 0.1})
    fit = replace(fit, used=fit.choices.tasks.context["task"].astype(int) < 4)
    held = fit.choices.select(~fit.used)
    own = [
        probabilities(fit, held, fit.individuals.draws[:, n].astype(float))[:, n].mean() for n in range(40)
    ]
    row = holdout_accuracy(fit).loc["known people"]
    assert row["log_likelihood"] == pytest.approx(np.log(own).mean())
    assert row[["tasks", "guessing_hit_rate"]].tolist() == pytest.approx([40, 1 / 3])


def test_hits_ties_and_shares(make_fit, scenario):
    rows = [scenario.assign(person=n, chosen=np.eye(3, dtype=int)[2 if n < 30 else 0]) for n in range(40)]
    answers = pd.concat(each[:: (-1) ** n] for n, each in enumerate(rows))
    assert holdout_accuracy(make_fit(), answers).loc["new people", "hit_rate"] == pytest.approx(0.75)
    assert holdout_accuracy(make_fit({}), answers).loc["new people", "hit_rate"] == pytest.approx(1 / 3)
    shares = holdout_shares(score_answers(make_fit(), parse_choices(make_fit().study, answers)[1]))
    shares = shares.sort_values("alternative")
    assert_allclose(shares["observed"], [0.25, 0, 0.75])
    assert_allclose(shares["predicted"], softmax([-3, -2.4, -2.3]))


def test_the_fits_own_answers_are_no_test(make_fit, make_answers):
    fit = make_fit()
    with pytest.raises(InputError, match="no hold-out tasks"):
        holdout_accuracy(fit)
    with pytest.raises(InputError, match="the fit used this answer"):
        holdout_accuracy(fit, make_answers(fit.study))


def test_quality_flags_count_people(make_fit):
    sections = {"alternatives": {"none": {"opt_out": True}}}
    fit = make_fit(sections=sections, facts={"tasks": 12, "speeder": [1] * 3 + [0] * 37})
    chosen = np.concatenate([np.zeros(24, int), np.full(12, 3), fit.choices.chosen[36:]])
    flags = quality_flags(replace(fit, choices=replace(fit.choices, chosen=chosen)))
    assert flags.to_dict() == {
        "Always chose the same alternative": 2,
        "Always opted out": 1,
        "Answered very fast": 3,
    }


def test_the_workbook_says_how_much_the_answers_say(make_fit, tastes, tmp_path):
    name = "complexity.tradeoffs"
    fit = make_fit(tastes, {"hours": 0.3, name: 0.2}, sections={"model": {"complexity": ["tradeoffs"]}})
    fit = replace(fit, choices=replace(fit.choices, people=("=1+1", "007", *fit.choices.people[2:])))
    path = choosery.write_individuals(fit, tmp_path / "people.xlsx")
    book = pd.read_excel(path, sheet_name=None, engine="calamine", dtype={"person": str})
    assert list(book["Utilities"]) == ["person", *fit.study.model.names]
    assert book["Utilities"]["person"].tolist()[:2] == ["=1+1", "007"]
    assert_allclose(book["Part-worths"]["hours.4"], 3 * book["Utilities"]["hours"], atol=1e-5)
    assert_allclose(book["Importance"].drop(columns="person").sum(axis=1), 1)
    # The people were built with 0.8² of the variance known.
    assert book["Complexity"]["learnt"].mean() == pytest.approx(0.64, abs=0.12)
    assert book["Learnt"]["price"].isna().all()
    assert "Converged." in book["About"]["meaning"].tolist()


def test_individuals_carry_a_bad_verdict_and_a_logit_has_none(make_fit, tmp_path):
    fit = replace(make_fit(sd={"hours": 0.3}), problems=("Chain 2 is stuck.",))
    table = pd.read_csv(choosery.write_individuals(fit, tmp_path / "people.csv"))
    assert table["verdict"].str.contains("Chain 2 is stuck.").all()
    with pytest.raises(InputError, match="pooled logit"):
        choosery.individuals_table(make_fit())
