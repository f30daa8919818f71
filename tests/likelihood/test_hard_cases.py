"""Inputs that break this kind of software."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from choosery import (
    IdentificationError,
    InputError,
    LatentClass,
    MaximumLikelihood,
    MixedLogit,
    Study,
    fit,
    simulate_choices,
)
from choosery.analysis.holdout import score_answers
from choosery.analysis.model_comparison.ranking import held_out_tasks
from choosery.core.provenance import with_history
from choosery.estimate.fitting import fit_choices
from choosery.estimate.summaries import STANDARD_ERRORS
from choosery.io.answers.choices import choices_table, parse_choices
from validation.likelihood_people import TASTES, answered, study_with

QUICK = {"logit": MaximumLikelihood(), "mixed": MixedLogit(256, 1), "classes": LatentClass(2, 5)}
quick = pytest.mark.parametrize("method", QUICK.values(), ids=list(QUICK))
every = pytest.mark.parametrize("method", ["hb", "logit", "mixed", "classes"])


def estimates(result):
    return pd.concat([result.parameters, result.spread]).to_numpy()


@quick
def test_ids_are_text_and_the_order_of_rows_does_not_matter(study, answers, method):
    renamed = answers.assign(person=answers["person"].replace({"8": "007"}))
    first, second = (
        fit(study, rows, method, threads=1) for rows in (renamed, renamed.sample(frac=1, random_state=1))
    )
    assert {"007", "7"} < set(first.choices.people)
    assert len(first.choices.people) == 120
    assert estimates(second) == pytest.approx(estimates(first), abs=2e-3)


@quick
def test_people_with_1_to_30_tasks_of_2_to_4_alternatives(method):
    study, rng = study_with().changed(design={"alternatives": 4}), np.random.default_rng(0)
    choices = answered(study, rng.normal(TASTES, 0.5, (60, 3)), np.tile(np.arange(1, 31), 2), rng)
    rows = choices_table(study.experiment, choices)
    rows = rows[(rows["chosen"] == 1) | (rows["alternative"] == "1") | (rng.random(len(rows)) < 0.7)]
    sizes = rows.groupby(["person", "task"])["chosen"].transform("size")
    result = fit(study, rows[sizes > 1], method, threads=1)
    assert result.used.sum() == round((1 / sizes[sizes > 1]).sum())
    assert result.statistics["null_log_likelihood"] == pytest.approx(-(np.log(sizes) / sizes).sum())


def test_the_null_of_three_ragged_tasks():
    rows = pd.DataFrame({"person": 1, "task": [1, 1, 2, 2, 2, 3, 3, 3, 3], "x": [0, 1, 0, 1, 2, 0, 1, 2, 3]})
    rows = rows.assign(alternative=rows["x"] + 1, chosen=[1, 0, 0, 0, 1, 0, 1, 0, 0])
    result = fit(Study.from_dict({"attributes": {"x": {}}}), rows, "logit")
    assert result.statistics["null_log_likelihood"] == pytest.approx(-np.log(24))
    assert result.parameters["se"]["x"] > 0.1


@pytest.mark.parametrize("method", ["mixed", "classes"])
def test_each_persons_answers_count_jointly(method):
    """Half always pick A and half B, twice each: ½ a person, where separate tasks would give ¼."""
    rows = pd.MultiIndex.from_product([range(40), [1, 2], [0, 1]], names=["person", "task", "x"]).to_frame(
        False
    )
    rows = rows.assign(alternative=rows["x"] + 1, chosen=rows["x"] == rows["person"] % 2)
    result = fit(Study.from_dict({"attributes": {"x": {}}}), rows, QUICK[method], threads=1)
    assert result.statistics["log_likelihood"] == pytest.approx(40 * np.log(0.5), abs=1.5)
    assert not result.converged


def test_a_logit_clusters_repeated_answers_by_person(study, answers):
    once = fit(study, answers, "logit")
    twice = fit(study, pd.concat([answers, answers.assign(task=answers["task"].astype(int) + 100)]), "logit")
    assert twice.options["errors"] == "clustered"
    assert list(twice.parameters["se"]) == pytest.approx(list(once.parameters["se"]), rel=1e-3)
    classical = [each.tables[STANDARD_ERRORS]["classical"].to_numpy() for each in (once, twice)]
    assert classical[1] == pytest.approx(classical[0] / np.sqrt(2), rel=1e-3)


@quick
@pytest.mark.parametrize("model", [{}, {"lognormal": {"price": "negative"}}, {"space": "wtp"}], ids=str)
@pytest.mark.parametrize("factor", [100, 0.001])
def test_the_unit_of_price_does_not_matter(study, answers, method, model, factor):
    study = study.changed(model=model)
    rescaled = study.changed(attributes={"price": {"levels": [factor * level for level in (1, 2, 3, 4)]}})
    first = fit(study, answers, method, threads=1)
    second = fit(rescaled, answers.assign(price=answers["price"] * factor), method, threads=1)
    money = factor if "space" in model else 1
    units = np.array([1 / factor, money, money, 1])[:, None]
    assert second.statistics["log_likelihood"] == pytest.approx(first.statistics["log_likelihood"], abs=1e-3)
    assert second.parameters.to_numpy() / units == pytest.approx(first.parameters.to_numpy(), abs=2e-3)
    shares = [
        score_answers(each, each.choices.select(each.choices.person < 2)).probabilities
        for each in (first, second)
    ]
    assert shares[1] == pytest.approx(shares[0], abs=0.01)


@every
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda rows: rows["chosen"], "extra predicts the choice perfectly"),
        (lambda rows: rows["chosen"] * (rows["person"] == "3"), "extra predicts the choice perfectly"),
        (
            lambda rows: rows["chosen"] * (rows["person"] == "3") - rows["speed"],
            "speed, extra together predict",
        ),
        (lambda rows: rows["task"].astype(int) / 10, "extra never varies"),
        (lambda rows: 1000 * rows["price"] - rows["speed"] * 10 + 7, "price, speed, extra are collinear"),
    ],
)
def test_a_coefficient_that_cannot_be_estimated_is_named(study, answers, method, column, message):
    with pytest.raises(IdentificationError, match=message):
        fit(study.changed(attributes={"extra": {}}), answers.assign(extra=column(answers)), method)


@every
def test_a_measure_or_covariate_that_never_varies_is_named(study, answers, method):
    with pytest.raises(IdentificationError, match=r"complexity\.alternatives never varies"):
        fit(study.changed(model={"complexity": ["tradeoffs", "alternatives"]}), answers, method)
    with pytest.raises(IdentificationError, match="age never varies"):
        fit(study.changed(covariates={"age": {}}), answers.assign(age=30), method)


def test_a_scale_without_a_peak_is_not_called_converged():
    """In the easy tasks everybody takes the cheaper alternative."""
    study, rng = study_with(complexity=["easy"], centre=False), np.random.default_rng(0)
    rows = choices_table(study.experiment, answered(study_with(), np.tile(TASTES, (50, 1)), 8, rng))
    easy = rows["task"].astype(int) == 1
    rows.loc[easy, ["price", "quality", "speed"]] = np.outer(1 - rows["chosen"][easy], [1, 0, 0]) + 1
    result = fit(study, rows.assign(easy=easy * 1), "logit")
    assert "complexity.easy" in result.verdict
    assert not result.converged


@quick
def test_utilities_of_a_thousand_stay_finite(study, answers, method):
    far = answers.assign(
        price=answers["price"] + 2000 * ((answers["task"].astype(int) == 1) & (answers["chosen"] == 0))
    )
    result = fit(
        study.without_complexity().changed(attributes={"price": {"levels": None}}), far, method, threads=1
    )
    assert np.isfinite(estimates(result)).all()
    assert result.parameters["high"]["price"] < -0.3


@pytest.mark.parametrize(
    ("column", "values"),
    [("chosen", [0, 0, 0]), ("chosen", [1, 1, 0]), ("available", [0, 0, 0]), ("price", [1, np.nan, 2])],
)
def test_a_broken_task_is_refused_by_person_and_task(study, answers, column, values):
    rows = answers.assign(available=1)
    rows.loc[(rows["person"] == "5") & (rows["task"].astype(int) == 2), column] = values
    with pytest.raises(InputError, match="person 5, task 2"):
        fit(study, rows, "logit")


@quick
def test_a_weight_counts_like_copies_of_the_person(study, answers, method):
    doubled = answers["person"].astype(int) <= 50
    copies = pd.concat([answers, answers[doubled].assign(person="copy " + answers["person"])])
    weighted, copied = (
        fit(study, rows, method, threads=1) for rows in (answers.assign(weight=doubled + 1), copies)
    )
    assert estimates(weighted)[:, 0] == pytest.approx(estimates(copied)[:, 0], abs=0.01)
    assert weighted.options["errors"] != "classical"
    # Copies are no new people, so a weight must not narrow the errors as they do.
    assert weighted.parameters["se"].mean() > 1.1 * copied.parameters["se"].mean()
    tenfold = fit(study, answers.assign(weight=10 * (doubled + 1)), method, threads=1)
    assert estimates(tenfold) == pytest.approx(estimates(weighted), abs=2e-3)


def test_a_panel_method_refuses_weights_that_differ_within_a_person(study, answers):
    with pytest.raises(InputError, match="weights whole people"):
        fit(study, answers.assign(weight=answers["task"].astype(int)), "mixed")


@pytest.fixture
def adaptive(answers):
    step = answers["task"].astype(int)
    return answers.assign(step=step, chosen_by=np.where(step > 3, "adaptive", "individual"))


@every
def test_adaptive_answers_without_their_first_tasks_are_refused(study, adaptive, method):
    with pytest.raises(InputError, match="earlier answers"):
        fit(study, adaptive[adaptive["step"] > 3], method)


def test_a_pooled_logit_refuses_adaptive_answers(study, adaptive):
    for method in "logit", LatentClass(1):
        with pytest.raises(InputError, match="hb, mixed, or classes"):
            fit(study, adaptive, method)
    assert "biased" in fit(study, adaptive, MaximumLikelihood(allow_adaptive=True)).notes[0]
    assert fit(study, adaptive, QUICK["mixed"], threads=1).converged


def test_a_sequential_study_is_adaptive_even_if_the_table_does_not_say_so(study, answers):
    sequential = study.changed(design={"kind": "sequential", "tasks": 10, "initial_tasks": 3})
    with pytest.raises(InputError, match="pooled logit is biased"):
        fit(sequential, answers, "logit")
    with pytest.raises(InputError, match="earlier answers"):
        fit(sequential, answers[answers["task"].astype(int) > 3], "mixed")
    _, renumbered = parse_choices(sequential, answers.assign(task=answers.index // 3))
    assert list(with_history(sequential, renumbered).tasks.context["step"][10:20]) == list(range(1, 11))


def test_only_valid_ways_of_holding_out_adaptive_answers_pass(study, adaptive):
    study, choices = parse_choices(study, adaptive)
    step, rng = choices.tasks.context["step"].astype(int), np.random.default_rng(0)
    with pytest.raises(InputError, match="whole people or their last tasks"):
        fit_choices(study, choices, QUICK["classes"], used=step != 5)
    (last,) = held_out_tasks(choices, "tasks", 5, rng)
    assert set(step[last]) == {9, 10}
    for held in last, held_out_tasks(choices, "people", 5, rng)[0]:
        assert fit_choices(study, choices, QUICK["classes"], used=~held, threads=1).used.sum() == 960
    ways = np.where(step == 10, "holdout", choices.tasks.context["chosen_by"])
    choices = replace(choices, tasks=choices.tasks.with_context(chosen_by=ways))
    assert list(held_out_tasks(choices, "tasks", 5, rng)[0]) == list(step == 10)
    assert list(fit_choices(study, choices, QUICK["classes"], threads=1).used) == list(step < 10)


def test_an_interaction_with_a_two_valued_covariate_has_no_spread_in_the_mixed_logit():
    tables = {
        "attributes": {"price": {"levels": [1, 2, 3]}, "speed": {"levels": [1, 2, 3]}},
        "covariates": {"area": {"levels": ["town", "country"]}},
        "model": {"interactions": ["price * area"]},
        "design": {"alternatives": 3, "tasks": 10, "allow_dominated": True, "algorithm": "random"},
        "prior": {
            "price": {"mean": -1, "sd": 0.6},
            "speed": {"mean": 0.8, "sd": 0.6},
            "price:area.country": {"mean": 0.5},
        },
    }
    study = Study.from_dict(tables)
    result = fit(study, simulate_choices(study, people=400), "mixed")
    assert result.converged
    assert list(result.spread.index) == ["price", "speed"]
    assert "price:area.country" in result.notes[0]
    assert (abs(result.parameters["estimate"] - study.prior.mean) < 3 * result.parameters["se"]).all()
