import numpy as np
import pytest
from numpy.testing import assert_allclose

from choosery import InputError, attribute_importance, complexity_effects, part_worths, willingness_to_pay


def test_a_logits_wtp_is_the_ratio_with_fiellers_interval(make_fit):
    table = willingness_to_pay(make_fit(doubt={"price": 0.03, "seat.wide": 0.1}))
    assert_allclose(table["median"], [-5, 6, 12])
    assert_allclose(table["mean"], table["median"])
    assert table["change"].tolist()[:2] == ["hours +1", "seat: wide instead of basic"]
    # The w at which (0.6 − 0.1 w)² = z² (0.1² + 0.03² w²).
    fieller = np.sort(np.roots([0.1**2 - 1.96**2 * 0.03**2, -2 * 0.6 * 0.1, 0.6**2 - 1.96**2 * 0.1**2]))
    assert_allclose(table.loc["seat.wide", ["low", "high"]].tolist(), fieller, rtol=0.1)


@pytest.mark.parametrize(("price", "doubt"), [(-0.1, 0.07), (0.1, 0.001)])
def test_wtp_is_unbounded_unless_price_surely_hurts(make_fit, tastes, price, doubt):
    table = willingness_to_pay(make_fit(tastes | {"price": price}, doubt={"price": doubt}))
    assert not table["bounded"].any()
    assert np.isinf(table[["low", "high"]]).all(axis=None)
    assert table["mean"].isna().all()


def test_a_normal_price_gives_quantiles_and_no_mean(make_fit):
    table = willingness_to_pay(make_fit(sd={"price": 0.08, "seat.wide": 0.5}, doubt={"price": 0.005}))
    price, wide = np.random.default_rng(0).normal([-0.1, 0.6], [0.08, 0.5], (10**6, 2)).T
    row = table.loc["seat.wide"]
    assert_allclose(
        row[["p25", "median", "p75"]].tolist(), np.quantile(-wide / price, [0.25, 0.5, 0.75]), atol=0.1
    )
    assert row["bounded"]
    assert row["wrong_sign"] == pytest.approx(0.1056, abs=0.002)
    assert table["mean"].isna().all()


def test_a_lognormal_price_has_a_mean(make_fit, tastes):
    sections = {"model": {"lognormal": {"price": "negative"}}}
    table = willingness_to_pay(make_fit(tastes | {"price": np.log(0.1)}, {"price": 0.8}, sections=sections))
    assert_allclose(table.loc["seat.wide", ["median", "mean"]].tolist(), [6, 6 * np.exp(0.32)], rtol=0.005)


def test_effects_coding_changes_no_wtp_importance_or_part_worth(make_fit, tastes):
    effects = {"price": -0.1, "hours": -0.5, "seat.basic": -0.6, "seat.wide": 0.0}
    one, other = make_fit(), make_fit(effects, sections={"attributes": {"seat": {"coding": "effects"}}})
    assert_allclose(willingness_to_pay(other)["median"][["seat.wide", "seat.sleeper"]], [6, 12])
    for fit in one, other:
        assert_allclose(attribute_importance(fit)["importance"], np.array([2, 1.5, 1.2]) / 4.7)
        assert_allclose(part_worths(fit)["estimate"], [-2, -1.5, 0.6, 1.2])


def test_a_segment_pays_at_its_own_price_sensitivity(make_fit, tastes):
    sections = {"covariates": {"rich": {}}, "model": {"interactions": ["price * rich"]}}
    fit = make_fit(tastes | {"price:rich": 0.05}, sections=sections, facts={"rich": [0, 1] * 20})
    assert_allclose(willingness_to_pay(fit, segment={"rich": 1})["median"], [-10, 12, 24])
    assert_allclose(willingness_to_pay(fit)["mean"], [-7.5, 9, 18], rtol=1e-3)


def test_each_alternative_pays_in_its_own_price(make_fit):
    specific = {"specific": True}
    sections = {
        "attributes": {"price": specific, "hours": specific},
        "design": {"alternatives": ["bus", "car"]},
    }
    fit = make_fit(
        {"price.bus": -0.1, "price.car": -0.2, "hours.bus": -1, "hours.car": -1}, sections=sections
    )
    assert willingness_to_pay(fit)["median"].to_dict() == pytest.approx({"hours.bus": -10, "hours.car": -5})


@pytest.mark.parametrize(
    "sections",
    [{"attributes": {"price": {"coding": "dummy"}}}, {"model": {"interactions": ["price * seat"]}}],
)
def test_wtp_is_refused_where_money_has_no_one_worth(make_fit, sections):
    with pytest.raises(InputError, match="linear coding"):
        willingness_to_pay(make_fit(sections=sections))


def test_importance_averages_over_people_not_over_tastes(make_fit):
    table = attribute_importance(make_fit({"price": -0.1}, {"hours": 0.5}))
    hours = 3 * abs(np.random.default_rng(0).normal(0, 0.5, 10**6))
    assert table.loc["hours", "importance"] == pytest.approx((hours / (hours + 2)).mean(), abs=0.002)


def test_named_peoples_wtp_comes_from_their_own_draws(make_fit):
    fit = make_fit(sd={"seat.wide": 0.5}, facts={"weight": np.arange(1, 41)})
    table = willingness_to_pay(fit, people=["id-0000", "id-0001"])
    own = 10 * fit.individuals.mean[:2, 2]
    assert table.loc["seat.wide", "mean"] == pytest.approx(np.average(own, weights=[1, 2]), rel=1e-5)
    assert table.loc["seat.wide", "median"] == pytest.approx(own[1], rel=1e-5)


def test_consistency_follows_theta(make_fit, tastes):
    name, sections = "complexity.tradeoffs", {"model": {"complexity": ["tradeoffs"]}}
    fit = make_fit(tastes | {name: -0.3}, {name: 0.3}, {name: 0.05}, sections=sections)
    row = complexity_effects(fit).loc["tradeoffs"]
    thetas = np.log(row[["ratio", "low", "high", "p90"]]) / (row["end"] - row["start"])
    assert_allclose(thetas, [-0.3, -0.398, -0.202, -0.3 + 1.2816 * 0.3], atol=0.015)
    assert row["falling"] == pytest.approx(0.8413, abs=0.002)
