"""Banned combinations are in test_constraints.py."""

from signal import SIGINT, default_int_handler, getsignal, raise_signal

import numpy as np
import pandas as pd
import pytest

from benchmarks.design_problems import twelve_by_five
from choosery import (
    IdentificationError,
    InputError,
    SearchInterrupted,
    Study,
    evaluate_design,
    find_design,
    write_study,
)
from choosery.comparison.complexity.setting import paper_study
from choosery.design.search import exchanger, finding
from choosery.io.tasks.designs import parse_design
from tests.design.plain import (
    ATTRIBUTES,
    NONE,
    PRIOR,
    distinct,
    dominated,
    information,
    quick,
    trains,
    values_of,
)


def few_profiles(**design):
    return Study.from_dict(
        {"attributes": {name: {"levels": ["no", "yes"]} for name in "ab"}, "design": design}
    )


@pytest.mark.parametrize(("criterion", "blocks"), [("pooled", 1), ("pooled", 2), ("individual", 3)])
def test_few_profiles_give_every_task_once(criterion, blocks):
    study = few_profiles(alternatives=2, tasks=6 // blocks, blocks=blocks, criterion=criterion)
    values = values_of(study, quick(study))
    assert distinct(values) == 6
    assert (values[:, 0] != values[:, 1]).any(axis=1).all()


@pytest.mark.parametrize(
    ("design", "message"),
    [({"alternatives": 2, "tasks": 7}, "give only 6"), ({"alternatives": 5, "tasks": 2}, "too few profiles")],
)
def test_too_few_profiles_are_refused(design, message):
    with pytest.raises(InputError, match=message):
        quick(few_profiles(**design))


def test_five_numeric_levels_appear_equally_and_the_cost_is_reported(run):
    write_study(trains(), "study.toml")
    found = run("design", "study.toml", "--out", "design.csv", "--json").json
    assert pd.read_csv("design.csv")["price"].value_counts().tolist() == [4] * 5
    free = evaluate_design(trains(), quick(trains(design={"balance": False}), effort=1))
    assert free.balance.loc["price", "shown"].min() < 2
    assert found["balance_cost"] == pytest.approx(found["d_error"] / free.d_error - 1, abs=0.01)
    assert found["balance_cost"] > 0.02


@pytest.mark.parametrize("stated", [True, False], ids=["better", "signed prior"])
def test_strong_priors_give_no_dominated_alternative(stated):
    rules = {"alternatives": 3, "tasks": 20}
    study = trains(
        design=rules, prior={name: {"doubt": abs(each["mean"]) / 8} for name, each in PRIOR.items()}
    )
    study = study if stated else study.changed(attributes={name: {"better": None} for name in ATTRIBUTES})
    free = quick(study.changed(design={"allow_dominated": True}))
    assert dominated(values_of(study, quick(study)), [-1, -1, 1, 1]) == 0
    assert (
        dominated(values_of(study, free), [-1, -1, 1, 1]) == evaluate_design(study, free).dominated_tasks > 0
    )


def test_the_order_of_priors_and_levels_changes_nothing():
    def study(order):
        attributes = {
            "price": {"levels": [10, 20, 30][::order], "better": "lower"},
            "brand": {"levels": ["own", *["red", "blue", "green"][::order]]},
        }
        prior = [("price", -0.05), ("brand.red", 0.3), ("brand.blue", -0.2), ("brand.green", 0.6)][::order]
        prior = {name: {"mean": mean, "doubt": abs(mean)} for name, mean in prior}
        return Study.from_dict(
            {"attributes": attributes, "prior": prior, "design": {"alternatives": 2, "tasks": 9}}
        )

    design = quick(study(1))
    pd.testing.assert_frame_equal(design, quick(study(-1)))
    assert evaluate_design(study(1), design).errors == pytest.approx(
        evaluate_design(study(-1), design).errors
    )


def test_an_opt_out_with_dummies_has_full_rank_or_names_the_collinear_terms():
    study = trains(alternatives=NONE, model={"constants": [1, 2]})
    assert np.linalg.cond(information(study, parse_design(study, quick(study)), study.prior.mean)) < 1e6
    with pytest.raises(IdentificationError, match=r"constant\.1, constant\.2, constant\.none are collinear"):
        quick(study.changed(model={"constants": [1, 2, "none"]}))


def test_too_few_tasks_for_the_pooled_criterion():
    with pytest.raises(IdentificationError, match="at least 5 tasks"):
        quick(trains(design={"tasks": 4, "criterion": "pooled"}))
    study = trains(design={"tasks": 5, "criterion": "pooled"})
    design = quick(study)
    assert evaluate_design(study, design).d_error < 1
    short = evaluate_design(study, design.query("task < 5"))
    assert short.d_error == np.inf
    assert "at least 5 tasks" in " ".join(short.problems)


@pytest.mark.parametrize("criterion", ["pooled", "individual"])
def test_a_time_limit_leaves_a_lawful_design_of_a_vast_factorial(run, criterion):
    write_study(twelve_by_five(blocks=2).changed(design={"criterion": criterion}), "study.toml")
    found = run("design", "study.toml", "--time-limit", 0.3, "--effort", 1000, "--threads", 1, "--json").json
    assert (found["stopped_early"], found["problems"], found["versions"], found["tasks"]) == (True, [], 2, 12)


def test_ctrl_c_between_the_steps_of_a_search_keeps_the_design(run, monkeypatch):
    real = finding.level_features
    monkeypatch.setattr(finding, "level_features", lambda *given: raise_signal(SIGINT) or real(*given))
    write_study(trains(), "study.toml")
    facts, scored = run("design", "study.toml", "--json").json, evaluate_design(trains(), "design.csv")
    assert facts["stopped_early"]
    assert facts["d_error"] == pytest.approx(scored.d_error, rel=0.02)
    assert not scored.problems
    assert getsignal(SIGINT) is default_int_handler


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_keeps_the_best_design_so_far(run, monkeypatch, threads):
    real, calls = exchanger.exchange, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 8:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(exchanger, "exchange", interrupted)
    with pytest.raises(SearchInterrupted) as stop:
        quick(trains(), effort=1, threads=threads)
    calls.clear()
    write_study(trains(), "study.toml")
    assert run("design", "study.toml", "--threads", threads, "--json").json["stopped_early"]
    best = evaluate_design(trains(), quick(trains())).d_error
    for design in stop.value.design, "design.csv":
        assert evaluate_design(trains(), design).d_error < 1.1 * best


def test_the_individual_criterion_leaves_no_measures_collinear():
    study = paper_study().changed(model={"centre": True}, design={"kind": "homogeneous"})
    assert evaluate_design(study, find_design(study, seed=1)).unidentified == []
