"""What a study can ask for is honoured, or refused with the remedy."""

from dataclasses import replace

import numpy as np
import pytest

from choosery import InputError, LatentClass, LimitError, MaximumLikelihood, MixedLogit, Study, fit
from choosery.estimate.fitting import fit_choices
from choosery.estimate.summaries import CORRELATIONS, COVARIATES, NUMBER_OF_CLASSES
from choosery.io.answers.choices import choices_table
from validation.likelihood_coverage import CASES, coverage
from validation.likelihood_people import TASTES, answered, study_with

MIXED = MixedLogit(256, 1)


def near(table, truth):
    return (abs(table["estimate"] - truth) < 3.5 * table["se"]).all() and (table["se"] < 0.25).all()


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover(case):
    found = coverage(case, 15)
    assert found["coverage"] > 0.85
    assert found["converged"] > 0.9


def test_a_logit_in_money_is_the_same_logit(study, answers):
    plain, money = (fit(each, answers, "logit") for each in (study, study.changed(model={"space": "wtp"})))
    price, quality = plain.parameters["estimate"][:2]
    assert money.statistics["log_likelihood"] == pytest.approx(plain.statistics["log_likelihood"])
    assert list(money.parameters["estimate"][:2]) == pytest.approx([price, -quality / price], rel=1e-5)


def test_the_logit_of_a_study_written_for_hb_runs(study, answers):
    result = fit(
        study.changed(model={"lognormal": {"price": "positive"}, "correlated": False}), answers, "logit"
    )
    assert result.parameters.equals(fit(study, answers, "logit").parameters)
    assert "sign of price" in result.notes[0]


def test_interactions_and_specific_coefficients_are_recovered():
    study = study_with({"income": {}}, interactions=["price * income", "price * quality"], constants=["b"])
    study, rng = study.changed(attributes={"speed": {"specific": True}}), np.random.default_rng(0)
    truth = [-0.8, 0.6, 0.1, 0.4, 0.7, 0.2, -0.1, 0.5]
    choices = answered(study, np.tile(truth, (500, 1)), 10, rng, income=rng.normal(size=500))
    assert near(fit_choices(study, choices, "logit").parameters, truth)


def test_covariates_shift_the_mean_of_what_is_not_common():
    study, rng = study_with({"age": {}}, common=["speed"], correlated=False), np.random.default_rng(0)
    age = rng.normal(40, 10, 400)
    gamma = rng.normal(TASTES, [0.3, 0.3, 0], (400, 3)) + np.outer(age - 40, [0.03, 0, 0])
    choices = answered(study, gamma, 10, rng, age=age)
    mixed, logit = (fit_choices(study, choices, method, threads=1) for method in (MIXED, "logit"))
    assert list(mixed.tables[COVARIATES].index) == ["price by age", "quality by age"]
    assert near(mixed.tables[COVARIATES], [0.03, 0])
    assert near(mixed.spread, [np.hypot(0.3, 0.3), 0.3])
    assert logit.tables[COVARIATES]["low"]["price by age"] > 0.015


def test_dual_response_recovers_the_opt_out():
    rng, people = np.random.default_rng(0), 400
    study = study_with().changed(alternatives={"none": {"opt_out": True}}, design={"dual_response": True})
    plain = study_with()
    choices = answered(plain, np.zeros((people, 3)), 10, rng)
    utility = choices.tasks.values @ TASTES + rng.gumbel(size=(len(choices), 3))
    declined = 1.5 + rng.gumbel(size=len(choices)) > utility.max(axis=1)
    tasks = choices.tasks.with_context(declined=declined * 1)
    rows = choices_table(plain.experiment, replace(choices, tasks=tasks, chosen=utility.argmax(axis=1)))
    assert near(fit(study, rows, "logit").parameters, [*TASTES, 1.5])


@pytest.mark.parametrize("seed", range(4))
def test_a_singular_covariance_still_converges(seed):
    study, rng = study_with(), np.random.default_rng(seed)
    choices = answered(study, TASTES + rng.normal(size=(200, 1)) * [0, 0.5, -0.5], 10, rng)
    result = fit_choices(study, choices, MIXED, threads=1)
    assert result.converged
    assert near(result.spread, [0, 0.5, 0.5])
    assert result.tables[CORRELATIONS]["estimate"]["quality with speed"] < -0.7


