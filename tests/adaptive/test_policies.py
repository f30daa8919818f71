from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from choosery import InputError, Study, fit, simulate_choices, simulate_respondents
from choosery.core.policy import LEARNT_AT, History
from choosery.design.adaptive.whole_study import WholeStudy
from choosery.design.policies import make_policy

STUDY = Study.from_dict(
    {
        "attributes": {
            "price": {"levels": [10, 20, 30, 40, 50], "better": "lower"},
            "hours": {"levels": [1, 2, 3], "better": "lower"},
            "seat": {"levels": ["basic", "wide", "bed"], "better": "higher"},
            "meal": {"levels": ["no", "yes"], "better": "higher"},
        },
        "model": {"complexity": ["tradeoffs"]},
        "design": {"kind": "sequential", "alternatives": 3, "tasks": 10},
    }
)
WAYS = {
    "heterogeneous": STUDY.changed(design={"kind": "heterogeneous"}),
    "sequential": STUDY,
    "published": STUDY.changed(adaptive={"criterion": "d-error"}),
}


def take(policy, answers, **person):
    """The histories that these answers lead to, and the questions asked after each."""
    history = History(
        **{"respondent": 0, "version": 0} | person, values=np.empty((0, 3, 4)), chosen=np.empty(0, int)
    )
    histories, questions = [], []
    for answer in answers:
        histories.append(history)
        questions.append(policy.next_task(history))
        values = np.array([question.values for question in questions])
        history = replace(history, values=values, chosen=np.append(history.chosen, answer))
    return histories, questions


def shown(policy, answers, **person):
    return np.array([question.values for question in take(policy, answers, **person)[1]])


@pytest.fixture(scope="module", params=WAYS)
def constrained(request):
    design = {"constraints": ['if seat == "bed" then price > 10'], "holdout_tasks": 2}
    return make_policy(WAYS[request.param].changed(design=design))


@given(answers=st.lists(st.integers(0, 2), min_size=10, max_size=10), respondent=st.integers(0, 10**6))
def test_no_answers_bring_a_banned_dominated_or_repeated_task(constrained, answers, respondent):
    values = np.concatenate([shown(constrained, answers, respondent=respondent), constrained.holdouts.values])
    good = values * [-1, -1, 1, 1]
    assert not ((values[..., 0] == 10) & (values[..., 2] == 2)).any()
    assert (good[:, :, None] >= good[:, None]).all(axis=-1).sum() == len(values) * 3
    assert len({frozenset(map(tuple, task)) for task in values}) == 12


@pytest.mark.parametrize("way", WAYS)
def test_another_process_can_resume_anywhere_in_any_order_on_many_threads(way):
    study = WAYS[way].changed(design={"holdout_tasks": 1})
    first = make_policy(study, seed=5)
    histories, questions = take(first, [0, 2, 1, 1, 0, 2, 2, 0, 1, 0], respondent=17)
    second = make_policy(study, first.prepared, seed=5)
    with ThreadPoolExecutor(4) as pool:
        again = list(pool.map(second.next_task, histories[::-1] * 3))
    assert all(np.array_equal(a.values, b.values) for a, b in zip(again, questions[::-1] * 3, strict=True))
    assert np.array_equal(first.holdouts.values, second.holdouts.values)


@pytest.mark.parametrize(
    ("way", "initial", "opening"),
    [
        ("sequential", None, 0),
        ("sequential", 0, 0),
        ("sequential", 3, 3),
        ("published", None, 4),
        ("heterogeneous", None, 10),
    ],
)
def test_only_tasks_after_the_opening_depend_on_the_answers(way, initial, opening):
    policy = make_policy(WAYS[way].changed(design={"initial_tasks": initial}))
    ways = [question.chosen_by for question in take(policy, [0] * 10)[1]]
    same = (shown(policy, [0] * 10) == shown(policy, [1] * 10)).all(axis=(1, 2))
    assert ways == ["individual"] * opening + ["adaptive"] * (10 - opening)
    assert same[:opening].all()
    assert opening == 10 or not same[opening:].all()
    assert not np.array_equal(shown(policy, [0] * 10), shown(policy, [0] * 10, respondent=1))


