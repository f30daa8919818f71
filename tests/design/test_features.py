from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from choosery import InputError, LimitError, Study, evaluate_design
from choosery.design.search.personal import PersonalSearch
from choosery.io.tasks.designs import parse_design
from tests.design.plain import NONE, distinct, dominated, information, quick, trains, values_of


def test_the_search_finds_the_optimum_that_listing_finds():
    attributes = {"a": {"levels": [0, 1, 2]}, "b": {"levels": [0, 1]}}
    rules = {"alternatives": 2, "tasks": 4, "allow_dominated": True, "balance": False}
    study = Study.from_dict(
        {"attributes": attributes, "design": rules, "prior": {"a": {"mean": 1.3}, "b": {"mean": -0.7}}}
    )
    gaps = np.array([np.subtract(p, q) for p, q in combinations(np.ndindex(3, 2), 2)])
    share = 1 / (1 + np.exp(gaps @ [1.3, -0.7]))
    each = (share * (1 - share))[:, None, None] * gaps[:, :, None] * gaps[:, None]
    best = max(np.linalg.det(sum(tasks)) for tasks in combinations(each, 4)) ** -0.5
    assert evaluate_design(study, quick(study)).d_error == pytest.approx(best)


@pytest.mark.parametrize("criterion", ["pooled", "individual"])
def test_the_seed_alone_decides(criterion):
    study = trains(design={"blocks": 2, "criterion": criterion, "holdout_tasks": 1})
    one = quick(study, seed=3, effort=0.3)
    assert one.equals(quick(study, seed=3, effort=0.3, threads=3))
    assert not one.equals(quick(study, seed=4, effort=0.3))


def test_efficient_beats_orthogonal_beats_random():
    designs = {
        way: quick(trains(design={"algorithm": way, "tasks": 30})) for way in (None, "orthogonal", "random")
    }
    errors = [evaluate_design(trains(), design).d_error for design in designs.values()]
    assert errors == sorted(errors)
    free = trains(design={"algorithm": "orthogonal", "tasks": 30, "allow_dominated": True})
    values = values_of(free, quick(free))
    assert abs(np.corrcoef((values[:, 0] - values[:, 1]).T) - np.eye(4)).max() < 0.15


def test_designing_for_complexity_lowers_its_error():
    study = trains(
        design={"alternatives": 3, "criterion": "individual"},
        model={"complexity": ["tradeoffs"]},
        prior={"complexity.tradeoffs": {"mean": -0.5, "sd": 0.4}},
    )
    aware, blind = quick(study), quick(study.without_complexity())
    assert evaluate_design(study, aware).d_error < 0.97 * evaluate_design(study, blind).d_error


def test_a_python_function_can_be_the_measure():
    study = trains(design={"criterion": "individual"})
    study = study.with_measure("range", lambda task: np.ptp(task["price"].to_numpy()) / 10)
    study = study.changed(
        model={"centre": {"range": 2}}, prior={"complexity.range": {"mean": 0.4, "sd": 0.2}}
    )
    aware = evaluate_design(study, quick(study))
    assert not aware.problems
    assert aware.d_error < evaluate_design(study, quick(trains(design={"criterion": "individual"}))).d_error


def test_a_coefficient_that_is_held_known_can_still_be_estimated():
    rules = {"criterion": "individual", "allow_dominated": True, "balance": False}
    prior = {name: {"mean": 0} for name in trains().prior.names} | {"wifi": {"mean": 3, "doubt": 0}}
    study = trains(design=rules, prior=prior)
    values = values_of(study, quick(study))
    assert (values[:, 0, 3] != values[:, 1, 3]).any()


def test_labelled_alternatives_keep_to_their_own_attributes_and_levels():
    study = trains(
        design={"alternatives": ["rail", "coach"], "tasks": 12},
        attributes={"seat": {"alternatives": ["rail"]}, "hours": {"specific": True}},
        alternatives={"coach": {"levels": {"price": [5, 15]}}},
        model={"constants": ["rail"]},
        prior=None,
    )
    coach = quick(study).query("alternative == 'coach'")
    assert coach["seat"].isna().all()
    assert coach["price"].value_counts().to_dict() == {5: 6, 15: 6}
    assert coach["hours"].value_counts().tolist() == [4, 4, 4]


def test_a_label_with_a_constant_is_something_to_trade_against():
    given = {
        "attributes": {"price": {"levels": [1, 2, 3], "better": "lower"}},
        "design": {"alternatives": ["x", "y"], "tasks": 6},
    }
    with pytest.raises(InputError, match="allow_dominated"):
        quick(Study.from_dict(given))
    branded = Study.from_dict(given | {"model": {"constants": ["y"]}})
    assert not evaluate_design(branded, quick(branded)).problems


def test_a_status_quo_is_fixed_and_neither_dominates_nor_is_dominated():
    now = {"price": 30, "hours": 2, "seat": "wide", "wifi": 0}
    study = trains(alternatives={"now": {"status_quo": now}})
    design = quick(study)
    assert design.query("alternative == 'now'")[list(now)].drop_duplicates().to_dict("records") == [now]
    assert dominated(values_of(study, design), [-1, -1, 1, 1]) == 0


