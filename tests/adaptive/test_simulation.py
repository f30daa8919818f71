from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from choosery import InputError, LimitError, Study, simulate_choices, simulate_respondents, write_study
from choosery.io.answers.choices import parse_choices

NONE = {"none": {"opt_out": True}}
PEOPLE = 20_000


def study_of(**sections):
    tables = {
        "attributes": {
            "price": {"levels": [1, 2, 3], "better": "lower"},
            "seat": {"levels": ["basic", "wide"], "better": "higher"},
        },
        "design": {"alternatives": 2, "tasks": 1},
        "prior": {"price": {"mean": -0.5}, "seat.wide": {"mean": 1.5}},
    }
    return Study.from_dict(tables).changed(**sections)


def design_of(*tasks):
    """Each task is its version, then the prices of a basic and a wide seat."""
    return pd.DataFrame(
        {"version": version, "task": t, "alternative": j, "price": price, "seat": seat}
        for t, (version, *prices) in enumerate(tasks, 1)
        for j, price, seat in zip("12", prices, ["basic", "wide"], strict=True)
    )


def shares(table):
    return table.groupby("alternative")["chosen"].mean().to_numpy()


def close(shares, expected, count=PEOPLE):
    return np.allclose(shares, expected, atol=4 * 0.5 / np.sqrt(count), rtol=0)


ONE_TASK = design_of((1, 1, 3))


def test_shares_follow_the_logit_with_its_scale_and_opt_out():
    study = study_of(
        alternatives=NONE,
        model={"complexity": ["tradeoffs"], "centre": False},
        prior={"constant.none": {"mean": -1}, "complexity.tradeoffs": {"mean": 0.7}},
    )
    expected = softmax(np.exp(0.7) * np.array([-0.5, 0.0, -1.0]))
    assert close(shares(simulate_choices(study, ONE_TASK, people=PEOPLE)), expected)


def test_dual_response_is_a_forced_choice_then_the_opt_out_against_all():
    study = study_of(
        alternatives=NONE, design={"dual_response": True}, prior={"constant.none": {"mean": 0.2}}
    )
    table = simulate_choices(study, ONE_TASK, people=PEOPLE)
    forced, declines = [*softmax([-0.5, 0.0]), 0], softmax([-0.5, 0.0, 0.2])[2]
    assert close(table["declined"].mean(), declines)
    for _, answers in table.groupby("declined"):
        assert close(shares(answers), forced, len(answers) / 3)


def test_willingness_to_pay_space_and_its_truth_in_money():
    prior = {"price": {"mean": np.log(0.5), "sd": 0.4}, "seat.wide": {"mean": 3.0, "sd": 1.0}}
    simulation = simulate_respondents(study_of(model={"space": "wtp"}, prior=prior), ONE_TASK, people=PEOPLE)
    price, money = simulation.truth["price"], simulation.truth["seat.wide"]
    assert [np.log(-price).mean(), np.log(-price).std()] == pytest.approx([np.log(0.5), 0.4], abs=0.02)
    assert [money.mean(), money.std()] == pytest.approx([3, 1], abs=0.03)
    chance = 1 / (1 + np.exp(price * (money - 2)))
    wide = simulation.table.query("seat == 'wide'")["chosen"].to_numpy()
    for half in chance > chance.median(), chance <= chance.median():
        assert close(wide[half].mean(), chance[half].mean(), PEOPLE / 2)


def test_a_covariate_acts_through_its_interaction():
    study = study_of(
        covariates={"trip": {"levels": ["leisure", "work"]}},
        model={"interactions": ["price * trip"]},
        prior={"price:trip.work": {"mean": 0.5}},
    )
    by_trip = dict(iter(simulate_choices(study, ONE_TASK, people=PEOPLE).groupby("trip")))
    assert close(shares(by_trip["leisure"]), softmax([-0.5, 0.0]), PEOPLE / 2)
    assert close(shares(by_trip["work"]), softmax([0.0, 1.5]), PEOPLE / 2)