def test_a_short_design_opens_a_sequential_study():
    opening = STUDY.model.typical_tasks.select(slice(2))
    questions = take(make_policy(STUDY, opening), [0] * 3)[1]
    assert [question.chosen_by for question in questions] == ["fixed", "fixed", "adaptive"]
    assert np.array_equal([question.values for question in questions[:2]], opening.values)


@pytest.mark.parametrize("criterion", ["whole_study", "variance"])
def test_a_learnt_prior_serves_only_its_version(criterion):
    study, priors = STUDY.changed(adaptive={"criterion": criterion}), {}
    policy = make_policy(study, priors=priors)
    before = shown(policy, [0] * 7)
    priors[1] = replace(STUDY.prior, mean=STUDY.prior.mean * [4, 1, 1, 1, 1, 1])
    assert np.array_equal(shown(policy, [0] * 7), before)
    learnt = shown(policy, [0] * 7, prior_version=1)
    # The whole study's criterion also counts what the earlier people taught.
    as_stated = shown(make_policy(study.with_prior(priors[1])), [0] * 7)
    assert np.array_equal(learnt, as_stated) == (criterion == "variance")
    assert not np.array_equal(learnt, before)


def test_balance_shows_the_middle_levels_of_a_number():
    def rarest(balance):
        table = simulate_choices(STUDY.changed(design={"balance": balance}), people=10, threads=1)
        return table["price"].value_counts(normalize=True).reindex([10, 20, 30, 40, 50], fill_value=0).min()

    assert rarest(False) < 0.1 < 0.14 < rarest(True)


def test_the_unit_of_price_changes_no_choice():
    tables = [
        simulate_choices(
            STUDY.changed(attributes={"price": {"levels": [unit * n for n in (1, 2, 3, 4, 5)]}}),
            people=4,
            threads=1,
        )
        for unit in (1, 1024)
    ]
    assert (tables[0]["price"] * 1024 == tables[1]["price"]).mean() > 0.9


def test_enormous_utilities_still_give_new_tasks():
    study = STUDY.changed(prior={"price": {"mean": -100, "sd": 30}, "complexity.tradeoffs": {"sd": 20}})
    for criterion in "variance", "d-error":
        values = shown(make_policy(study.changed(adaptive={"criterion": criterion})), [0, 1, 2] * 3)
        assert len(np.unique(values, axis=0)) == 9


def test_adaptive_answers_without_their_first_tasks_are_refused():
    table = simulate_respondents(STUDY, people=5, threads=1).table
    with pytest.raises(InputError, match="chosen from earlier answers"):
        fit(STUDY, table[table["task"] > 2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"design": {"initial_tasks": 11}}, "initial_tasks"),
        ({"design": {"tasks": None}}, "how many tasks"),
        ({"design": {"constraints": ["price > 50"]}}, "price > 50"),
        ({"prior": {name: {"mean": 0.1} for name in STUDY.model.names}}, "nothing to adapt to"),
        ({"attributes": {"price": None, "seat": None}, "design": {"alternatives": 2}}, "different tasks"),
    ],
)
def test_impossible_studies_are_refused_before_anybody_is_asked(changes, message):
    with pytest.raises(InputError, match=message):
        make_policy(STUDY.changed(**changes))


def test_a_rehearsed_prior_gives_the_same_tasks_without_a_rehearsal(monkeypatch):
    learnt = replace(STUDY.prior, mean=2 * STUDY.prior.mean)
    expected = shown(make_policy(STUDY, priors={1: learnt}), [0] * 7, prior_version=1)
    ready = make_policy(STUDY).rehearsed(learnt, LEARNT_AT[0])
    monkeypatch.delattr(WholeStudy, "_rehearse")
    assert np.array_equal(shown(make_policy(STUDY, priors={1: ready}), [0] * 7, prior_version=1), expected)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": {"centre": False}, "prior": {"complexity.tradeoffs": {"mean": 0, "sd": 6, "doubt": 6}}},
        {"model": {"lognormal": {"price": "negative"}}, "prior": {"price": {"mean": -3, "sd": 20}}},
    ],
)
def test_a_prior_that_overflows_single_precision_still_gets_different_tasks(changes):
    values = shown(make_policy(STUDY.changed(**changes)), [0, 1, 2])
    assert len({task.tobytes() for task in values}) == 3
