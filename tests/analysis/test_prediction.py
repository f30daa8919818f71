from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

import choosery
from choosery import InputError, LimitError, elasticities, predict, price_curves

X = np.array([[10, 4, 0, 0], [20, 2, 1, 0], [30, 1, 0, 1]], float)
BETA = np.array([-0.1, -0.5, 0.6, 1.2])
SD = {"price": 0.05, "hours": 0.4, "seat.sleeper": 1.5}
INCOME = {"covariates": {"income": {"levels": ["low", "high"]}}}
HALVES = {"income": ["low"] * 20 + ["high"] * 20}


def logit(beta):
    return softmax(beta @ X.T, axis=-1)


def test_a_logit_gives_its_closed_form_and_the_interval_of_its_doubt(make_fit, scenario):
    table = predict(make_fit(doubt={"seat.sleeper": 0.2}), scenario)
    assert list(table) == ["task", "alternative", "share", "low", "high"]
    assert_allclose(table["share"], logit(BETA), rtol=1e-10)
    ends = [logit(BETA + np.array([0, 0, 0, z * 0.2]))[2] for z in (-1.96, 1.96)]
    assert_allclose(table.loc[2, ["low", "high"]].tolist(), ends, atol=0.012)


def test_shares_average_over_people_with_lognormal_price_and_complexity(make_fit, tastes, scenario):
    model = {"lognormal": {"price": "negative"}, "complexity": ["tradeoffs"], "centre": {"tradeoffs": 1.0}}
    mean = tastes | {"price": -2.3, "complexity.tradeoffs": -0.4}
    fit = make_fit(mean, SD | {"price": 0.7, "complexity.tradeoffs": 0.5}, sections={"model": model})
    people = np.random.default_rng(0).normal([*mean.values()], [0.7, 0.4, 0, 1.5, 0.5], (400_000, 5))
    people[:, 0] = -np.exp(people[:, 0])
    # Each pair trades one attribute for two.
    truth = logit(people[:, :4] * np.exp(people[:, 4:] * (2 - 1))).mean(axis=0)
    assert_allclose(predict(fit, scenario, complexity="own")["share"], truth, atol=0.002)
    assert_allclose(predict(fit, scenario)["share"], logit(people[:, :4]).mean(axis=0), atol=0.002)


def test_wtp_space_gives_the_shares_of_the_same_model_in_preference_space(make_fit, scenario):
    money = {"price": np.log(0.1), "hours": -5, "seat.wide": 6, "seat.sleeper": 12}
    fit = make_fit(money, sections={"model": {"space": "wtp"}})
    assert_allclose(predict(fit, scenario)["share"], logit(BETA))


def test_classes_mix_in_proportion(make_fit, tastes, scenario):
    fit = make_fit([tastes, {"price": -0.3}], membership=[[np.log(3), 0]])
    truth = 0.75 * logit(BETA) + 0.25 * logit(np.array([-0.3, 0, 0, 0]))
    assert_allclose(predict(fit, scenario)["share"], truth, atol=2e-4)


def test_nests_draw_more_from_each_other(make_fit, tastes, scenario):
    fit = make_fit(tastes | {"nest.fast": 0.4}, sections={"model": {"nests": {"fast": ["2", "3"]}}})
    v = X @ BETA
    upper = softmax([v[0], 0.4 * np.logaddexp(*v[1:] / 0.4)])
    assert_allclose(predict(fit, scenario)["share"], [upper[0], *upper[1] * softmax(v[1:] / 0.4)])


@pytest.mark.parametrize("interaction", [False, True])
def test_weights_segments_and_covariate_columns(make_fit, tastes, scenario, interaction):
    facts = HALVES | {"weight": [1] * 20 + [3] * 20}
    if interaction:
        sections = INCOME | {"model": {"interactions": ["price * income"]}}
        fit = make_fit(tastes | {"price:income.high": 0.06}, sections=sections, facts=facts)
    else:
        sections = {"covariates": {"income": {"levels": ["low", "high"], "centre": [0.0]}}}
        fit = make_fit(sections=sections, facts=facts, shift=[[0.06, 0, 0, 0]])
    low, high = logit(BETA), logit(BETA + np.array([0.06, 0, 0, 0]))
    assert_allclose(predict(fit, scenario)["share"], 0.25 * low + 0.75 * high, atol=2e-4)
    assert_allclose(predict(fit, scenario, segment={"income": "high"})["share"], high)
    assert_allclose(predict(fit, scenario.assign(income="low"))["share"], low)
    assert_allclose(predict(fit, scenario.assign(person="id-0039"))["share"], high)