def test_too_few_draws_are_caught_on_fresh_ones():
    study, rng = study_with(), np.random.default_rng(0)
    result = fit_choices(study, answered(study, rng.normal(TASTES, 3, (300, 3)), 30, rng), MixedLogit(16, 1))
    assert "Fresh draws" in result.verdict


def test_complexity_is_held_common_if_its_spread_cannot_be_simulated(monkeypatch):
    monkeypatch.setattr("choosery.estimate.likelihood.mixed._DRAWS", (24,))
    study, rng = study_with(complexity=["tradeoffs"]), np.random.default_rng(0)
    choices = answered(study, rng.normal([*TASTES, -0.4], [0.4, 0.4, 0.4, 1.5], (300, 4)), 20, rng)
    answers = choices_table(study.experiment, choices)
    fixed, free = (fit(study, answers, MixedLogit(draws, 1)) for draws in (24, None))
    assert not fixed.converged
    # Tests and comparisons of models come this way.
    assert not fit_choices(study, choices, MixedLogit(None, 1)).converged
    assert free.converged
    assert "Complexity is held common" in free.verdict
    assert not free.study.model.random[-1]


def test_the_table_of_classes_finds_their_number_and_shares_what_is_common():
    study, rng = study_with(common=["speed"]), np.random.default_rng(0)
    means = np.array([[-1.5, 0.2, 0.4], [0, 1.2, 0.4], [0.5, -0.5, 0.4]])
    result = fit_choices(
        study, answered(study, means[np.arange(150) % 3], 10, rng), LatentClass(starts=4), threads=1
    )
    table = result.tables[NUMBER_OF_CLASSES]
    assert result.options["classes"] == 3
    assert table["bic"].idxmin() == "3"
    assert list(table["free_parameters"]) == [3, 6, 9, 12, 15, 18]
    assert np.ptp(result.point.mean[0, :, 2]) == 0
    assert list(result.spread.index) == ["price", "quality"]


@pytest.mark.parametrize("method", [MixedLogit(4096, 2), LatentClass(3, 6)], ids=["mixed", "classes"])
def test_the_number_of_threads_changes_nothing(study, answers, method):
    one, two = (fit(study, answers, method, seed=3, threads=threads) for threads in (1, 2))
    assert one.parameters.equals(two.parameters)
    assert np.array_equal(one.individuals.draws, two.individuals.draws)


def test_draws_carry_the_reported_errors(study, answers):
    result = fit(study, answers, "logit")
    assert result.draws.mean[:, 0].std(axis=0, ddof=1) == pytest.approx(result.parameters["se"].to_numpy())
    assert result.draws.mean[:, 0].mean(axis=0) == pytest.approx(result.parameters["estimate"].to_numpy())


@pytest.mark.parametrize(
    ("model", "method", "message"),
    [
        ({"nests": {"all": ["a", "b", "c"]}}, "logit", "all cannot be estimated"),
        ({"nests": {"alone": ["a"]}}, "logit", "alone cannot be estimated"),
        ({"common": ["price", "quality", "speed", "complexity"]}, "mixed", "nothing is mixed"),
        ({"common": ["price", "quality", "speed", "complexity"]}, "classes", "cannot differ"),
        ({}, "mixd", 'Did you mean "mixed"'),
    ],
)
def test_what_a_method_cannot_honour_is_refused(study, answers, model, method, message):
    with pytest.raises(InputError, match=message):
        fit(study.changed(model=model), answers, method)


def test_limits():
    for make in lambda: MixedLogit(draws=10**7), lambda: LatentClass(500), lambda: LatentClass(starts=10**6):
        with pytest.raises(LimitError):
            make()
    for make in (
        lambda: MaximumLikelihood(errors="huge"),
        lambda: LatentClass(2.5),
        lambda: MixedLogit(starts=0),
    ):
        with pytest.raises(InputError):
            make()
    attributes = {f"x{k}": {} for k in range(50)}
    wide, rng = (
        Study.from_dict({"attributes": attributes, "design": {"alternatives": 3}}),
        np.random.default_rng(0),
    )
    with pytest.raises(LimitError, match="1325 parameters"):
        fit_choices(wide, answered(wide, np.zeros((100, 50)), 10, rng), "mixed")
