from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.stats import norm

from choosery import Study, power_analysis, write_study
from choosery.analysis.planning.median_value import MedianValue
from choosery.core.money import priced_changes
from choosery.core.population import Population
from choosery.io.tasks.designs import parse_design
from tests.design.plain import information, quick, trains
from validation.power import agreement


def test_without_a_spread_the_errors_are_the_logits():
    study = trains(design={"blocks": 2})
    design = quick(study)
    covariance = np.linalg.inv(information(study, parse_design(study, design), study.prior.mean) / 2)
    slope = np.array([0.5 / 0.04**2, 0, 0, 0, 1 / 0.04])
    result = power_analysis(study, design, people=[100], power=0.9)
    errors = result.expected.loc[100, "se"]
    assert errors.iloc[:5].tolist() == pytest.approx(np.sqrt(covariance.diagonal() / 100))
    assert errors["wtp.wifi"] == pytest.approx(np.sqrt(slope @ covariance @ slope / 100))
    needed = (norm.ppf(0.975) + norm.ppf(0.9)) ** 2 * covariance[2, 2] / 0.4**2
    assert result.needed.loc["seat.wide", "people"] == np.ceil(needed)


def test_with_a_spread_they_match_the_information_found_by_listing_every_pattern_of_answers():
    given = {"attributes": {"x": {"levels": [0, 1, 2, 4]}}, "design": {"alternatives": 2, "tasks": 6}}
    study = Study.from_dict(given | {"prior": {"x": {"mean": 0.6, "sd": 0.8}}})
    design = quick(study)
    gaps = np.diff(design["x"].to_numpy().reshape(6, 2))[:, 0]
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    signs = 2 * np.array(list(np.ndindex(*[2] * 6))) - 1

    def patterns(mean, sd):
        return (
            (1 / (1 + np.exp(-(signs * gaps)[..., None] * (mean + sd * nodes)))).prod(axis=1)
            @ weights
            / weights.sum()
        )

    slopes = np.array(
        [patterns(0.6001, 0.8) - patterns(0.5999, 0.8), patterns(0.6, 0.8001) - patterns(0.6, 0.7999)]
    )
    exact = np.linalg.inv(slopes / patterns(0.6, 0.8) @ slopes.T / 2e-4**2)[0, 0] ** 0.5
    assert power_analysis(study, design, threads=1).one_person.loc["x", "se"] == pytest.approx(
        exact, rel=0.05
    )


def test_wtp_is_against_the_first_level_under_effects_coding_too():
    dummy = trains()
    effects = {"seat.sleeper": None, "seat.basic": {"mean": -1.4 / 3}, "seat.wide": {"mean": 0.4 - 1.4 / 3}}
    design = quick(dummy)
    one, other = (
        power_analysis(study, design).one_person.loc[["wtp.seat.wide", "wtp.seat.sleeper"]]
        for study in (dummy, trains(attributes={"seat": {"coding": "effects"}}, prior=effects))
    )
    assert other["value"].tolist() == pytest.approx([10, 25])
    assert other["se"].tolist() == pytest.approx(one["se"].tolist())


def test_the_median_wtp_and_its_slopes_are_those_of_a_ratio_of_normals():
    model = Study.from_dict({"attributes": {"price": {}, "x": {}}}).model

    def exact(point):
        """The q at which x + q · price and price have opposite signs for half of the people."""
        mean, covariance = point[:2], point[[[2, 3], [3, 4]]]

        def below(q):
            turn = np.array([[q, 1.0], [1.0, 0.0]])
            (a, b), joint = turn @ mean, turn @ covariance @ turn.T
            sd = np.sqrt(joint.diagonal())
            both = quad(
                lambda z: norm.pdf(z) * norm.cdf(-(a + joint[0, 1] / sd[1] * z) / rest(joint)), -9, -b / sd[1]
            )[0]
            return 1 - norm.cdf(-a / sd[0]) - norm.cdf(-b / sd[1]) + 2 * both

        return brentq(lambda q: below(q) - 0.5, 0, 2)

    def rest(joint):
        return np.sqrt(np.linalg.det(joint) / joint[1, 1])

    point = np.array([-1.0, 1.0, 0.64, 0.1, 0.5])
    slopes = [(exact(point + step) - exact(point - step)) / 2e-3 for step in 1e-3 * np.eye(5)]
    population = Population(model.names, point[:2], point[[[2, 3], [3, 4]]], np.zeros((2, 2)))
    median = MedianValue.of(model, population, priced_changes(model)[0])
    assert median.value == pytest.approx(exact(point), abs=0.01)
    assert median.value < 0.85
    found = [*median.by_mean, *median.by_covariance[np.triu_indices(2)] * [1, 2, 1]]
    assert found == pytest.approx(slopes, abs=0.04)


def test_gained_money_is_named():
    study = trains(attributes={"price": {"better": "higher"}}, prior={"price": {"mean": 0.04}})
    result = power_analysis(study, quick(study))
    assert result.needed.loc["wtp.hours", "value"] == pytest.approx(10)
    assert "willingness to accept" in " ".join(result.notes)


def test_simulated_fits_scatter_as_the_analysis_says():
    table = agreement(trains(), people=40, replications=100, method="logit")
    assert table["sd / analytic"].iloc[:5].between(0.75, 1.3).all()
    assert (table["power"] - table["analytic power"]).iloc[:5].abs().max() < 0.15


def test_the_command(run):
    write_study(trains(prior={"wifi": {"mean": 0}}), "study.toml")
    facts = run("power", "study.toml", "--people", 50, 200, "--out", "plot.png", "--json").json
    assert facts["needed"]["wifi"]["people"] is None
    small, large = (row["se"] for row in facts["expected"] if row["quantity"] == "price")
    assert small == pytest.approx(2 * large)
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert "fitted by logit" in run("power", "study.toml", "--simulate", 2, "--out", "page.html").out
    assert "People needed" in Path("page.html").read_text("utf-8")


def test_simulation_leaves_out_the_holdouts_of_a_design_that_it_finds():
    result = power_analysis(trains(design={"holdout_tasks": 2}), people=[200], replications=20, threads=1)
    assert result.unusable == 0
    assert result.simulated.loc[200, "se"].iloc[0] == pytest.approx(
        result.expected.loc[200, "se"].iloc[0], rel=0.5
    )