def test_pivots_follow_each_persons_own_value():
    price = {"levels": [0.5, 1.5], "pivot": {"on": "fare", "typical": 20, "decimals": 1}}
    table = simulate_choices(study_of(attributes={"price": price}), design_of((1, 10, 30)), people=50)
    assert table["fare"].nunique() > 20
    assert np.allclose(table["price"], table["fare"] * np.tile([0.5, 1.5], 50), atol=0.051)


def test_people_take_versions_in_turn_and_everybody_the_holdouts():
    design = design_of((0, 2, 3), (1, 1, 2), (1, 1, 3), (2, 2, 2), (2, 3, 3))
    first = simulate_choices(study_of(), design, people=3).query("alternative == '1'")
    assert first["price"].tolist() == [1, 1, 2, 2, 3, 2, 1, 1, 2]
    assert first["version"].tolist() == [1, 1, 1, 2, 2, 2, 1, 1, 1]
    assert first["chosen_by"].tolist() == ["fixed", "fixed", "holdout"] * 3
    assert first["step"].fillna(0).tolist() == [1, 2, 0] * 3


@pytest.mark.parametrize("kind", ["homogeneous", "heterogeneous", "sequential"])
def test_the_table_reads_back_as_the_arrays_whatever_the_threads(kind):
    study = study_of(
        attributes={"hours": {"levels": [0.5, 1, 2], "pivot": {"on": "usual", "typical": 8, "decimals": 1}}},
        alternatives=NONE,
        design={"kind": kind, "tasks": 4, "holdout_tasks": 1, "dual_response": True},
        prior={"price": {"sd": 0.3}},
    )
    simulation = simulate_respondents(study, people=12, seed=3, threads=1)
    read, direct = parse_choices(study, simulation.table)[1], simulation.choices
    assert np.array_equal(read.chosen, direct.chosen)
    assert np.array_equal(read.person, direct.person)
    assert np.array_equal(read.tasks.values, direct.tasks.values, equal_nan=True)
    assert np.array_equal(read.tasks.available, direct.tasks.available)
    assert simulation.table.equals(simulate_choices(study, people=12, seed=3, threads=2))


def test_a_truth_is_matched_by_name():
    study = study_of()
    truth = replace(study.prior, names=("seat.wide", "price"), mean=np.array([2.0, -1.0]))
    table = simulate_respondents(study, ONE_TASK, people=2, truth=truth).truth
    assert table.to_dict("list") == {"person": [1, 2], "price": [-1, -1], "seat.wide": [2, 2]}
    with pytest.raises(InputError, match="lacks price"):
        simulate_choices(study, ONE_TASK, people=2, truth=truth.only(["seat.wide"]))


@pytest.mark.parametrize(
    ("design", "people", "error", "message"),
    [
        (ONE_TASK, 0, InputError, "1 or more"),
        (ONE_TASK, 10**12, LimitError, "limit"),
        (design_of((1, 1, 2), (1, 1, 3), (2, 2, 3)), 5, InputError, "Version 2 .* has 1 task"),
        (design_of((0, 1, 2)), 5, InputError, "only hold-out"),
    ],
)
def test_refusals(design, people, error, message):
    with pytest.raises(error, match=message):
        simulate_choices(study_of(), design, people=people)


def test_the_command_writes_answers_and_truth_but_never_over_its_input(run):
    write_study(study_of(), "study.toml")
    ONE_TASK.to_csv("design.csv", index=False)
    common = ("simulate", "study.toml", "--design", "design.csv", "--people", 7, "--out")
    assert run(*common, "choices.csv", "--truth", "truth.csv", "--json").json["people"] == 7
    assert pd.read_csv("choices.csv").columns[:4].tolist() == ["person", "task", "alternative", "chosen"]
    assert pd.read_csv("truth.csv").columns.tolist() == ["person", "price", "seat.wide"]
    assert run(*common, "design.csv").status == 2
    assert run(*common, "same.csv", "--truth", "same.csv").status == 2