def test_a_status_quo_that_every_profile_beats_is_no_obstacle():
    study = trains(
        alternatives={"now": {"status_quo": {"price": 50, "hours": 3, "seat": "basic", "wifi": 0}}}
    )
    values = values_of(study, quick(study))
    assert dominated(values[:, :2], [-1, -1, 1, 1]) == 0
    assert (values[:, :2] != values[:, 2:]).any(axis=2).all()


def test_interactions_are_identified():
    study = trains(model={"interactions": ["seat * hours", "price * wifi"]})
    assert (
        np.linalg.matrix_rank(information(study, parse_design(study, quick(study)), study.prior.mean), 1e-3)
        == 8
    )


def test_partial_profiles():
    study = trains(design={"shown_attributes": 3, "always_shown": ["price"], "tasks": 18})
    shown = ~np.isnan(values_of(study, quick(study)))
    assert (shown.sum(axis=2) == 3).all()
    assert (shown[:, 0] == shown[:, 1]).all()
    assert shown[:, 0].sum(axis=0).tolist() == pytest.approx([18, 12, 12, 12], abs=1)


@pytest.mark.parametrize("overlap", [0, 1, 2])
def test_a_set_overlap(overlap):
    study = trains(design={"overlap": overlap}, alternatives=NONE)
    values = values_of(study, quick(study))
    assert ((values[:, 0] == values[:, 1]).sum(axis=1) == overlap).all()


def test_pivoted_levels_are_written_for_the_typical_person():
    study = trains(attributes={"price": {"levels": [0.5, 1, 1.5], "pivot": {"on": "fare", "typical": 40}}})
    assert set(quick(study)["price"]) == {20, 40, 60}


def test_a_cap_on_complexity():
    free, capped = (
        trains(design={"alternatives": 3, "max_complexity": cap}) for cap in ({}, {"tradeoffs": 1.7})
    )
    assert evaluate_design(capped, quick(capped)).complexity["tradeoffs"].max() <= 1.7
    assert evaluate_design(capped, quick(free)).faults["too_complex"]


@pytest.mark.parametrize("criterion", ["pooled", "individual"])
def test_blocks_are_balanced_and_hold_outs_are_apart(criterion):
    study = trains(design={"blocks": 4, "holdout_tasks": 3, "criterion": criterion})
    design = quick(study)
    assert (design.groupby("version").size() / 2).to_dict() == {0: 3, 1: 10, 2: 10, 3: 10, 4: 10}
    assert distinct(values_of(study, design)) == 43
    asked = design.query("version > 0")
    for name in "price", "hours", "seat", "wifi":
        counts = pd.crosstab(asked["version"], asked[name])
        assert np.ptp(counts.sum().to_numpy()) <= 1 + (criterion == "individual")
        assert np.ptp(counts.to_numpy()) <= 2
        assert np.ptp(pd.crosstab(asked["alternative"], asked[name]).to_numpy()) <= 5


@pytest.mark.parametrize("criterion", ["pooled", "individual"])
def test_extending_keeps_the_old_tasks_and_fills_their_gaps(criterion):
    old = quick(trains(design={"tasks": 5, "holdout_tasks": 1, "constraints": ["price >= 30"]}))
    study = trains(design={"blocks": 2, "criterion": criterion})
    design = quick(study, extend=old)
    pd.testing.assert_frame_equal(design.iloc[:12], old)
    assert distinct(values_of(study, design)) == 21
    assert design.query("version > 0")["price"].value_counts().tolist() == [8] * 5
    with pytest.raises(InputError, match="Raise tasks or blocks"):
        quick(study, extend=design)


def test_sequential_and_heterogeneous_studies():
    assert quick(trains(design={"kind": "sequential", "initial_tasks": 3}))["task"].max() == 3
    assert quick(trains(design={"kind": "heterogeneous", "blocks": 3}))["version"].max() == 3
    with pytest.raises(InputError, match="nothing to design"):
        quick(trains(design={"kind": "sequential", "initial_tasks": 0}))


def test_a_personal_design_is_nearly_as_good_as_a_full_search():
    study = trains(design={"kind": "heterogeneous"}, prior={"wifi": {"sd": 1}, "price": {"sd": 0.03}})
    search = PersonalSearch(study, 10)
    own = search.space.tasks(search.find(np.random.default_rng(0)), version=np.ones(10, int))
    assert evaluate_design(study, own).d_error < 1.03 * evaluate_design(study, quick(study)).d_error


def test_utilities_of_a_thousand_leave_a_lawful_design():
    study = trains(prior={"price": {"mean": -25}, "hours": {"mean": -500}})
    assert distinct(values_of(study, quick(study))) == 10


def test_limits():
    with pytest.raises(LimitError, match="20,000"):
        quick(trains(design={"tasks": 100, "blocks": 1000}))
    with pytest.raises(LimitError, match="limit for a design is 200"):
        quick(trains(attributes={"x": {"levels": list(range(300)), "coding": "dummy"}}))
