"""Formulas: their slopes on the tape, the points at which values are taken, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import choosery
from choosery.core.expressions import Expression
from choosery.estimate.likelihood.logit import PooledLikelihood
from choosery.estimate.scaling import Scaled
from choosery.io.answers.choices import parse_choices
from validation.oracle import FEATURES, STUDY, data_of

BASE = choosery.Study.from_dict(STUDY)
LOGS = FEATURES["log and piecewise terms"]


@pytest.fixture(scope="module")
def answers():
    study = LOGS.study().changed(design={"algorithm": "random"})
    table = choosery.simulate_choices(study, people=150, seed=2)
    return table.assign(income=20.0 + table["person"] % 7 * 10)


@pytest.mark.parametrize(
    "formula",
    [
        "boxcox(time, a - 1)",
        "boxcox(time - 5, a) + boxcox(time + b, 0.5)",
        "(cost - 1) ** a / (b + income)",
        "(time - 20 * a) ** 2 + (cost + b) ** -1",
        "max(time - 17 * a, 0, cost) - min(b * cost, 2.5)",
        "abs(cost - 3 * a) * sqrt(b + time)",
        "-log(a * cost - 1) if cost > 1 else exp(-b * time / 10)",
        'a * (seat == "wide") + (alternative != "car") * income ** b / 50',
    ],
)
def test_the_tape_has_the_formulas_value_and_slopes(answers, formula):
    parameters = {name: {} for name in "ab" if name in Expression.parse(formula, "").names}
    study, choices = parse_choices(
        BASE.changed(model={"terms": {"f": formula}, "parameters": parameters}), answers
    )
    scaled, model = Scaled.of(study.model, choices), study.model
    likelihood = PooledLikelihood(scaled)
    for size in 0.0, 0.02:
        at = np.where(model.within(model.blocks.shapes), size / scaled.unit, 0.3)
        latent = scaled.latent(at)
        v = model.code_tastes(choices.tasks, latent) @ latent[model.blocks.tastes]
        expected = (v[np.arange(len(v)), choices.chosen] - np.log(np.exp(v).sum(axis=1))).sum()
        value, scores = likelihood(at)
        assert value == pytest.approx(expected, rel=1e-10)
        steps = 1e-6 * np.eye(len(at))
        slopes = [(likelihood(at + h)[0] - likelihood(at - h)[0]) / 2e-6 for h in steps]
        assert scores.sum(axis=0) == pytest.approx(slopes, rel=1e-5, abs=1e-4)


def test_values_in_money_at_the_mean_at_a_point_and_over_the_sample(answers):
    fit = choosery.fit(LOGS.study(), answers, "logit")
    b, d = fit.parameters["estimate"], data_of(answers)

    def of_time(time, cost):
        return (b["time"] + b["long"] * (time > 20)) / -(b["cost"] / cost)

    default, stated, sample = (
        choosery.willingness_to_pay(fit, at=at) for at in (None, {"cost": 6, "time": 10}, "sample")
    )
    assert default["median"]["time"] == pytest.approx(of_time(d["time"].mean(), d["cost"].mean()), rel=1e-6)
    assert stated["median"]["time"] == pytest.approx(of_time(10, 6), rel=1e-6)
    assert stated["change"]["time"] == "time +1, from 10"
    assert sample["mean"]["time"] == pytest.approx(of_time(d["time"], d["cost"]).mean(), rel=0.1)
    worths = choosery.part_worths(fit).set_index("attribute")["estimate"]
    assert worths["cost"] == pytest.approx(b["cost"] * np.log(8))
    with pytest.raises(choosery.InputError, match='Did you mean "cost"'):
        choosery.willingness_to_pay(fit, at={"cots": 3})


def test_the_result_does_not_depend_on_the_unit_of_a_shaped_attribute(answers):
    study = FEATURES["Box–Cox"].study().changed(attributes={"time": {"levels": None}}, prior=None)
    first, second = (
        choosery.fit(study, answers.assign(time=answers["time"] * unit), "logit") for unit in (1, 3600)
    )
    pd.testing.assert_series_equal(first.parameters.loc["power"], second.parameters.loc["power"], rtol=1e-4)
    shares = [
        choosery.predict(f, answers[:4].assign(time=answers["time"][:4] * u))
        for f, u in ((first, 1), (second, 3600))
    ]
    np.testing.assert_allclose(
        shares[0][["share", "low", "high"]], shares[1][["share", "low", "high"]], atol=3e-3
    )


def test_reversals_are_reported_until_the_order_is_imposed():
    varied = BASE.changed(design={"algorithm": "random"}, prior={"seat.wide": {"mean": 0.4, "sd": 1.5}})
    answers = choosery.simulate_choices(varied, people=150, seed=2)
    study = BASE.changed(attributes={"cost": {"coding": "effects"}})
    rough = choosery.HierarchicalBayes(chains=2, warm_up=60, ess=20, rhat=1.3)
    free, ordered = (
        choosery.fit(each, answers, rough)
        for each in (study, study.changed(model={"ordered": ["cost", "seat"]}))
    )

    def reversed_share(fit):
        worths = choosery.individuals_table(fit)[["cost.1", "cost.2", "cost.4"]].to_numpy()
        return (np.diff(np.column_stack([worths, -worths.sum(axis=1)])) > 1e-6).any(axis=1).mean()

    assert reversed_share(ordered) == 0
    assert not any("worse level" in note for note in ordered.notes)
    seats = choosery.individuals_table(free)
    share = ((seats["seat.wide"] < 0) | (seats["seat.sleeper"] < seats["seat.wide"])).mean()
    assert any(f"seat for {share:.0%}" in note for note in free.notes)


def test_an_order_that_binds_ties_the_levels(answers):
    study = BASE.changed(
        attributes={"seat": {"levels": ["basic", "sleeper", "wide"]}}, model={"ordered": ["seat"]}
    )
    ordered = choosery.fit(study, answers, "logit")
    merged = choosery.fit(
        BASE.changed(attributes={"seat": {"levels": ["basic", "wide"]}}),
        answers.replace("sleeper", "wide"),
        "logit",
    )
    assert ordered.converged
    assert ordered.statistics["log_likelihood"] == pytest.approx(
        merged.statistics["log_likelihood"], abs=1e-6
    )
    assert any("tied by an order" in note for note in ordered.notes)


def test_a_class_that_ignores_cost_is_found():
    study = LOGS.study(spread=False).changed(design={"algorithm": "random"})
    careless = study.changed(prior={"cost": {"mean": 0.0}})
    tables = [
        choosery.simulate_choices(each, people=people, seed=people)
        for each, people in ((study, 300), (careless, 200))
    ]
    tables[1]["person"] += 1000
    fit = choosery.fit(
        study.changed(model={"ignoring": {"careless": ["cost"]}, "common": None}),
        pd.concat(tables),
        "classes",
    )
    share = fit.tables["Class shares"].loc["class careless"]
    assert abs(share["estimate"] - 0.4) < 3 * share["se"] < 0.2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"terms": {"f": "log(cost - 1)"}}, "terms.f: is not a number for the alternative .*cost = 1"),
        ({"terms": {"f": "log(cots)"}}, "cots"),
        ({"terms": {"f": "cost > a"}, "parameters": {"a": {"start": 3}}}, "compared or rounded"),
        ({"terms": {"f": "cost"}, "parameters": {"a": {}}}, "parameters.a: no term uses it"),
        ({"terms": {"f": "cost ** a"}, "parameters": {"a": {"start": 3, "high": 2}}}, "outside its bounds"),
        ({"terms": {"f": "2 * cost"}}, "collinear"),
        ({"terms": {"f": 'alternative == "buss"'}}, 'Did you mean "bus"'),
        ({"terms": {"cost": "log(cost)"}}, "has cost twice"),
        ({"terms": {"f": "cost * seat"}}, "are not numbers"),
        ({"held": {"cots": 1}}, 'model.held: .*Did you mean "cost"'),
        ({"held": {"cost": 1}, "bounds": {"cost": {"high": 0}}}, "outside its bounds"),
        ({"held": {"cost": 1}, "lognormal": {"cost": "negative"}}, "has a fixed sign"),
        ({"ordered": ["seat"], "interactions": ["seat * time"]}, "could reverse its order"),
        ({"ordered": ["seat"], "lognormal": {"seat": "positive"}}, "lognormal"),
        ({"scale": ["cost"]}, "model.scale: cost is not a fact"),
        ({"nests": {"a": ["b", "car"], "b": ["a", "bus"]}}, "hold each other"),
        ({"error_components": {"ground": ["bus", "tram"]}}, "error_components.ground"),
    ],
)
def test_a_mistake_is_named(answers, model, message):
    with pytest.raises(choosery.InputError, match=message):
        choosery.fit(BASE.changed(model=model), answers, "logit")