def test_a_known_person_is_predicted_from_their_answers_and_a_new_one_from_the_population(make_fit, scenario):
    fit = make_fit(sd=SD)
    table = predict(fit, pd.concat([scenario.assign(person=name) for name in ("id-0007", "7")]))
    own = logit(fit.individuals.draws[:, 7].astype(float)).mean(axis=0)
    assert_allclose(table.query("person == 'id-0007'")["share"], own)
    assert_allclose(table.query("person == '7'")["share"], predict(fit, scenario)["share"])
    assert_allclose(predict(fit, scenario, people=["id-0007"])["share"], own)


def test_average_weights_the_tasks(make_fit, scenario):
    both = pd.concat([scenario.assign(weight=1), scenario[:2].assign(task=2, weight=3)])
    truth = 0.25 * logit(BETA) + 0.75 * np.append(softmax(X[:2] @ BETA), 0)
    assert_allclose(predict(make_fit(), both, average=True)["share"], truth)


def test_an_unseen_level_is_refused_and_some_levels_keep_the_coding(make_fit, scenario):
    with pytest.raises(InputError, match=r'"Wied".*Did you mean "wide"'):
        predict(make_fit(), scenario.assign(seat="Wied"))
    assert_allclose(predict(make_fit(), scenario[1:])["share"], softmax(X[1:] @ BETA))


def test_extrapolation_is_said(make_fit, scenario, caplog):
    predict(make_fit(), scenario.assign(price=[10, 20, 300]))
    assert "price 300 is outside" in caplog.text


@pytest.fixture(scope="module")
def mixed(make_fit):
    return make_fit(sd=SD, doubt={"price": 0.01})


@given(st.lists(st.floats(-1e4, 1e4), min_size=3, max_size=3))
def test_shares_are_finite_and_sum_to_one_however_large_the_utilities(mixed, prices):
    rows = pd.DataFrame({"task": 1, "alternative": [1, 2, 3], "price": prices, "hours": 1, "seat": "wide"})
    table = predict(mixed, rows, people=["id-0001"])
    assert table["share"].sum() == pytest.approx(1)
    assert ((table["low"] >= 0) & (table["low"] <= table["high"]) & (table["high"] <= 1)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"people": ["7"]}, "no person 7"),
        ({"segment": {"regoin": "north"}}, 'Did you mean "region"'),
        ({"segment": {"region": "nroth"}}, 'Did you mean "north"'),
        ({"segment": {"task": 1}}, "changes between"),
        ({"segment": {"region": "north"}, "people": ["id-0001"]}, "one or the other"),
    ],
)
def test_bad_audiences_are_refused(make_fit, scenario, options, message):
    with pytest.raises(InputError, match=message):
        predict(make_fit(facts={"region": ["north", "south"] * 20}), scenario, **options)


def test_too_many_shares_are_refused(make_fit, scenario):
    many = scenario.loc[np.tile(range(3), 10_000)].assign(task=np.arange(30_000) // 3)
    with pytest.raises(LimitError, match="limit"):
        price_curves(make_fit(), many)


def test_logit_elasticities_match_the_textbook(make_fit, scenario):
    table = elasticities(make_fit(doubt={"price": 0.01}), scenario)
    truth = BETA[0] * X[:, :1] * (np.eye(3) - logit(BETA)[:, None])
    assert_allclose(
        table.pivot(index="changed", columns="alternative", values="elasticity"), truth, rtol=1e-6
    )
    assert ((table["low"] < table["elasticity"]) & (table["elasticity"] < table["high"])).all()
    with pytest.raises(InputError, match="no elasticity"):
        elasticities(make_fit(), scenario, "seat")


@pytest.mark.parametrize("complexity", ["centre", "own"])
def test_elasticities_are_the_slope_of_predictions_and_do_not_jump(make_fit, tastes, scenario, complexity):
    mean = tastes | {"complexity.tradeoffs": -0.5, "complexity.dispersion": -3}
    fit = make_fit(mean, SD, sections={"model": {"complexity": ["tradeoffs", "dispersion"]}})
    moved = (scenario.assign(price=[10, 20 * f, 30]) for f in (1.001, 0.999))
    up, down = (predict(fit, each, complexity=complexity)["share"] for each in moved)
    found = elasticities(fit, scenario, complexity=complexity).query("changed == '2'")["elasticity"]
    assert_allclose(found, np.log(up / down) / 0.002, rtol=1e-3)
    assert abs(elasticities(fit, scenario.assign(price=20), complexity=complexity)["elasticity"]).max() < 5


@pytest.mark.parametrize(("attribute", "level"), [("price", 15.0), ("seat", "sleeper")])
def test_a_curve_passes_through_the_predictions(make_fit, tastes, scenario, attribute, level):
    fit = make_fit(tastes | {"complexity.tradeoffs": -0.5}, sections={"model": {"complexity": ["tradeoffs"]}})
    curves = price_curves(fit, scenario, attribute)
    scenario.loc[1, attribute] = level
    point = curves[(curves["changed"] == "2") & (curves["level"] == level)]
    assert_allclose(point["share"], predict(fit, scenario)["share"])


def test_a_function_measure_becomes_a_column_of_the_scenarios(make_fit, tastes, scenario, tmp_path):
    study = make_fit().study.with_measure("gap", lambda rows: np.ptp(rows["price"]) / 10)
    fit = make_fit(tastes | {"complexity.gap": -0.5}, study=study)
    loaded = choosery.load(choosery.save(fit, tmp_path / "fit.nc"))
    with pytest.raises(InputError, match='no column "gap"'):
        predict(loaded, scenario, complexity="own")
    own = predict(fit, scenario, complexity="own")["share"]
    assert_allclose(predict(loaded, scenario.assign(gap=2))["share"], own)
    assert_allclose(predict(loaded, scenario)["share"], logit(BETA))
    assert "Consistency by gap" in choosery.build_report(loaded).html()


def test_the_command_gives_shares_and_status_3_with_the_verdict(make_fit, scenario, run):
    scenario.to_csv("s.csv", index=False)
    fit = make_fit(sections=INCOME, facts=HALVES)
    choosery.save(fit, "fit.nc")
    done = run("predict", "fit.nc", "s.csv", "--segment", "income=low", "income=high", "--json")
    assert done.status == 0
    assert [row["alternative"] for row in done.json["shares"]] == ["1", "2", "3"]
    assert_allclose([row["share"] for row in done.json["shares"]], logit(BETA))
    assert len(run("predict", "fit.nc", "s.csv", "--elasticity", "hours", "--json").json["elasticities"]) == 9
    assert run("predict", "fit.nc", "s.csv", "--segment", "low").status == 2
    assert run("predict", "fit.nc", "s.csv", "--out", "s.csv").status == 2

    choosery.save(replace(fit, problems=("Chain 2 is stuck.",)), "fit.nc")
    done = run("predict", "fit.nc", "s.csv", "--curve", "price", "--out", "curve.csv")
    assert done.status == 3
    assert "Chain 2 is stuck." in done.out
    assert pd.read_csv("curve.csv")["verdict"].str.contains("Chain 2 is stuck.").all()


def test_a_fitted_logit_reproduces_swissmetros_market_shares(shared):
    answers = pd.read_csv(shared / "data/swissmetro.csv")
    fit = choosery.fit(
        choosery.load_study(shared / "studies/swissmetro.toml").without_complexity(), answers, "logit"
    )
    shares = predict(fit, answers, average=True).set_index("alternative")["share"]
    observed = answers.groupby("alternative")["chosen"].sum() / answers["chosen"].sum()
    assert_allclose(shares[observed.index], observed, atol=1e-5)


def test_intervals_cover_in_simulation():
    from validation.analysis_coverage import coverage

    assert coverage("logit", 50, people=100)[["shares", "median WTP"]].between(0.87, 0.995).all()
